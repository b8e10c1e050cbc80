"""A source tree, a target tree and the links between them, also read as rewrite rules.

A rule such as `(x (around y)) → y x y x y x y x` leaves states out: it gives only the sequence of
words and lower nodes that a source node yields.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from syntax_models.trees.spans import SpanTree, display_width, visible
from syntax_models.trees.svg import draw_alignment

# A target word, or the index of a target node that stands on another source node.
Piece = str | int
# The label of a target node that is one use of an induced rule.
RULE = "R"


@dataclass(frozen=True, repr=False)
class Alignment:
    """How a grammar derives a target from a source. Prints as text, and as SVG in a notebook."""

    source: SpanTree
    target: SpanTree
    links: tuple[int, ...]
    """For each target node, the index of the source node that it translates."""
    copied: frozenset[int] = frozenset()
    """The target nodes that repeat their source node's words."""

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dictionaries, ready for JSON."""
        links = [
            {"source": source, "target": target, "copied": target in self.copied}
            for target, source in enumerate(self.links)
        ]
        return {"source": self.source.to_dict(), "target": self.target.to_dict(), "links": links}

    def to_svg(self) -> str:
        """A standalone SVG document."""
        return draw_alignment(self.source, self.target, self.links, self.copied)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        rows = _outline(self.target)
        margin = max(map(display_width, rows))
        lines = [f"source: {visible(self.source.text(0))}", *_outline(self.source), ""]
        lines.append(f"target: {visible(self.target.text(0))}")
        for index, (row, link) in enumerate(zip(rows, self.links, strict=True)):
            gap = " " * (margin - display_width(row))
            origin = visible(f"{self.source.nodes[link].label} {self.source.text(link)}")
            lines.append(f"{row}{gap}  ← {origin}{' (copied)' if index in self.copied else ''}")
        return "\n".join(lines)


def _outline(tree: SpanTree) -> list[str]:
    """A row for each node, after the lines that lead to it."""
    rows, pending = [], [(0, "", "")]
    while pending:
        index, branch, indent = pending.pop()
        words = "" if tree.children[index] else f" {tree.text(index)}"
        rows.append(visible(branch + tree.nodes[index].label + words))
        for position, child in enumerate(reversed(tree.children[index])):
            fork, trunk = ("├─ ", "│  ") if position else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + trunk))
    return rows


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
    if alignment.target.nodes[entry].label == RULE:
        return pieces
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
            first, *others = source.children[node]
            pending += [")", *(each for child in reversed(others) for each in (child, " "))]
            pending += [first, f"{names[node]}=(" if node in names else "("]
    target = [each if isinstance(each, str) else names[alignment.links[each]] for each in pieces]
    return Rewrite("".join(pattern), " ".join(target), not source.children[top])
