"""Which of a table's columns hold the sources, the targets, or fields with fixed names."""

import re
import shlex
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from syntax_models.data.tables import LOOKAHEAD_LINES, Column, Table, cell_text
from syntax_models.data.tables.delimited import SEPARATOR_NAMES
from syntax_models.data.tables.headers import ROLE_NAMES, name_key
from syntax_models.data.tables.json_records import flatten
from syntax_models.data.text import FilePath
from syntax_models.errors import InputError

_ID = re.compile(r"\S*\d\S*")
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?")
_LABELS = {"0", "1", "-1", "+1"}
_TAGS = re.compile(r"[A-Z\d][\w.=]*(?:[;|+][A-Z\d][\w.=]*)+")
_FEATURE_NAMES = ("feature", "features", "feats", "tag", "tags", "msd")


def choose_source(table: Table, source_column: Column = None) -> str:
    """The column of sentences in a file of inputs, as a key for `Row.text`."""
    if not table.peek(LOOKAHEAD_LINES) and table.header is None:
        return "source"
    [source] = _choose(table, {"source": source_column})
    if source_column is None and table.dialect and table.header is None:
        words = {name: _most_words(cells) for name, cells in _sample(table).items() if any(cells)}
        # A comma may be a sentence's own, and a word before a sentence may be its label.
        is_label = words.get(source) == 1 < max(words.values())
        doubtful = table.format == "csv" or table.file.suffix == ".txt" or is_label
        if doubtful and (others := [name for name in words if name != source]):
            mark = SEPARATOR_NAMES[table.dialect.separator]
            table.file.note(
                None,
                f"the sentences are read from {mark}-separated column {source}, and not from "
                f"column {', '.join(others)}. Choose with --source-column.",
            )
    return source


def choose_pair(
    table: Table,
    source_column: Column,
    target_column: Column,
    feature_columns: Sequence[Column] = (),
) -> tuple[str, str]:
    features = [find_column(table, "feature", name) for name in feature_columns if name]
    source, target = _choose(table, {"source": source_column, "target": target_column}, features)
    if source == target:
        cause = f"column {source!r} would be both the source and the target."
        raise table.file.error(None, f"{cause} Set both --source-column and --target-column.")
    for name in features:
        if name in (source, target):
            side = "source" if name == source else "target"
            raise table.file.error(None, f"column {name!r} is the {side}, so it is no feature.")
        if not any(_sample(table)[name]):
            table.file.note(None, f"the feature column {name!r} is empty.")
    return source, target


def note_unused(table: Table, used: Sequence[Column], guessed: bool) -> None:
    """Name the other columns that look like features, or all if the pair's own were `guessed`."""
    keys = {name_key(str(column)) for column in used if column is not None}
    for place, (name, cells) in enumerate(_sample(table).items(), 1):
        is_tags = name_key(name) in _FEATURE_NAMES or _mostly(_TAGS, cells, 0.5)
        if keys.isdisjoint((name_key(name), str(place))) and any(cells) and (guessed or is_tags):
            cause = f"column {name}, with {next(filter(None, cells))[:30]!r}, is not used."
            fix = f"If the target depends on it, train with --feature-column {shlex.quote(name)}."
            table.file.note(None, f"{cause} {fix}")


def _choose(table: Table, asked: dict[str, Column], features: Sequence[str] = ()) -> list[str]:
    chosen = {
        role: find_column(table, role, name) for role, name in asked.items() if name is not None
    }
    for role in asked:
        if role not in chosen and (column := _by_role(table, role, list(chosen.values()))):
            chosen[role] = column
    if missing := [role for role in asked if role not in chosen]:
        left = _by_place(table, missing, [*chosen.values()], features)
        chosen.update(zip(missing, left, strict=False))
    return [chosen[role] for role in asked]


def find_column(table: Table, role: str, wanted: str | int) -> str:
    if isinstance(wanted, int) or wanted.isdecimal():
        if 1 <= int(wanted) <= len(table.columns):
            return table.columns[int(wanted) - 1]
    elif column := _named(table, wanted):
        return column
    raise _unclear(table, f"there is no column {wanted!r}", [role])


def _named(table: Table, name: str) -> str | None:
    titles = table.header or table.columns
    found = [place for place, title in enumerate(titles) if title == name] if name else []
    if name in ROLE_NAMES or not found:
        found = [place for place, title in enumerate(titles) if name_key(title) == name_key(name)]
    if len(found) > 1:
        places = " and ".join(str(place + 1) for place in found)
        cause = f"columns {places} are both named {name!r}."
        raise table.file.error(None, f"{cause} Rename one, or choose one by its number.")
    return table.columns[found[0]] if found else None


