"""Decoding: sample derivations, drop repeated yields, and rank by probability or consensus."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from syntax_models.models.qcfg.forest import Words
from syntax_models.models.qcfg.target_grammar import Query, TargetGrammar
from syntax_models.validation import Beams, GenerationSeed, NotNegative, Samples

# Bounds the memory of rescoring, whatever the number of samples.
QUERIES_AT_ONCE = 2000
ORDERS = 4  # The longest n-gram in consensus BLEU.


@dataclass(frozen=True, kw_only=True)
class QCFGGenerationSettings:
    num_samples: Samples = 100
    max_length: Annotated[int, Interval(ge=1, le=1_000_000)] = 60
    rank_by: Literal["per_word", "total", "consensus"] = "per_word"
    seed: GenerationSeed = 0
    # For the span grammar, where `num_samples` counts the source trees that the search draws.
    num_beams: Beams = 1
    reverse_weight: NotNegative = 0.3
    habit_weight: NotNegative = 1.0
    tally_weight: NotNegative = 0.2


def decode(
    grammar: TargetGrammar,
    roots: list[int],
    seeds: list[int],
    settings: QCFGGenerationSettings,
    count: int,
    is_allowed: Callable[[Words], bool],
) -> list[list[tuple[Words, float]]]:
    """For each root, up to `count` distinct targets with their log-probabilities, best first."""
    samples = grammar.sample(roots, seeds, settings.num_samples, settings.max_length)
    samples = [list(filter(is_allowed, own)) for own in samples]
    if settings.rank_by == "consensus":
        gains = map(agreement, samples)
        chosen = [sorted(own, key=own.__getitem__, reverse=True)[:count] for own in gains]
        return _scored(grammar, roots, chosen)

    def rank(result: tuple[Words, float]) -> float:
        target, score = result
        return -score / len(target) if settings.rank_by == "per_word" else -score

    distinct = [list(dict.fromkeys(targets)) for targets in samples]
    return [sorted(found, key=rank)[:count] for found in _scored(grammar, roots, distinct)]


def _scored(
    grammar: TargetGrammar, roots: list[int], distinct: list[list[Words]]
) -> list[list[tuple[Words, float]]]:
    queries: list[Query] = [
        (target, [root])
        for root, targets in zip(roots, distinct, strict=True)
        for target in targets
    ]
    scores = (
        score
        for start in range(0, len(queries), QUERIES_AT_ONCE)
        for score in grammar.score(queries[start : start + QUERIES_AT_ONCE]).tolist()
    )
    return [[(target, next(scores, -math.inf)) for target in targets] for targets in distinct]


def agreement(samples: Sequence[Words] | Mapping[Words, float]) -> dict[Words, float]:
    """Each distinct sample's smoothed BLEU, from its mean matches with the samples.

    After DeNero, Chiang and Knight (2009). Where many outputs are about equally likely, the
    likeliest is often short or odd, while the parts that most samples share are right.
    """
    repeats = Counter(samples)  # A mapping gives each its weight.
    total = repeats.total()
    grams = {words: _numbered_grams(words) for words in repeats}
    samples_with: Counter[tuple[Words, int]] = Counter()
    for words, count in repeats.items():
        samples_with.update(dict.fromkeys(grams[words], count))
    mean_length = sum(len(words) * count for words, count in repeats.items()) / (total or 1)

    def bleu(words: Words) -> float:
        matches = [0.0] * ORDERS
        for gram in grams[words]:
            matches[len(gram[0]) - 1] += samples_with[gram] / total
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
