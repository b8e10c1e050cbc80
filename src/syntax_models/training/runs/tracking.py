"""The log, mirrored to TensorBoard, and its learning curves."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from xml.sax.saxutils import escape

from accelerate.tracking import TensorBoardTracker
from accelerate.utils import is_tensorboard_available

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe
from syntax_models.training.runs import TENSORBOARD, RunFolder
from syntax_models.training.runs.progress import COUNTS, metric_title


class Tracker:
    """Writes each record to the folder's log, and to the tracker that the recipe names."""

    def __init__(self, recipe: Recipe, folder: RunFolder, is_main_process: bool) -> None:
        if recipe.log_with is not None and not is_tensorboard_available():
            raise InputError(
                "log_with: tensorboard needs TensorBoard: in this package's repository, "
                'run pip install ".[tensorboard]"'
            )
        self._folder, self._mirror = folder, None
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

    def _send(self, record: Mapping[str, Any]) -> None:
        if self._mirror is not None:
            with self._folder.explaining_failure():
                self._mirror.log(scalars(record), step=record["step"])


WIDTH, HEIGHT = 420, 260
LEFT, RIGHT, TOP, BOTTOM = 64, 24, 40, 48
COLUMNS = 2
MARKED_POINTS = 40
INK, GRID, LINE = "#1f2328", "#d8dee4", "#0b62c4"

Points = list[tuple[int, float]]


def scalars(record: Mapping[str, Any]) -> dict[str, float]:
    """The finite numbers in a line of the log, under names such as `train/loss`."""
    values = record.get("metrics") or {key: record.get(key) for key in ("loss", "learning_rate")}
    return {
        f"{record['event']}/{name}": value
        for name, value in values.items()
        if name not in COUNTS and value is not None and math.isfinite(value)
    }


def draw_curves(log: Iterable[Mapping[str, Any]]) -> str:
    """A panel for each series, over the same steps."""
    series: dict[str, Points] = defaultdict(list)
    for record in log:
        for name, value in scalars(record).items():
            series[name].append((record["step"], value))
    names = sorted(series, key=lambda name: name.endswith("learning_rate"))
    last_step = max((points[-1][0] for points in series.values()), default=1)
    width, height = COLUMNS * WIDTH, max(1, math.ceil(len(names) / COLUMNS)) * HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="#ffffff"/>',
    ]
    for index, name in enumerate(names):
        row, column = divmod(index, COLUMNS)
        parts.append(f'<g transform="translate({column * WIDTH} {row * HEIGHT})">')
        parts += [*_panel(name, series[name], last_step), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(name: str, points: Points, last_step: int) -> Iterator[str]:
    event, _, metric = name.partition("/")
    low, high = min(value for _, value in points), max(value for _, value in points)
    # A loss falls by orders of magnitude, and a linear axis would flatten all but its start.
    logarithmic = metric in ("loss", "perplexity") and low > 0 and high > 20 * low
    scale: Any = math.log10 if logarithmic else float
    ticks = _ticks(scale(low), scale(high), whole=logarithmic)
    floor = HEIGHT - BOTTOM

    def x(step: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * step / last_step

    def y(level: float) -> float:
        return floor - (floor - TOP) * (level - ticks[0]) / (ticks[-1] - ticks[0])

    title = f"{event} {metric_title(metric)}" + (" (log scale)" if logarithmic else "")
    yield f'<text x="{LEFT}" y="{TOP - 16}" font-weight="bold">{escape(title)}</text>'
    for tick in ticks:
        yield f'<path d="M{LEFT} {y(tick):.1f}H{WIDTH - RIGHT}" stroke="{GRID}"/>'
        label = f"1e{tick:.0f}" if logarithmic and abs(tick) > 4 else None
        yield _text(LEFT - 8, y(tick) + 4, label or f"{10**tick if logarithmic else tick:g}", "end")
    for tick in _ticks(0, last_step, whole=True):
        if tick <= last_step:
            yield f'<path d="M{x(tick):.1f} {floor}v5" stroke="{INK}"/>'
            yield _text(x(tick), floor + 18, f"{tick:,.0f}", "middle")
    yield _text(x(last_step / 2), floor + 36, "step", "middle")
    places = [(round(x(step), 1), round(y(scale(value)), 1)) for step, value in points]
    line = " ".join(f"{across},{down}" for across, down in places)
    yield f'<polyline points="{line}" fill="none" stroke="{LINE}" stroke-width="1.5"/>'
    if len(places) <= MARKED_POINTS:
        for across, down in places:
            yield f'<circle cx="{across}" cy="{down}" r="2.5" fill="{LINE}"/>'


def _ticks(low: float, high: float, whole: bool) -> list[float]:
    """Round numbers, evenly spaced, from at most `low` to at least `high`."""
    if math.isclose(low, high, rel_tol=1e-4, abs_tol=1e-30):
        low, high = low - (abs(low) / 2 or 1), high + (abs(high) / 2 or 1)
    rough = max((high - low) / 5, 1 if whole else 0)
    unit = 10 ** math.floor(math.log10(rough))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [gap * n for n in range(math.floor(low / gap), math.ceil(high / gap) + 1)]


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
