import math

import pytest

from syntax_models.data.pairs import Pair
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import evaluate_pairs
from tests.pipelines.scripted import scripted

LONG = "X Y X Y X Y"
TABLE = {("a b", "X Y"): 0.5, ("a b", "Y X"): 0.25, ("a", LONG): 0.125, ("b", "Y"): 1}
PAIRS = [
    Pair("a b", "Y X", "f:1", {"Kind": "two"}),
    Pair("a", LONG, "f:2", {"Kind": "one"}),
    Pair("a b", "X Y", "f:3", {"Kind": "two"}),
    Pair("b", "X", "f:4", {"Kind": "one"}),
]


@pytest.mark.parametrize("batch_size", [1, 3, 32])
def test_figures_are_those_worked_by_hand(batch_size):
    results = evaluate_pairs(*scripted(TABLE), PAIRS, batch_size=batch_size)
    assert results.predictions == ["X Y", LONG, "X Y", "Y"]
    assert results.metrics == pytest.approx(
        {
            "examples": 4,
            "exact_match": 0.5,
            "bleu": 100 * (10 / 11 * 6 / 7) ** 0.25,
            "perplexity": 64 ** (1 / 10),
            "underivable": 1,
        }
    )


def test_each_source_is_generated_once_shortest_first():
    model, tokenizer = scripted(TABLE)
    fractions = []
    evaluate_pairs(model, tokenizer, PAIRS, batch_size=2, progress=fractions.append)
    assert model.generated_batches == [[1, 1], [2]]
    assert fractions == [2 / 7, 3 / 7, 5 / 7, 1]


def test_shared_sources_become_references():
    metrics = evaluate_pairs(*scripted(TABLE), PAIRS, multi_reference=True).metrics
    assert (metrics["examples"], metrics["exact_match"]) == (3, pytest.approx(2 / 3))
    assert metrics["perplexity"] == pytest.approx(64 ** (1 / 10))


def test_groups_equal_their_pairs_evaluated_alone():
    model, tokenizer = scripted(TABLE)
    results = evaluate_pairs(model, tokenizer, PAIRS)

    def alone(*rows):
        return evaluate_pairs(model, tokenizer, [PAIRS[row] for row in rows]).metrics

    assert results.by_length() == {"1-5": alone(0, 2, 3), "6-10": alone(1)}
    assert results.by_column("kind") == {"one": alone(1, 3), "two": alone(0, 2)}
    with pytest.raises(InputError, match=r"f:1: no column 'type'.*'Kind'"):
        results.by_column("type")


def test_length_bands_are_in_order():
    pairs = [Pair("a", "X " * length) for length in (21, 20, 11, 10, 5)]
    bands = evaluate_pairs(*scripted(TABLE), pairs).by_length()
    counts = [(band, metrics["examples"]) for band, metrics in bands.items()]
    assert counts == [("1-5", 1), ("6-10", 1), ("11-20", 2), ("21-30", 1)]


def test_scoring_alone_generates_nothing_and_keeps_the_mode():
    model, tokenizer = scripted(TABLE)
    results = evaluate_pairs(model.train(), tokenizer, PAIRS[3:], generate=False)
    assert results.metrics == {"examples": 1, "perplexity": math.inf, "underivable": 1}
    assert model.training
    assert model.generated_batches == []


def test_a_lower_casing_model_is_compared_in_lower_case():
    results = evaluate_pairs(*scripted(TABLE, lowercase=True), [Pair("A b", "X Y")])
    assert results.metrics["exact_match"] == 1


def test_bad_pairs_are_refused_by_origin():
    with pytest.raises(InputError, match=r"f:9: the target has 31 words.*max_target_length"):
        evaluate_pairs(*scripted(TABLE), [*PAIRS, Pair("a", "X " * 31, "f:9")])
    with pytest.raises(InputError, match="no pairs"):
        evaluate_pairs(*scripted(TABLE), [])
