"""Charts for a plain PCFG over sentences of two or more words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import pad
from torch.utils.checkpoint import checkpoint

from syntax_models.charts.backend import TRUSTED, Backend, from_host, log_sum, to_host
from syntax_models.charts.source import compiled
from syntax_models.charts.threads import in_threads

# A binary tree without labels: (start, split, end) of each inner node, in post-order.
Tree = tuple[tuple[int, int, int], ...]


class Filled(NamedTuple):
    """Charts in which each word's scores are divided by their maximum, exp(scales)."""

    problem: compiled.Problem
    charts: Float[np.ndarray, "items length length+1 symbols"]
    scales: Float[np.ndarray, "items length"]
    tops: Float[np.ndarray, "items nonterminals"]  # Root probability times the whole span's value.


class LogTotal(torch.autograd.Function):
    """log p(sentence) from a filled chart, as a function of the tensors that filled it."""

    @staticmethod
    def forward(
        ctx: Any, root: Tensor, rules: Tensor, words: Tensor, filled: Filled
    ) -> Float[Tensor, " items"]:
        ctx.problem, ctx.tops = filled.problem, filled.tops
        return from_host(np.log(filled.tops.sum(1)) + filled.scales.sum(1), root)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Float[Tensor, " items"]) -> tuple[Tensor, Tensor, Tensor, None]:
        problem, symbols = ctx.problem, len(ctx.problem.rules)
        total_grads = to_host(grad) / ctx.tops.sum(1)
        word_grads = np.zeros_like(problem.words)
        rule_grads = in_threads(
            lambda share: compiled.outside(share, problem, total_grads, word_grads), problem.costs()
        )
        rule_counts = (sum(rule_grads) * problem.rules).reshape(symbols, symbols, -1)
        return (
            from_host((total_grads[:, None] * ctx.tops).sum(0), grad),
            from_host(rule_counts, grad).permute(2, 0, 1),
            from_host(word_grads * problem.words, grad),
            None,
        )


