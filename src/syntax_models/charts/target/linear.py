"""The compiled inside and outside passes, on plain probabilities.

    left[span] = L · β[span]        right[span] = R · β[span]
    β[i, j] = Σ_k Σ_t left_t[i, k] ⊙ right_t[k, j] + U · β[i, j]

With n words, K states and E links an item costs O(n²·E·K² + n³·nodes·K). Each thread holds one
chart at a time: the outside pass fills it again, which is cheaper than keeping it.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from syntax_models.charts.jit import inlined, inner_loop
from syntax_models.charts.simd import add_matmul, add_rowwise_product, padded, scale_rows, zero
from syntax_models.charts.target.grammar import UNARY, Layout, count_up_to, first_span

# To avoid underflow, the chart is rescaled at every 32nd width if its values there are all tiny.
RESCALE_EVERY, TINY = 32, 1e-40


class Blocks(NamedTuple):
    """The weights from nonterminals to one kind of child, zero-padded for the vector kernels."""

    row: Int[np.ndarray, " links"]  # -1 where a link has no child of this kind.
    down: Float[np.ndarray, "rows parent_lanes child_lanes"]
    up: Float[np.ndarray, "rows child_lanes parent_lanes"]
    parents: int
    children: int


class Chart(NamedTuple):
    """One item's values, or their gradients, at the start of arrays that fit any item."""

    needed: Bool[np.ndarray, " members"]  # The others' `factors` are left unset.
    words: Float[np.ndarray, "members length preterminal_lanes"]
    spans: Float[np.ndarray, "members spans lanes"]
    factors: Float[np.ndarray, "members slots spans lanes"]


class Passes:
    """Holds a batch's inputs, which are logarithms, and gives each thread's pass its memory."""

    def __init__(
        self,
        layout: Layout,
        weights: Float[np.ndarray, "links nonterminals states"],
        words: Float[np.ndarray, "members length preterminals"],
    ) -> None:
        _, nonterminals, states = weights.shape
        self.layout, self.words = layout, words
        self.blocks = pack(weights, 0, nonterminals), pack(weights, nonterminals, states)

    def inside(self, items: np.ndarray, values: np.ndarray, scales: np.ndarray) -> None:
        inside(items, self.layout, *self.blocks, self._chart(items), self.words, values, scales)

    def outside(self, items: np.ndarray, *grads: np.ndarray) -> None:
        """`grads` are the roots', then those to add to: the weights' and the words'."""
        charts = self._chart(items), self._chart(items)
        sums = np.empty(self.blocks[0].down.shape[1:]), np.empty(self.blocks[1].down.shape[1:])
        outside(items, self.layout, *self.blocks, *charts, *sums, self.words, *grads)

    def _chart(self, items: np.ndarray) -> Chart:
        members = np.diff(self.layout.member_start)[items].max(initial=0)
        length = self.layout.lengths[items].max(initial=0)
        spans, (_, lanes, word_lanes) = length * (length + 1) // 2, self.blocks[1].down.shape
        return Chart(
            np.empty(members, dtype=bool),
            np.empty((members, length, word_lanes)),
            np.empty((members, spans, lanes)),
            np.empty((members, 2 * self.layout.terms, spans, lanes)),
        )


def pack(weights: Float[np.ndarray, "links nonterminals states"], first: int, last: int) -> Blocks:
    """The probabilities for the child states from `first` up to `last`."""
    parents, children = weights.shape[1], last - first
    present = (weights[:, :, first:last] != -np.inf).any((1, 2))
    down = np.zeros((present.sum(), padded(parents), padded(children)))
    down[:, :parents, :children] = np.exp(weights[present, :, first:last])
    row = np.where(present, present.cumsum() - 1, -1)
    return Blocks(row, down, down.transpose(0, 2, 1).copy(), parents, children)


