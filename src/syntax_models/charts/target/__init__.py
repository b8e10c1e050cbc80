"""Charts for the factored target grammar.

The left and right child of a rule are independent given the parent and the term, as in
SimplePCFG (Liu, Yang, Kim and Tu, 2023), so no tensor over three symbols is ever built.
"""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from syntax_models.charts.backend import (
    TRUSTED,
    Backend,
    at_least_float32,
    from_host,
    to_host,
)
from syntax_models.charts.target import logarithmic, plain
from syntax_models.charts.target.grammar import UNARY, Grammar, Layout, lay_out
from syntax_models.charts.target.logarithmic import Step, trace
from syntax_models.charts.target.sampling import Lexicon, sample
from syntax_models.charts.threads import in_threads

__all__ = [
    "UNARY",
    "Grammar",
    "Layout",
    "Lexicon",
    "Step",
    "inside",
    "lay_out",
    "sample",
    "viterbi",
]


class CompiledInside(torch.autograd.Function):
    """Plain probabilities first, then logarithms for the targets where those underflow."""

    @staticmethod
    def forward(
        ctx: Any,
        weights: Float[Tensor, "links nonterminals states"],
        words: Float[Tensor, "members length preterminals"],
        grammar: Grammar,
        layout: Layout,
    ) -> Float[Tensor, " roots"]:
        from syntax_models.charts.target import linear  # Its vector operations import numba.

        log_weights, log_words = to_host(weights), to_host(words)
        passes = linear.Passes(layout, log_weights, log_words)
        values, scales = np.ones((2, len(layout.root)))
        in_threads(lambda items: passes.inside(items, values, scales), layout.costs())
        sound = (values > TRUSTED) & (values < np.inf)
        trusted = np.logical_and.reduceat(sound, layout.root_start[:-1])
        result = np.log(np.where(sound, values, 1.0)) + scales
        doubtful = np.flatnonzero(~trusted)

        def redo(share: np.ndarray) -> None:
            for item in doubtful[share]:
                chart = logarithmic.fill(item, layout, log_weights, log_words, False)
                roots = slice(*layout.root_start[item : item + 2])
                result[roots] = chart[layout.root[roots] - layout.member_start[item], -1, 0]

        in_threads(redo, layout.costs()[doubtful])
        ctx.saved = grammar, layout, log_weights, log_words, passes, trusted
        return from_host(result, weights)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Float[Tensor, " roots"]) -> tuple[Tensor, Tensor, None, None]:
        grammar, layout, log_weights, log_words, passes, trusted = ctx.saved
        root_grads, word_grads = to_host(grad), np.zeros_like(log_words)
        wanted = np.logical_or.reduceat(root_grads != 0, layout.root_start[:-1])
        items = np.flatnonzero(wanted & trusted)

        def work(share: np.ndarray) -> np.ndarray:
            # Items share links, so each thread sums into its own array.
            weight_grads = np.zeros_like(log_weights)
            passes.outside(items[share], root_grads, weight_grads, word_grads)
            return weight_grads

        weight_grads, *others = in_threads(work, layout.costs()[items])
        for item in np.flatnonzero(wanted & ~trusted):  # Rare, so autograd is fast enough.
            part = slice(*layout.member_start[item : item + 2]), slice(layout.lengths[item])
            roots = slice(*layout.root_start[item : item + 2])
            inputs = [torch.tensor(x, requires_grad=True) for x in (log_weights, log_words[part])]
            with torch.enable_grad():
                totals = plain.inside(inputs[0], inputs[1], layout.of_item(item, grammar))
            outer = torch.from_numpy(root_grads[roots])
            to_weights, word_grads[part] = torch.autograd.grad(totals, inputs, outer)
            others.append(to_weights.numpy())
        for other in others:
            weight_grads += other
        return from_host(weight_grads, grad), from_host(word_grads, grad), None, None


def inside(
    grammar: Grammar,
    words: Float[Tensor, "members length preterminals"],
    layout: Layout,
    backend: Backend = "auto",
) -> Float[Tensor, " roots"]:
    """log p(target) from each start node, or -inf. Its gradient is the outside pass.

    `words` is the log-probability that each preterminal of a member emits each word of the
    member's target. The grammar must be normalised.
    """
    weights, words = at_least_float32(grammar.weights), at_least_float32(words)
    if backend != "torch":
        return CompiledInside.apply(weights, words, grammar, layout)
    return plain.inside(weights, words, layout)


@torch.no_grad()
def viterbi(
    grammar: Grammar,
    words: Float[Tensor, "members length preterminals"],
    layout: Layout,
    backend: Backend = "auto",
) -> list[list[Step] | None]:
    """The most probable derivation from each start node."""
    weights, words = at_least_float32(grammar.weights), at_least_float32(words)
    compiled = backend != "torch"
    widths = [] if compiled else plain.fill(weights, words, layout, best=True)
    host_weights, host_words = to_host(weights), to_host(words)
    derivations = []
    for item, length in enumerate(layout.lengths.tolist()):
        if compiled:
            chart = logarithmic.fill(item, layout, host_weights, host_words, True)
        else:
            own = slice(*layout.member_start[item : item + 2])
            chart = to_host(torch.cat([widths[w][own, : length - w] for w in range(length)], 1))
        roots = range(*layout.root_start[item : item + 2])
        derivations += [trace(root, layout, host_weights, chart) for root in roots]
    return derivations
