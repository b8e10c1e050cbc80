"""What `syntax-models evaluate` measures, for each kind of model and of data file."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from syntax_models.data import minimal_pairs, paraphrases
from syntax_models.data.english.parser import Parser
from syntax_models.data.tables.columns import has_any_column
from syntax_models.data.treebanks import (
    TREEBANKS,
    Sentence,
    is_treebank,
    load_treebank,
    read_treebank,
)
from syntax_models.evaluation import DEFAULT_SAMPLE_SIZE, Progress, Report, Request
from syntax_models.evaluation.minimal_pairs import evaluate_minimal_pairs
from syntax_models.evaluation.probe import probe_templates
from syntax_models.evaluation.reports.pairs import on_pairs
from syntax_models.evaluation.reports.paraphrases import on_paraphrases
from syntax_models.evaluation.sentences import DEFAULT_SAMPLES, evaluate_sentences
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.pipelines.paraphrase.templates import reads_syntax


def make_report(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    measure = on_trees if isinstance(model, SentenceModel) else on_pairs
    if measure is on_trees and not is_treebank(request.data, encoding=request.encoding):
        if has_any_column(request.data, minimal_pairs.COLUMNS, request.encoding):
            measure = on_minimal_pairs
        elif has_any_column(request.data, paraphrases.COLUMNS, request.encoding):
            measure = on_paraphrases
    return measure(model, tokenizer, request, progress)


def on_minimal_pairs(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("minimal pairs", "parser_model", "sample_size")
    size, seed = request.sample_size or DEFAULT_SAMPLE_SIZE, request.seed
    with Parser(request.parser_model) if reads_syntax(model) else nullcontext() as parser:
        pairs = minimal_pairs.read_minimal_pairs(request.data, encoding=request.encoding)
        return evaluate_minimal_pairs(
            model, tokenizer, pairs, parser, sample_size=size, seed=seed, progress=progress
        )


def on_trees(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("a treebank", "probe", "num_samples")
    sentences, seed = _read_trees(request.data, request), request.seed
    probed = {}
    if request.probe is not None:
        others = _read_trees(request.probe, request)
        probed["by_probe"] = probe_templates(model, tokenizer, others, sentences, seed)
    samples = request.generation.get("num_samples", DEFAULT_SAMPLES)
    metrics = evaluate_sentences(
        model, tokenizer, sentences, samples=samples, seed=seed, progress=progress
    )
    return {**metrics, **probed}


def _read_trees(data: Path, request: Request) -> list[Sentence]:
    """`data` is a path or, if there is none of that name, a named split such as tatoeba/test."""
    name, _, split = data.as_posix().partition("/")
    if data.exists() or name not in TREEBANKS or data.suffix:
        return read_treebank(data, encoding=request.encoding)
    return load_treebank(name, split, request.data_dir)