@inner_loop
def _clear(item: int, layout: Layout, root_grads: np.ndarray, chart: Chart) -> None:
    """Zero the chart. Members are needed if they have rules, under a root with a gradient."""
    length, base, needed = layout.lengths[item], layout.member_start[item], chart.needed
    members, spans = layout.member_start[item + 1] - base, first_span(length, length + 1)
    needed.fill(False)
    for root in range(layout.root_start[item], layout.root_start[item + 1]):
        needed[layout.root[root] - base] |= root_grads[root] != 0.0
    for member in range(members - 1, -1, -1):
        first, last = layout.use_start[base + member], layout.use_start[base + member + 1]
        needed[member] &= first < last
        for use in range(first, last):
            needed[layout.child[use] - base] |= needed[member]
        zero(chart.words[member], length)
        zero(chart.spans[member], spans)
        for slot in range(chart.factors.shape[1] if needed[member] else 0):
            zero(chart.factors[member, slot], spans)


@inner_loop
def _enter_words(item: int, layout: Layout, words: np.ndarray, chart: Chart) -> float:
    """Enter the words and phrases. Each position is divided by its best score, so that rare
    words cause no underflow; the log of the product of those scores is returned."""
    length, base = layout.lengths[item], layout.member_start[item]
    members = layout.member_start[item + 1] - base
    first = count_up_to(layout.phrases[:, 0], base - 1)
    last = count_up_to(layout.phrases[:, 0], base + members - 1)
    for phrase in range(first, last):
        row = layout.phrases[phrase]
        chart.spans[row[0] - base, first_span(length, row[2] - row[1]) + row[1], row[3]] = 1.0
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


@inner_loop
def _rescale(members: int, length: int, width: int, chart: Chart) -> float:
    """Multiply each word by the gain that brings this width's largest value to 1, and so each
    span by that gain to the power of its width. The log of the whole target's gain is returned."""
    peak = 0.0
    for member in range(members):
        for span in range(first_span(length, width), first_span(length, width + 1)):
            for lane in range(chart.spans.shape[2]):
                peak = max(peak, chart.spans[member, span, lane])
    if not 0.0 < peak < TINY:
        return 0.0
    log_gain = -np.log(peak) / width
    for member in range(members):
        for size in range(1, length + 1):
            low, high = first_span(length, size), first_span(length, size + 1)
            gain = np.exp(size * log_gain)
            scale_rows(chart.spans[member], low, high, gain)
            if size == 1:
                scale_rows(chart.words[member], low, high, gain)
            for slot in range(chart.factors.shape[1] if chart.needed[member] else 0):
                scale_rows(chart.factors[member, slot], low, high, gain)
    return length * log_gain


@inner_loop
def _fill(item: int, layout: Layout, to_spans: Blocks, to_words: Blocks, chart: Chart) -> float:
    """Fill the chart from its words, and return the log of the gain from rescaling."""
    length, base, log_gain = layout.lengths[item], layout.member_start[item], 0.0
    members = layout.member_start[item + 1] - base
    for width in range(1, length + 1):
        low, high = first_span(length, width), first_span(length, width + 1)
        for member in range(members):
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
                    row, word_row = to_spans.row[link], to_words.row[link]
                    if row >= 0:
                        below = chart.spans[child, low:high]
                        add_matmul(out, below, to_spans.up[row], to_spans.children)
                    if width == 1 and word_row >= 0:
                        below = chart.words[child]
                        add_matmul(out, below, to_words.up[word_row], to_words.children)
        if width % RESCALE_EVERY == 0 and width < length:
            log_gain += _rescale(members, length, width, chart)
    return log_gain


