"""An alignment as the rewrite rules it uses, such as `(x (around y)) → y x y x y x y x`.

States are left out: what a node does is the sequence of words and lower nodes that it yields.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from syntax_models.trees.alignment import Alignment

# A target word, or the index of a target node that stands on another source node.
Piece = str | int


class Rewrite(NamedTuple):
    source: str
    target: str
    is_word: bool
    """True for the translation of one source word."""


def rewrites(alignment: Alignment) -> Iterator[Rewrite]:
    """One for each time that the derivation comes to a source node."""
    if alignment.links[0] != 0:  # The whole target comes from one part of the source.
        yield _describe(alignment, 0, [0])
    pending = [0]
    while pending:
        entry = pending.pop()
        pieces = _pieces(alignment, entry)
        pending += [piece for piece in pieces if isinstance(piece, int)]
        yield _describe(alignment, alignment.links[entry], pieces)


def _pieces(alignment: Alignment, entry: int) -> list[Piece]:
    pieces = _frontier(alignment, entry)
    for place, piece in enumerate(pieces):
        # A node that only hands on to one part holds an operator, which belongs in this rule.
        while isinstance(piece, int) and alignment.source.children[alignment.links[piece]]:
            below = _frontier(alignment, piece)
            if len(below) > 1 or isinstance(below[0], str):
                break
            pieces[place] = piece = below[0]
    return pieces


def _frontier(alignment: Alignment, entry: int) -> list[Piece]:
    pieces: list[Piece] = []
    pending = [entry]
    while pending:
        index = pending.pop()
        if alignment.links[index] != alignment.links[entry]:
            pieces.append(index)
        elif children := alignment.target.children[index]:
            pending += reversed(children)
        else:
            pieces.append(alignment.target.text(index))
    return pieces


def _describe(alignment: Alignment, top: int, pieces: list[Piece]) -> Rewrite:
    source = alignment.source
    used = sorted({alignment.links[piece] for piece in pieces if isinstance(piece, int)})
    letters = (f"{letter}{number or ''}" for number in count() for letter in "xyzuvw")
    free = (name for name in letters if name not in (*source.words, *pieces))
    names = dict(zip(used, free, strict=False))
    pattern = []
    pending: list[Piece] = [top]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pattern.append(node)
            continue
        start, end, _ = source.nodes[node]
        holds_more = any(other > node and source.nodes[other].end <= end for other in used)
        if node in names and not holds_more:
            pattern.append(names[node])
        elif end - start == 1:
            pattern.append(source.text(node))
        else:
            left, right = source.children[node]
            pending += [")", right, " ", left, f"{names[node]}=(" if node in names else "("]
    target = [
        piece if isinstance(piece, str) else names[alignment.links[piece]] for piece in pieces
    ]
    return Rewrite("".join(pattern), " ".join(target), not source.children[top])
