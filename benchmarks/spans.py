"""The span grammar beside t5-small on GeoQuery, and at ten times the length. Needs its data."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import pipeline

from benchmarks.language import DATA_VARIABLE
from benchmarks.timing import seconds
from syntax_models import train
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.pipelines.batches import best_text
from syntax_models.training.recipe.builder import Draft, gather_settings
from syntax_models.training.runs.resources import peak_memory_mb
from syntax_models.training.step import TrainingStep

RIVALS = {"QCFG": "qcfg/pairs", "t5-small": "baselines/pairs-pretrained"}
TIMES = 10


def _lengthened(pairs: list[Pair], times: int) -> Pair:
    return Pair(
        *(" ".join(getattr(p, side) for p in pairs[:times]) for side in ("source", "target"))
    )


def _first_steps(files: dict[str, str], pairs: list[Pair]) -> Iterator[str]:
    """An untrained grammar can drop no entry of its chart, so these are its slowest steps."""
    draft = Draft(gather_settings("qcfg/pairs", files))
    examples = draft.plan({}, None).examples["train"]
    task, recipe = draft.task, draft.recipe
    tokenizer = task.build_tokenizer(examples, recipe)
    step = TrainingStep(task.model_class(task.build_config(tokenizer, recipe)), recipe)
    for times in 1, TIMES:
        batch = task.collate(task.encode(tokenizer, [_lengthened(pairs, times)]))
        taken = seconds(lambda batch=batch: step(batch), 1, warm_up=times == 1)
        sizes = f"{batch['input_ids'].shape[1]} and {batch['labels'].shape[1]} words"
        yield f"first step on one pair of {sizes}: {taken:.2f} s, peak {peak_memory_mb():,.0f} MB"


def run() -> Iterator[str]:
    if DATA_VARIABLE not in os.environ:
        yield f"span grammar: skipped, since {DATA_VARIABLE} names no data folder"
        return
    folder = Path(os.environ[DATA_VARIABLE], "geoquery/standard")
    files = {
        f"data.{split}_file": str(folder / f"{split}.tsv") for split in ("train", "validation")
    }
    pairs = read_pairs(folder / "test.tsv")
    sources, figures = [pair.source for pair in pairs], []
    yield from _first_steps(files, pairs)
    for name, recipe in RIVALS.items():
        with TemporaryDirectory() as scratch:
            start = time.perf_counter()
            train(recipe, scratch, settings=files)
            training = time.perf_counter() - start
            model = pipeline("transduction", model=scratch)
            outputs = [best_text(found) for found in model(sources)]
            speed = len(sources) / seconds(lambda model=model: model(sources), 3, warm_up=0)
            right = sum(output == pair.target for output, pair in zip(outputs, pairs, strict=True))
            long = _lengthened(pairs, TIMES).source
            figures.append((training, speed))
            yield (
                f"{name}: {right / len(pairs):.1%} exact after {training:.0f} s of training; "
                f"{speed:.0f} sentences a second; one of {TIMES} times the length in "
                f"{seconds(lambda model=model, long=long: model(long), 1, 0):.2f} s; "
                f"peak so far {peak_memory_mb():,.0f} MB"
            )
    (ours, our_speed), (theirs, their_speed) = figures
    yield f"training time over t5-small's: {ours / theirs:.2f}"
    yield f"sentences a second over t5-small's: {our_speed / their_speed:.1f}"