@inner_loop
def _push_down(
    item: int, layout: Layout, to_spans: Blocks, to_words: Blocks, chart: Chart, grads: Chart
) -> None:
    """`_fill` in reverse: from the gradients of the whole span to those of every value."""
    length, base = layout.lengths[item], layout.member_start[item]
    for width in range(length, 0, -1):
        low, high = first_span(length, width), first_span(length, width + 1)
        for member in range(layout.member_start[item + 1] - base - 1, -1, -1):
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
                    row, word_row = to_spans.row[link], to_words.row[link]
                    if row >= 0:
                        out = grads.spans[child, low:high]
                        add_matmul(out, above, to_spans.down[row], to_spans.parents)
                    if width == 1 and word_row >= 0:
                        out = grads.words[child, :length]
                        add_matmul(out, above, to_words.down[word_row], to_words.parents)
            for term in range(layout.terms):
                left, right = chart.factors[member, 2 * term], chart.factors[member, 2 * term + 1]
                to_left, to_right = factors[2 * term], factors[2 * term + 1]
                for split in range(1, width):
                    first = first_span(length, split)
                    second = first_span(length, width - split) + split
                    add_rowwise_product(to_left, first, own, low, right, second, high - low)
                    add_rowwise_product(to_right, second, own, low, left, first, high - low)


@inner_loop
def inside(
    items: Int[np.ndarray, " share"],
    layout: Layout,
    to_spans: Blocks,
    to_words: Blocks,
    chart: Chart,
    words: Float[np.ndarray, "members length preterminals"],
    values: Float[np.ndarray, " roots"],
    scales: Float[np.ndarray, " roots"],
) -> None:
    """Write the probability of each root whose value is not 0, as values · exp(scales)."""
    for item in items:
        _clear(item, layout, values, chart)
        scale = _enter_words(item, layout, words, chart)
        scale -= _fill(item, layout, to_spans, to_words, chart)
        whole = first_span(layout.lengths[item], layout.lengths[item])
        for root in range(layout.root_start[item], layout.root_start[item + 1]):
            values[root] = chart.spans[layout.root[root] - layout.member_start[item], whole, 0]
            scales[root] = scale


@inner_loop
def outside(
    items: Int[np.ndarray, " share"],
    layout: Layout,
    to_spans: Blocks,
    to_words: Blocks,
    chart: Chart,
    grads: Chart,
    span_sums: Float[np.ndarray, "lanes lanes"],
    word_sums: Float[np.ndarray, "lanes preterminal_lanes"],
    words: Float[np.ndarray, "members length preterminals"],
    root_grads: Float[np.ndarray, " roots"],
    weight_grads: Float[np.ndarray, "links nonterminals states"],
    word_grads: Float[np.ndarray, "members length preterminals"],
) -> None:
    """Add the gradients of Σ root_grads · log p: expected counts of each rule factor and word."""
    for item in items:
        length, base = layout.lengths[item], layout.member_start[item]
        whole = first_span(length, length)
        _clear(item, layout, root_grads, chart)
        _clear(item, layout, root_grads, grads)
        _enter_words(item, layout, words, chart)
        _fill(item, layout, to_spans, to_words, chart)
        for root in range(layout.root_start[item], layout.root_start[item + 1]):
            member = layout.root[root] - base
            if chart.needed[member]:
                grads.spans[member, whole, 0] += root_grads[root] / chart.spans[member, whole, 0]
        _push_down(item, layout, to_spans, to_words, chart, grads)
        for member in range(layout.member_start[item + 1] - base):
            uses = range(layout.use_start[base + member], layout.use_start[base + member + 1])
            for use in uses if chart.needed[member] else range(0):
                link, child, slot = layout.link[use], layout.child[use] - base, layout.slot[use]
                above = grads.spans[member] if slot == UNARY else grads.factors[member, slot]
                counts, below = weight_grads[link], chart.spans[child, : whole + 1]
                _count(counts, 0, to_spans, link, above, below, span_sums)
                below = chart.words[child, :length]
                _count(counts, to_spans.children, to_words, link, above, below, word_sums)
            for position in range(length):
                for state in range(to_words.children):
                    at = member, position, state
                    word_grads[base + member, position, state] = grads.words[at] * chart.words[at]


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
    """counts += weight ⊙ Σ_span above[span] ⊗ below[span]."""
    if blocks.row[link] >= 0:
        zero(sums, len(sums))
        add_matmul(sums, above.T, below, len(below))
        for parent in range(blocks.parents):
            for child in range(blocks.children):
                count = sums[parent, child] * blocks.down[blocks.row[link], parent, child]
                counts[parent, offset + child] += count
