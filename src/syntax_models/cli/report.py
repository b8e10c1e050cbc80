"""An evaluation's figures as aligned text."""

from collections.abc import Iterator
from typing import Any

from syntax_models.trees.glyphs import display_width, visible

Report = dict[str, Any]
"""Figures by name. Under a key `by_...`, figures for each group; under `intervals` and
`unchanged_source`, further values for some of the figures."""

_BESIDE = {"intervals": "95% interval", "unchanged_source": "unchanged source"}


def describe_report(report: Report) -> Iterator[str]:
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
