"""The compiled inside and outside passes, on plain probabilities.

    left[span] = L · β[span]        right[span] = R · β[span]
    β[i, j] = Σ_k Σ_t left_t[i, k] ⊙ right_t[k, j] + U · β[i, j]

With n words, K states and E links an item costs O(n²·E·K² + n³·nodes·K). Only one chart a thread
is ever held: the outside pass fills it again, which is cheaper than keeping it.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

from syntax_models.charts.simd import add_matmul, add_rowwise_product, padded
from syntax_models.charts.target.grammar import UNARY
from syntax_models.charts.target.layout import Layout, first_span


class Blocks(NamedTuple):
    """The weights from nonterminals to one kind of child, zero-padded for the vector kernels."""

    down: Float[np.ndarray, "links parent_lanes child_lanes"]
    up: Float[np.ndarray, "links child_lanes parent_lanes"]
    used: Bool[np.ndarray, " links"]
    parents: int
    children: int


class Chart(NamedTuple):
    """One item's values, or the gradients with respect to them."""

    words: Float[np.ndarray, "members length preterminal_lanes"]
    spans: Float[np.ndarray, "members spans lanes"]
    factors: Float[np.ndarray, "members slots spans lanes"]


def pack(weights: Float[np.ndarray, "links parents children"]) -> Blocks:
    links, parents, children = weights.shape
    down = np.zeros((links, padded(parents), padded(children)))
    up = np.zeros((links, padded(children), padded(parents)))
    return Blocks(down, up, _exponentiate(weights, down, up), parents, children)


@njit(nogil=True, cache=True)
def _exponentiate(weights: np.ndarray, down: np.ndarray, up: np.ndarray) -> np.ndarray:
    used = np.zeros(len(weights), dtype=np.bool_)
    for link in range(weights.shape[0]):
        for parent in range(weights.shape[1]):
            for child in range(weights.shape[2]):
                if weights[link, parent, child] != -np.inf:
                    value = np.exp(weights[link, parent, child])
                    down[link, parent, child] = up[link, child, parent] = value
                    used[link] = True
    return used


@njit(nogil=True, cache=True)
def _empty_chart(item: int, layout: Layout, to_words: Blocks) -> Chart:
    length = layout.lengths[item]
    members = layout.member_start[item + 1] - layout.member_start[item]
    spans, (_, lanes, word_lanes) = first_span(length, length + 1), to_words.down.shape
    return Chart(
        np.zeros((members, length, word_lanes)),
        np.zeros((members, spans, lanes)),
        np.zeros((members, 2 * layout.terms, spans, lanes)),
    )


@njit(nogil=True, cache=True, _nrt=False)
def _seed(item: int, layout: Layout, words: np.ndarray, chart: Chart) -> float:
    """Enter the words and phrases. Each position is divided by its best score, so that rare
    words cause no underflow; the log of the product of those scores is returned."""
    length, base, members = layout.lengths[item], layout.member_start[item], len(chart.words)
    first = np.searchsorted(layout.phrases[:, 0], base)
    last = np.searchsorted(layout.phrases[:, 0], base + members)
    for phrase in range(first, last):
        start, width = (
            layout.phrases[phrase, 1],
            layout.phrases[phrase, 2] - layout.phrases[phrase, 1],
        )
        span = first_span(length, width) + start
        chart.spans[layout.phrases[phrase, 0] - base, span, layout.phrases[phrase, 3]] = 1.0
    scale = 0.0
    for position in range(length):
        best = -np.inf
        for member in range(members):
            for state in range(words.shape[2]):
                best = max(best, words[base + member, position, state])
        for phrase in range(first, last):
            if layout.phrases[phrase, 1] <= position < layout.phrases[phrase, 2]:
                best = 0.0
        if best == -np.inf:
            continue
        scale += best
        for member in range(members):
            for state in range(words.shape[2]):
                score = words[base + member, position, state]
                if score != -np.inf:
                    chart.words[member, position, state] = np.exp(score - best)
    return scale


@njit(nogil=True, cache=True, _nrt=False)
def _fill(item: int, layout: Layout, to_spans: Blocks, to_words: Blocks, chart: Chart) -> None:
    length, base = layout.lengths[item], layout.member_start[item]
    for width in range(1, length + 1):
        low, high = first_span(length, width), first_span(length, width + 1)
        for member in range(len(chart.spans)):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            if len(uses) == 0:
                continue
            own, factors = chart.spans[member], chart.factors[member]
            for term in range(layout.terms):
                left, right = factors[2 * term], factors[2 * term + 1]
                for split in range(1, width):
                    first = first_span(length, split)
                    second = first_span(length, width - split) + split
                    add_rowwise_product(own, low, left, first, right, second, high - low)
            # Unary rules finish this node's values before its own binary rules read them.
            for unary in (True, False):
                for use in uses:
                    link, child, slot = layout.link[use], layout.child[use] - base, layout.slot[use]
                    if unary != (slot == UNARY):
                        continue
                    out = own[low:high] if unary else factors[slot, low:high]
                    if to_spans.used[link]:
                        below = chart.spans[child, low:high]
                        add_matmul(out, below, to_spans.up[link], to_spans.children)
                    if width == 1 and to_words.used[link]:
                        add_matmul(out, chart.words[child], to_words.up[link], to_words.children)


