"""Reading the best derivation out of a filled chart."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from syntax_models.charts.target.grammar import UNARY
from syntax_models.charts.target.layout import Layout, first_span


class Step(NamedTuple):
    """The symbol (node, state) yields the target's words from `start` up to `end`."""

    start: int
    end: int
    node: int
    state: int


def trace(
    root: int,
    layout: Layout,
    weights: Float[np.ndarray, "links nonterminals states"],
    chart: Float[np.ndarray, "own spans states"],
) -> list[Step] | None:
    """The steps under a root's start symbol, in pre-order; None if there is no derivation."""
    item = layout.item[layout.root[root]]
    length, base = int(layout.lengths[item]), layout.member_start[item]
    if chart[layout.root[root] - base, -1, 0] == -np.inf:
        return None

    def best_child(member: int, state: int, slot: int, start: int, end: int) -> tuple[float, tuple]:
        uses = np.arange(*layout.use_start[member : member + 2])
        uses = uses[layout.slot[uses] == slot]
        if not len(uses):
            return -np.inf, ()
        span = first_span(length, end - start) + start
        scores = weights[layout.link[uses], state] + chart[layout.child[uses] - base, span]
        use, below = np.unravel_index(scores.argmax(), scores.shape)
        return scores[use, below], (int(layout.child[uses[use]]), int(below), start, end)

    steps = []
    pending = [(int(layout.root[root]), 0, 0, length)]
    while pending:
        member, state, start, end = pending.pop()
        steps.append(Step(start, end, int(layout.node[member]), state))
        if state >= weights.shape[1]:
            continue
        score, only = best_child(member, state, UNARY, start, end)
        children = [only]
        for split in range(start + 1, end):
            for slot in range(0, 2 * layout.terms, 2):
                left_score, left = best_child(member, state, slot, start, split)
                right_score, right = best_child(member, state, slot + 1, split, end)
                if left_score + right_score > score:
                    score, children = left_score + right_score, [right, left]
        if score > -np.inf:  # Otherwise the symbol is a phrase, which has no rules.
            pending += children
    return steps[1:]
