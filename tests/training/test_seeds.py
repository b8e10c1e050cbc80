import pytest
import yaml

from syntax_models.training.run import train
from syntax_models.training.runs import run_folders
from syntax_models.training.runs.results import seed_table
from tests.training.toy import ToyModel, assert_same_run


@pytest.fixture
def command(recipe, tmp_path):
    path = tmp_path / "toy.yaml"
    path.write_text(yaml.safe_dump(recipe | {"checkpoint_every": 4}))
    return ["train", path, "--output-dir", tmp_path / "runs"]


def test_seeds_resume_and_equal_single_runs(cli, command, recipe, tmp_path, monkeypatch):
    steps, hook = iter(range(100)), ToyModel.set_training_progress

    def stop_in_the_second_run(model, fraction):
        if next(steps) == 30:
            raise KeyboardInterrupt
        hook(model, fraction)

    monkeypatch.setattr(ToyModel, "set_training_progress", stop_in_the_second_run)
    assert cli(*command, "--seeds", "2,10").status == 130
    status, out, err = cli(*command, "--seeds", "2, 10")
    assert status == 0
    assert "seed-2 has finished already" in err and "Resuming from step 8" in err
    folders = run_folders(tmp_path / "runs")
    assert [folder.name for folder in folders] == ["seed-2", "seed-10"]
    alone = train(recipe, tmp_path / "alone", settings={"seed": 10})
    assert_same_run(folders[1], tmp_path / "alone")
    row = out.splitlines()[3].split()
    assert (row[0], row[-1]) == ("10", f"{alone['validation']['perplexity']:.3f}")

    status, _, err = cli(*command, "--seeds", "2,10", "--set", "batch_size=2")
    assert status == 2 and "batch_size was 5 and is now 2" in err


@pytest.mark.parametrize(
    "flags", [["1,x"], [""], ["1,1"], ["1,-1"], ["1", "--seed", "2"], ["1", "--set", "seed=2"]]
)
def test_bad_seeds_are_refused_before_any_training(cli, command, tmp_path, flags):
    status, _, err = cli(*command, "--seeds", *flags)
    assert status == 2 and "--seeds" in err
    assert not (tmp_path / "runs").exists()


def test_the_spread():
    runs = [
        {"seed": seed, "test": {"examples": 9, "exact_match": match, "perplexity": perplexity}}
        for seed, match, perplexity in [(1, 0.1, 2.0), (2, 0.2, None), (3, 0.6, 3.0)]
    ]
    assert seed_table(runs, "test") == [
        ["seed", "exact match", "perplexity"],
        ["1", "10.00%", "2.000"],
        ["2", "20.00%", "not finite"],
        ["3", "60.00%", "3.000"],
        ["mean", "30.00%", "-"],
        ["std dev", "26.46%", "-"],
        ["median", "20.00%", "-"],
        ["min", "10.00%", "-"],
        ["max", "60.00%", "-"],
    ]
