"""Files of results: a table's rows written back in its own format, with new columns."""

import csv
import gzip
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from syntax_models.data.tables import Row, Table, cell_text
from syntax_models.data.tables.binary import BINARY_SUFFIXES
from syntax_models.data.tables.delimited import guard
from syntax_models.data.tables.json_records import as_written, flatten
from syntax_models.data.text import suffix_of
from syntax_models.errors import InputError

_WRITTEN = ("csv", "tsv", "jsonl")


class RowWriter:
    """Keeps every column of `table`, and adds the columns `added` at the end.

    An added name that the table already has gets a number (`prediction_2`), so nothing is
    overwritten. A table of plain lines has no other columns, and gives the results alone.
    `path` is the name of `stream`, which picks the format if the table's own cannot be written.
    """

    def __init__(
        self, stream: TextIO, table: Table, added: Sequence[str], path: Path | None = None
    ) -> None:
        self._stream, self._table = stream, table
        self._format = _written_format(table, path)
        taken = [] if table.format == "lines" else table.columns
        self._added = [_unused(name, taken) for name in added]
        separator = table.dialect.separator if table.dialect and table.format == "csv" else ","
        self._csv = csv.writer(
            stream, delimiter=separator if self._format == "csv" else "\t", lineterminator="\n"
        )
        if self._format in ("csv", "tsv"):
            # Without the mark, Excel reads UTF-8 in the system's own encoding.
            is_utf8 = table.file.encoding.lower() in ("utf-8", "utf8", "ascii")
            if table.file.has_mark or not is_utf8 or table.format == "sheet":
                stream.write("\ufeff")
            if header := table.columns if table.format == "parquet" else table.header:
                self._write_cells([*header, *self._added])

    def write(self, row: Row, values: Sequence[Any]) -> None:
        """Write one row with one value for each added column. A blank row stays blank."""
        kept = {} if self._table.format == "lines" else row.cells
        if not row.cells:
            self._stream.write("\n")
        elif self._format == "jsonl":
            names = [_unused(name, list(kept)) for name in self._added]
            self._stream.write(as_written(kept | dict(zip(names, values, strict=True))) + "\n")
        else:
            cells = [*map(flatten(kept).get, self._table.columns)] if kept else []
            self._write_cells([cell_text(value) for value in (*cells, *values)])

    def _write_cells(self, cells: list[str]) -> None:
        dialect = self._table.dialect
        if self._format == "lines":
            self._stream.write("\t".join(cells) + "\n")
        elif self._format == "csv" or (dialect and dialect.quoted):
            self._csv.writerow(map(guard, cells))
        else:
            self._stream.write(tsv_line(cells))


def tsv_line(cells: Iterable[str]) -> str:
    """A row that a spreadsheet reads as text. Only the cells that it would misread get quotes."""

    def quoted(cell: str) -> str:
        is_plain = not cell.startswith('"') and not {"\t", "\n", "\r"}.intersection(cell)
        return cell if is_plain else '"' + cell.replace('"', '""') + '"'

    return "\t".join(quoted(guard(cell)) for cell in cells) + "\n"


@contextmanager
def open_output(path: Path, inputs: Iterable[Path] = ()) -> Iterator[TextIO]:
    """A file for results. It is never an input, and takes an old file's place only on success."""
    if path.is_file() and any(path.samefile(other) for other in inputs):
        raise InputError(f"{path}: this is also an input. Write the results to another file.")
    if suffix_of(path) in BINARY_SUFFIXES:
        raise InputError(f"{path}: results are written as text. Name a .csv, .tsv or .jsonl file.")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # /dev/stdout may lead to a file that the shell holds open, which has to be written in place.
    is_stream = any(map(path.absolute().match, ("/dev/*", "/dev/fd/*", "/proc/*/fd/*")))
    replacing = path.is_file() and not is_stream
    path = path.resolve() if replacing else path  # A link stays a link.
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
    """Warn if the file's name promises another format than it will have."""
    written = _written_format(table, path)
    if suffix_of(path)[1:] in _WRITTEN and suffix_of(path)[1:] != written:
        warnings.warn(f"{path} is written as {written}, following the input", stacklevel=2)


def _written_format(table: Table, path: Path | None) -> str:
    """The table's own if that can be written, or else the one that the new file is named for."""
    named = suffix_of(path)[1:] if path else ""
    fallback = "lines" if table.format == "lines" else "tsv"
    return next((name for name in (table.format, named) if name in _WRITTEN), fallback)


def _unused(name: str, columns: Sequence[str]) -> str:
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(columns) + 2)))
    return next(candidate for candidate in candidates if candidate not in columns)
