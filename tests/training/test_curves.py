import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest

from syntax_models.errors import InputError
from syntax_models.training.run import train
from syntax_models.training.runs import tracking
from syntax_models.training.runs.tracking import draw_curves
from tests.training.toy import ToyModel, read_log


def lines(svg):
    groups = ElementTree.fromstring(svg).findall(".//{*}g[@id]")
    paths = [each.find("{*}path").get("d") for each in groups if "series" in each.get("id")]
    return [[(float(x), float(y)) for x, y in re.findall(r"[ML] (\S+) (\S+)", d)] for d in paths]


def losses(*values):
    return [{"event": "train", "step": n, "loss": value} for n, value in enumerate(values, 1)]


@pytest.mark.parametrize("values", [(4, 3, 2), (1000, 10, 0.1)], ids=["linear", "logarithmic"])
def test_evenly_falling_values_make_a_straight_falling_line(values):
    [[(x0, y0), (x1, y1), (x2, y2)]] = lines(draw_curves(losses(*values)))
    assert (x2 - x1, y2 - y1) == pytest.approx((x1 - x0, y1 - y0), abs=0.2)
    assert x1 > x0 and y1 > y0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [(0,), (2, 2), (-5, None, 1e30), (1e-30, 1e30), (1, 1 + 1e-15), (1, 1.7e308), (1e308, 1.7e308)],
)
def test_odd_values_stay_on_the_page(values):
    [points] = lines(draw_curves(losses(*values)))
    width, height = (72 * inches for inches in tracking.PANEL_INCHES)
    assert len(points) == sum(value is not None for value in values)
    assert all(0 < x < width and 0 < y < height for x, y in points)


def test_the_same_log_gives_the_same_bytes_whatever_the_host_s_style():
    plain = draw_curves(losses(3, 2, 1))
    with matplotlib.rc_context({"lines.linewidth": 9, "svg.fonttype": "path"}):
        assert draw_curves(losses(3, 2, 1)) == plain
        assert matplotlib.rcParams["svg.fonttype"] == "path"


def test_a_metric_s_name_stays_text():
    name = '<b>&"$x^2$'
    svg = draw_curves([{"event": "validation", "step": 1, "metrics": {name: 1}}])
    assert f"validation {name}" in ElementTree.fromstring(svg).itertext()


def test_drawing_needs_no_home_and_alone_imports_matplotlib(tmp_path):
    (tmp_path / "file").touch()
    own = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL"))}
    code = (
        "import sys; from syntax_models.training.runs.tracking import draw_curves\n"
        "assert 'matplotlib' not in sys.modules\n"
        f"print(draw_curves({losses(3, 2, 1)}), end='')"
    )
    homeless = own | {"HOME": str(tmp_path / "file" / "home")}
    done = subprocess.run(
        [sys.executable, "-c", code], env=homeless, capture_output=True, text=True
    )
    assert done.stdout == draw_curves(losses(3, 2, 1)), done.stderr


@pytest.mark.parametrize(("seconds", "steps"), [(0, [4, 8, 12, 16, 20]), (1e9, [4, 20])])
def test_close_checkpoints_share_a_drawing(recipe, tmp_path, monkeypatch, seconds, steps):
    drawn = []
    monkeypatch.setattr(tracking, "SECONDS_BETWEEN_DRAWINGS", seconds)
    monkeypatch.setattr(tracking, "draw_curves", lambda log: drawn.append(log[-1]["step"]) or "")
    train(recipe | {"checkpoint_every": 4, "log_every": 1}, tmp_path / "run")
    assert drawn == steps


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
