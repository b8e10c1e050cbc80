"""A padded batch as plain, checked sequences, which is what trees are built from."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from syntax_models.charts.source import Tree
from syntax_models.errors import InputError
from syntax_models.models.common.special_ids import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig

Words = tuple[int, ...]
Column = Int[Tensor, "batch length"]


@dataclass(frozen=True)
class Source:
    words: Words
    copies: Words  # The target id of each word, for copying; else zeros.
    marks: Words
    tree: Tree | None  # None leaves the tree to the parser.
    loans: Words = ()

    @property
    def syntax(self) -> Words:
        """The words as the parser takes them: a word that borrows its syntax is its lender."""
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
) -> list[Source]:
    if config.copy and copy_ids is None:
        raise InputError("this model copies words, so it needs the tokenizer's copy_ids")
    present = input_ids != PAD if attention_mask is None else attention_mask.bool()
    _check_length(present, config, "source")
    columns = input_ids, copy_ids, marks if config.marked_words else None, split_depths
    table = torch.stack([torch.zeros_like(input_ids) if c is None else c for c in columns], 1)
    sources: list[Source] = []
    for row, keep in zip(table.cpu().numpy(), present.cpu().numpy(), strict=True):
        words, copies, marked, depths = map(tuple, row[:, keep].tolist())
        given = len(words) < 2 or any(depths)
        if config.source_trees and not given:
            raise InputError(
                f"row {len(sources) + 1} of the batch has no tree, and this model was trained on "
                "given trees: pass the tokenizer's split_depths"
            )
        sources.append(Source(words, copies, marked, tree_of(depths) if given else None))
    return sources


def read_targets(config: QCFGConfig, labels: Column) -> list[Words]:
    _check_length(labels > PAD, config, "target")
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


def _check_length(present: Column, config: QCFGConfig, side: str) -> None:
    setting = f"max_{side}_length"
    for row, length in enumerate(present.sum(1).tolist(), 1):
        if length > getattr(config, setting):
            raise InputError(
                f"row {row} of the batch: the {side} has {length:,} words, and this model's limit "
                f"is {getattr(config, setting):,} ({setting})"
            )
