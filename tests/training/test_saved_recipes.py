"""A run goes on under the recipe that it saved, though the package has changed since."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from syntax_models.errors import InputError
from syntax_models.pipelines.loading import load_model
from syntax_models.training.recipe import files
from syntax_models.training.run import train, train_seeds
from syntax_models.training.tasks import Choice
from syntax_models.training.tasks.registry import TASKS
from tests.tiny import tiny_recipe
from tests.training.toy import PAIRS, TOY_TASK, ToyModel, assert_same_run, write_pairs

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1" / "unfinished"
RELEASED = {"model.type": "toy", "batch_size": 5, "learning_rate": 0.1, "max_steps": 20}
RELEASED |= {"checkpoint_every": 4, "log_every": 3, "keep": "auto", "data.kind": "auto"}
RELEASED |= {"model.max_source_length": "auto", "data.too_long": "skip"}


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """Writes a bundled recipe of a stand-in package."""
    (tmp_path / "package/recipes").mkdir(parents=True)
    monkeypatch.setattr(files, "_PACKAGE", tmp_path / "package")
    monkeypatch.setattr(TOY_TASK, "groups", "toy")

    def write(name, settings):
        (tmp_path / f"package/recipes/{name}.yaml").write_text(yaml.safe_dump(settings))

    write("toy", RELEASED)
    write("toy-closed", {"base": "toy", "model.hidden_size": 6, "model.max_target_length": 8})
    write("toy-translation", {"base": "toy", "model.hidden_size": 7})
    return write


@pytest.fixture
def mine(tmp_path):
    # The last two are left out as too long, though the limits picked later would fit them.
    long = [("a b c d", "A B C D"), ("a b c d e f a", "A"), ("a", "A B C D E F A")]
    data = write_pairs(tmp_path / "pairs.tsv", [*PAIRS, *long])
    return {"data.train_file": str(data), "data.test_file": str(data), "weight_decay": 0.01}


@pytest.fixture
def upgrade(bundle, monkeypatch):
    def change_everything():
        changes = {"batch_size": 3, "warmup_steps": 5, "patience": "auto", "data.subset": 9}
        bundle("toy", RELEASED | changes | {"log_every": 2})
        bundle("toy-closed", {"base": "toy", "model.hidden_size": 4, "model.noise": 0.5})
        monkeypatch.setitem(TOY_TASK.choosers, "keep", lambda *_: Choice("best", "new"))
        monkeypatch.setitem(TOY_TASK.choosers, "data.kind", lambda *_: Choice("translation", ""))

    return change_everything


@pytest.fixture
def stopped(monkeypatch):
    def run(function, *arguments, after=10, **keywords):
        steps, hook = iter(range(1000)), ToyModel.set_training_progress

        def stop(model, fraction):
            if next(steps) == after:
                raise KeyboardInterrupt
            hook(model, fraction)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(ToyModel, "set_training_progress", stop)
            function(*arguments, **keywords)

    return run


def edit_run(folder, change):
    run = json.loads((folder / "run.json").read_text())
    change(run)
    (folder / "run.json").write_text(json.dumps(run))


@pytest.mark.parametrize("own_file", [False, True])
def test_the_same_command_resumes(mine, upgrade, stopped, tmp_path, capsys, own_file):
    recipe, out = "toy", tmp_path / "run"
    if own_file:
        recipe = tmp_path / "mine.yaml"
        recipe.write_text("base: toy\nkeep: auto\nbetas: [0.8, 0.9]\n")
    unbroken = train(recipe, tmp_path / "unbroken", settings=mine)
    assert unbroken["too_long"] == {"train": 2, "validation": 0, "test": 2}
    stopped(train, recipe, out, settings=mine)
    assert "Keeping saved" not in capsys.readouterr().err
    upgrade()
    stopped(train, recipe, out, settings=mine, after=5)
    results = train(recipe, out, settings=mine)
    said = capsys.readouterr().err
    assert "Resuming from step 12" in said and "differ from the recipe's: batch_size=5" in said
    assert_same_run(out, tmp_path / "unbroken")
    assert (results["chosen"], results["test"]) == (unbroken["chosen"], unbroken["test"])
    assert (out / "recipe.yaml").read_text() == (tmp_path / "unbroken/recipe.yaml").read_text()
    fresh = train(recipe, out, settings=mine, overwrite=True)
    assert (fresh["chosen"]["keep"]["value"], fresh["examples"]["train"]) == ("best", 9)


@pytest.mark.parametrize(
    ("recipe", "changes", "message"),
    [
        ("toy", {"batch_size": 3}, "folder: batch_size was 5 and is now 3. Undo"),
        ("toy", {"keep": "best"}, 'folder: keep was "last" and is now "best". Undo'),
        ("toy", {"patience": 2}, "folder: patience was null and is now 2. Undo"),
        ("toy", {"data.kind": "translation"}, 'data.kind was "closed" and is now "translation"'),
        ("toy", {"weight_decay": None}, "folder: weight_decay was 0.01 and is now 0.0. Undo"),
        ("toy", {"generation.max_length": "auto"}, "max_length was 6 and is now 8"),
        ("toy", {"data.test_file": None}, "folder: the test data has changed"),
        ("toy", {"data.subset": 9}, "folder: the train data has changed"),
        ("toy-translation", {}, "model.hidden_size was 6 and is now 7"),
        ({"model.type": "qcfg"}, {}, 'model.type was "toy" and is now "qcfg"'),
    ],
)
def test_another_command_is_refused(mine, upgrade, stopped, tmp_path, recipe, changes, message):
    stopped(train, "toy", tmp_path / "run", settings=mine)
    upgrade()
    settings = {key: value for key, value in (mine | changes).items() if value is not None}
    with pytest.raises(InputError, match="cannot resume") as refusal:
        train(recipe, tmp_path / "run", settings=settings)
    assert message in str(refusal.value)


def test_a_key_that_the_run_lacks_has_its_default(mine, upgrade, stopped, tmp_path):
    out = tmp_path / "run"
    train("toy", tmp_path / "unbroken", settings=mine)
    stopped(train, "toy", out, settings=mine)
    edit_run(out, lambda run: [run["recipe"].pop("warmup_steps"), run["recipe"].pop("patience")])
    edit_run(out, lambda run: run["recipe"]["model"].pop("noise"))
    upgrade()
    with pytest.raises(InputError, match="warmup_steps was 0 and is now 5"):
        train("toy", out, settings=mine | {"warmup_steps": 5})
    train("toy", out, settings=mine)
    assert_same_run(out, tmp_path / "unbroken")


def test_an_older_run_reads_its_trees_as_it_did(tmp_path, monkeypatch):
    recipe = tiny_recipe("lstm_language_model", tmp_path, checkpoint_every=2)
    with Path(recipe["data.train_file"]).open("a", encoding="utf-8") as file:
        file.write("(ROOT (NP (-LRB- -LSB-) (CD 1\\/2) (-RRB- -RSB-)))\n")
    out, model = tmp_path / "run", TASKS["lstm_language_model"].model_class

    def stop(_, fraction):
        if fraction > 0.4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(model, "set_training_progress", stop)
        train(recipe, out, settings={"data.respell": False})
    edit_run(out, lambda run: [run["recipe"]["data"].pop("respell"), run.pop("history")])
    for folder, word in (out, "-LSB-"), (tmp_path / "new", "["):
        train(recipe, folder)
        assert word in load_model(folder)[1].get_vocab()


def test_a_damaged_history_is_one_message(mine, bundle, stopped, tmp_path):
    stopped(train, "toy", tmp_path / "run", settings=mine)
    edit_run(tmp_path / "run", lambda run: run["history"].update(chosen=[1]))
    with pytest.raises(InputError, match=r"run\.json: is damaged"):
        train("toy", tmp_path / "run", settings=mine)


def test_every_seed_gets_the_saved_recipe(mine, upgrade, stopped, tmp_path):
    train_seeds("toy", tmp_path / "unbroken", [1, 2, 3], settings=mine)
    stopped(train_seeds, "toy", tmp_path / "runs", [1, 2, 3], settings=mine, after=30)
    upgrade()
    results = train_seeds("toy", tmp_path / "runs", [3, 1, 2], settings=mine)
    assert [run["seed"] for run in results] == [3, 1, 2]
    for name in ("seed-1", "seed-2", "seed-3"):
        assert_same_run(tmp_path / "runs" / name, tmp_path / "unbroken" / name)


@pytest.mark.parametrize("seeds", [[], ["--seeds", "2,1"]], ids=["one", "seeds"])
def test_a_format_1_run_resumes_under_a_changed_recipe(cli, tmp_path, monkeypatch, seeds):
    """The fixture's settings stand for an earlier `baselines/pairs-lstm`: few are now the same."""
    out = shutil.copytree(FIXTURE / "run", tmp_path / "run" / ("seed-1" if seeds else ""))
    monkeypatch.chdir(tmp_path)
    data = shutil.copy(FIXTURE / "pairs.tsv", "moved.tsv")
    command = ["train", "baselines/pairs-lstm", "--output-dir", "run", "--max-steps", 6, *seeds]
    command += ["--train-file", data, "--test-file", data]
    status, _, err = cli(*command, "--set", "model.hidden_size=6")
    assert status == 2 and "folder: model.hidden_size was 4 and is now 6. Undo" in err
    status, _, err = cli(*command[:-2])
    assert status == 2 and "the test data has changed" in err

    status, _, err = cli(*command)
    assert status == 0 and "Resuming from step 3" in err and "model.hidden_size=4" in err
    results = json.loads((out / "results.json").read_text())
    expected = json.loads((FIXTURE / "expected.json").read_text())
    assert results["test"]["perplexity"] == pytest.approx(expected["perplexity"], rel=1e-4)
    assert results["chosen"]["keep"]["value"] == "best"
    assert TASKS["lstm_seq2seq"].choosers["keep"]([], [], None).value == "last"
    assert cli("card", "run", "--output-dir", "card").status == 0
