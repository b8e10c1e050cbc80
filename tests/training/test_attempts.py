import pytest

from syntax_models.errors import InputError
from syntax_models.training.batches import BatchPlan, shortest_first
from syntax_models.training.loop import TrainingLoop
from syntax_models.training.recipe import Recipe
from syntax_models.training.run import train
from syntax_models.training.tasks.pairs import PairTask
from tests.training.toy import ToyModel, assert_same_run, read_log, saved_weights


@pytest.fixture
def recipe(recipe):
    """Three attempts of four steps, each validated twice."""
    limits = {"max_steps": None, "max_examples": 20, "attempts": 3, "validate_every": 2}
    return recipe | limits | {"schedule": "decay_second_half", "log_every": 1}


def script(monkeypatch, perplexities, underivable=0):
    values = iter(perplexities)
    metrics = {"examples": 3, "underivable": underivable}
    monkeypatch.setattr(PairTask, "validate", lambda *_: metrics | {"perplexity": next(values)})


@pytest.mark.parametrize(
    ("settings", "steps", "attempts", "kept_step"),
    [
        ({}, 12, 3, 2),
        ({"keep": "last"}, 12, 3, 8),
        ({"good_enough": 2}, 8, 2, 2),  # The first attempt passes that mark, but ends above it.
        ({"good_enough": 5}, 4, 1, 2),
        ({"max_steps": 7}, 7, 2, 2),
        ({"max_steps": 4}, 4, 1, 2),
        ({"patience": 1, "validate_every": 1}, 7, 3, 1),
    ],
    ids=str,
)
def test_when_attempts_stop(recipe, tmp_path, monkeypatch, settings, steps, attempts, kept_step):
    script(monkeypatch, [1.5, 5, 6, 2, 4, 3, 9])
    results = train(recipe | settings, tmp_path / "run")
    assert [results[key] for key in ("steps", "attempts", "kept_step")] == [
        *(steps, attempts, kept_step)
    ]
    assert results["examples_seen"] == read_log(tmp_path / "run")[-1]["examples_seen"] == 5 * steps
    if steps == 12:
        assert saved_weights(tmp_path / "run")["progress"] == (kept_step - 1) % 4 / 4
        assert "That counts 3 attempts" in (tmp_path / "run" / "README.md").read_text()


def test_an_underivable_pair_is_never_good_enough(recipe, tmp_path, monkeypatch):
    script(monkeypatch, [1] * 6, underivable=1)
    assert train(recipe | {"good_enough": 2}, tmp_path / "run")["attempts"] == 3


def test_each_attempt_starts_afresh(recipe, tmp_path, monkeypatch):
    starts, take_step = [], TrainingLoop._take_step

    def watch(loop):
        if loop.state.step % 4 == 0:
            assert not loop._step.optimizer.state and not loop.model.output.bias.any()
            starts.append((loop.model.output.weight.sum().item(), tuple(loop.plan.batch(1))))
        take_step(loop)

    monkeypatch.setattr(TrainingLoop, "_take_step", watch)
    train(recipe, tmp_path / "run")
    assert [len(set(column)) for column in zip(*starts, strict=True)] == [3, 3]
    log = read_log(tmp_path / "run", "train")
    assert [record["learning_rate"] for record in log] == [0.1, 0.1, 0.1, 0.05] * 3
    assert [record["attempt"] for record in log] == [1] * 4 + [2] * 4 + [3] * 4


@pytest.mark.parametrize("steps", [3, 4, 5, 9])
def test_resuming_within_and_between_attempts(recipe, tmp_path, monkeypatch, capsys, steps):
    recipe |= {"checkpoint_every": 1, "short_first": 0.5, "max_steps": 11}
    train(recipe, tmp_path / "unbroken")
    left = iter(range(steps, -1, -1))

    def crash(model, fraction):
        model.progress.fill_(fraction)
        if next(left) == 0:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(ToyModel, "set_training_progress", crash)
        train(recipe, tmp_path / "run")
    train(recipe, tmp_path / "run")
    assert f"Resuming from step {steps}" in capsys.readouterr().err
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


def test_attempts_need_validation_data_and_a_length(recipe, tmp_path, capsys):
    assert train(recipe | {"data.validation_share": 0}, tmp_path / "run")["attempts"] == 1
    assert "one is made" in capsys.readouterr().err
    with pytest.raises(InputError, match="attempts needs epochs or max_examples"):
        train(recipe | {"max_examples": None, "max_steps": 5}, tmp_path / "other")


def test_short_first_widens_from_the_shortest_distinct_examples():
    encoded = [{"input_ids": [n] * (1 + n // 100)} for n in reversed(range(1000))]
    encoded += [{"input_ids": [0]}] * 500
    shortest = shortest_first(encoded, seed=1, attempt=0)
    ranked = [encoded[index]["input_ids"][0] for index in shortest]
    assert sorted(ranked) == list(range(1000)) and sorted(ranked[:200]) == list(range(200))

    def plan(share):
        recipe = Recipe(batch_size=150, max_steps=20, short_first=share)
        return BatchPlan([1] * len(encoded), recipe, shortest=shortest)

    for step, pool in [(1, 200), (4, 200), (5, 250), (8, 640), (10, 1000)]:
        ranks = set(map(shortest.index, plan(0.5).batch(step)))
        assert len(ranks) == 150 and 0.9 * pool < max(ranks) < pool
    assert all(plan(0.5).batch(step) == plan(0).batch(step) for step in range(11, 21))


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({}, "4 steps an attempt, and at most 3 attempts"),
        ({"max_steps": 6}, "4 steps an attempt, and at most 3 attempts or 6 steps"),
        ({"max_steps": 3}, "3 steps"),
        ({"attempts": 1}, "4 steps"),
    ],
)
def test_the_opening_line_counts_as_the_bar_does(recipe, tmp_path, capsys, settings, length):
    train(recipe | settings, tmp_path / "run")
    assert f"parameters for up to {length}.\n" in capsys.readouterr().err
