"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as sorted tensors.

    p(w | h) = (c(hw) - D[c(hw)]) / c(h.) + backoff(h) p(w | h without its first word)

c is the plain count at the highest order and for n-grams that start a sentence, and otherwise the
number of distinct words seen before the n-gram. backoff(h) is the mass that the discounts took.
The recursion ends in the uniform distribution. Counting is one sort of the corpus for each order,
and scoring is one binary search for each order and word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.models.common.special_ids import BOS, EOS, PAD

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
_ABSENT = -1


class Level(NamedTuple):
    """The n-grams of one order. A key is `context * vocabulary size + word`, where `context` is
    the place of the n-gram's first n - 1 words in the level below."""

    keys: Int[Tensor, " ngrams"]
    shares: Float[Tensor, " ngrams"]
    backoffs: Float[Tensor, " contexts"]


def discounts(counts: Int[Tensor, " ngrams"]) -> tuple[float, ...]:
    """D_k = k - (k + 1) Y n_{k+1} / n_k for k = 1, 2, 3+, with Y = n_1 / (n_1 + 2 n_2).

    n_k is the number of n-grams with count k. A corpus too small for these gets fixed values.
    """
    n = torch.bincount(counts.clamp(max=5), minlength=6).tolist()
    if not all(n[1:4]):
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    found = tuple(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return found if min(found) > 0 else FALLBACK_DISCOUNTS


def count_levels(sentences: Sequence[Sequence[int]], vocab_size: int, order: int) -> list[Level]:
    words = torch.tensor([word for ids in sentences for word in (BOS, *ids, EOS)])
    predicted = words != BOS
    keys = [torch.arange(vocab_size)]
    counts = [torch.bincount(words[predicted], minlength=vocab_size)]
    ending = words  # The place in its level of the n-gram that ends at each word.
    for _ in range(1, order):
        contexts = ending.roll(1)
        inside = predicted & (contexts != _ABSENT)
        found, places, seen = (contexts * vocab_size + words)[inside].unique(
            return_inverse=True, return_counts=True
        )
        suffixes = torch.empty_like(found).scatter_(0, places, ending[inside])
        preceded = torch.bincount(suffixes, minlength=len(keys[-1]))
        counts[-1] = torch.where(preceded > 0, preceded, counts[-1])
        ending = torch.full_like(words, _ABSENT).masked_scatter_(inside, places)
        keys.append(found)
        counts.append(seen)
    sizes = [1, *map(len, keys)]
    return [_smooth(*level, vocab_size) for level in zip(keys, counts, sizes, strict=False)]


def _smooth(
    keys: Int[Tensor, " ngrams"], counts: Int[Tensor, " ngrams"], contexts: int, vocab_size: int
) -> Level:
    taken = torch.tensor([0, *discounts(counts)], dtype=torch.float64)[counts.clamp(max=3)]
    context = keys // vocab_size
    totals = taken.new_zeros(contexts).index_add_(0, context, counts.double())
    freed = taken.new_zeros(contexts).index_add_(0, context, taken)
    backoffs = torch.where(totals > 0, freed / totals, 1)
    return Level(keys, ((counts - taken) / totals[context]).float(), backoffs.float())


def word_probabilities(
    levels: Sequence[Level], words: Int[Tensor, "batch length"]
) -> Float[Tensor, "batch length"]:
    """The probability of each word after those before it in its row."""
    vocab_size = len(levels[0].keys)
    probabilities = ((words != PAD) & (words != BOS)) / (vocab_size - 2)
    contexts = torch.zeros_like(words)
    for keys, shares, backoffs in levels:
        if not len(keys):
            break
        wanted = contexts * vocab_size + words
        places = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
        found = keys[places] == wanted
        weights = torch.where(contexts == _ABSENT, 1, backoffs[contexts])
        probabilities = shares[places] * found + weights * probabilities
        contexts = torch.where(found, places, _ABSENT).roll(1, dims=1)
        contexts[:, 0] = _ABSENT
    return probabilities
