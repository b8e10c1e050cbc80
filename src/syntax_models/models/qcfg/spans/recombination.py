"""New training pairs from old ones: a phrase and its translation give way to another pair's.

This is what a synchronous grammar allows, and what a network does not learn from short pairs: that
a phrase means the same wherever it stands. The phrases come from the model's own alignments, as in
the grammar-based augmentation of Jia and Liang (2016) and Qiu et al. (2022).
"""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from syntax_models.models.common.tokenization.vocabulary import EOS, UNK
from syntax_models.models.qcfg.forest import Source, Words
from syntax_models.models.qcfg.spans.shape import Habits

MOST_TRIES = 30


class Phrase(NamedTuple):
    """In pair `row`, these source words write these target words and no others."""

    row: int
    source: slice
    target: slice
    head: int
    """Its first target word or, for a copied name, minus the state that the name follows."""
    weight: float
    """What it adds to the sums that `Habits` holds fixed. Only a whole argument adds anything."""


class Recombined(NamedTuple):
    source: Source
    target: Words
    origins: list[tuple[int, int]]
    """The pair and the place that each source word is from, counting the start word."""


def recombine(
    sources: Sequence[Source],
    targets: Sequence[Words],
    writers: dict[int, Int[np.ndarray, " target"]],
    habits: Habits,
    count: int,
    draw: random.Random,
) -> list[Recombined]:
    """Up to `count` new pairs. `writers` has, by row, the source word behind each target word."""
    seen = habits.neighbours.cpu().numpy() > 0
    # Any fixed vector tells the sums apart.
    weights = habits.relations.cpu().double().numpy() @ np.cos(np.arange(habits.size) ** 2)
    by_weight = defaultdict(list)
    for row, own in writers.items():
        for phrase in _phrases(row, targets[row], own, len(sources[row].words), habits, weights):
            by_weight[phrase.weight].append(phrase)
    phrases = [phrase for group in by_weight.values() for phrase in group]
    found: list[Recombined] = []
    for _ in range(count * MOST_TRIES if phrases else 0):
        old = draw.choice(phrases)
        new = draw.choice(by_weight[old.weight])
        arguments = old.weight != 0 and min(old.head, new.head) > 0
        if old.head != new.head and not (
            arguments and (seen[:, old.head] & seen[:, new.head]).any()
        ):
            continue
        before, inserted = targets[old.row], targets[new.row][new.target]
        following = (*before, EOS)[old.target.stop]
        state = habits.state(habits.reader.histories((*before[: old.target.start], *inserted))[-1])
        words = sources[old.row].words[old.source], sources[new.row].words[new.source]
        if words[0] != words[1] and seen[state, following if following < habits.size else UNK]:
            found.append(_substitute(sources, targets, old, new, habits.reader.size))
            if len(found) == count:
                break
    return found


def _phrases(
    row: int, target: Words, writers: np.ndarray, length: int, habits: Habits, weights: np.ndarray
) -> Iterator[Phrase]:
    reader = habits.reader
    histories = reader.histories(target)
    depths = [len(history.opened) for history in histories]
    # Closing brackets, and whatever the end word writes, go with the phrase that they finish.
    owners = [
        None if writer > length or depths[place + 1] < depths[place] else writer
        for place, writer in enumerate(writers.tolist())
    ]
    written = (
        np.bincount([w for w in owners if w is not None], minlength=length + 2).cumsum().tolist()
    )
    sums = np.cumsum([0, *(weights[word] if UNK < word < habits.size else 0 for word in target)])
    is_copy = [*(history.copied for history in histories), False]  # Of the word before each gap.
    for first, word in enumerate(target):
        low = high = owners[first]
        if not low or not high or (is_copy[first] and is_copy[first + 1]):
            continue
        head, inside = -habits.state(histories[first]) if is_copy[first + 1] else word, 0
        for last in range(first + 1, len(target) + 1 if head < habits.size else 0):
            if (owner := owners[last - 1]) is not None:
                low, high, inside = min(low, owner), max(high, owner), inside + 1
            if depths[last] < depths[first] or not low:
                break
            whole = depths[last] == depths[first] and not (is_copy[last] and is_copy[last + 1])
            if whole and written[high] - written[low - 1] == inside:
                weight = round(float(sums[last] - sums[first]), 3)
                start, end = _with_silent_words(written, low, high) if head > 0 else (low, high)
                yield Phrase(row, slice(start - 1, end), slice(first, last), head, weight)


def _with_silent_words(written: list[int], low: int, high: int) -> tuple[int, int]:
    """A word that writes nothing may still decide what its neighbour writes, so it moves with it.

    It goes with the next phrase or, at the end, with the last. The words that open a source stay.
    """
    start = bisect_left(written, written[low - 1]) + 1
    end = len(written) - 2 if written[high] == written[-1] else high
    return start if start > 1 else max(1, low - 1), end


def _substitute(
    sources: Sequence[Source], targets: Sequence[Words], old: Phrase, new: Phrase, size: int
) -> Recombined:
    outer, inner = sources[old.row], sources[new.row]

    def spliced(around: Sequence, within: Sequence, place: slice) -> tuple:
        return *around[: place.start], *within, *around[place.stop :]

    def renumbered(words: Words) -> Words:
        """An id past the vocabulary names a place in its own source."""
        return tuple(word + len(outer.words) * (word >= size) for word in words)

    inner = replace(inner, copies=renumbered(inner.copies))
    columns = {
        name: spliced(getattr(outer, name), getattr(inner, name)[new.source], old.source)
        for name in ("words", "copies", "marks", "shapes", "pieces")
    }
    target = spliced(targets[old.row], renumbered(targets[new.row][new.target]), old.target)
    around, within = (
        [(p.row, n + 1) for n in range(len(sources[p.row].words))] for p in (old, new)
    )
    origins = [(old.row, 0), *spliced(around, within[new.source], old.source), (old.row, 0)]
    return Recombined(replace(outer, tree=None, **columns), target, origins)
