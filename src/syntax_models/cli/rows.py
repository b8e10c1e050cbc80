"""Sentences from the command line or a file, and one line of results for each."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from syntax_models.data.tables import Row, Table, read_rows
from syntax_models.data.tables.columns import choose_source
from syntax_models.data.tables.json_records import as_written
from syntax_models.data.tables.writer import RowWriter, check_suffix, open_output
from syntax_models.errors import InputError
from syntax_models.output import to_json

STANDARD_INPUT = Path("/dev/stdin")

Write = Callable[[Row, list[dict[str, Any]]], None]


class Rows:
    """A command's input, streamed. `column` holds the sentences."""

    def __init__(
        self, texts: list[str] | None, path: Path | None, column: str | None, encoding: str | None
    ) -> None:
        if bool(texts) == (path is not None):
            raise InputError("give either sentences or --input FILE (- for standard input)")
        self._texts = texts or []
        self.table: Table | None = None
        self.column = "source"
        if path is None:
            if column is not None or encoding is not None:
                raise InputError(f"--{'encoding' if encoding else 'source-column'} needs --input")
        elif str(path) == "-" and column is None:
            # Plain lines need no look ahead, so answers start before the input ends.
            self.table = Table(STANDARD_INPUT, plain=True, encoding=encoding)
        else:
            path = STANDARD_INPUT if str(path) == "-" else path
            self.table = read_rows(path, source_column=column, encoding=encoding)
            self.column = choose_source(self.table, column)
        self.paths = [self.table.file.path] if self.table else []

    def __iter__(self) -> Iterator[Row]:
        if self.table:
            return iter(self.table)
        return (Row(f"sentence {n}", {self.column: text}) for n, text in enumerate(self._texts, 1))

    def batches(self, size: int) -> Iterator[list[Row]]:
        if self.paths == [STANDARD_INPUT] and sys.stdin.isatty():
            size = 1  # Someone is typing, and waits for each answer.
        rows = iter(self)
        while batch := list(islice(rows, size)):
            yield batch
            sys.stdout.flush()

    @contextmanager
    def writer(
        self, path: Path | None, as_json: bool, columns: list[tuple[str, int, str]]
    ) -> Iterator[Write]:
        """`columns` are what a table gains: each a name, a result's rank from 0, and its key."""
        with open_output(path, self.paths) if path else nullcontext(sys.stdout) as stream:
            if as_json:
                yield lambda row, results: print(
                    as_written(self._record(row, results), to_json), file=stream
                )
            elif path:
                table = self.table or Table(os.devnull, plain=True)  # Arguments are plain lines.
                check_suffix(path, table)
                yield _table_writer(stream, path, table, columns)
            else:
                yield lambda _, results: print(
                    *(result["generated_text"] for result in results), sep="\t", file=stream
                )

    def _record(self, row: Row, results: list[dict[str, Any]]) -> dict[str, Any]:
        record: dict[str, Any] = {"source": row.text(self.column), "results": results}
        others = {name: value for name, value in row.cells.items() if name != self.column}
        return record | {"columns": others} if others else record


def _table_writer(
    stream: TextIO, path: Path, table: Table, columns: list[tuple[str, int, str]]
) -> Write:
    if table.format == "lines":
        columns = [column for column in columns if column[2] == "generated_text"]
    writer = RowWriter(stream, table, [name for name, _, _ in columns], path)

    def cell(results: list[dict[str, Any]], rank: int, key: str) -> Any:
        if rank < len(results):
            return results[rank][key]
        return "" if key == "generated_text" else None

    return lambda row, results: writer.write(row, [cell(results, *each[1:]) for each in columns])
