"""TSV and CSV: find the separator and the quoting, and split lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from syntax_models.data.tables.headers import filled, find_named_header, guess_header
from syntax_models.data.text import MAX_LINE_CHARACTERS, Line, TextFile
from syntax_models.errors import InputError

Record = tuple[int, list[str]]

BARS = "|||"  # As fast_align and Moses write.
SEPARATOR_NAMES = {"\t": "tab", BARS: BARS, ",": "comma", ";": "semicolon", "|": "bar"}
TSV_SUFFIXES = (".tsv", ".tab")

_SEPARATOR_HINT = re.compile(r'"?sep=([\t,;|])"?\s*')
_ENDED = re.compile(r"[.?!]\W*$")
_QUOTED = r'(?<![^\t\n])"(?:[^"\t]|"")*+"'
_TSV_CELL = rf'(?:{_QUOTED}|(?!")[^\t\n]*+)'
_QUOTED_TSV = re.compile(rf"{_TSV_CELL}(?:[\t\n]{_TSV_CELL})*+")
# What a spreadsheet would run. A cell of this form is written behind an apostrophe.
FORMULA = re.compile(r"'*(?:[=@]|[+-]\S*[(|!])")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True


def split_records(file: TextFile, lines: Iterable[Line], dialect: Dialect) -> Iterator[Record]:
    """Stream (first line number, cells). A blank line gives a record with no filled cell."""
    lines = (line for line in lines if line[0] > 1 or not _SEPARATOR_HINT.fullmatch(line[1]))
    if not dialect.quoted:
        clean = str.strip if dialect.separator == BARS else _unguard
        yield from ((n, [*map(clean, text.split(dialect.separator))]) for n, text in lines)
        return
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            numbers.append(number)
            yield text + "\n"

    # A long cell should reach the model, whose refusal names the setting to change.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    try:
        for cells in csv.reader(
            texts(), delimiter=dialect.separator, strict=True, skipinitialspace=True
        ):
            yield numbers[0], [*map(_unguard, cells)]
            numbers.clear()
    except csv.Error:
        raise file.error(
            numbers[0],
            'a field starts with " but does not end with one. Put the whole field in quotes and '
            'double the quotes inside it (""), or save the file as TSV, which needs no quotes.',
        ) from None


def find_dialect(file: TextFile, head: Sequence[Line], names: Sequence[str]) -> Dialect | None:
    """Judge from a file's first lines; None if neither they nor its name suggest a table."""
    if head and (hint := _SEPARATOR_HINT.fullmatch(head[0][1])):
        return Dialect(hint[1])
    separator = _find_separator(file, head, names)
    if separator is None:
        return None
    return Dialect(
        separator, _is_quoted_tsv(file, head) if separator == "\t" else separator != BARS
    )


def holds_sentences(file: TextFile, head: Sequence[Line]) -> bool:
    """Whether a `.txt` or `.csv` file of inputs is one sentence a line, whatever marks it has."""
    texts = filled([text for _, text in head[:200]])
    tables = {mark: _try(file, head[:200], mark) for mark in SEPARATOR_NAMES}
    if file.suffix == ".txt":
        has_header = any(find_named_header(rows[:1], ()) == 0 for rows in tables.values())
        splits = (all(len(filled(row)) > 1 for row in tables[mark]) for mark in ("\t", BARS))
        return not (has_header or any(splits))
    if file.suffix != ".csv" or any(guess_header(rows) is not None for rows in tables.values()):
        return False
    # Quotes, and marks with no space after them, are a table's.
    if _agreement(tables[","]) == 0 or any(re.search(r'^"|, "|[,;](?! )|[\t|]', t) for t in texts):
        return False
    ended = (_ENDED.search(row[-1]) and not _ENDED.search(row[0]) for row in tables[","])
    return _agreement(tables[","]) < 1 or all(ended)


