"""The log, mirrored to TensorBoard, and its learning curves."""

import io
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from accelerate.tracking import TensorBoardTracker
from accelerate.utils import is_tensorboard_available

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe
from syntax_models.training.runs import CURVES, TENSORBOARD, RunFolder
from syntax_models.training.runs.results import measures, metric_title

# Drawing takes a few tenths of a second, which frequent checkpoints must not each pay.
SECONDS_BETWEEN_DRAWINGS = 30
PANEL_INCHES = (4.4, 2.7)
COLUMNS = 2
MARKED_POINTS = 40
MAX_LINEAR = 1e100
# Text stays text, and the same log gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "curves"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


class Tracker:
    """Writes each record to the folder's log, and to the tracker that the recipe names."""

    def __init__(self, recipe: Recipe, folder: RunFolder, is_main_process: bool) -> None:
        if recipe.log_with is not None and not is_tensorboard_available():
            raise InputError(
                "log_with: tensorboard needs TensorBoard: in this package's repository, "
                'run pip install ".[tensorboard]"'
            )
        self._folder, self._mirror, self._drawn_at = folder, None, -math.inf
        if recipe.log_with is not None and is_main_process:
            self._mirror = TensorBoardTracker(TENSORBOARD, folder.path)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start from the log as it stands, so that steps taken twice are shown once."""
        if self._mirror is None:
            yield
            return
        with self._folder.explaining_failure():
            self._folder.clear_events()
            self._mirror.start()
        try:
            for record in self._folder.read_log():
                self._send(record)
            yield
        finally:
            with suppress(OSError):  # Each record was flushed, and any failure told, as it came.
                self._mirror.finish()

    def log(self, record: dict[str, Any]) -> int:
        """Returns the log's size in bytes."""
        size = self._folder.log(record)
        self._send(record)
        return size

    def draw(self, final: bool) -> None:
        """Redraw the curves, unless they are recent and another drawing is to come."""
        if final or time.monotonic() - self._drawn_at >= SECONDS_BETWEEN_DRAWINGS:
            self._folder.write(CURVES, draw_curves(self._folder.read_log()))
            self._drawn_at = time.monotonic()

    def _send(self, record: Mapping[str, Any]) -> None:
        if self._mirror is not None:
            with self._folder.explaining_failure():
                self._mirror.log(scalars(record), step=record["step"])


def scalars(record: Mapping[str, Any]) -> dict[str, float]:
    """The finite numbers in a line of the log, under names such as `train/loss`."""
    values = record.get("metrics") or {key: record.get(key) for key in ("loss", "learning_rate")}
    return {f"{record['event']}/{name}": value for name, value in measures(values).items()}


def draw_curves(log: Iterable[Mapping[str, Any]]) -> str:
    """An SVG with a panel for each series, over the same steps."""
    import matplotlib
    from matplotlib.figure import Figure

    series: dict[str, dict[int, float]] = defaultdict(dict)
    for record in log:
        for name, value in scalars(record).items():
            series[name][record["step"]] = value
    names = sorted(series, key=lambda name: name.endswith("learning_rate"))
    last_step = max(map(max, series.values()), default=1)
    rows, svg = max(1, math.ceil(len(names) / COLUMNS)), io.StringIO()
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        figure = Figure((COLUMNS * PANEL_INCHES[0], rows * PANEL_INCHES[1]))
        # Fixed margins, since fitting them would draw everything twice.
        figure.subplots_adjust(0.1, 0.2 / rows, 0.97, 1 - 0.15 / rows, wspace=0.3, hspace=0.55)
        for number, name in enumerate(names, start=1):
            axes = figure.add_subplot(rows, COLUMNS, number, xlabel="step")
            axes.set_xlim(0, 1.02 * last_step)
            _plot(axes, name, series[name])
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    return svg.getvalue()


def _plot(axes: Any, name: str, points: dict[int, float]) -> None:
    event, _, metric = name.partition("/")
    title, values = f"{event} {metric_title(metric)}", list(points.values())
    low, high = min(values), max(values)
    # A loss falls by orders of magnitude, and a linear axis would flatten all but its start.
    wide = metric in ("loss", "perplexity") and high > 20 * low
    if low > 0 and (wide or high > MAX_LINEAR):
        # Not matplotlib's own log axis, which overflows on a diverging perplexity.
        title, values = f"{title} (log scale)", list(map(math.log10, values))
        axes.locator_params("y", integer=True, min_n_ticks=1)
        axes.yaxis.set_major_formatter(lambda x, _: f"{10**x:g}" if abs(x) < 5 else f"1e{x:.0f}")
    marker = "." if len(values) <= MARKED_POINTS else ""
    axes.plot(list(points), values, marker=marker, gid=f"series-{name}")
    axes.set_title(title, loc="left", fontsize="medium", fontweight="bold", y=1.06)
    axes.locator_params("x", integer=True, nbins=5)
    axes.grid(axis="y", alpha=0.4)
