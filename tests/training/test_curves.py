from xml.etree import ElementTree

import pytest

from syntax_models.errors import InputError
from syntax_models.training.run import train
from syntax_models.training.runs.tracking import draw_curves
from tests.training.toy import ToyModel, read_log


def lines(svg):
    found = ElementTree.fromstring(svg).findall(".//{*}polyline")
    return [[tuple(map(float, p.split(","))) for p in line.get("points").split()] for line in found]


def losses(*values):
    return [{"event": "train", "step": n, "loss": value} for n, value in enumerate(values, 1)]


@pytest.mark.parametrize("values", [(4, 3, 2), (1000, 10, 0.1)], ids=["linear", "logarithmic"])
def test_evenly_falling_values_make_a_straight_falling_line(values):
    [[(x0, y0), (x1, y1), (x2, y2)]] = lines(draw_curves(losses(*values)))
    assert (x2 - x1, y2 - y1) == pytest.approx((x1 - x0, y1 - y0), abs=0.2)
    assert x1 > x0 and y1 > y0


@pytest.mark.parametrize("values", [(0,), (2, 2), (-5, None, 1e30), (1e-30, 1e30), (1, 1 + 1e-15)])
def test_odd_values_stay_on_the_page(values):
    [points] = lines(draw_curves(losses(*values)))
    assert len(points) == sum(value is not None for value in values)
    assert all(0 < x < 420 and 0 < y < 260 for x, y in points)


def test_a_resumed_run_shows_each_step_once(recipe, tmp_path, monkeypatch):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    recipe |= {"log_with": "tensorboard", "checkpoint_every": 4, "log_every": 1}

    def crash(_, fraction):
        if fraction == 0.5:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(ToyModel, "set_training_progress", crash)
        train(recipe, tmp_path / "run")
    train(recipe, tmp_path / "run")
    shown = events.EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    assert [event.step for event in shown.Scalars("train/loss")] == list(range(1, 21))
    logged = [record["loss"] for record in read_log(tmp_path / "run", "train")]
    assert [event.value for event in shown.Scalars("train/loss")] == pytest.approx(logged)
    assert len(shown.Scalars("validation/perplexity")) == 3
    assert list(map(len, lines((tmp_path / "run" / "curves.svg").read_text()))) == [20, 3, 20]


def test_a_missing_tensorboard_is_noticed_before_training(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "syntax_models.training.runs.tracking.is_tensorboard_available", lambda: False
    )
    with pytest.raises(InputError, match=r"\[tensorboard\]"):
        train(recipe | {"log_with": "tensorboard"}, tmp_path / "run")
    assert not (tmp_path / "run").exists()