@dataclass(frozen=True)
class PCFG:
    """Log-probabilities of a grammar and of a batch's words. Nonterminals are numbered first."""

    root: Float[Tensor, " nonterminals"]
    rules: Float[Tensor, "nonterminals symbols symbols"]
    words: Float[Tensor, "sentences length preterminals"]
    lengths: Int[np.ndarray, " sentences"]
    backend: Backend = "auto"

    def inside(
        self, held: Sequence[tuple[int, Tree]] = ()
    ) -> tuple[Float[Tensor, " sentences"], Float[Tensor, " held"]]:
        """log p(sentence) for each sentence, and log p(sentence, tree) for each (index, tree).

        A tree's probability is summed over its labels. The gradient is the outside pass.
        """
        count = len(self.lengths)
        rows = [*range(count), *(row for row, _ in held)]
        words, lengths, allowed = self.words[rows], self.lengths[rows], self._all_spans()[rows]
        allowed[count:] &= np.eye(allowed.shape[1], allowed.shape[2], 1, dtype=bool)
        for item, (_, tree) in enumerate(held, count):
            for start, _, end in tree:
                allowed[item, start, end] = True
        if (filled := self._fill(words, lengths, allowed)) is not None:
            totals = LogTotal.apply(self.root, self.rules, words, filled)
        else:
            tops = _fill_plain(self.rules, words, allowed)[np.arange(len(rows)), 0, lengths]
            totals = log_sum(self.root + tops[:, : len(self.root)], 1)
        return totals[:count], totals[count:]

    def best_trees(self) -> list[Tree]:
        """The brackets of each sentence's most probable labelled tree."""
        return [tree for (tree,) in self._descend(1, True, [0] * len(self.lengths))]

    def sample_trees(self, count: int, seeds: list[int]) -> list[list[Tree]]:
        """`count` draws from p(tree | sentence) for each sentence, from its own seed."""
        return self._descend(count, False, seeds)

    def _all_spans(self) -> Bool[np.ndarray, "sentences length length+1"]:
        start, end = np.ogrid[: self.words.shape[1], : self.words.shape[1] + 1]
        return (start < end) & (end <= self.lengths[:, None, None])

    @cached_property
    def _probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        return np.exp(to_host(self.root)), np.exp(to_host(self.rules.permute(1, 2, 0).flatten(1)))

    def _fill(
        self, words: Tensor, lengths: np.ndarray, allowed: np.ndarray, best: bool = False
    ) -> Filled | None:
        """The compiled charts; None if they are not wanted, or may have underflowed."""
        if self.backend == "torch":
            return None
        (root, rules), log_words = self._probabilities, to_host(words)
        items, length, _ = words.shape
        scales = np.nan_to_num(log_words.max(2), neginf=0.0)
        scales *= np.arange(length) < lengths[:, None]
        scaled = np.exp(log_words - scales[..., None])
        problem = compiled.Problem(root, rules, scaled, lengths, allowed)
        charts = np.zeros((items, length, length + 1, len(rules)))
        in_threads(lambda share: compiled.fill(share, problem, best, charts), problem.costs())
        tops = root * charts[np.arange(items), 0, lengths, : len(root)]
        return Filled(problem, charts, scales, tops) if (tops.max(1) > TRUSTED).all() else None

    @torch.no_grad()
    def _log_charts(self, best: bool) -> Float[np.ndarray, "sentences length length+1 symbols"]:
        """Exact but for a constant factor for each word, which no choice of tree depends on."""
        allowed = self._all_spans()
        if (filled := self._fill(self.words, self.lengths, allowed, best)) is not None:
            charts = filled.charts
            return np.log(charts, out=np.full_like(charts, -np.inf), where=charts > 0)
        return to_host(_fill_plain(self.rules, self.words, allowed, best))

    def _descend(self, count: int, best: bool, seeds: list[int]) -> list[list[Tree]]:
        root, rules, charts = to_host(self.root), to_host(self.rules), self._log_charts(best)
        trees: list[list[Tree]] = [[] for _ in seeds]

        def work(share: np.ndarray) -> None:
            for row in share:
                found = compiled.descend(
                    root, rules, charts[row], self.lengths[row], count, best, seeds[row]
                )
                trees[row] = [tuple(map(tuple, tree)) for tree in found.tolist()]

        in_threads(work, self.lengths**2.0)
        return trees


def _combine(rules: Tensor, lefts: Tensor, rights: Tensor, best: bool) -> Tensor:
    pairs = log_sum(lefts[..., :, None] + rights[..., None, :], 0, best).flatten(-2)
    return log_sum(pairs[..., None, :] + rules.flatten(1), -1, best)


def _fill_plain(
    rules: Float[Tensor, "nonterminals symbols symbols"],
    words: Float[Tensor, "items length preterminals"],
    allowed: Bool[np.ndarray, "items length length+1"],
    best: bool = False,
) -> Float[Tensor, "items length length+1 symbols"]:
    """The chart of logarithms, for any device and any range; with `best`, for the best tree."""
    items, length, preterminals = words.shape
    forbidden = torch.as_tensor(~allowed, device=words.device)
    widths = [pad(words, (len(rules), 0), value=-torch.inf)]
    for width in range(2, length + 1):
        starts = length - width + 1
        lefts = torch.stack([widths[split - 1][:, :starts] for split in range(1, width)])
        rights = torch.stack([widths[width - split - 1][:, split:] for split in range(1, width)])
        # The sums' terms are far larger than the chart, so they are not kept.
        values = checkpoint(_combine, rules, lefts, rights, best, use_reentrant=False)
        values = values.masked_fill(forbidden.diagonal(width, 1, 2)[..., None], -torch.inf)
        widths.append(pad(values, (0, preterminals), value=-torch.inf))
    chart = words.new_full((items, length, length + 1, rules.shape[1]), -torch.inf)
    for width, values in enumerate(widths, 1):
        start = torch.arange(length - width + 1, device=words.device)
        chart[:, start, start + width] = values
    return chart
