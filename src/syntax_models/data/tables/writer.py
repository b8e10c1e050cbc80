"""Files of results: a table's rows written back in its own format, with new columns."""

import csv
import gzip
import json
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from syntax_models.data.tables import Row, Table, cell_text
from syntax_models.data.tables.delimited import Dialect, guard
from syntax_models.errors import InputError

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")


class RowWriter:
    """Keeps every column of `table`, and adds the columns `added` at the end.

    An added name that the table already has gets a number (`prediction_2`), so nothing is
    overwritten. A table of plain lines has no other columns, and gives the results alone.
    """

    def __init__(self, stream: TextIO, table: Table, added: Sequence[str]) -> None:
        self._stream = stream
        self._format = table.format
        self._dialect = table.dialect or Dialect("\t", quoted=False)
        self._added = [_unused(name, table.columns) for name in added]
        self._csv = csv.writer(stream, delimiter=self._dialect.separator, lineterminator="\n")
        if table.header is not None:
            self._write_cells([*table.header, *self._added])

    def write(self, row: Row, values: Sequence[Any]) -> None:
        """Write one row with one value for each added column. A blank row stays blank."""
        if not row.cells:
            self._stream.write("\n")
        elif self._format == "jsonl":
            names = [_unused(name, list(row.cells)) for name in self._added]
            record = row.cells | dict(zip(names, values, strict=True))
            self._stream.write(json.dumps(record, ensure_ascii=False) + "\n")
        else:
            kept = [] if self._format == "lines" else row.cells.values()
            self._write_cells([cell_text(value) for value in (*kept, *values)])

    def _write_cells(self, cells: list[str]) -> None:
        if self._format == "csv":
            self._csv.writerow(map(guard, cells))
        elif self._dialect.quoted:
            self._csv.writerow(cells)
        else:
            one_line = (cell.replace("\t", " ").replace("\n", " ") for cell in cells)
            self._stream.write("\t".join(one_line) + "\n")


@contextmanager
def open_output(path: Path, inputs: Iterable[Path] = ()) -> Iterator[TextIO]:
    """A file for results. It is never an input, and takes an old file's place only on success."""
    if path.is_file() and any(path.samefile(other) for other in inputs):
        raise InputError(f"{path}: this is also an input. Write the results to another file.")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # A link may be /dev/stdout, which has to be written in place.
    replacing = path.is_file() and not path.is_symlink()
    written = path.with_name(f"{path.name}.{os.getpid()}.part") if replacing else path
    try:
        with opener(written, "wt", encoding="utf-8", newline="") as stream:
            yield stream
        if replacing:
            shutil.copymode(path, written)
            written.replace(path)
    finally:
        if replacing:
            written.unlink(missing_ok=True)


def check_suffix(path: Path, table: Table) -> None:
    """Rows are written in the format they were read in, whatever the new file is called."""
    written = table.format if f".{table.format}" in _TABLE_SUFFIXES else "tsv"
    if path.suffix.lower() in _TABLE_SUFFIXES and path.suffix.lower() != f".{written}":
        warnings.warn(f"{path} is written as {written}, following the input", stacklevel=2)


def _unused(name: str, columns: Sequence[str]) -> str:
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(columns) + 2)))
    return next(candidate for candidate in candidates if candidate not in columns)
