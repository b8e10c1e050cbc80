"""Tell a header from a title above it and from a first example."""

import re
from collections.abc import Sequence
from statistics import median

from syntax_models.data.text import clean_text

# In order of preference.
ROLE_NAMES = {
    "source": ("source", "src", "input"),
    "target": ("target", "tgt", "trg", "output", "reference"),
}
MAX_TITLE_ROWS = 10

_HEADER_WORDS = re.compile(
    r"""(source|src|input|target|tgt|trg|output|reference|text|sentence|translation|original
    |paraphrase|question|answer|prompt|completion|response|query|command|action|label|category
    |note|comment|column|col|field|template|utterance|logical|form|prediction)s?
    |id|index|english|french|german|spanish|italian|portuguese|dutch|russian|chinese|japanese
    |korean|arabic|hindi|en|fr|de|es|pt|nl|ru|zh|ko""",
    re.VERBOSE,
)


def name_key(name: str) -> str:
    """Column names match in any case and spacing, and behind the `#` of a commented header."""
    return clean_text(name).removeprefix("#").strip().casefold()


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def names_a_role(cells: Sequence[str]) -> bool:
    return any(name_key(cell) in ROLE_NAMES for cell in cells)


def find_named_header(rows: Sequence[Sequence[str]], names: Sequence[str]) -> int | None:
    """The first row that holds the names asked for, or else both `source` and `target`."""
    wanted = {name_key(name) for name in names} or set(ROLE_NAMES)
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if wanted <= {name_key(cell) for cell in row}:
            return index
    return None


def guess_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row of full width, if it reads like column names. `rows` has no blank ones."""
    if not rows:
        return None
    several = median(len(filled(row)) for row in rows) > 1
    if several:
        index = next(place for place, row in enumerate(rows) if len(filled(row)) > 1)
    else:
        # In one column a title is as wide as the data, so only `source` is trusted below it.
        index = find_named_header(rows, ["source"]) or 0
        index = index if stands_out(rows[index], rows[index + 1 :]) else 0
    cells = filled(rows[index])
    known = sum(map(_is_header_name, cells))
    short = all(len(cell.split()) <= 3 for cell in cells)
    is_header = (
        known == len(cells)
        or names_a_role(cells)
        or (known >= 2 and short)
        or (known == 1 and short and stands_out(rows[index], rows[index + 1 :]))
        or (several and cells == [str(i) for i in range(len(cells))] and len(rows) > 1)  # pandas
    )
    return index if is_header and index <= MAX_TITLE_ROWS else None


def stands_out(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether a row is a few words that the longer rows below it never use in those columns."""
    if not rest or any(len(cell.split()) > 2 for cell in first):
        return False
    if median(len(" ".join(row).split()) for row in rest) <= len(" ".join(first).split()):
        return False
    return not any(
        set(name.split()) & set(cell.split())
        for row in rest
        for name, cell in zip(first, row, strict=False)
    )


def _is_header_name(cell: str) -> bool:
    name = name_key(cell)
    words = re.findall(r"[^\W\d_]+", name)
    is_sentence = name.endswith((".", "?", "!"))
    return 0 < len(words) <= 3 and not is_sentence and all(map(_HEADER_WORDS.fullmatch, words))
