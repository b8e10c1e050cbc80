"""The compiled inside and outside passes, on plain probabilities.

    left[span] = L · β[span]        right[span] = R · β[span]
    β[i, j] = Σ_k Σ_t left_t[i, k] ⊙ right_t[k, j] + U · β[i, j]

With n words, K states and E links an item costs O(n²·E·K² + n³·nodes·K). Only one chart a thread
is ever held: the outside pass fills it again, which is cheaper than keeping it.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from syntax_models.charts.jit import inlined, inner_loop, kernel
from syntax_models.charts.simd import add_matmul, add_rowwise_product, padded
from syntax_models.charts.target.grammar import UNARY, Layout, first_span

# At every so many widths, a chart whose values have all sunk below FAINT is scaled back up.
LIFT_EVERY, FAINT = 32, 1e-40


class Blocks(NamedTuple):
    """The weights from nonterminals to one kind of child, zero-padded for the vector kernels."""

    row: Int[np.ndarray, " links"]  # -1 where a link has no child of this kind.
    down: Float[np.ndarray, "rows parent_lanes child_lanes"]
    up: Float[np.ndarray, "rows child_lanes parent_lanes"]
    parents: int
    children: int


class Chart(NamedTuple):
    """One item's values, or the gradients with respect to them."""

    needed: Bool[np.ndarray, " members"]  # The rest of `factors` is left unset.
    words: Float[np.ndarray, "members length preterminal_lanes"]
    spans: Float[np.ndarray, "members spans lanes"]
    factors: Float[np.ndarray, "members slots spans lanes"]


@kernel
def pack(weights: Float[np.ndarray, "links nonterminals states"], first: int, last: int) -> Blocks:
    """The probabilities for the child states from `first` up to `last`."""
    links, parents, _ = weights.shape
    row, rows = np.full(links, -1), 0
    for link in range(links):
        for parent in range(parents):
            for child in range(first, last):
                if row[link] < 0 and weights[link, parent, child] != -np.inf:
                    row[link], rows = rows, rows + 1
    down = np.zeros((rows, padded(parents), padded(last - first)))
    up = np.zeros((rows, padded(last - first), padded(parents)))
    for link in range(links):
        for parent in range(parents if row[link] >= 0 else 0):
            for child in range(last - first):
                if weights[link, parent, first + child] != -np.inf:
                    value = np.exp(np.float64(weights[link, parent, first + child]))
                    down[row[link], parent, child] = up[row[link], child, parent] = value
    return Blocks(row, down, up, parents, last - first)


@kernel
def _needed(item: int, layout: Layout, root_grads: np.ndarray) -> Bool[np.ndarray, " members"]:
    """The members with rules that lie under a root whose gradient is not zero."""
    base = layout.member_start[item]
    needed = np.zeros(layout.member_start[item + 1] - base, dtype=np.bool_)
    for root in range(layout.root_start[item], layout.root_start[item + 1]):
        needed[layout.root[root] - base] |= root_grads[root] != 0.0
    for member in range(len(needed) - 1, -1, -1):
        first, last = layout.use_start[base + member], layout.use_start[base + member + 1]
        needed[member] &= first < last
        for use in range(first, last):
            needed[layout.child[use] - base] |= needed[member]
    return needed


@kernel
def _empty_chart(length: int, needed: np.ndarray, terms: int, to_words: Blocks) -> Chart:
    spans, (_, lanes, word_lanes) = first_span(length, length + 1), to_words.down.shape
    factors = np.empty((len(needed), 2 * terms, spans, lanes))
    for member in np.flatnonzero(needed):
        factors[member].fill(0.0)
    words = np.zeros((len(needed), length, word_lanes))
    return Chart(needed, words, np.zeros((len(needed), spans, lanes)), factors)


@inner_loop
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


@kernel
def _lift(length: int, width: int, chart: Chart) -> float:
    """Multiply each word by the gain that brings this width's largest value to 1, and so each
    span by that gain to the power of its width. The log of the whole target's gain is returned."""
    peak = chart.spans[:, first_span(length, width) : first_span(length, width + 1)].max()
    if not 0.0 < peak < FAINT:
        return 0.0
    log_gain = -np.log(peak) / width
    chart.words[:] *= np.exp(log_gain)
    for size in range(1, length + 1):
        low, high = first_span(length, size), first_span(length, size + 1)
        if size <= width or chart.spans[:, low:high].any():  # Wider spans hold only phrases.
            chart.spans[:, low:high] *= np.exp(size * log_gain)
            for member in np.flatnonzero(chart.needed):
                chart.factors[member, :, low:high] *= np.exp(size * log_gain)
    return length * log_gain


