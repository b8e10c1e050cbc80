"""Parquet files and spreadsheets, through their libraries."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from syntax_models.data.tables.delimited import Record
from syntax_models.data.tables.headers import filled, find_named_header
from syntax_models.data.text import TextFile

BINARY_SUFFIXES = (".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "sheet", b"\xd0\xcf\x11\xe0": "sheet"}
_PANDAS_INDEX = "__index_level_0__"


def binary_format(file: TextFile) -> str | None:
    """`parquet` or `sheet`, by a file's first bytes. Neither can be read from a pipe."""
    if not file.path.is_file():
        return None
    with file.opened() as stream:
        start = stream.read(4)
        stream.seek(0)  # On macOS, /dev/stdin shares its position with later readers.
    return _SIGNATURES.get(start)


def parquet_records(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream (row number from 1, cells). Values that JSON lacks, such as dates, become text."""
    from pyarrow import ArrowException, parquet  # pyarrow is slow to import.

    with file.opened() as stream:
        try:
            batches = parquet.ParquetFile(stream).iter_batches(batch_size=1000)
            for number, row in enumerate((r for batch in batches for r in batch.to_pylist()), 1):
                row.pop(_PANDAS_INDEX, None)
                cells = json.loads(json.dumps(row, default=_text))
                yield number, cells if any(v not in (None, "") for v in cells.values()) else {}
        except (ArrowException, OSError, UnicodeError) as error:
            raise file.error(None, f"the Parquet file cannot be read ({error}).") from None


def sheet_records(file: TextFile, names: Sequence[str]) -> list[Record]:
    """The numbered rows of the first sheet that has the header asked for, or else has any cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    with file.opened() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
        except CalamineError as error:
            cause = f"this is damaged, locked or not a spreadsheet ({error})."
            raise file.error(None, f"{cause} If it is a zip archive, unpack it.") from None
    texts = {name: [[*map(_text, row)] for row in rows] for name, rows in sheets.items()}
    used = {name: kept for name, rows in texts.items() if (kept := [*filter(filled, rows)])}
    if not used:
        return []
    chosen = min(used, key=lambda name: find_named_header(used[name], names) is None)
    if others := [name for name in used if name != chosen]:
        file.note(None, f"the sheet {chosen!r} is read, and not {', '.join(map(repr, others))}.")
    return list(enumerate(texts[chosen], 1))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # A spreadsheet's precision. It keeps 7 as 7.0.
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
