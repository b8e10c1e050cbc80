"""What a run tells the user: progress on standard error, and metrics by seed."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean, median, stdev
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LINES = 15
EXAMPLE_COUNTS = ("examples", "underivable")
# Reported beside the metrics, but no measure of a model.
DATA_COUNTS = (*EXAMPLE_COUNTS, "words", "unknown_words")
_FORMATS = dict.fromkeys((*DATA_COUNTS, "active_units"), ",.0f")
_FORMATS |= {"exact_match": ".2%", "bleu": ".1f"}
_SPREAD = {"mean": fmean, "std dev": stdev, "median": median, "min": min, "max": max}


def metric_title(name: str) -> str:
    return "BLEU" if name == "bleu" else name.replace("_", " ")


def format_metric(name: str, value: float | None) -> str:
    """None is how the JSON files spell a number that is not finite."""
    return "not finite" if value is None else format(value, _FORMATS.get(name, ".3f"))


def describe_output(output: Mapping[str, str]) -> str:
    return "".join(f"{name}: {text}\n" for name, text in output.items())


def describe_metrics(metrics: Mapping[str, float]) -> str:
    """Such as `exact match 99.95%, BLEU 99.9, perplexity 1.002 on 4,182 examples`."""
    parts = [
        f"{metric_title(name)} {format_metric(name, value)}"
        for name, value in metrics.items()
        if name not in EXAMPLE_COUNTS
    ]
    count = metrics["examples"]
    text = f"{', '.join(parts)} on {count:,} example{'' if count == 1 else 's'}"
    if metrics.get("underivable"):
        text += f"; perplexity leaves out {metrics['underivable']:,} that cannot be derived"
    return text


class Reporter:
    """Speaks for the main process; in the others it is silent."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled

    def say(self, message: str) -> None:
        if self._enabled:
            print(message, file=sys.stderr, flush=True)

    @contextmanager
    def bar(self, title: str) -> Iterator[Callable[..., None]]:
        """Yields `update(fraction, detail="")`."""
        if self._enabled and sys.stderr.isatty():
            with _terminal_bar(title) as update:
                yield update
            return
        last_line = time.monotonic()

        def print_line(fraction: float, detail: str = "") -> None:
            nonlocal last_line
            if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                self.say(f"{title} {fraction:.0%} {detail}".rstrip())

        yield print_line


@contextmanager
def _terminal_bar(title: str) -> Iterator[Callable[..., None]]:
    bar = Progress(
        TextColumn("{task.description} {task.percentage:3.0f}%"),
        BarColumn(bar_width=20),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=2,
        redirect_stdout=False,
        transient=True,
    )
    task = bar.add_task(title, total=1.0, detail="")
    with bar:
        yield lambda fraction, detail="": bar.update(task, completed=fraction, detail=detail)


def seed_table(runs: Sequence[Mapping[str, Any]], split: str) -> list[list[str]]:
    """A header, a row for each seed and, for two or more, the spread. Empty without the split."""
    if runs[0][split] is None:
        return []
    columns = {
        name: [_finite(run[split].get(name)) for run in runs]
        for name in runs[0][split]
        if name != "examples"
    }
    columns = {
        name: cells for name, cells in columns.items() if name not in EXAMPLE_COUNTS or any(cells)
    }
    rows = [["seed", *map(metric_title, columns)]]
    for row, run in enumerate(runs):
        rows.append([str(run["seed"]), *(format_metric(n, c[row]) for n, c in columns.items())])
    if len(runs) > 1:
        for title, statistic in _SPREAD.items():
            rows.append([title, *(_spread(statistic, *column) for column in columns.items())])
    return rows


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _spread(statistic: Any, name: str, values: list[float | None]) -> str:
    # Leaving out a seed that has no figure would flatter the rest.
    return (
        "-" if name in EXAMPLE_COUNTS or None in values else format_metric(name, statistic(values))
    )
