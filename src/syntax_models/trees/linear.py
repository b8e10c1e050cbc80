"""A tree without its words, as a sequence of symbols: "(LABEL" opens a node and ")" closes it."""

import re
import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise

from syntax_models.errors import InputError
from syntax_models.trees.penn import MAX_DEPTH, ROOT, ROOT_LABELS, plain_label

CLOSE = ")"
EXAMPLE = "(S (NP) (VP) (.))"

_SYMBOL = re.compile(r"\([^ ()]+|\)")
_TYPED = re.compile(r"\(\s*[^\s()]*|\)|[^\s()]+")


def tree_symbols(tree: str, template: bool = False) -> list[str]:
    """The symbols of a clean tree, or of its top two levels. ROOT goes if it has one child."""
    symbols = _without_root(list(map(sys.intern, _SYMBOL.findall(tree))))
    return template_symbols(symbols) if template else symbols


def template_symbols(symbols: Sequence[str]) -> list[str]:
    """The top two levels."""
    kept, depth = [], 0
    for symbol in symbols:
        depth += symbol != CLOSE
        if depth <= 2:
            kept.append(symbol)
        depth -= symbol == CLOSE
    return kept


def format_symbols(symbols: Sequence[str]) -> str:
    """As in `(S (NP) (VP) (.))`."""
    return "".join(symbol if symbol == CLOSE else f" {symbol}" for symbol in symbols).lstrip()


def template_of(tree: str) -> str:
    """The written template of a clean tree."""
    return format_symbols(tree_symbols(tree, template=True))


def parse_syntax(text: str) -> list[str]:
    """The symbols of a template or a tree that a person typed, with its words or without."""
    tokens = _TYPED.findall(text)
    if problem := _problem(tokens):
        shown = text if len(text) <= 80 else f"{text[:77]}..."
        raise InputError(f"{shown!r} is not a template or a tree: {problem}.")
    labels = [plain_label(token[1:].strip()) if token[0] == "(" else None for token in tokens]
    symbols = [
        CLOSE if label is None else f"({ROOT if label in ROOT_LABELS else label}"
        for token, label in zip(tokens, labels, strict=True)
        if token[0] in "()"
    ]
    return _without_root(symbols)


def _problem(tokens: list[str]) -> str | None:
    if not tokens or tokens[0][0] != "(":
        return f"it must start with '(', as in {EXAMPLE}"
    depth = 0
    for position, token in enumerate(tokens):
        if position and not depth:
            return f"{token[:40]!r} follows the bracket that closes it"
        if token == CLOSE:
            depth -= 1
        elif token[0] == "(":
            depth += 1
            if depth > MAX_DEPTH:
                return f"it is over {MAX_DEPTH} brackets deep"
            if not token[1:].strip() and (position or tokens[1:2] == [CLOSE]):
                return "a bracket has no label"
        elif tokens[position - 1][0] != "(" or tokens[position + 1 : position + 2] != [CLOSE]:
            return f"{token[:40]!r} needs brackets of its own, as in {EXAMPLE}"
    if depth:
        return f"it lacks {depth} ')'"
    # `(S (NP VP) (.))` is a slip, not a tag NP over the word "VP".
    words = [token for token in tokens if token[0] not in "()"]
    if words and any(a[0] == "(" and b == CLOSE for a, b in pairwise(tokens)):
        return f"{words[0][:40]!r} needs brackets of its own, or else every tag needs a word"
    return None


def _without_root(symbols: list[str]) -> list[str]:
    if len(symbols) <= 2 or symbols[0] != f"({ROOT}":
        return symbols
    depths = accumulate(-1 if symbol == CLOSE else 1 for symbol in symbols[1:-2])
    return symbols[1:-1] if all(depths) else symbols
