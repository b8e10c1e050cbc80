"""The one table reader, for TSV, CSV, JSON, Parquet, spreadsheets, SCAN lines and plain lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from syntax_models.data.tables import binary, delimited, headers, json_records
from syntax_models.data.tables.delimited import BARS, TSV_SUFFIXES, Dialect, Record
from syntax_models.data.tables.json_records import JSON_SUFFIXES, Cells, as_written, flatten
from syntax_models.data.text import FilePath, Line, TextFile, clean_text
from syntax_models.errors import InputError

Column = str | int | None

LOOKAHEAD_LINES = 1000
TITLE_ADVICE = "If this is a title, remove it or put a header line below it."

_SCAN_LINE = re.compile(r"IN:(.*?) OUT:(.*)")
_NAMED_TABLES = (*JSON_SUFFIXES, *TSV_SUFFIXES, ".csv", *binary.BINARY_SUFFIXES)
_SIGN_OF_COLUMNS = re.compile(r"\t|\|\|\||^IN:")


@dataclass(frozen=True)
class Row:
    """`cells` are as the file has them: strings, or any values in JSON. A blank row has none."""

    origin: str
    cells: dict[str, Any]

    def text(self, column: str) -> str:
        """One cell as a sentence, with single spaces; "" if it or the row is empty."""
        if not self.cells:
            return ""
        cells = self.cells if column in self.cells else flatten(self.cells)
        if column not in cells:
            raise InputError(f"{self.origin}: {column!r} is missing. Found: {', '.join(cells)}.")
        if isinstance(cells[column], list | dict):
            raise InputError(
                f"{self.origin}: {column!r} holds several values, not text. "
                "Join words with spaces, and give each sentence a row of its own."
            )
        return clean_text(cell_text(cells[column]))


def cell_text(value: Any) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    return as_written(value)


class Table:
    """A file's layout, judged from its first `lookahead` lines, and one pass over its rows.

    `format` is "tsv", "csv", "bars", "jsonl", "parquet", "sheet", "scan" or "lines". `columns` are
    the keys of each row's cells: the header's names, with its number from 1 for a column that has
    no name of its own. `wanted` are columns that the user asked for; their names mark the header.

    `plain` takes a file whose name does not make it a table as one sentence a line, whatever the
    lines look like. `one_side` says that one sentence a row is enough, so that a mark parts a line
    only on good evidence.
    """

    def __init__(
        self,
        path: FilePath,
        wanted: Sequence[Column] = (),
        *,
        lookahead: int | None = LOOKAHEAD_LINES,
        plain: bool = False,
        one_side: bool = False,
        encoding: str | None = None,
    ) -> None:
        self.file = TextFile(path, encoding)
        self.dialect: Dialect | None = None
        self.header: list[str] | None = None
        self.columns = ["source"]
        self.format = "lines"
        names = [name for name in wanted if isinstance(name, str) and not name.isdecimal()]
        if plain and self.file.suffix not in _NAMED_TABLES:
            records = self._line_cells(self.file)
        elif (kind := binary.binary_format(self.file)) == "parquet":
            self.format = kind
            records = self._named_cells(binary.parquet_records(self.file), lookahead)
        elif kind == "sheet":
            self.format, rows = kind, iter(binary.sheet_records(self.file, names))
            records = self._cells(self._find_layout(rows, names, None), Dialect("\t"))
        else:
            records = self._text_cells(names, lookahead, one_side)
        self._rows = (Row(f"{self.file.path}:{number}", cells) for number, cells in records)

    def __iter__(self) -> Iterator[Row]:
        return self._rows

    def peek(self, count: int | None) -> list[Row]:
        """The rows among the next `count` that are not blank. They will still be iterated over."""
        rows = list(islice(self._rows, count))
        self._rows = chain(rows, self._rows)  # type: ignore[assignment]
        return [row for row in rows if row.cells]

    def _text_cells(
        self, names: list[str], lookahead: int | None, one_side: bool
    ) -> Iterator[Cells]:
        file, rest = self.file, iter(self.file)
        head = list(islice(rest, lookahead))
        lines = chain(head, rest)
        texts = headers.filled([text for _, text in head])
        is_scan = [bool(_SCAN_LINE.match(clean_text(t))) for t in texts[: headers.MAX_TITLE_ROWS]]
        if one_side and not any(is_scan) and delimited.holds_sentences(file, head):
            if file.suffix == ".csv":
                self.format = "csv"
                cause = "its commas look like punctuation, so each line is read whole."
                file.note(None, f"{cause} If they part columns, give --source-column.")
            return self._line_cells(lines)
        if file.suffix in JSON_SUFFIXES or json_records.is_record(file, texts[0] if texts else ""):
            self.format = "jsonl"
            return self._named_cells(json_records.json_records(file, lines, names), lookahead)
        if any(is_scan):
            self.format, self.columns = "scan", ["source", "target"]
            return self._scan_cells(lines)
        if dialect := delimited.find_dialect(file, head, names):
            self.dialect = dialect
            self.format = {"\t": "tsv", BARS: "bars"}.get(dialect.separator, "csv")
            split = delimited.split_records(file, lines, dialect)
            return self._cells(self._find_layout(split, names, lookahead), dialect)
        return self._line_cells(lines)

    def _line_cells(self, lines: Iterable[Line]) -> Iterator[Cells]:
        sign = None
        for number, text in lines:
            if not sign and (sign := _SIGN_OF_COLUMNS.search(text.strip())):
                mark = "a tab" if sign[0] == "\t" else f"`{sign[0]}`"
                self.file.note(number, f"this line has {mark}, but is read as one sentence.")
            yield number, {"source": text} if text.strip() else {}

    def _named_cells(self, records: Iterator[Cells], lookahead: int | None) -> Iterator[Cells]:
        head = list(islice(records, lookahead))
        self.columns = list(dict.fromkeys(name for _, cells in head for name in flatten(cells)))
        return chain(head, records)

    def _scan_cells(self, lines: Iterable[Line]) -> Iterator[Cells]:
        for number, text in lines:
            match = _SCAN_LINE.fullmatch(clean_text(text))
            if text.strip() and (not match or " OUT:" in match[2]):
                raise self.file.error(number, "expected one `IN: ... OUT: ...`, as on other lines.")
            yield number, {"source": match[1].strip(), "target": match[2].strip()} if match else {}

    def _find_layout(
        self, records: Iterator[Record], names: Sequence[str], lookahead: int | None
    ) -> Iterator[Record]:
        """Set the header and the columns, and return the records below the header."""
        head = list(islice(records, lookahead))
        numbers = [number for number, cells in head if headers.filled(cells)]
        rows = [cells for _, cells in head if headers.filled(cells)]
        index = self._find_header(numbers, rows, names)
        if index is None:
            widths = Counter(len(row) for row in rows if len(row) > 1)
            width = widths.most_common(1)[0][0] if widths else 1
        else:
            head = [record for record in head if record[0] > numbers[index]]
            rows = rows[index:]
            width = len(rows[0])
        # Spreadsheets pad rows with empty cells.
        width = min(width, max(map(_used_width, rows), default=1))
        self.columns = [str(place) for place in range(1, width + 1)]
        if index is not None:
            self.header = rows[0][:width]
            titles = [clean_text(cell) for cell in self.header]
            for place, title in enumerate(titles):
                if title and not title.isdecimal() and title not in titles[:place]:
                    self.columns[place] = title
        return chain(head, records)

    def _find_header(
        self, numbers: list[int], rows: list[list[str]], names: Sequence[str]
    ) -> int | None:
        index = headers.find_named_header(rows, names)
        if index is None:
            index = headers.guess_header(rows)
            if index is not None and not headers.names_a_role(rows[index]):
                self.file.note(numbers[index], f"read as a header: {_show(rows[index])}.")
        if index:
            self.file.note(numbers[index], "this is the header; what is above it is skipped.")
        if index is None and rows and headers.stands_out(rows[0], rows[1:]):
            self.file.note(
                numbers[0],
                f"read as an example: {_show(rows[0])}. "
                "If it is a header, name the column with --source-column.",
            )
        return index

    def _cells(self, records: Iterable[Record], dialect: Dialect) -> Iterator[Cells]:
        width = len(self.columns)
        for place, (number, cells) in enumerate(records):
            if not headers.filled(cells):
                yield number, {}
            elif width > 1 and cells[:width] == self.header:
                self.file.note(number, "the header is repeated here, and skipped.")
            elif len(cells) < width or _used_width(cells) > width:
                mark = delimited.SEPARATOR_NAMES[dialect.separator]
                if len(cells) > width:
                    quote = ", or put its field in quotes" if dialect.quoted else ""
                    fix = f"Remove the extra {mark}{quote}."
                elif place == 0 and self.header is None:
                    fix = TITLE_ADVICE
                else:
                    fix = "Add the missing field, or remove the line."
                cause = f"expected {width} {mark}-separated fields, but found {len(cells)}"
                raise self.file.error(number, f"{cause}: {_show(cells)}. {fix}")
            else:
                yield number, dict(zip(self.columns, cells, strict=False))


def read_rows(
    path: FilePath, *, source_column: Column = None, encoding: str | None = None
) -> Table:
    """Stream a file of inputs, blank rows included. A `.txt` file is usually one sentence a line.

    `columns.choose_source` says which column holds the sentences, and `writer.RowWriter`
    writes the rows back with results beside them.
    """
    return Table(path, [source_column], one_side=source_column is None, encoding=encoding)


def _used_width(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _show(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell if len(cell) <= 30 else cell[:27] + "...") for cell in cells[:6])
