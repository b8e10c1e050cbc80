"""The results of several seeds side by side, with their spread."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median, stdev
from typing import Any

from syntax_models.training.progress import COUNTS, format_metric, metric_title

_SPREAD = {"mean": fmean, "std dev": stdev, "median": median, "min": min, "max": max}


def seed_table(runs: Sequence[Mapping[str, Any]], split: str) -> list[list[str]]:
    """A header, a row for each seed and, for two or more, the spread. Empty without the split."""
    if runs[0][split] is None:
        return []
    columns = {
        name: [_finite(run[split].get(name)) for run in runs]
        for name in runs[0][split]
        if name != "examples"
    }
    columns = {name: cells for name, cells in columns.items() if name not in COUNTS or any(cells)}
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
    return "-" if name in COUNTS or None in values else format_metric(name, statistic(values))
