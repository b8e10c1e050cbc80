"""The compiled inside pass on logarithms: Viterbi, and sums too small for plain probabilities.

The recurrences are those of `linear`, with an exponential for each product. `trace` reads the best
derivation out of a Viterbi chart.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from syntax_models.charts.jit import inlined, kernel
from syntax_models.charts.target.grammar import UNARY, Layout, first_span


@inlined
def _add(first: float, second: float, best: bool) -> float:
    high, low = max(first, second), min(first, second)
    if best or not low > high - 40.0:  # Past 40 nats the smaller is below float64's last digit.
        return high
    return high + np.log1p(np.exp(low - high))


@kernel
def fill(
    item: int,
    layout: Layout,
    weights: Float[np.ndarray, "links nonterminals states"],
    words: Float[np.ndarray, "members length preterminals"],
    best: bool,
) -> Float[np.ndarray, "own spans states"]:
    """One item's chart; with `best`, of the best derivation in place of the sum."""
    length, base = layout.lengths[item], layout.member_start[item]
    members, spans = layout.member_start[item + 1] - base, first_span(length, length + 1)
    _, nonterminals, states = weights.shape
    chart = np.full((members, spans, states), -np.inf)
    factors = np.full((members, 2 * layout.terms, spans, nonterminals), -np.inf)
    for member in range(members):
        for position in range(length):
            for state, score in enumerate(words[base + member, position]):
                chart[member, position, nonterminals + state] = score
    for phrase in layout.phrases:
        if base <= phrase[0] < base + members:
            span = first_span(length, phrase[2] - phrase[1]) + phrase[1]
            chart[phrase[0] - base, span, phrase[3]] = 0.0
    for width in range(1, length + 1):
        for member in range(members):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            for start in range(length - width + 1 if len(uses) else 0):
                span = first_span(length, width) + start
                own = chart[member, span]
                for split in range(1, width):
                    first = first_span(length, split) + start
                    second = first_span(length, width - split) + start + split
                    for slot in range(0, 2 * layout.terms, 2):
                        for state in range(nonterminals):
                            left = factors[member, slot, first, state]
                            right = factors[member, slot + 1, second, state]
                            own[state] = _add(own[state], left + right, best)
                for unary in (True, False):
                    for use in uses:
                        link, child, slot = layout.link[use], layout.child[use], layout.slot[use]
                        if unary != (slot == UNARY):
                            continue
                        out = own if unary else factors[member, slot, span]
                        for below in range(states):
                            value = chart[child - base, span, below]
                            for state in range(nonterminals if value > -np.inf else 0):
                                score = weights[link, state, below] + value
                                out[state] = _add(out[state], score, best)
    return chart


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
