import json
import random

import pytest

from syntax_models import InputError, TransductionPipeline
from syntax_models.data.pairs import Pair
from syntax_models.evaluation.pairs import calibrate, evaluate_pairs
from syntax_models.pipelines.confidence import Calibration, Evidence, calibration_error
from tests.pipelines.scripted import scripted

TABLE = {("a", "X"): 0.9, ("a", "Y"): 0.1, ("b", "( Y"): 0.3}


def test_the_error_equals_a_loop_over_bins():
    draw = random.Random(0)
    confidences = [draw.random() for _ in range(200)] + [0.0, 1.0]
    right = [draw.random() < 0.6 for _ in confidences]
    expected = 0.0
    for low in range(10):
        own = [
            (c, r) for c, r in zip(confidences, right, strict=True) if min(int(c * 10), 9) == low
        ]
        expected += abs(sum(c for c, _ in own) - sum(r for _, r in own)) / len(right)
    assert calibration_error(confidences, right) == pytest.approx(expected)


def test_fitting_recovers_a_known_distortion_and_few_pairs_move_it_little():
    draw, truth = random.Random(0), Calibration(0.6, -0.7, 0.4)
    evidence = [Evidence(draw.random() ** 0.3, draw.choice([0, 0, 0, 1, 2])) for _ in range(8000)]
    right = [draw.random() < truth.confidence(each) for each in evidence]
    assert Calibration().fitted(evidence, right) == pytest.approx(truth, abs=0.08)
    assert Calibration().fitted([Evidence(0.9, 0)], [False]).confidence(Evidence(0.9, 0)) > 0.8


def test_validation_pairs_lower_an_overconfident_model():
    model, tokenizer = scripted({(f"w{n}", "X"): 0.9 for n in range(400)})
    pairs = [Pair(f"w{n}", "X" if n % 2 else "X X") for n in range(400)]
    assert evaluate_pairs(model, tokenizer, pairs).trust()["calibration_error"] == pytest.approx(
        0.4
    )
    calibrate(model, tokenizer, pairs)
    assert evaluate_pairs(model, tokenizer, pairs).trust()["calibration_error"] < 0.04


def test_trust_has_the_right_values():
    results = evaluate_pairs(*scripted(TABLE), [Pair("a", "X"), Pair("b", "X")])
    expected = {"calibration_error": (0.1 + 0.3) / 2, "surer_half": 1.0, "well_formed": 0.5}
    assert results.trust() == pytest.approx(expected)


def test_unsure_results_are_left_out():
    pipe = TransductionPipeline(*scripted(TABLE))
    found = pipe(["a", "b"], num_return_sequences=2, min_confidence=0.5)
    assert [[each["generated_text"] for each in own] for own in found] == [["X"], []]
    with pytest.raises(InputError, match="min_confidence"):
        pipe("a", min_confidence=50)


def test_predict_leaves_an_empty_line_for_an_unknown_word(cli, toy_folder):
    sources = "jump twice", "zorp twice", "walk"
    lines = cli("predict", toy_folder, *sources, "--json").out.splitlines()
    sure, unsure, _ = (json.loads(line)["results"][0]["confidence"] for line in lines)
    assert unsure <= 0.1 < 0.5 < sure
    assert cli("predict", toy_folder, *sources, "--min-confidence=0.4").out == "JUMP JUMP\n\nWALK\n"