def _find_separator(file: TextFile, head: Sequence[Line], names: Sequence[str]) -> str | None:
    tables = {separator: _try(file, head[:200], separator) for separator in SEPARATOR_NAMES}
    for separator, rows in tables.items():
        index = find_named_header(rows, names)
        if index is not None and len(rows[index]) > 1:
            return separator
    default = "," if file.suffix == ".csv" else "\t" if file.suffix in TSV_SUFFIXES else None
    for separator in "\t", BARS:
        parted = sum(len(filled(row)) > 1 for row in tables[separator])
        if parted and (default == separator or 2 * parted >= len(tables[separator])):
            return separator
    for separator, rows in tables.items():
        index = guess_header(rows)
        if index is not None and len(rows[index]) > 1 and _agreement(rows[index:]) > 0.5:
            return separator
    if default == "\t":
        for mark in ",;":
            if len(tables[mark]) > 1 and _parts_cells(mark, [text for _, text in head[:200]]):
                fix = f"If {SEPARATOR_NAMES[mark]}s part its columns, name it .csv."
                file.note(None, f"it has no tabs, so each line is read whole. {fix}")
    if default != ",":
        return default
    if guess_header([[text] for _, text in head[:200] if text.strip()]) is not None:
        # Under a header of one name, take a mark that leaves the sentences whole.
        return next((mark for mark in ",;|" if _agreement(tables[mark]) == 0), default)
    return _csv_separator(file, tables, [text for _, text in head[:200]])


def _csv_separator(file: TextFile, tables: dict[str, list[list[str]]], texts: list[str]) -> str:
    """With no header to go by, take the mark that splits the rows evenly."""
    scores = {mark: _agreement(tables[mark]) for mark in ",;|"}
    best = [mark for mark, score in scores.items() if score == max(scores.values()) > 0.5]
    if len(best) > 1:
        best = [mark for mark in best if _parts_cells(mark, texts)] or best
    if len(best) > 1:
        marks = " and ".join(f"{SEPARATOR_NAMES[mark]}s" for mark in best)
        cause = f"{marks} both split the rows evenly, so the separator is unclear."
        raise file.error(None, f"{cause} Add a header line, such as source{best[-1]}target.")
    return best[0] if best else ","


def _parts_cells(mark: str, texts: Sequence[str]) -> bool:
    """In a sentence a space follows the mark; between cells none does."""
    return all(re.search(rf"[{mark}]\S", text) for text in filled(texts))


def _try(file: TextFile, lines: Sequence[Line], separator: str) -> list[list[str]]:
    """The rows that a separator gives, without the blank ones."""
    if separator not in ("\t", BARS):
        return _quoted_rows(file, lines, separator)
    rows = ([cell.strip('"') for cell in text.split(separator)] for _, text in lines)
    return [row for row in rows if filled(row)]


def _quoted_rows(file: TextFile, lines: Sequence[Line], separator: str) -> list[list[str]]:
    """From the first line that breaks the quoting, each line is one cell."""
    rows, last = [], 0
    with suppress(InputError):
        for last, cells in split_records(file, lines, Dialect(separator)):  # noqa: B007
            rows.append(cells)
        last = lines[-1][0] if lines else 0
    rows += [[text] for number, text in lines if number > last]
    return [row for row in rows if filled(row)]


def _agreement(rows: Sequence[Sequence[str]]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def _is_quoted_tsv(file: TextFile, head: Sequence[Line]) -> bool:
    """In a TSV a quote is text, unless all quotes are plainly a spreadsheet's or a library's."""
    text = "\n".join(line for _, line in head)
    first = next((number for number, line in head if '\t"' in f"\t{line}"), None)
    if first is None:
        return False
    # Quotes around a line break or a tab make uneven rows even. Around both, they may merge rows.
    rows = _quoted_rows(file, head, "\t")
    merged = any("\t" in cell and "\n" in cell for row in rows for cell in row)
    if _agreement(rows) > _agreement(_try(file, head, "\t")) and not merged:
        return True
    inside = [cell[1:-1] for cell in re.findall(_QUOTED, text)]
    if not inside or not _QUOTED_TSV.fullmatch(text):
        return False
    outside = re.sub(_QUOTED, "", text)
    if any('""' in cell for cell in inside) or not re.search(r"[^\s\d.-]", outside):
        return True
    if find_named_header([inside], ()) == 0:
        return True
    file.note(first, "quotes around a field are kept as text. If they are not, save it as CSV.")
    return False


def guard(cell: str) -> str:
    """A cell that no spreadsheet will run."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell
