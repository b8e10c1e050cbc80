"""A batch's sources without their padding, and their trees with equal subtrees stored once."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from syntax_models.charts.source import Tree
from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.tokenization_qcfg import TAG

Words = tuple[int, ...]
Column = Int[Tensor, "batch length"]


@dataclass(frozen=True)
class Source:
    words: Words
    copies: Words  # The target id of each word, for copying; else zeros.
    marks: Words
    tree: Tree | None  # None leaves the tree to the parser.
    loans: Words = ()  # With `borrow_syntax`: the words, with substitutes put in.
    # For the span grammar, which takes the tags of features apart from the words.
    shapes: Words = ()
    tags: Words = ()
    pieces: tuple[Words, ...] = ()

    @property
    def syntax(self) -> Words:
        """The words as the parser sees them; see `BorrowedSyntax`."""
        return self.loans or self.words

    def seed(self, base: int) -> int:
        """A seed of its own, so that its noise does not depend on the rest of the batch."""
        return zlib.crc32(np.array([base, *self.words], dtype=np.int64).tobytes())


def read_sources(
    config: QCFGConfig,
    input_ids: Column,
    attention_mask: Column | None = None,
    copy_ids: Column | None = None,
    marks: Column | None = None,
    split_depths: Column | None = None,
    word_shapes: Column | None = None,
    piece_ids: Int[Tensor, "batch length pieces"] | None = None,
) -> list[Source]:
    if config.copy and copy_ids is None:
        raise InputError("this model copies words, so it needs the tokenizer's copy_ids")
    if config.pretrained_encoder and piece_ids is None and input_ids.numel():
        raise InputError("this model has a pretrained encoder: pass the tokenizer's piece_ids")
    present = input_ids != PAD if attention_mask is None else attention_mask.bool()
    config.check_length("source", present)
    columns = input_ids, copy_ids, marks if config.marked_words else None, split_depths, word_shapes
    table = torch.stack([torch.zeros_like(input_ids) if c is None else c for c in columns], 1)
    sources: list[Source] = []
    for row, keep in zip(table.cpu().numpy(), present.cpu().numpy(), strict=True):
        tags = keep & (row[-1] == TAG) & (config.parser == "spans")
        keep = keep & ~tags
        words, copies, marked, depths, shapes = map(tuple, row[:, keep].tolist())
        given = len(words) < 2 or any(depths)
        if config.source_trees and not given:
            raise InputError(
                f"row {len(sources) + 1} of the batch has no tree, and this model was trained on "
                "given trees: pass the tokenizer's split_depths"
            )
        ids = [] if piece_ids is None else piece_ids[len(sources)].cpu().numpy()[keep].tolist()
        pieces = tuple(tuple(piece - 1 for piece in word if piece) for word in ids)
        tree, own_tags = tree_of(depths) if given else None, tuple(row[0, tags].tolist())
        sources.append(Source(words, copies, marked, tree, (), shapes, own_tags, pieces))
    return sources


def read_targets(config: QCFGConfig, labels: Column) -> list[Words]:
    config.check_length("target", labels > PAD)
    return [tuple(word for word in row if word > PAD) for row in labels.tolist()]


def tree_of(depths: Words) -> Tree:
    """The tree whose split before word i lies at depths[i]; the root's depth is 1.

    Equal depths branch to the right, so a node with many children needs no binarising.
    """
    nodes, pending = [], [(0, len(depths))]
    while pending:
        start, end = pending.pop()
        if end - start > 1:
            split = min(range(start + 1, end), key=depths.__getitem__)
            nodes.append((start, split, end))
            pending += [(start, split), (split, end)]
    return tuple(reversed(nodes))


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
        """Each leaf's source word, or with `syntax` its substitute; PAD for inner nodes."""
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
