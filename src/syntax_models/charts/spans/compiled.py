"""The compiled passes of the span grammar, on plain probabilities.

A span's value is a matrix over target positions: β[span][r, c] is the probability that its words
write the target from r up to c. Writing one part after another is a matrix product:

    β[i, j] = Σ_k straight(i, k, j) · β[i, k] β[k, j] + swapped(i, k, j) · β[k, j] β[i, k]

With n source and m target words that costs O(n³m³), but under a trained grammar nearly every entry
is negligible. An entry is dropped when an upper bound on all the derivations through it is under a
threshold. The bounds of the dropped entries are added up, and the threshold is lowered until their
sum is within the tolerance, so the result is known to be that close to the full sum.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from syntax_models.charts.backend import TRUSTED
from syntax_models.charts.jit import finite_inner_loop, inlined, inner_loop

PARENT, LEFT, RIGHT = range(3)


class Rules(NamedTuple):
    """One source's trees, as a grammar that splits spans top down."""

    probability: Float[np.ndarray, "start end split 2"]  # Straight, then swapped.
    reach: Float[np.ndarray, "start end"]  # The probability that a span is in the tree.
    totals: Float[np.ndarray, "start end"]  # Work space: the log of the sum over a span's trees.


class Pairs(NamedTuple):
    """A padded batch. Each position's `write` is scaled, so that nothing underflows."""

    source: Int[np.ndarray, " items"]
    words: Int[np.ndarray, " items"]
    positions: Int[np.ndarray, " items"]
    write: Float[np.ndarray, "items words positions counts"]
    stop: Float[np.ndarray, "items words positions counts"]
    # The most that words can give to each position: those before a gap, and those after it.
    sums: Float[np.ndarray, "items 2 words+1 positions"]


class Gradients(NamedTuple):
    """They start as zeros. With no items, none are wanted."""

    scores: Float[np.ndarray, "items start end 2 3"]
    write: Float[np.ndarray, "items words positions counts"]
    stop: Float[np.ndarray, "items words positions counts"]


class Chart(NamedTuple):
    """The entries that were kept: span by span, and within a span row by row."""

    row_start: Int[np.ndarray, "start end positions+1"]
    row: Int[np.ndarray, " entries"]
    column: Int[np.ndarray, " entries"]
    value: Float[np.ndarray, " entries"]
    grad: Float[np.ndarray, " entries"]
    dense: Float[np.ndarray, "positions positions"]  # Work space for one span.
    outside: Float[np.ndarray, "2 positions"]  # Likewise: bounds before and after an entry.


@inner_loop
def inside(
    scores: Float[np.ndarray, "sources start end 2 3"],
    pairs: Pairs,
    items: Int[np.ndarray, " share"],
    tolerance: float,
    best: bool,
    rules: Rules,
    chart: Chart,
    totals: Float[np.ndarray, " items"],
    grads: Gradients,
) -> None:
    """The probability of each of `items`, or -1 if the chart has no room for it.

    With `best`, that of its best derivation. The last item's rules and chart stay.
    """
    source = -1
    for item in items:
        length, positions = pairs.words[item], pairs.positions[item]
        if pairs.source[item] != source:
            source = pairs.source[item]
            normalise(scores[source], length, rules)
        threshold = tolerance * 1e-6
        while True:
            dropped = _fill(rules, pairs, item, threshold, best, chart)
            # Only the entry for the whole target can be kept for the whole source.
            first, last = chart.row_start[0, length, 0], chart.row_start[0, length, positions]
            total = -1.0 if dropped < 0.0 else chart.value[first] if last > first else 0.0
            if dropped < 0.0 or not dropped > tolerance * total or threshold == 0.0:
                break
            threshold = min(threshold / 100, total * tolerance / 1e4) if total else threshold**2
        totals[item] = total
        if len(grads.write) and total > TRUSTED:
            for entry in range(first):
                chart.grad[entry] = 0.0
            chart.grad[first] = 1 / total
            _count(rules, chart, length, positions, grads, item)


