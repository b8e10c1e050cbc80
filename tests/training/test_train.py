import json
import math

import pytest
from datasets import Dataset

from syntax_models.errors import InputError
from syntax_models.training.run import train
from syntax_models.training.tasks.pairs import PairTask
from tests.training.toy import (
    PAIRS,
    ToyModel,
    assert_same_run,
    read_log,
    saved_weights,
    write_pairs,
)


def test_a_run_learns_and_leaves_a_model_folder(recipe, tmp_path):
    out = tmp_path / "run"
    results = train(recipe, out, settings={"data.test_file": recipe["data.train_file"]})
    assert results == json.loads((out / "results.json").read_text())
    assert results["test"]["exact_match"] == 1
    assert results["examples"] == {"train": 33, "validation": 3, "test": 36}
    assert results["examples_seen"] == 2 * 33 + 6 * 5 == read_log(out)[-1]["examples_seen"]
    assert [record["step"] for record in read_log(out, "validation")] == [7, 14, 20]
    model = ToyModel.from_pretrained(out)
    assert (model.observed, model.progress) == (33, pytest.approx(19 / 20))
    files = [file for file in out.iterdir() if file.suffix not in ("", ".py")]
    assert {file.suffix for file in files} == {
        ".json",
        ".jsonl",
        ".yaml",
        ".safetensors",
        ".md",
        ".svg",
    }
    assert len({file.stat().st_mode for file in files}) == 1
    assert not (out / "checkpoint.safetensors").exists()


def test_the_saved_recipe_repeats_the_run_and_another_seed_does_not(recipe, tmp_path):
    train(recipe, tmp_path / "one", settings={"weight_decay": 1e-5, "keep": "auto"})
    train(tmp_path / "one" / "recipe.yaml", tmp_path / "two")
    assert_same_run(tmp_path / "one", tmp_path / "two")
    train(tmp_path / "one" / "recipe.yaml", tmp_path / "three", settings={"seed": 2})
    assert read_log(tmp_path / "one") != read_log(tmp_path / "three")


def test_a_dataset_trains_as_its_file_does(recipe, tmp_path):
    dataset = Dataset.from_list([{"source": x, "target": y} for x, y in PAIRS])
    train(recipe, tmp_path / "file")
    train(recipe, tmp_path / "dataset", train_dataset=dataset, settings={"data.train_file": None})
    assert_same_run(tmp_path / "file", tmp_path / "dataset")


@pytest.mark.parametrize("size", [1, 2, 11])
def test_tiny_files_train(recipe, tmp_path, size):
    path = write_pairs(tmp_path / "tiny.tsv", PAIRS[:size])
    results = train(recipe, tmp_path / "run", settings={"data.train_file": path, "epochs": 1})
    assert results["examples_seen"] == results["examples"]["train"] == min(size, 10)
    assert saved_weights(tmp_path / "run")


@pytest.mark.parametrize(("keep", "kept_step"), [("best", 2), ("last", 4)])
def test_patience_and_the_kept_weights(recipe, tmp_path, monkeypatch, keep, kept_step):
    # The third has the lowest perplexity only because it fails to derive a pair.
    scores = iter([(0, math.nan), (0, 4.0), (1, 1.5), (0, 4.0)])

    def validate(*_):
        return dict(zip(("underivable", "perplexity"), next(scores), strict=True), examples=3)

    monkeypatch.setattr(PairTask, "validate", validate)
    settings = {"validate_every": 1, "patience": 2, "keep": keep}
    results = train(recipe, tmp_path / "run", settings=settings)
    assert (results["steps"], results["kept_step"]) == (4, kept_step)
    assert saved_weights(tmp_path / "run")["progress"] == pytest.approx((kept_step - 1) / 20)


def test_validating_by_exact_match(recipe, tmp_path):
    train(recipe, tmp_path / "run", settings={"validation_metric": "exact_match"})
    assert read_log(tmp_path / "run", "validation")[-1]["metrics"]["exact_match"] == 1


@pytest.mark.parametrize(("many", "is_said"), [(32, True), (33, False)])
def test_a_long_preparation_is_announced(recipe, tmp_path, capsys, monkeypatch, many, is_said):
    monkeypatch.setattr("syntax_models.training.loop.MANY_EXAMPLES", many)
    train(recipe, tmp_path / "run", settings={"max_steps": 1})
    assert ("Preparing 33 training examples." in capsys.readouterr().err) is is_said


def test_underivable_pairs_are_counted(recipe, tmp_path, capsys):
    settings = {
        "data.train_file": write_pairs(tmp_path / "odd.tsv", [*PAIRS[:4], ("a", "A A")]),
        "data.validation_file": write_pairs(tmp_path / "dev.tsv", [("a b", "A")]),
        "epochs": 3,
    }
    results = train(recipe, tmp_path / "run", settings=settings)
    assert results["underivable"] == 3 == read_log(tmp_path / "run", "train")[-1]["underivable"]
    assert results["validation"]["perplexity"] == math.inf
    assert "Infinity" not in (tmp_path / "run" / "results.json").read_text()
    assert "perplexity leaves out 1 that cannot be derived" in capsys.readouterr().err
    assert all(weight.isfinite().all() for weight in saved_weights(tmp_path / "run").values())


@pytest.mark.parametrize(("learning_rate", "steps"), [(1e30, 50), (1e300, 1)])
def test_divergence_is_an_error_and_saves_no_model(recipe, tmp_path, learning_rate, steps):
    settings = {"learning_rate": learning_rate, "optimizer": "sgd", "max_steps": steps}
    with pytest.raises(InputError, match="diverged"):
        train(recipe, tmp_path / "run", settings=settings)
    assert not (tmp_path / "run" / "model.safetensors").exists()


def test_auto_is_chosen_without_the_test_data_and_given_values_win(recipe, tmp_path, capsys):
    test_file = write_pairs(tmp_path / "test.tsv", [("a b c", "A B C")])
    recipe |= {"generation.max_length": "auto", "keep": "auto", "data.test_file": test_file}
    results = train(recipe, tmp_path / "run", settings={"keep": "best"})
    assert list(results["chosen"]) == ["generation.max_length"]
    assert "Chose generation.max_length=4: twice" in capsys.readouterr().err
    assert ToyModel.from_pretrained(tmp_path / "run").generation_config.max_length == 4
