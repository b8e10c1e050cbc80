"""`syntax-models evaluate` for a model of sentences, on a treebank."""

from pathlib import Path
from typing import Annotated, Any

import typer

from syntax_models.cli.evaluate_request import Request
from syntax_models.cli.output import Report, progress_bar
from syntax_models.data.treebanks import TREEBANKS, Sentence, load_treebank, read_treebank
from syntax_models.evaluation.probe import probe_templates
from syntax_models.evaluation.sentences import DEFAULT_SAMPLES, evaluate_sentences

Probe = Annotated[
    Path | None,
    typer.Option("--probe", help="Train a probe of the sentence latent on these other trees."),
]


def on_trees(model: Any, tokenizer: Any, request: Request) -> Report:
    request.allow("a treebank", "probe", "num_samples")
    given = request.generation
    sentences, seed = _read(request.data, request.data_dir), given.get("seed", 0)
    probed = {}
    if request.probe is not None:
        others = _read(request.probe, request.data_dir)
        probed["by_probe"] = probe_templates(model, tokenizer, others, sentences, seed)
    with progress_bar("Evaluating") as progress:
        samples = given.get("num_samples", DEFAULT_SAMPLES)
        metrics = evaluate_sentences(
            model, tokenizer, sentences, samples=samples, seed=seed, progress=progress
        )
    return {**metrics, **probed}


def _read(data: Path, data_dir: Path | None) -> list[Sentence]:
    """`data` is a path or, if there is none of that name, a named split such as tatoeba/test."""
    name, _, split = data.as_posix().partition("/")
    if data.exists() or name not in TREEBANKS or data.suffix:
        return read_treebank(data)
    return load_treebank(name, split, data_dir)