def _by_role(table: Table, role: str, taken: list[str]) -> str | None:
    for name in ROLE_NAMES[role]:
        if (column := _named(table, name)) and column not in taken:
            if name != role and len(table.columns) > 2:
                table.file.note(None, f"column {column!r} is read as the {role}.")
            return column
    return None


def _by_place(
    table: Table, roles: list[str], taken: list[str], features: Sequence[str]
) -> list[str]:
    """The columns that are left, in order, where that order can be trusted."""
    values = _sample(table)
    has_names = not all(name.isdecimal() for name in table.columns) or table.header is not None
    # A column with no name beside named ones is a row index, and an empty one is a margin.
    left = [name for name, cells in values.items() if any(cells) or not cells]
    left = [name for name in left if name not in (*taken, *features)]
    if table.header and table.header[0].strip() == "" and len(left) > len(roles):
        left = [name for name in left if name != table.columns[0]]
    if len(left) < len(roles) and has_names:
        raise _unclear(table, f"found no filled column for the {roles[-1]}", roles)
    if len(left) < len(roles):
        raise table.file.error(
            None,
            f"found no column for the {roles[-1]}. Separate each source from its target with a "
            "tab, or name a file of targets with --target-file. If commas or semicolons separate "
            "them, name the file .csv.",
        )
    # Files of over two `|||` fields agree on no order.
    is_open = (has_names or table.format == "bars") and len(left) > 2
    if len(left) > len(roles) and (taken or is_open):
        raise _unclear(table, f"no column is named {' or '.join(roles)}", roles)
    for name in left[: len(roles)]:
        cells, is_source = values[name], name == left[0] and roles[0] == "source"
        is_id = len(left) > len(roles) and _mostly(_ID, cells, 0.9)
        is_label = is_source and len(left) > 1 and len(cells) > 1 and set(cells) <= _LABELS
        if name_key(name) in ("id", "index") or is_id or is_label:
            raise _unclear(table, f"column {name} looks like ids or labels, not text", roles)
        if is_source and len(left) > 1 and _mostly(_NUMBER, cells, 0.9):
            table.file.note(None, f"column {name} looks like ids, but is read as the source.")
    if has_names and len(table.columns) > 1:
        guesses = (f"{name!r} as the {role}" for role, name in zip(roles, left, strict=False))
        table.file.note(None, f"reading column {' and '.join(guesses)}.")
    return left


def _sample(table: Table) -> dict[str, list[str]]:
    """Each column's first cells."""
    rows = [flatten(row.cells) for row in table.peek(LOOKAHEAD_LINES)]
    return {name: [cell_text(row.get(name)).strip() for row in rows] for name in table.columns}


def _mostly(pattern: re.Pattern[str], cells: Sequence[str], share: float) -> bool:
    """Whether that share of the filled cells match. The first may be an unrecognised header."""
    matches = [bool(pattern.fullmatch(cell)) for cell in cells if cell]
    matches = matches[1:] if len(matches) > 2 else matches
    return bool(matches) and sum(matches) >= share * len(matches)


def _most_words(cells: Sequence[str]) -> int:
    return max(len(cell.split()) for cell in cells)


def _unclear(table: Table, cause: str, roles: list[str]) -> InputError:
    unnamed = table.dialect if table.header is None else None
    parted = f"{SEPARATOR_NAMES[unnamed.separator]}-separated " if unnamed else ""
    flags = " and ".join(f"--{role}-column" for role in roles)
    return table.file.error(
        None,
        f"{cause}. The {parted}columns are: {', '.join(table.columns[:20])}. "
        f"Choose with {flags}, by name or by number from 1.",
    )


def read_named_columns(
    path: FilePath,
    required: Sequence[str],
    optional: Sequence[str] = (),
    encoding: str | None = None,
) -> Iterator[tuple[str, dict[str, str]]]:
    """Stream each row's origin and its cells that are not empty. Names match in any case."""
    table = Table(path, required, encoding=encoding)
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


def has_any_column(path: FilePath, names: Sequence[str], encoding: str | None = None) -> bool:
    """Whether a path is a table with one of these columns. A pipe, read only once, is not."""
    if not Path(path).is_file():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            table = Table(path, names, lookahead=20, encoding=encoding)
            return not _by_name(table).keys().isdisjoint(names)
    except InputError:
        return False


def _by_name(table: Table) -> dict[str, str]:
    return {column.lower(): column for column in table.columns}