@kernel
def _fill(item: int, layout: Layout, to_spans: Blocks, to_words: Blocks, chart: Chart) -> float:
    """Fill the seeded chart, and return the log of the gain that its last span has had."""
    length, log_gain = layout.lengths[item], 0.0
    for done in range(0, length, LIFT_EVERY):
        if done:
            log_gain += _lift(length, done, chart)
        _fill_widths(item, layout, to_spans, to_words, chart, done, min(done + LIFT_EVERY, length))
    return log_gain


@inner_loop
def _fill_widths(
    item: int,
    layout: Layout,
    to_spans: Blocks,
    to_words: Blocks,
    chart: Chart,
    done: int,
    widest: int,
) -> None:
    length, base = layout.lengths[item], layout.member_start[item]
    for width in range(done + 1, widest + 1):
        low, high = first_span(length, width), first_span(length, width + 1)
        for member in range(len(chart.spans)):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            if not chart.needed[member]:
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
                    if to_spans.row[link] >= 0:
                        below = chart.spans[child, low:high]
                        add_matmul(out, below, to_spans.up[to_spans.row[link]], to_spans.children)
                    if width == 1 and to_words.row[link] >= 0:
                        add_matmul(
                            out,
                            chart.words[child],
                            to_words.up[to_words.row[link]],
                            to_words.children,
                        )


@inner_loop
def _push_down(
    item: int, layout: Layout, to_spans: Blocks, to_words: Blocks, chart: Chart, grads: Chart
) -> None:
    """`_fill` in reverse: from the gradients of the whole span to those of every value."""
    length, base = layout.lengths[item], layout.member_start[item]
    for width in range(length, 0, -1):
        low, high = first_span(length, width), first_span(length, width + 1)
        for member in range(len(chart.spans) - 1, -1, -1):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            if not chart.needed[member]:
                continue
            own, factors = grads.spans[member], grads.factors[member]
            for unary in (False, True):
                for use in uses:
                    link, child, slot = layout.link[use], layout.child[use] - base, layout.slot[use]
                    if unary != (slot == UNARY):
                        continue
                    above = own[low:high] if unary else factors[slot, low:high]
                    if to_spans.row[link] >= 0:
                        out = grads.spans[child, low:high]
                        add_matmul(out, above, to_spans.down[to_spans.row[link]], to_spans.parents)
                    if width == 1 and to_words.row[link] >= 0:
                        add_matmul(
                            grads.words[child],
                            above,
                            to_words.down[to_words.row[link]],
                            to_words.parents,
                        )
            for term in range(layout.terms):
                left, right = chart.factors[member, 2 * term], chart.factors[member, 2 * term + 1]
                to_left, to_right = factors[2 * term], factors[2 * term + 1]
                for split in range(1, width):
                    first = first_span(length, split)
                    second = first_span(length, width - split) + split
                    add_rowwise_product(to_left, first, own, low, right, second, high - low)
                    add_rowwise_product(to_right, second, own, low, left, first, high - low)


@kernel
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
    every_root = np.ones(len(values))
    for item in items:
        needed = _needed(item, layout, every_root)
        chart = _empty_chart(layout.lengths[item], needed, layout.terms, to_words)
        scale = _seed(item, layout, words, chart)
        scale -= _fill(item, layout, to_spans, to_words, chart)
        for root in range(layout.root_start[item], layout.root_start[item + 1]):
            values[root] = chart.spans[layout.root[root] - layout.member_start[item], -1, 0]
            scales[root] = scale


@kernel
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
        base, needed = layout.member_start[item], _needed(item, layout, root_grads)
        chart = _empty_chart(layout.lengths[item], needed, layout.terms, to_words)
        grads = _empty_chart(layout.lengths[item], needed, layout.terms, to_words)
        _seed(item, layout, words, chart)
        _fill(item, layout, to_spans, to_words, chart)
        for root in range(layout.root_start[item], layout.root_start[item + 1]):
            member = layout.root[root] - base
            if needed[member]:
                grads.spans[member, -1, 0] += root_grads[root] / chart.spans[member, -1, 0]
        _push_down(item, layout, to_spans, to_words, chart, grads)
        span_sums, word_sums = np.empty(to_spans.down.shape[1:]), np.empty(to_words.down.shape[1:])
        for member in range(len(needed)):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            for use in uses if needed[member] else range(0):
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


@inlined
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
    if blocks.row[link] >= 0:
        sums.fill(0.0)
        add_matmul(sums, above.T, below, len(below))
        for parent in range(blocks.parents):
            for child in range(blocks.children):
                count = sums[parent, child] * blocks.down[blocks.row[link], parent, child]
                counts[link, parent, offset + child] += count
