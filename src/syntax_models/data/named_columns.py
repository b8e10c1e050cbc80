"""Tables whose columns have fixed names, such as minimal pairs and paraphrase rows."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from syntax_models.data.tables import Table
from syntax_models.data.text import FilePath
from syntax_models.errors import InputError


def read_named_columns(
    path: FilePath, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """Stream each row's origin and its cells that are not empty. Names match in any case."""
    table = Table(path, required)
    columns = _by_name(table)
    if missing := [name for name in required if name not in columns]:
        raise InputError(
            f"{path}: has no column {missing[0]!r}. It needs {', '.join(required)}, "
            f"and has {', '.join(table.columns) or 'none'}."
        )
    names = [name for name in (*required, *optional) if name in columns]
    rows = 0
    for row in table:
        if not row.cells:
            continue
        cells = {name: row.text(columns[name]) for name in names if columns[name] in row.cells}
        for name in required:
            if not cells.get(name):
                raise InputError(f"{row.origin}: {name!r} is missing or empty.")
        rows += 1
        yield row.origin, {name: text for name, text in cells.items() if text}
    if not rows:
        raise InputError(f"{path}: has no rows.")


def has_any_column(path: FilePath, names: Sequence[str]) -> bool:
    """Whether a path is a table with one of these columns. A pipe, read only once, is not."""
    if not Path(path).is_file():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return not _by_name(Table(path, names, lookahead=20)).keys().isdisjoint(names)
    except InputError:
        return False


def _by_name(table: Table) -> dict[str, str]:
    return {column.lower(): column for column in table.columns}
