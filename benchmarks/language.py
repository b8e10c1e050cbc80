"""A training step, and sampling, at the paper's sizes for real language. Needs the data sets."""

import os
import statistics
from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.qcfg import Trainee, step_report
from benchmarks.timing import seconds
from syntax_models.data.named import load_split
from syntax_models.models.qcfg.forest import Forest, Source, read_sources
from syntax_models.training.runs.resources import peak_memory_mb

DATA_VARIABLE = "SYNTAX_MODELS_DATA"
STEPS = {"styleptb-atp": 25, "en-fr": 6}
PAPER_LIMIT = 20


@torch.no_grad()
def _sampling_share(trainee: Trainee, source: Source) -> float:
    """The time to draw 1,000 derivations, over the time to compute the sentence's rules."""
    model, forest = trainee.model.eval(), Forest([source], in_context=True)
    root = forest.add_root(0, model.parser([source.words]).best_trees()[0])
    grammar, limit = model.grammar(forest), trainee.recipe.generation["max_length"]
    drawing = seconds(lambda: grammar.sample([root], [0], 1000, limit), 3)
    return drawing / seconds(lambda: model.grammar(forest), 3)


def run() -> Iterator[str]:
    if DATA_VARIABLE not in os.environ:
        yield f"language: skipped; set {DATA_VARIABLE} to a folder that `download` has filled"
        return
    for name, steps in STEPS.items():
        pairs = [
            pair
            for pair in load_split(name, "train", os.environ[DATA_VARIABLE]) or []
            if max(len(pair.source.split()), len(pair.target.split())) <= PAPER_LIMIT
        ]
        fresh = partial(Trainee, f"qcfg/{name}-paper", pairs)
        report, trainee = step_report(f"paper's {name} size", fresh, steps)
        yield f"{report}; peak memory so far {peak_memory_mb():,.0f} MB"
        batch = trainee.batch(8)
        del batch["labels"]
        shares = [_sampling_share(trainee, s) for s in read_sources(trainee.model.config, **batch)]
        yield (
            f"{name}: 1,000 derivations take {statistics.median(shares):.2f} of the time of a "
            f"sentence's rules (median of 8; at most {max(shares):.2f})"
        )
