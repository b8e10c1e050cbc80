import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntax_models.errors import InputError
from syntax_models.metrics import bleu, exact_match


def ngrams(words, n):
    return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))


def multi_bleu(predictions, references, order):
    """Clipped counts, the closest reference length (the shorter on a tie), and no smoothing."""
    correct, total = [0] * order, [0] * order
    length = reference_length = 0
    for prediction, accepted in zip(predictions, references, strict=True):
        words, others = prediction.split(), [reference.split() for reference in accepted]
        length += len(words)
        reference_length += min((abs(len(o) - len(words)), len(o)) for o in others)[1]
        for n in range(order):
            for gram, count in ngrams(words, n + 1).items():
                total[n] += count
                correct[n] += min(count, max(ngrams(other, n + 1)[gram] for other in others))
    if 0 in correct:
        return 0.0
    precision = math.prod(c / t for c, t in zip(correct, total, strict=True)) ** (1 / order)
    return 100 * precision * math.exp(min(0, 1 - reference_length / length))


SENTENCES = st.lists(st.sampled_from(["a", "A", "b."]), max_size=12).map(" ".join)
CORPORA = st.lists(st.tuples(SENTENCES, st.lists(SENTENCES, min_size=1, max_size=3)), min_size=1)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(CORPORA)
def test_bleu_equals_its_literal_twin(corpus):
    predictions, references = zip(*corpus, strict=True)
    for order in range(1, 5):
        expected = multi_bleu(predictions, references, order)
        assert bleu(predictions, references, order) == pytest.approx(expected)


def test_bleu_on_worked_examples():
    assert bleu(["a b c d"], [["a b c d"]]) == 100
    assert bleu(["a b c"], [["a b c"]]) == 0
    expected = 100 * math.exp(1 - 4 / 3) * math.sqrt(2 / 3 * 1 / 2)
    assert bleu(["a b x"], [["a b c d"]], order=2) == pytest.approx(expected)


def test_exact_match_takes_any_reference_and_ignores_spacing_but_not_case():
    assert exact_match(["a  b", "A", "c", ""], [["a b"], ["a"], ["x", "c"], ["d"]]) == 0.5


@pytest.mark.parametrize("metric", [bleu, exact_match])
@pytest.mark.parametrize(
    ("predictions", "references"), [([], []), (["a"], []), (["a"], ["a"]), (["a"], [[]])]
)
def test_misshapen_input_is_refused(metric, predictions, references):
    with pytest.raises(InputError):
        metric(predictions, references)