@inner_loop
def normalise(scores: Float[np.ndarray, "start end 2 3"], length: int, rules: Rules) -> None:
    """Turn scores of whole trees into probabilities of splits."""
    probability, totals = rules.probability, rules.totals
    for start in range(length):
        for end in range(length + 1):
            rules.reach[start, end] = totals[start, end] = 0.0
    for width in range(2, length + 1):
        for start in range(length - width + 1):
            end, peak, total = start + width, -np.inf, 0.0
            for split in range(start + 1, end):
                for order in range(2):
                    score = scores[start, end, order, PARENT] + totals[start, split]
                    score += scores[start, split, order, LEFT] + totals[split, end]
                    score += scores[split, end, order, RIGHT]
                    probability[start, end, split, order] = score
                    peak = max(peak, score)
            for split in range(start + 1, end):
                for order in range(2):
                    score = probability[start, end, split, order]
                    share = math.exp(score - peak) if score > -np.inf else 0.0
                    probability[start, end, split, order] = share
                    total += share
            totals[start, end] = peak + math.log(total) if total > 0.0 else -np.inf
            for split in range(start + 1, end if total > 0.0 else 0):
                probability[start, end, split, 0] /= total
                probability[start, end, split, 1] /= total
    rules.reach[0, length] = 1.0
    for width in range(length, 1, -1):
        for start in range(length - width + 1):
            end = start + width
            for split in range(start + 1, end):
                share = probability[start, end, split, 0] + probability[start, end, split, 1]
                rules.reach[start, split] += rules.reach[start, end] * share
                rules.reach[split, end] += rules.reach[start, end] * share


@inlined
def _bound_outside(sums: np.ndarray, start: int, end: int, last: int, outside: np.ndarray) -> None:
    """What the words outside a span can give at most to the target before and after an entry."""
    outside[0, 0] = outside[1, last] = 1.0
    for place in range(last):
        back = last - 1 - place
        ahead = min(1.0, sums[0, start, place] + sums[1, end, place])
        behind = min(1.0, sums[0, start, back] + sums[1, end, back])
        outside[0, place + 1] = outside[0, place] * ahead
        outside[1, back] = outside[1, back + 1] * behind


@finite_inner_loop
def _fill(
    rules: Rules, pairs: Pairs, item: int, threshold: float, best: bool, chart: Chart
) -> float:
    """Fill the chart, and bound what was dropped; negative if the entries to keep have no room."""
    length, positions, counts = pairs.words[item], pairs.positions[item], pairs.write.shape[3]
    write, stop, sums = pairs.write[item], pairs.stop[item], pairs.sums[item]
    row_start, dense, kept, dropped = chart.row_start, chart.dense, 0, 0.0
    for row in range(positions):
        for column in range(positions):
            dense[row, column] = 0.0
    for width in range(1, length + 1):
        for start in range(length - width + 1):
            end = start + width
            for row in range(positions if width == 1 else 0):
                written = 1.0
                for column in range(row, positions):
                    count = min(column - row, counts - 1)
                    dense[row, column] = written * stop[start, column, count]
                    written *= write[start, column, count]
            for split in range(start + 1, end if rules.reach[start, end] > 0.0 else 0):
                for order in range(2):
                    weight = rules.probability[start, end, split, order]
                    first = row_start[split, end] if order else row_start[start, split]
                    second = row_start[start, split] if order else row_start[split, end]
                    for one in range(first[0], first[positions] if weight > 0.0 else 0):
                        out, middle = dense[chart.row[one]], chart.column[one]
                        factor = weight * chart.value[one]
                        for other in range(second[middle], second[middle + 1]):
                            column, product = chart.column[other], factor * chart.value[other]
                            out[column] = (
                                max(out[column], product) if best else out[column] + product
                            )
            _bound_outside(sums, start, end, positions - 1, chart.outside)
            for row in range(positions):
                row_start[start, end, row] = kept
                before = rules.reach[start, end] * chart.outside[0, row]
                for column in range(row, positions):
                    bound = before * dense[row, column] * chart.outside[1, column]
                    if bound > threshold:
                        if kept == len(chart.value):
                            return -1.0
                        chart.row[kept], chart.column[kept] = row, column
                        chart.value[kept] = dense[row, column]
                        kept += 1
                    else:
                        dropped += bound
                    dense[row, column] = 0.0
            row_start[start, end, positions] = kept
    return dropped


@finite_inner_loop
def _count(
    rules: Rules, chart: Chart, length: int, positions: int, out: Gradients, item: int
) -> None:
    """Add the gradients of log p: expected counts given the target, less those without it.

    The chart's `grad` starts as zeros, but for 1 / p at the entry of the whole pair.
    """
    score_grads, write_grads, stop_grads = out.scores[item], out.write[item], out.stop[item]
    row_start, dense, grads, counts = chart.row_start, chart.dense, chart.grad, out.write.shape[3]
    for width in range(length, 0, -1):
        for start in range(length - width + 1):
            end = start + width
            own = range(row_start[start, end, 0], row_start[start, end, positions])
            for entry in own:
                dense[chart.row[entry], chart.column[entry]] = grads[entry]
            for split in range(start + 1, end):
                for order in range(2):
                    weight, used = rules.probability[start, end, split, order], 0.0
                    first = row_start[split, end] if order else row_start[start, split]
                    second = row_start[start, split] if order else row_start[split, end]
                    for one in range(first[0], first[positions] if len(own) else 0):
                        above, middle = dense[chart.row[one]], chart.column[one]
                        factor, total = weight * chart.value[one], 0.0
                        for other in range(second[middle], second[middle + 1]):
                            total += above[chart.column[other]] * chart.value[other]
                            grads[other] += above[chart.column[other]] * factor
                        grads[one] += total * weight
                        used += total * factor
                    surplus = used - rules.reach[start, end] * weight
                    score_grads[start, end, order, PARENT] += surplus
                    score_grads[start, split, order, LEFT] += surplus
                    score_grads[split, end, order, RIGHT] += surplus
            for entry in own:
                row, column = np.int64(chart.row[entry]), np.int64(chart.column[entry])
                dense[row, column] = 0.0
                if width == 1:
                    used = grads[entry] * chart.value[entry]
                    stop_grads[start, column, min(column - row, counts - 1)] += used
                    for place in range(row, column):
                        write_grads[start, place, min(place - row, counts - 1)] += used


@inner_loop
def draw_orders(
    probability: Float[np.ndarray, "start end split 2"],
    quantiles: Float[np.ndarray, "draws words"],
    pending: Int[np.ndarray, "words 2"],
    orders: Int[np.ndarray, "draws words"],
) -> None:
    """Draw trees, each split at its own quantile, and write the order of each tree's words."""
    for draw in range(len(orders)):
        pending[0, 0], pending[0, 1] = 0, len(probability) - 1
        waiting, placed, splits = 1, 0, 0
        while waiting:
            waiting -= 1
            start, end = pending[waiting, 0], pending[waiting, 1]
            if end - start == 1:
                orders[draw, placed] = start
                placed += 1
                continue
            remaining, chosen = quantiles[draw, splits], 2 * (start + 1)
            splits += 1
            for option in range(2 * (start + 1), 2 * end):
                share = probability[start, end, option // 2, option % 2]
                if remaining >= 0.0 and share > 0.0:
                    chosen = option
                remaining -= share
            left, right = waiting + 1 - chosen % 2, waiting + chosen % 2
            pending[left, 0], pending[left, 1] = start, chosen // 2
            pending[right, 0], pending[right, 1] = chosen // 2, end
            waiting += 2


@finite_inner_loop
def hand_over(
    before: Float[np.ndarray, "earlier_rows draws words counts"],
    parents: Int[np.ndarray, " rows"],
    orders: Int[np.ndarray, "rows draws words"],
    write: Float[np.ndarray, "rows words counts"],
    stop: Float[np.ndarray, "rows words counts"],
    after: Float[np.ndarray, "rows draws words counts"],
    ended: Float[np.ndarray, " rows"],
) -> None:
    """One step of decoding from left to right, for some drawn orders of the source's words.

    `before` is the probability that it is a word's turn, and that it has written so many words.
    Each row extends its parent by a word, which is then followed by any number of stops. Both are
    added to `after`, and what is left when the last word stops to `ended`. -1 pads an order.
    """
    counts = after.shape[3]
    for row in range(len(parents)):
        for draw in range(orders.shape[1]):
            turn = 0.0
            for word in orders[row, draw]:
                if word < 0:
                    break
                old, new = before[parents[row], draw, word], after[row, draw, word]
                new[0] += turn
                turn = 0.0
                for done in range(counts):
                    new[min(done + 1, counts - 1)] += old[done] * write[row, word, done]
                for done in range(counts):
                    turn += new[done] * stop[row, word, done]
            ended[row] += turn
