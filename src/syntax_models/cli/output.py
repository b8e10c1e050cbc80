"""Where the commands' results and progress go, and how figures are laid out."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress, ProgressColumn, TextColumn, TimeElapsedColumn

from syntax_models.evaluation import Report
from syntax_models.trees.spans import display_width, visible

_BESIDE = {"intervals": "95% interval", "unchanged_source": "unchanged source"}


def to_json(value: Any) -> str:
    """One line of strict JSON, with null for the numbers that JSON cannot spell."""
    return json.dumps(_finite(value), ensure_ascii=False, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a setter for the fraction done."""
    with _display() as bar:
        task = bar.add_task(description, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


@contextmanager
def counter(description: str) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to a running count of rows."""
    count = TextColumn(f"{description}: {{task.completed:,}} rows")
    with _display(count, TimeElapsedColumn()) as progress:
        task = progress.add_task(description, total=None)
        yield lambda rows: progress.advance(task, rows)


def _display(*columns: ProgressColumn) -> Progress:
    """On standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    hidden, shared = not console.is_terminal, sys.stdout.isatty()
    return Progress(
        *columns, console=console, transient=True, disable=hidden, redirect_stdout=shared
    )


def describe_report(report: Report) -> Iterator[str]:
    if systems := report.get("by_system"):  # A column for each system, and a row for each measure.
        asked = f"rows asking for {report['commonest_template']}"
        measures = {name: {s: systems[s][name] for s in systems} for name in systems["model"]}
        report = {asked: report["commonest_template_examples"], "by_measure": measures}
    beside = [name for name in _BESIDE if name in report]
    groups = [name for name in report if name.startswith("by_")]
    rows = [
        [name, _number(value), *(_number(report[other].get(name)) for other in beside)]
        for name, value in report.items()
        if name not in (*beside, *groups)
    ]
    yield from _columns([["", "model", *map(_BESIDE.__getitem__, beside)]] * bool(beside) + rows)
    for name in groups:
        yield ""
        figures = list(next(iter(report[name].values()), ()))
        rows = [
            [visible(group), *(_number(metrics[figure]) for figure in figures)]
            for group, metrics in report[name].items()
        ]
        yield from _columns([[name, *figures], *rows])


def _number(value: float | list[float] | None) -> str:
    if isinstance(value, list):
        return " to ".join(map(_number, value))
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def _columns(rows: list[list[str]]) -> Iterator[str]:
    """The first column flush left, and the numbers flush right."""
    first, *widths = (max(map(display_width, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        numbers = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        yield "  ".join([name + " " * (first - display_width(name)), *numbers]).rstrip()