@njit(nogil=True, cache=True, _nrt=False)
def _push_down(
    item: int, layout: Layout, to_spans: Blocks, to_words: Blocks, chart: Chart, grads: Chart
) -> None:
    """`_fill` in reverse: from the gradients of the whole span to those of every value."""
    length, base = layout.lengths[item], layout.member_start[item]
    for width in range(length, 0, -1):
        low, high = first_span(length, width), first_span(length, width + 1)
        for member in range(len(chart.spans) - 1, -1, -1):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            if len(uses) == 0:
                continue
            own, factors = grads.spans[member], grads.factors[member]
            for unary in (False, True):
                for use in uses:
                    link, child, slot = layout.link[use], layout.child[use] - base, layout.slot[use]
                    if unary != (slot == UNARY):
                        continue
                    above = own[low:high] if unary else factors[slot, low:high]
                    if to_spans.used[link]:
                        out = grads.spans[child, low:high]
                        add_matmul(out, above, to_spans.down[link], to_spans.parents)
                    if width == 1 and to_words.used[link]:
                        add_matmul(grads.words[child], above, to_words.down[link], to_words.parents)
            for term in range(layout.terms):
                left, right = chart.factors[member, 2 * term], chart.factors[member, 2 * term + 1]
                to_left, to_right = factors[2 * term], factors[2 * term + 1]
                for split in range(1, width):
                    first = first_span(length, split)
                    second = first_span(length, width - split) + split
                    add_rowwise_product(to_left, first, own, low, right, second, high - low)
                    add_rowwise_product(to_right, second, own, low, left, first, high - low)


@njit(nogil=True, cache=True)
def inside(
    items: Int[np.ndarray, " share"],
    layout: Layout,
    to_spans: Blocks,
    to_words: Blocks,
    words: Float[np.ndarray, "members length preterminals"],
    values: Float[np.ndarray, " roots"],
    scales: Float[np.ndarray, " roots"],
) -> None:
    """Write each root's probability as values · exp(scales)."""
    for item in items:
        chart = _empty_chart(item, layout, to_words)
        scale = _seed(item, layout, words, chart)
        _fill(item, layout, to_spans, to_words, chart)
        for root in range(layout.root_start[item], layout.root_start[item + 1]):
            values[root] = chart.spans[layout.root[root] - layout.member_start[item], -1, 0]
            scales[root] = scale


@njit(nogil=True, cache=True)
def outside(
    items: Int[np.ndarray, " share"],
    layout: Layout,
    to_spans: Blocks,
    to_words: Blocks,
    words: Float[np.ndarray, "members length preterminals"],
    root_grads: Float[np.ndarray, " roots"],
    weight_grads: Float[np.ndarray, "links nonterminals states"],
    word_grads: Float[np.ndarray, "members length preterminals"],
) -> None:
    """Add the gradients of Σ root_grads · log p: expected counts of each rule factor and word."""
    for item in items:
        base = layout.member_start[item]
        chart, grads = _empty_chart(item, layout, to_words), _empty_chart(item, layout, to_words)
        _seed(item, layout, words, chart)
        _fill(item, layout, to_spans, to_words, chart)
        for root in range(layout.root_start[item], layout.root_start[item + 1]):
            member = layout.root[root] - base
            grads.spans[member, -1, 0] += root_grads[root] / chart.spans[member, -1, 0]
        _push_down(item, layout, to_spans, to_words, chart, grads)
        span_sums, word_sums = np.empty_like(to_spans.down[0]), np.empty_like(to_words.down[0])
        for member in range(len(chart.spans)):
            for use in range(layout.use_start[base + member], layout.use_start[base + member + 1]):
                link, child, slot = layout.link[use], layout.child[use] - base, layout.slot[use]
                above = grads.spans[member] if slot == UNARY else grads.factors[member, slot]
                _count(weight_grads, 0, to_spans, link, above, chart.spans[child], span_sums)
                offset = to_spans.children
                _count(weight_grads, offset, to_words, link, above, chart.words[child], word_sums)
            for position in range(layout.lengths[item]):
                for state in range(to_words.children):
                    count = (
                        grads.words[member, position, state] * chart.words[member, position, state]
                    )
                    word_grads[base + member, position, state] = count


@njit(nogil=True, cache=True, _nrt=False, forceinline=True)
def _count(
    counts: np.ndarray,
    offset: int,
    blocks: Blocks,
    link: int,
    above: np.ndarray,
    below: np.ndarray,
    sums: np.ndarray,
) -> None:
    """counts[link] += weight ⊙ Σ_span above[span] ⊗ below[span]."""
    if blocks.used[link]:
        sums.fill(0.0)
        add_matmul(sums, above.T, below, len(below))
        for parent in range(blocks.parents):
            for child in range(blocks.children):
                count = sums[parent, child] * blocks.down[link, parent, child]
                counts[link, parent, offset + child] += count
