"""The source trees of a batch, with equal subtrees stored once."""

from collections.abc import Hashable

import numpy as np
from jaxtyping import Int

from syntax_models.charts.source import Tree
from syntax_models.models.common.special_ids import PAD
from syntax_models.models.qcfg.sources import Source, Words


class Forest:
    """Nodes are numbered children first.

    With `in_context`, a word's vector depends on its sentence, so only trees of equal sentences
    share nodes.
    """

    def __init__(self, sources: list[Source], in_context: bool) -> None:
        self.sources = sources
        self.children: list[tuple[int, int] | None] = []
        self.height: list[int] = []
        self.place: list[tuple[int, int, int]] = []  # The first (source, start, end) it covers.
        self.roots: dict[int, int] = {}  # Each distinct root's rank.
        self._in_context = in_context
        self._nodes: dict[Hashable, int] = {}
        self._leaves: dict[int, dict[tuple[int, int], int]] = {}

    def __len__(self) -> int:
        return len(self.children)

    def add(self, row: int, tree: Tree) -> dict[tuple[int, int], int]:
        """Add a tree of `sources[row]`. Returns the node of each span."""
        if row not in self._leaves:
            self._leaves[row] = self._add_leaves(row)
        nodes = dict(self._leaves[row])
        for start, split, end in tree:
            children = nodes[start, split], nodes[split, end]
            nodes[start, end] = self._node(children, children, (row, start, end))
        self.roots.setdefault(nodes[0, len(tree) + 1], len(self.roots))
        return nodes

    def add_root(self, row: int, tree: Tree) -> int:
        return self.add(row, tree)[0, len(tree) + 1]

    def start_of(self, root: int) -> int:
        """The grammar's node for a tree's start symbol. Ask once all trees are added."""
        return len(self) + self.roots[root]

    def leaf_words(self, syntax: bool = False) -> Int[np.ndarray, " nodes"]:
        """Each leaf's source word, or the word whose syntax it has; PAD for inner nodes."""
        words = [source.syntax if syntax else source.words for source in self.sources]
        return np.array([words[row][at] if end == at + 1 else PAD for row, at, end in self.place])

    def copied_words(self, node: int) -> Words:
        row, start, end = self.place[node]
        return self.sources[row].copies[start:end]

    def _add_leaves(self, row: int) -> dict[tuple[int, int], int]:
        source = self.sources[row]
        # The only word of a sentence also carries nonterminals, unlike that word elsewhere.
        in_context = self._in_context or len(source.words) == 1
        sentence = source.words, source.copies, source.marks
        return {
            (at, at + 1): self._node(
                (sentence, at) if in_context else word, None, (row, at, at + 1)
            )
            for at, word in enumerate(zip(*sentence, strict=True))
        }

    def _node(
        self, key: Hashable, children: tuple[int, int] | None, place: tuple[int, int, int]
    ) -> int:
        node = self._nodes.setdefault(key, len(self.children))
        if node == len(self.children):
            self.children.append(children)
            self.height.append(1 + max(self.height[child] for child in children) if children else 0)
            self.place.append(place)
        return node
