"""Charts for a plain PCFG over sentences of two or more words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from syntax_models.charts.backend import TRUSTED, Backend, from_host, is_compiled, log_sum, to_host
from syntax_models.charts.source import compiled, plain
from syntax_models.charts.threads import in_threads

# A binary tree without labels: (start, split, end) of each inner node, in post-order.
Tree = tuple[tuple[int, int, int], ...]


class Filled(NamedTuple):
    """Charts in which each word's scores are divided by their maximum, exp(scales)."""

    problem: compiled.Problem
    charts: Float[np.ndarray, "items length length+1 symbols"]
    scales: Float[np.ndarray, "items length"]
    tops: Float[np.ndarray, "items nonterminals"]  # Root probability times the whole span's value.

    @property
    def trusted(self) -> bool:
        return bool((self.tops.max(1) > TRUSTED).all())


def _costs(problem: compiled.Problem) -> np.ndarray:
    return problem.allowed.sum((1, 2)).astype(float)


def _filled(
    root: Float[np.ndarray, " nonterminals"],
    rules: Float[np.ndarray, "symbols symbols*nonterminals"],
    words: Float[Tensor, "items length preterminals"],
    lengths: Int[np.ndarray, " items"],
    allowed: Bool[np.ndarray, "items length length+1"],
    best: bool = False,
) -> Filled:
    """Takes the grammar as probabilities, and the words as logarithms."""
    items, length, _ = words.shape
    log_words = to_host(words)
    scales = np.nan_to_num(log_words.max(2), neginf=0.0) * (np.arange(length) < lengths[:, None])
    problem = compiled.Problem(root, rules, np.exp(log_words - scales[..., None]), lengths, allowed)
    charts = np.zeros((items, length, length + 1, len(rules)))
    in_threads(lambda share: compiled.fill(share, problem, best, charts), _costs(problem))
    tops = problem.root * charts[np.arange(items), 0, lengths, : len(root)]
    return Filled(problem, charts, scales, tops)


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
            lambda share: compiled.outside(share, problem, total_grads, word_grads), _costs(problem)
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
        filled = self._fill(words, lengths, allowed)
        if filled is not None:
            totals = LogTotal.apply(self.root, self.rules, words, filled)
        else:
            chart = plain.fill(self.rules, words, torch.as_tensor(allowed, device=words.device))
            totals = log_sum(
                self.root + chart[np.arange(len(rows)), 0, lengths, : len(self.root)], 1
            )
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
        if not is_compiled(self.backend, words):
            return None
        filled = _filled(*self._probabilities, words, lengths, allowed, best)
        return filled if filled.trusted else None

    @torch.no_grad()
    def _log_charts(self, best: bool) -> Float[np.ndarray, "sentences length length+1 symbols"]:
        """Exact but for a constant factor for each word, which no choice of tree depends on."""
        allowed = self._all_spans()
        if (filled := self._fill(self.words, self.lengths, allowed, best)) is not None:
            charts = filled.charts
            return np.log(charts, out=np.full_like(charts, -np.inf), where=charts > 0)
        spans = torch.as_tensor(allowed, device=self.words.device)
        return to_host(plain.fill(self.rules, self.words, spans, best))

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
