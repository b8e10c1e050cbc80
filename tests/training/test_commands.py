import json

import pytest
from typer.testing import CliRunner

from syntax_models.cli.main import app
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.recipe.files import bundled_recipes
from tests.training.toy import PAIRS


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_train_prints_results_on_stdout_and_progress_on_stderr(tmp_path):
    recipe, data = tmp_path / "toy.yaml", tmp_path / "pairs.csv"
    recipe.write_text("model:\n  type: toy\nepochs: 100\n")
    data.write_text("upper,lower\n" + "".join(f"{y},{x}\n" for x, y in PAIRS))
    result = run(
        *("train", recipe, "--output-dir", tmp_path / "run", "--seed", 3, "--max-steps", 20),
        *("--train-file", data, "--test-file", data, "--set", "learning_rate=1e-1"),
        *("--source-column", "lower", "--target-column", 1),
    )
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("source: a a\ntarget: A A\noutput: A A\n")
    assert result.stdout.splitlines()[-1].startswith("Test: exact match 100.00%")
    assert "Step 20: validation" in result.stderr and "Step" not in result.stdout
    results = json.loads((tmp_path / "run" / "results.json").read_text())
    assert (results["seed"], results["steps"]) == (3, 20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan-simple"], "did you mean 'qcfg/scan-simple'?"),
        (["qcfg/scan-simple", "--set", "batch_sise=2"], "did you mean 'batch_size'?"),
        (["qcfg/scan-simple", "--max-steps", "0"], "--max-steps: max_steps must be"),
        (["qcfg/scan-simple", "--set", "model.hidden_size=0"], "--set model.hidden_size: "),
        (["qcfg/scan-simple", "--set", "generation.num_samples=0"], "num_samples must"),
        (["qcfg/scan-simple", "--train-file", "no-such.tsv"], "no-such.tsv"),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(tmp_path, arguments, message):
    result = run("train", *arguments, "--output-dir", tmp_path / "run")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (tmp_path / "run").exists()


def test_recipes_lists_names_and_prints_a_usable_copy(tmp_path):
    names = [line.split()[0] for line in run("recipes").stdout.splitlines()]
    assert names == list(bundled_recipes()) and "qcfg/scan-simple" in names
    copy = tmp_path / "copy.yaml"
    copy.write_text(run("recipes", "qcfg/scan-simple").stdout, encoding="utf-8")
    assert load_recipe(copy) == load_recipe("qcfg/scan-simple")
