"""Running the compiled PCFG kernels on torch tensors of log-probabilities."""

from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from syntax_models.charts.backend import TRUSTED, from_host, to_host
from syntax_models.charts.source import compiled
from syntax_models.charts.threads import in_threads


class Filled(NamedTuple):
    """Charts in which each word's scores are divided by exp(scales), the best of them."""

    problem: compiled.Problem
    charts: Float[np.ndarray, "items length length+1 symbols"]
    scales: Float[np.ndarray, "items length"]
    tops: Float[np.ndarray, "items nonterminals"]  # Root probability times the whole span's value.

    @property
    def trusted(self) -> bool:
        return bool((self.tops.max(1) > TRUSTED).all())


def _costs(problem: compiled.Problem) -> np.ndarray:
    return problem.allowed.sum((1, 2)).astype(float)


def fill(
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
    problem = compiled.Problem(
        root,
        rules,
        np.exp(log_words - scales[..., None]),
        lengths,
        allowed,
    )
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
