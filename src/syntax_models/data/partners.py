"""Find the file of targets that goes with a file of sources, by their names."""

import re
from pathlib import Path

from syntax_models.errors import InputError

_TARGET_NAMES = {"src": ("tgt", "trg", "dst"), "source": ("target",), "in": ("out",)}
_LANGUAGE = r"(?!md|py|sh|js|gz|xz|db)[a-z]{2}(?:[-_][A-Za-z]{2})?"
_LANGUAGE_FILE = re.compile(rf"(.+\.){_LANGUAGE}((?:\.txt)?(?:\.gz)?)")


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
