"""Pairs of a source and a target, from one table or from two aligned files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from syntax_models.data.tables import TITLE_ADVICE, Column, Row, Table, cell_text
from syntax_models.data.tables.columns import choose_pair, note_unused
from syntax_models.data.tables.json_records import flatten
from syntax_models.data.text import FilePath
from syntax_models.errors import InputError

_TARGET_NAMES = {"src": ("tgt", "trg", "dst"), "source": ("target",), "in": ("out",)}
_LANGUAGE = r"(?!md|py|sh|js|gz|xz|db)[a-z]{2}(?:[-_][A-Za-z]{2})?"
_LANGUAGE_FILE = re.compile(rf"(.+\.){_LANGUAGE}((?:\.txt)?(?:\.gz)?)")


class Cells(dict[str, str]):
    """Some of a row's cells as text. `names` are all its columns, to find one by its number."""

    def __init__(self, row: Row, *left_out: str) -> None:
        flat = flatten(row.cells)
        super().__init__({name: cell_text(flat[name]) for name in flat if name not in left_out})
        self.names = list(flat)


@dataclass(frozen=True)
class Pair:
    """`origin` is "file:line", for messages; `columns` holds the row's other columns."""

    source: str
    target: str
    origin: str = ""
    columns: dict[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class PairFile:
    """Pairs, and how they were read: from one table, or with a second table of targets."""

    pairs: list[Pair]
    table: Table
    source_column: str | None = None
    target_column: str | None = None
    target_table: Table | None = None


def read_pairs(
    path: FilePath,
    *,
    source_column: Column = None,
    target_column: Column = None,
    target_file: FilePath | None = None,
    encoding: str | None = None,
    feature_columns: Sequence[Column] = (),
    other_columns: Sequence[Column] | None = (),
) -> list[Pair]:
    """Read a table, SCAN lines or two aligned files.

    Columns are given by name or by number from 1. Blank rows are passed over; any other row that
    is not a whole pair raises `InputError`. Each guess about the file gives a warning, and so
    may a column that nothing uses. `other_columns` are those that the caller uses; None is all.
    """
    return read_pair_file(
        path, source_column, target_column, target_file, encoding, feature_columns, other_columns
    ).pairs


def read_pair_file(
    path: FilePath,
    source_column: Column,
    target_column: Column,
    target_file: FilePath | None,
    encoding: str | None = None,
    feature_columns: Sequence[Column] = (),
    other_columns: Sequence[Column] | None = (),
) -> PairFile:
    if Path(path).is_dir():
        raise InputError(f"{path}: this is a folder. Name a file in it, or train with --dataset.")
    # All pairs end up in memory, so the whole file can inform the layout.
    wanted = [source_column, target_column, *feature_columns]
    table = Table(path, wanted, lookahead=None, encoding=encoding)
    rows = table.peek(None)
    if not rows:
        raise table.file.error(None, "the file holds no examples.")
    if target_file is None and table.format != "lines":
        source, target = choose_pair(table, source_column, target_column, feature_columns)
        if table.dialect and table.header is None and not rows[0].text(target):
            raise InputError(f"{rows[0].origin}: the target is empty. {TITLE_ADVICE}")
        pairs = [_table_pair(row, source, target) for row in rows]
        if other_columns is not None:
            used = [source, target, *feature_columns, *other_columns]
            note_unused(table, used, source_column is None and source.isdecimal())
        return PairFile(pairs, table, source, target)
    if source_column is not None or target_column is not None:
        cause = "columns can be chosen only in one table that holds both sources and targets."
        raise table.file.error(None, f"{cause} Leave out --source-column and --target-column.")
    if target_file is None:
        target_file = find_target_file(table.file.path)
        table.file.note(None, f"the targets are read from {target_file}.")
    targets = Table(target_file, lookahead=None, plain=True, encoding=encoding)
    return PairFile(_aligned_pairs(table, targets), table, target_table=targets)


def _table_pair(row: Row, source: str, target: str) -> Pair:
    others = Cells(row, source, target)
    return Pair(_side(row, source, "source"), _side(row, target, "target"), row.origin, others)


def _aligned_pairs(source_table: Table, target_table: Table) -> list[Pair]:
    sources, targets = _sentences(source_table), _sentences(target_table)
    if len(sources) != len(targets):
        shared = min(len(sources), len(targets))
        unpaired = max(sources, targets, key=len)[shared]
        raise InputError(
            f"{unpaired.origin}: this line has no partner. {source_table.file.path} has "
            f"{len(sources)} lines and {target_table.file.path} has {len(targets)}, "
            "but aligned files need the same number."
        )
    source_key, target_key = source_table.columns[0], target_table.columns[0]
    return [
        Pair(_side(left, source_key, "source"), _side(right, target_key, "target"), left.origin)
        for left, right in zip(sources, targets, strict=True)
        if left.cells or right.cells
    ]


def _sentences(table: Table) -> list[Row]:
    """The rows of one aligned file, without the blank ones at its end."""
    rows = list(table)
    if table.format == "bars":  # Beside a file of targets, the bars are words of the source.
        key = table.columns[0]
        rows = [Row(r.origin, r.cells and {key: " ||| ".join(r.cells.values())}) for r in rows]
    elif len(table.columns) > 1:
        cause = (
            f"an aligned file has one sentence a line, but this has {len(table.columns)} columns."
        )
        raise table.file.error(None, f"{cause} If it holds whole pairs, leave out --target-file.")
    while rows and not rows[-1].cells:
        rows.pop()
    return rows


def _side(row: Row, column: str, role: str) -> str:
    if text := row.text(column):
        return text
    raise InputError(f"{row.origin}: the {role} is empty. Fill it in, or remove the pair.")


def find_target_file(path: Path) -> Path:
    """The one partner of `path`: train.tgt for train.src, or train.fr for train.en."""
    parts = re.split(r"([._-])", path.name)
    found = [
        path.with_name("".join([*parts[:place], name, *parts[place + 1 :]]))
        for place, part in enumerate(parts)
        for name in _TARGET_NAMES.get(part, ())
    ]
    found = [other for other in found if other.is_file()]
    if not found and (match := _LANGUAGE_FILE.fullmatch(path.name)):
        sibling = re.compile(re.escape(match[1]) + _LANGUAGE + re.escape(match[2]))
        found = sorted(p for p in path.parent.iterdir() if p != path and sibling.fullmatch(p.name))
    if len(found) == 1:
        return found[0]
    if found:
        names = " or ".join(other.name for other in found)
        raise InputError(f"{path}: the targets could be in {names}. Choose with --target-file.")
    raise InputError(
        f"{path}: found one sentence a line, and no targets. Name a file of targets with "
        "--target-file, or put a tab between each source and its target. If commas or semicolons "
        "separate them, name the file .csv."
    )
