import math
import random
from collections import Counter
from statistics import fmean

import pytest

from syntax_models.models.qcfg.generation_qcfg import agreement


def grams(words, order):
    return Counter(words[at : at + order] for at in range(len(words) - order + 1))


def pair_by_pair(words, samples):
    precisions = []
    for order in range(1, 5):
        own = grams(words, order)
        hits = fmean((own & grams(other, order)).total() for other in samples)
        precisions.append((hits + 1) / (own.total() + 1))
    brevity = min(1, math.exp(1 - fmean(map(len, samples)) / len(words)))
    return math.prod(precisions) ** 0.25 * brevity


@pytest.mark.parametrize("seed", range(5))
def test_agreement_equals_comparing_every_pair(seed):
    rng = random.Random(seed)
    samples = [tuple(rng.choices(range(2), k=rng.randint(1, 7))) for _ in range(30)]
    assert agreement(samples) == pytest.approx({s: pair_by_pair(s, samples) for s in samples})


def test_shared_parts_beat_the_commonest_sample():
    samples = [(9,), (9,), (1, 2, 3, 4), (1, 2, 3, 5), (6, 2, 3, 4)]
    gains = agreement(samples)
    assert max(gains, key=gains.get) == (1, 2, 3, 4)


def test_no_samples_give_no_results():
    assert agreement([]) == {}
