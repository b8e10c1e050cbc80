"""Charts for the factored target grammar.

The left and right child of a rule are independent given the parent and the term, as in
SimplePCFG (Liu, Yang, Kim and Tu, 2023), so no tensor over three symbols is ever built.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from syntax_models.charts.backend import Backend, at_least_float32, is_compiled, to_host
from syntax_models.charts.target import logarithmic, plain
from syntax_models.charts.target.compiled import CompiledInside
from syntax_models.charts.target.grammar import UNARY, Grammar
from syntax_models.charts.target.layout import Layout, lay_out
from syntax_models.charts.target.sampling import Lexicon, sample
from syntax_models.charts.target.viterbi import Step, trace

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
    if is_compiled(backend, weights):
        return CompiledInside.apply(weights, words, layout)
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
    compiled = is_compiled(backend, weights)
    widths = [] if compiled else plain.fill(weights, words, layout, best=True)
    host_weights, host_words = to_host(weights), to_host(words)
    derivations = []
    for item, length in enumerate(layout.lengths.tolist()):
        if compiled:
            chart, _ = logarithmic.fill(item, layout, host_weights, host_words, True)
        else:
            own = slice(*layout.member_start[item : item + 2])
            chart = to_host(torch.cat([widths[w][own, : length - w] for w in range(length)], 1))
        roots = range(*layout.root_start[item : item + 2])
        derivations += [trace(root, layout, host_weights, chart) for root in roots]
    return derivations
