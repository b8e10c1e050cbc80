"""How well each sample agrees with all of them, after DeNero, Chiang and Knight (2009).

Where many outputs are about equally likely, the likeliest is often short or odd, while the parts
that most samples share are right.
"""

import math
from collections import Counter
from collections.abc import Sequence

from syntax_models.models.qcfg.sources import Words

ORDERS = 4


def agreement(samples: Sequence[Words]) -> dict[Words, float]:
    """Each distinct sample's smoothed BLEU, from its mean matches with the samples."""
    repeats = Counter(samples)
    grams = {words: _numbered_grams(words) for words in repeats}
    holders: Counter[tuple[Words, int]] = Counter()
    for words, count in repeats.items():
        holders.update(dict.fromkeys(grams[words], count))
    mean_length = sum(map(len, samples)) / max(1, len(samples))

    def bleu(words: Words) -> float:
        matches = [0.0] * ORDERS
        for gram in grams[words]:
            matches[len(gram[0]) - 1] += holders[gram] / len(samples)
        precision = math.prod(
            (hits + 1) / (max(0, len(words) - order) + 1) for order, hits in enumerate(matches)
        )
        return precision ** (1 / ORDERS) * math.exp(min(0.0, 1 - mean_length / len(words)))

    return {words: bleu(words) for words in repeats}


def _numbered_grams(words: Words) -> list[tuple[Words, int]]:
    """A repeated n-gram is numbered, so that it matches only a sample that repeats it too."""
    counts = Counter(
        words[start : start + order]
        for order in range(1, ORDERS + 1)
        for start in range(len(words) - order + 1)
    )
    return [(gram, number) for gram, count in counts.items() for number in range(count)]
