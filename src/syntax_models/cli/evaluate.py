"""`syntax-models evaluate`: measure a model on a data file."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from syntax_models.cli.model_options import (
    BatchSize,
    MaxLength,
    Model,
    NumSamples,
    Seed,
    generation_settings,
)
from syntax_models.cli.options import SourceColumn, TargetColumn, TargetFile
from syntax_models.cli.output import check_suffix, open_output, progress_bar, to_json
from syntax_models.data.pairs import PairFile, read_pair_file
from syntax_models.data.table_writer import RowWriter
from syntax_models.data.tables import Row
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import PairResults, category, check_pairs, evaluate_pairs
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.unknown_words import UnknownWords
from syntax_models.trees.glyphs import display_width, visible

Report = dict[str, Any]
"""Figures by name; under a key `by_...`, the same figures for each group."""


@dataclass(frozen=True)
class _Request:
    data: Path
    source_column: str | None
    target_column: str | None
    target_file: Path | None
    multi_reference: bool
    by: str | None
    predictions: Path | None
    batch_size: int
    generation: dict[str, int]


def evaluate(
    model: Model,
    data: Annotated[Path, typer.Option("--data", help="A file of pairs.")],
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
    target_file: TargetFile = None,
    multi_reference: Annotated[
        bool,
        typer.Option("--multi-reference", help="Rows that share a source are one example."),
    ] = False,
    by: Annotated[
        str | None, typer.Option("--by", help="Also give results for each value of this column.")
    ] = None,
    predictions: Annotated[
        Path | None,
        typer.Option("--predictions", help="Write the data's rows and their predictions here."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    num_samples: NumSamples = None,
    max_length: MaxLength = None,
    seed: Seed = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
) -> None:
    """Measure exact match, BLEU and perplexity on a data file."""
    network, tokenizer = load_model(model)
    kind = network.config.model_type
    if kind not in EVALUATORS:
        raise InputError(f"{model}: a {kind} model cannot be evaluated by this command")
    request = _Request(
        data=data,
        source_column=source_column,
        target_column=target_column,
        target_file=target_file,
        multi_reference=multi_reference,
        by=by,
        predictions=predictions,
        batch_size=batch_size,
        generation=generation_settings(num_samples=num_samples, max_length=max_length, seed=seed),
    )
    report = EVALUATORS[kind](network, tokenizer, request)
    print(to_json(report) if as_json else "\n".join(_describe(report)))


def _on_pairs(model: Any, tokenizer: Any, request: _Request) -> Report:
    file = read_pair_file(
        request.data, request.source_column, request.target_column, request.target_file
    )
    # Every mistake is found before the slow part, and before an old output is overwritten.
    check_pairs(model, file.pairs)
    unknown = UnknownWords(tokenizer)
    for pair in file.pairs:
        unknown.add(pair.source, pair.target)
        if request.by is not None:
            category(pair, request.by)
    with ExitStack() as stack:
        stream = None
        if request.predictions is not None:
            inputs = [table.file.path for table in (file.table, file.target_table) if table]
            stream = stack.enter_context(open_output(request.predictions, inputs))
            check_suffix(request.predictions, file.table)
        unknown.warn()
        results = evaluate_pairs(
            model,
            tokenizer,
            file.pairs,
            batch_size=request.batch_size,
            generate=True,
            multi_reference=request.multi_reference,
            progress=stack.enter_context(progress_bar("Evaluating")),
            **request.generation,
        )
        if stream is not None:
            _write_predictions(stream, file, results)
    report: Report = {**results.metrics, "by_length": results.by_length()}
    if request.by is not None:
        report["by_column"] = results.by_column(request.by)
    return report


EVALUATORS: dict[str, Callable[[Any, Any, _Request], Report]] = {"qcfg": _on_pairs}


def _write_predictions(stream: TextIO, file: PairFile, results: PairResults) -> None:
    writer = RowWriter(stream, file.table, ["prediction", "target_score"])
    scores = (score if math.isfinite(score) else None for score in results.log_likelihoods)
    added = zip(results.predictions, scores, strict=True)
    if file.target_table is None:
        for row in file.table:
            writer.write(row, next(added) if row.cells else ())
    else:
        for pair, values in zip(file.pairs, added, strict=True):
            row = Row(pair.origin, {"source": pair.source})
            writer.write(row, (pair.source, pair.target, *values))


def _describe(report: Report) -> Iterator[str]:
    figures = [name for name in report if not name.startswith("by_")]
    yield from _columns([[name, _number(report[name])] for name in figures])
    for name, groups in report.items():
        if name not in figures:
            yield ""
            rows = [
                [visible(group), *(_number(metrics[figure]) for figure in figures)]
                for group, metrics in groups.items()
            ]
            yield from _columns([[name, *figures], *rows])


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def _columns(rows: list[list[str]]) -> Iterator[str]:
    """The first column flush left, and the numbers flush right."""
    first, *widths = (max(map(display_width, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        numbers = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        yield "  ".join([name + " " * (first - display_width(name)), *numbers])
