"""`syntax-models predict`: one line out for each line in."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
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
from syntax_models.cli.options import SourceColumn
from syntax_models.cli.output import check_suffix, open_output, to_json
from syntax_models.data.columns import choose_source
from syntax_models.data.table_writer import RowWriter
from syntax_models.data.tables import Row, Table, read_rows
from syntax_models.errors import InputError
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE, Result, check_length, generate_batch
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.unknown_words import UnknownWords

STANDARD_INPUT = Path("/dev/stdin")

Write = Callable[[Row, list[Result]], None]


def predict(
    model: Model,
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="Sentences, each in quotes.")
    ] = None,
    input_file: Annotated[
        Path | None,
        typer.Option("--input", help="A .txt file of sentences, a table, or - for standard input."),
    ] = None,
    output_file: Annotated[
        Path | None,
        typer.Option("--output", help="Write to this file, keeping the input's other columns."),
    ] = None,
    source_column: SourceColumn = None,
    count: Annotated[
        int, typer.Option("-n", "--num-return-sequences", min=1, help="Results for each sentence.")
    ] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="JSON Lines, with scores.")] = False,
    num_samples: NumSamples = None,
    max_length: MaxLength = None,
    seed: Seed = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
) -> None:
    """Generate a target for each source sentence."""
    if bool(texts) == (input_file is not None):
        raise InputError("give either sentences or --input FILE (- for standard input)")
    table, column = None, "source"
    rows: Iterable[Row] = [
        Row(f"sentence {number}", {column: text}) for number, text in enumerate(texts or [], 1)
    ]
    if input_file is not None:
        table, column = _open_input(input_file, source_column)
        rows = table
        if table.file.path == STANDARD_INPUT and sys.stdin.isatty():
            batch_size = 1  # Someone is typing, and waits for each answer.
    elif source_column is not None:
        raise InputError("--source-column needs --input")
    network, tokenizer = load_model(model)
    generation = generation_settings(
        num_return_sequences=count, num_samples=num_samples, max_length=max_length, seed=seed
    )

    inputs = [table.file.path] if table else []
    with open_output(output_file, inputs) if output_file else nullcontext(sys.stdout) as stream:
        if as_json:
            write = _json_writer(stream, column)
        elif table and output_file:
            check_suffix(output_file, table)
            write = _table_writer(stream, table, count)
        else:
            write = _text_writer(stream)
        for batch in _predict(network, tokenizer, iter(rows), column, batch_size, generation):
            for row, results in batch:
                write(row, results)
            stream.flush()


def _open_input(path: Path, source_column: str | None) -> tuple[Table, str]:
    if str(path) == "-":
        if source_column is None:
            # Plain lines need no look ahead, so answers start before the input ends.
            return Table(STANDARD_INPUT, plain=True), "source"
        path = STANDARD_INPUT
    table = read_rows(path, source_column=source_column)
    return table, choose_source(table, source_column)


def _predict(
    model: Any,
    tokenizer: Any,
    rows: Iterator[Row],
    column: str,
    batch_size: int,
    generation: dict[str, int],
) -> Iterator[list[tuple[Row, list[Result]]]]:
    """Batches of rows with their results; what went amiss is told once, at the end."""
    unknown = UnknownWords(tokenizer)
    failures, first_failure = 0, ""
    while batch := list(islice(rows, batch_size)):
        sources = [row.text(column) for row in batch]
        for row, source in zip(batch, sources, strict=True):
            check_length(model, source, "source", row.origin)
            unknown.add(source)
        results = generate_batch(model, tokenizer, sources, **generation)
        for row, source, found in zip(batch, sources, results, strict=True):
            if source and not found:
                failures, first_failure = failures + 1, first_failure or row.origin
        yield list(zip(batch, results, strict=True))
    unknown.warn()
    if failures:
        warnings.warn(
            f"no output was found for {failures:,} of the sentences (first: {first_failure}); "
            "a larger --num-samples or --max-length may find one",
            stacklevel=1,
        )


def _text_writer(stream: TextIO) -> Write:
    return lambda _, results: print(*_texts(results), sep="\t", file=stream)


def _json_writer(stream: TextIO, column: str) -> Write:
    def write(row: Row, results: list[Result]) -> None:
        record: dict[str, Any] = {"source": row.text(column), "results": results}
        if others := {name: value for name, value in row.cells.items() if name != column}:
            record["columns"] = others
        print(to_json(record), file=stream)

    return write


def _table_writer(stream: TextIO, table: Table, count: int) -> Write:
    names = ["prediction", *(f"alternative_{rank}" for rank in range(1, count))]
    writer = RowWriter(stream, table, names)
    return lambda row, results: writer.write(row, _texts(results) + [""] * (count - len(results)))


def _texts(results: list[Result]) -> list[str]:
    return [result["generated_text"] for result in results]
