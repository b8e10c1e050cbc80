"""Write a table's rows back in its own format, with results in new columns."""

import csv
import json
from collections.abc import Sequence
from typing import Any, TextIO

from syntax_models.data.tables import Row, Table, cell_text
from syntax_models.data.tables.delimited import FORMULA, Dialect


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
            self._csv.writerow(f"'{cell}" if FORMULA.match(cell) else cell for cell in cells)
        elif self._dialect.quoted:
            self._csv.writerow(cells)
        else:
            one_line = (cell.replace("\t", " ").replace("\n", " ") for cell in cells)
            self._stream.write("\t".join(one_line) + "\n")


def _unused(name: str, columns: Sequence[str]) -> str:
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(columns) + 2)))
    return next(candidate for candidate in candidates if candidate not in columns)
