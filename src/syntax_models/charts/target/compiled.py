"""The compiled passes as one differentiable, threaded torch function."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from syntax_models.charts.backend import TRUSTED, from_host, to_host
from syntax_models.charts.target import linear, logarithmic
from syntax_models.charts.target.layout import Layout
from syntax_models.charts.threads import in_threads


class CompiledInside(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        weights: Float[Tensor, "links nonterminals states"],
        words: Float[Tensor, "members length preterminals"],
        layout: Layout,
    ) -> Float[Tensor, " roots"]:
        log_weights, log_words = to_host(weights), to_host(words)
        _, nonterminals, states = weights.shape
        blocks = (
            linear.pack(log_weights, 0, nonterminals),
            linear.pack(log_weights, nonterminals, states),
        )
        values, scales = np.empty((2, len(layout.root)))

        def work(items: np.ndarray) -> None:
            linear.inside(items, layout, *blocks, log_words, values, scales)

        in_threads(work, layout.costs())
        sound = (values > TRUSTED) & (values < np.inf)
        trusted = np.logical_and.reduceat(sound, layout.root_start[:-1])
        result = np.log(np.where(sound, values, 1.0)) + scales
        doubtful = np.flatnonzero(~trusted)

        def redo(share: np.ndarray) -> None:
            for item in doubtful[share]:
                chart, _ = logarithmic.fill(item, layout, log_weights, log_words, False)
                roots = slice(*layout.root_start[item : item + 2])
                result[roots] = chart[layout.root[roots] - layout.member_start[item], -1, 0]

        in_threads(redo, layout.costs()[doubtful])
        ctx.saved = layout, log_weights, log_words, blocks, trusted
        return from_host(result, weights)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Float[Tensor, " roots"]) -> tuple[Tensor, Tensor, None]:
        layout, log_weights, log_words, blocks, trusted = ctx.saved
        root_grads, word_grads = to_host(grad), np.zeros_like(log_words)
        wanted = np.flatnonzero(np.logical_or.reduceat(root_grads != 0, layout.root_start[:-1]))

        def work(share: np.ndarray) -> np.ndarray:
            # Items share links, so each thread sums into its own array.
            items, weight_grads = wanted[share], np.zeros_like(log_weights)
            rest = log_words, root_grads, weight_grads, word_grads
            linear.outside(items[trusted[items]], layout, blocks[0], blocks[1], *rest)
            if not trusted[items].all():
                logarithmic.outside(items[~trusted[items]], layout, log_weights, *rest)
            return weight_grads

        weight_grads, *others = in_threads(work, layout.costs()[wanted])
        for other in others:
            weight_grads += other
        return from_host(weight_grads, grad), from_host(word_grads, grad), None
