"""A distribution over binary trees that splits each span at one of its gaps, top down.

The gap before word k, in the span from `start` up to `end`, scores

    base[k] + after_first[k]·[k = start + 1] + before_last[k]·[k = end − 1] + slope[k]·place

where `place` runs from −1 to 1 across the span. Each split is a softmax over its span's gaps, so a
tree of n words costs O(n²), with no chart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.charts.source import Tree

Index = Int[Tensor, " spans"]
# Given the scores of some spans, the tree each belongs to and its place there, picks their splits.
Chooser = Callable[[Float[Tensor, "spans gaps"], Index, Index], Index]


@dataclass(frozen=True)
class Splits:
    """Has the methods of `PCFG`. It models trees given sentences, so p(sentence) counts as 1."""

    gaps: Float[Tensor, "sentences 4 length"]  # base, after_first, before_last and slope.
    lengths: Int[np.ndarray, " sentences"]

    def inside(
        self, held: Sequence[tuple[int, Tree]] = ()
    ) -> tuple[Float[Tensor, " sentences"], Float[Tensor, " held"]]:
        """Zero for each sentence, and log p(tree | sentence) for each (index, tree)."""
        nodes = [(item, row, *node) for item, (row, tree) in enumerate(held) for node in tree]
        table = torch.tensor(nodes, dtype=torch.long, device=self.gaps.device).view(-1, 5)
        item, row, start, split, end = table.T
        chosen = self._scores(row, start, end).log_softmax(1).gather(1, split[:, None])[:, 0]
        trees = chosen.new_zeros(len(held)).index_add(0, item, chosen)
        return chosen.new_zeros(len(self.lengths)), trees

    def best_trees(self) -> list[Tree]:
        """The tree that takes the best split at each step."""
        return [tree for (tree,) in self._descend(1, lambda scores, *_: scores.argmax(1))]

    def sample_trees(self, count: int, seeds: list[int]) -> list[list[Tree]]:
        # Rows are drawn in turn, so a sentence's numbers do not depend on the padded length.
        shape = 2 * self.gaps.shape[2], count
        draws = np.hstack([np.random.default_rng(seed).random(shape, np.float32) for seed in seeds])
        uniform = torch.as_tensor(1 - draws.T, device=self.gaps.device)

        def choose(scores: Tensor, tree: Index, place: Index) -> Index:
            cumulative = scores.softmax(1).cumsum(1)
            return (cumulative < uniform[tree, place, None] * cumulative[:, -1:]).sum(1)

        return self._descend(count, choose)

    def _scores(self, row: Index, start: Index, end: Index) -> Float[Tensor, "spans length"]:
        base, after_first, before_last, slope = self.gaps.index_select(0, row).unbind(1)
        gap = torch.arange(base.shape[1], device=row.device)
        start, end = start[:, None], end[:, None]
        edges = after_first * (gap == start + 1) + before_last * (gap == end - 1)
        scores = base + edges + slope * (2 * (gap - start) / (end - start) - 1)
        return scores.masked_fill((gap <= start) | (gap >= end), -torch.inf)

    @torch.no_grad()
    def _descend(self, count: int, choose: Chooser) -> list[list[Tree]]:
        """All trees at once, a level at a time."""
        end = torch.as_tensor(self.lengths.repeat(count), device=self.gaps.device)
        tree, start = torch.arange(len(end), device=end.device), torch.zeros_like(end)
        spans, levels = torch.stack([tree, start, start, end]), []
        while spans.shape[1]:
            tree, place, start, end = spans
            split = choose(self._scores(tree // count, start, end), tree, place)
            split = split.clamp(start + 1, end - 1)  # Even scores that are NaN give a tree.
            levels.append(torch.stack([tree, start, split, end], 1))
            left = torch.stack([tree, 2 * split, start, split])
            spans = torch.cat([left, torch.stack([tree, 2 * split + 1, split, end])], 1)
            spans = spans[:, spans[3] - spans[2] > 1]
        nodes = torch.cat(levels).cpu().numpy()
        post_order = nodes[np.lexsort((-nodes[:, 1], nodes[:, 3], nodes[:, 0])), 1:].tolist()
        remaining = map(tuple, post_order)
        return [
            [tuple(next(remaining) for _ in range(length - 1)) for _ in range(count)]
            for length in self.lengths.tolist()
        ]
