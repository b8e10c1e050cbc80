"""From trees to a model folder, and `evaluate` on it."""

import json

import pytest
from datasets import Dataset

from syntax_models import InputError, train
from syntax_models.evaluation import probe
from syntax_models.training.recipe.builder import load_recipe
from tests.sentence_models import KINDS, TREES

SIZES = {f"model.{name}": size for name, size in KINDS["conditional"].items() if name != "type"}


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "own.mrg"
    path.write_text("\n".join(TREES * 6))
    return path


@pytest.fixture(scope="module")
def run(trees):
    settings = {"data.train_file": trees, "data.test_file": trees, "max_steps": 2, **SIZES}
    return trees.parent / "run", train("sivae/independent", trees.parent / "run", settings=settings)


def test_evaluate_repeats_the_runs_own_figures(run, trees, cli):
    status, out, _ = cli("evaluate", run[0], "--data", trees, "--json")
    assert status == 0 and json.loads(out) == pytest.approx(run[1]["test"])
    assert {"tree_reconstruction_nll", "importance_weighted_nll", "tree_kl"} < set(run[1]["test"])
    assert [set(output) for output in run[1]["outputs"]] == [{"sample", "tree"}] * 3


def test_evaluate_probes_the_latent(run, trees, cli, monkeypatch):
    monkeypatch.setattr(probe, "STEPS", 50)
    _, out, _ = cli("evaluate", run[0], "--data", trees, "--probe", trees, "--json")
    of_mean = json.loads(out)["by_probe"]["mean"]
    assert (of_mean["accuracy"], of_mean["majority_accuracy"]) == (1, 0.5)


def test_evaluate_refuses_a_flag_for_other_data(run, trees, cli):
    status, _, err = cli("evaluate", run[0], "--data", trees, "--num-beams", 2)
    assert status == 2 and "--num-beams has no effect" in err


@pytest.mark.parametrize("name", ["sivae/conditional-paper", "sivae/independent-paper"])
def test_the_paper_recipes_hold_its_settings_and_train_on_a_dataset(name, tmp_path):
    recipe = load_recipe(name)
    assert (recipe.optimizer, recipe.learning_rate, recipe.batch_size, recipe.epochs) == (
        "sgd",
        0.0005,
        32,
        10,
    )
    paper = {"hidden_size": 600, "embedding_size": 300, "latent_size": 150, "word_dropout": 0.4}
    assert paper.items() <= recipe.model.items() and recipe.model["shortlist_size"] is None
    dataset = Dataset.from_dict({"Tree": TREES * 2})
    results = train(name, tmp_path, train_dataset=dataset, settings={"max_steps": 2, **SIZES})
    assert (results["steps"], results["skipped_steps"]) == (2, 0)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": ["a"]}, "needs a column 'tree'"),
        ({"tree": [TREES[0], None]}, r"train_dataset\[1\]: tree must be text"),
        ({"tree": ["(S (X a)"]}, r"train_dataset\[0\]"),
        ({"tree": [f"(S {'(X a)' * 251})"]}, r"\[0\]: the sentence has 251 words"),
    ],
)
def test_a_bad_dataset_is_refused(columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train("baselines/vae", tmp_path, train_dataset=Dataset.from_dict(columns))
