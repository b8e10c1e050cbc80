"""A tree as a flat list of spans, so that no depth needs recursion, and how its words are shown."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

# Invisible, but part of the spelling of Persian, Indic scripts and emoji.
_JOINERS = "\u200c\u200d"


class Node(NamedTuple):
    """A label over the words from `start` up to, and not including, `end`."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class SpanTree:
    """Words, and the nodes over them in pre-order.

    Nodes of a unary chain share a span, parent first. A leaf may cover several words.
    """

    words: tuple[str, ...]
    nodes: tuple[Node, ...]

    @cached_property
    def children(self) -> list[list[int]]:
        """For each node, the indices of its children from left to right."""
        children: list[list[int]] = [[] for _ in self.nodes]
        ancestors: list[int] = []
        for index, node in enumerate(self.nodes):
            while ancestors and self.nodes[ancestors[-1]].end <= node.start:
                ancestors.pop()
            if ancestors:
                children[ancestors[-1]].append(index)
            ancestors.append(index)
        return children

    def text(self, index: int) -> str:
        """The words under a node."""
        node = self.nodes[index]
        return " ".join(self.words[node.start : node.end])

    def to_dict(self) -> dict[str, Any]:
        nodes = [
            {**node._asdict(), "children": list(children)}
            for node, children in zip(self.nodes, self.children, strict=True)
        ]
        return {"words": list(self.words), "nodes": nodes}


def visible(text: str) -> str:
    """Spell out control characters, which would command a terminal or break an XML document."""
    return "".join(
        character if character.isprintable() or character in _JOINERS else ascii(character)[1:-1]
        for character in text
    )


def display_width(text: str) -> int:
    """The columns that `text` takes in a monospaced font."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )
