"""Charts for the span grammar, which sums over every binary tree of the source.

A tree keeps or swaps the two halves of each span, and so puts the source's words in an order, as
an inversion transduction grammar does (Wu, 1997). In that order each word writes none or more
target words. For a source word, a target position and a count of what it has written so far (the
last count stands for all higher ones), `write` is the log-probability that it writes the target's
word at that position, and `stop` that it hands over to the next word.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.charts.backend import TRUSTED, Backend, from_host, to_host
from syntax_models.charts.spans import compiled, plain
from syntax_models.charts.spans.compiled import Chart, Gradients, Pairs, Rules
from syntax_models.charts.threads import in_threads

Steps = Float[Tensor, "items words positions counts"]

# A long pair that the grammar is unsure of has too many likely entries to score in good time.
# Past this many, its probability is estimated from so many drawn trees. Gradients are never.
MOST_ENTRIES, DRAWS = 400_000, 1000


class Node(NamedTuple):
    """The source's words from `start` up to `end` write the target's from `first` up to `last`."""

    start: int
    end: int
    first: int
    last: int


@dataclass(frozen=True)
class SpanGrammar:
    """A tree's score adds up, for each split and its order, a score each for the span and its two
    halves. The grammar is normalised over all trees. A score of -inf forbids a span that role.
    """

    scores: Float[Tensor, "sources start end 2 3"]
    lengths: Sequence[int]
    backend: Backend = "auto"
    tolerance: float = 1e-6
    """The most that the compiled chart may leave out, as a share of its result."""

    def inside(
        self, write: Steps, stop: Steps, sources: Sequence[int], lengths: Sequence[int]
    ) -> Float[Tensor, " items"]:
        """log p(target | source), or -inf, for targets of these lengths from these sources."""
        if self.backend == "torch":
            totals, rest = write.new_zeros(len(sources)), list(range(len(sources)))
        else:
            totals = _Inside.apply(self.scores, write, stop, self, sources, lengths)
            rest = totals.isnan().nonzero()[:, 0].tolist()
        for item in rest:
            cut = item, slice(self.lengths[sources[item]]), slice(lengths[item] + 1)
            total = plain.inside(self.scores[sources[item]], write[cut], stop[cut])
            totals = totals.index_put((torch.tensor(item, device=totals.device),), total)
        return totals

    def best_derivation(
        self, source: int, write: Float[Tensor, "words positions counts"], stop: Tensor
    ) -> list[Node] | None:
        """The likeliest derivation, in the target's pre-order; None if there is none."""
        words, total = self.lengths[source], np.zeros(1)
        pairs, _ = _pairs(self, write[None], stop[None], [source], [write.shape[1] - 1])
        items, grads = np.arange(1), _gradients(self, pairs, 0)
        rules, chart = _work_space(pairs, items, math.inf)
        compiled.inside(self._host_scores, pairs, items, 1.0, True, rules, chart, total, grads)
        if not total[0] > 0.0:
            return None

        def entries(start: int, end: int) -> dict[tuple[int, int], float]:
            own = slice(*chart.row_start[start, end, [0, -1]])
            places = zip(chart.row[own].tolist(), chart.column[own].tolist(), strict=True)
            return dict(zip(places, chart.value[own].tolist(), strict=True))

        nodes, pending = [], [Node(0, words, 0, write.shape[1] - 1)]
        while pending:
            nodes.append(pending.pop())
            start, end, first, last = nodes[-1]
            options = []
            for split in range(start + 1, end):
                halves = (start, split), (split, end)
                for order, (one, other) in enumerate((halves, halves[::-1])):
                    weight, after = rules.probability[start, end, split, order], entries(*other)
                    options += [
                        (weight * value * after.get((middle, last), 0.0), one, other, middle)
                        for (row, middle), value in entries(*one).items()
                        if row == first
                    ]
            if options:
                _, one, other, middle = max(options)
                pending += [Node(*other, middle, last), Node(*one, first, middle)]
        return nodes

    def orders(self, source: int, count: int, seed: int) -> Int[np.ndarray, "count words"]:
        """The order of the words in each of `count` trees, drawn from the grammar."""
        words = self.lengths[source]
        quantiles = np.random.default_rng(seed).random((count, words))
        pending, orders = np.empty((words, 2), np.int64), np.empty((count, words), np.int64)
        rules = _rules(words)
        compiled.normalise(self._host_scores[source], words, rules)
        compiled.draw_orders(rules.probability, quantiles, pending, orders)
        return orders

    @cached_property
    def _host_scores(self) -> Float[np.ndarray, "sources start end 2 3"]:
        return to_host(self.scores)


def _rules(words: int) -> Rules:
    """They take O(n³) memory and little time, so they are not kept."""
    spans = words + 1, words + 1
    return Rules(np.zeros((*spans, words + 1, 2)), np.empty(spans), np.empty(spans))


def _pairs(
    grammar: SpanGrammar, write: Steps, stop: Steps, sources: Sequence[int], lengths: Sequence[int]
) -> tuple[Pairs, Float[np.ndarray, " items"]]:
    """Each position is divided by the most that it can be given. Also gives each log of scales."""
    source, positions = np.array(sources, np.int64), np.array(lengths, np.int64) + 1
    words = np.array(grammar.lengths, np.int64)[source]
    items, widest, longest, _ = write.shape
    writes = np.exp(to_host(write))
    writes[np.arange(widest) >= words[:, None]] = 0.0
    most = reduce(np.maximum, np.moveaxis(writes, 3, 0))
    scales = most.sum(1, keepdims=True).clip(1e-300, 1.0)
    writes, most = writes / scales[..., None], most / scales
    sums = np.zeros((items, 2, widest + 1, longest))
    np.cumsum(most, 1, out=sums[:, 0, 1:])
    np.cumsum(most[:, ::-1], 1, out=sums[:, 1, -2::-1])
    log_scales = np.log(scales[:, 0]).sum(1, where=np.arange(longest) < positions[:, None] - 1)
    return Pairs(source, words, positions, writes, np.exp(to_host(stop)), sums), log_scales


def _gradients(grammar: SpanGrammar, pairs: Pairs, items: int) -> Gradients:
    parts = grammar.scores, pairs.write, pairs.stop
    return Gradients(*(np.zeros((items, *part.shape[1:])) for part in parts))


def _work_space(pairs: Pairs, items: np.ndarray, most_entries: float) -> tuple[Rules, Chart]:
    n, m = pairs.words[items], pairs.positions[items]
    words, positions = int(n.max()), int(m.max())
    # Memory is only taken for the part of this that gets used.
    room = int(min((n * (n + 1) * m * (m + 1)).max() // 4, most_entries))
    return _rules(words), Chart(
        np.empty((words + 1, words + 1, positions + 1), np.uint32),
        np.empty(room, np.uint16),
        np.empty(room, np.uint16),
        np.empty(room),
        np.empty(room),
        np.empty((positions, positions)),
        np.empty((2, positions)),
    )


def _over_orders(
    orders: Int[np.ndarray, "draws words"], write: np.ndarray, stop: np.ndarray
) -> float:
    """The log of the mean of p(target | order). Cost: O(draws · n · m)."""
    words, positions, counts = write.shape
    before, turns = np.zeros((2, 1, len(orders), words, counts))
    turns[0, range(len(orders)), orders[:, 0], 0] = 1 / len(orders)
    row, log_scale = np.zeros(1, np.int64), 0.0
    for place in range(positions):
        ended, steps = np.zeros(1), (write[None, :, place - 1], stop[None, :, place])
        compiled.hand_over(before, row, orders[None], *steps, turns, ended)
        if (total := turns.sum()) == 0:
            return -math.inf
        log_end = log_scale + math.log(ended[0]) if ended[0] else -math.inf
        before, turns, log_scale = turns / total, np.zeros_like(turns), log_scale + math.log(total)
    return log_end


class _Inside(torch.autograd.Function):
    """Gives NaN for a pair that may have underflowed. The gradient is found with the value, so
    that each thread holds one chart at a time."""

    @staticmethod
    def forward(
        ctx: Any,
        scores: Tensor,
        write: Steps,
        stop: Steps,
        grammar: SpanGrammar,
        sources: Sequence[int],
        lengths: Sequence[int],
    ) -> Float[Tensor, " items"]:
        pairs, log_scales = _pairs(grammar, write, stop, sources, lengths)
        found, learning = np.empty(len(sources)), any(ctx.needs_input_grad)
        grads, host = _gradients(grammar, pairs, len(sources) * learning), grammar._host_scores

        def work(share: np.ndarray) -> None:
            space = _work_space(pairs, share, math.inf if learning else MOST_ENTRIES)
            items = np.sort(share)  # Neighbours often have one source, and so the same rules.
            compiled.inside(host, pairs, items, grammar.tolerance, False, *space, found, grads)

        in_threads(work, (pairs.words * pairs.positions.astype(float)) ** 2)
        totals = np.log(np.where(found > TRUSTED, found, np.nan)) + log_scales
        for item in np.flatnonzero(np.isnan(totals)).tolist():
            cut = item, slice(pairs.words[item]), slice(pairs.positions[item])
            if found[item] < 0:
                orders = grammar.orders(sources[item], DRAWS, 0)
                steps = pairs.write[cut], pairs.stop[cut]
                totals[item] = _over_orders(orders, *steps) + log_scales[item]
            elif write[cut][:, :-1].isneginf().all(2).all(0).any():
                totals[item] = -np.inf
        ctx.grads, ctx.sources, ctx.shape = grads, sources, scores.shape
        return from_host(totals, write)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Float[Tensor, " items"]) -> tuple[Tensor | None, ...]:
        by_item, write, stop = (
            from_host(part, grad) * grad.view(-1, *[1] * (part.ndim - 1)) for part in ctx.grads
        )
        sources = torch.as_tensor(ctx.sources, device=grad.device)
        return (
            grad.new_zeros(ctx.shape).index_add_(0, sources, by_item),
            write,
            stop,
            None,
            None,
            None,
        )
