"""Where the commands' results and progress go, and how figures are laid out."""

import gzip
import json
import math
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from rich.console import Console
from rich.progress import Progress

from syntax_models.data.tables import Table
from syntax_models.errors import InputError
from syntax_models.trees.spans import display_width, visible

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")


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
def open_output(path: Path, inputs: Iterable[Path] = ()) -> Iterator[TextIO]:
    """A file for results. It is never an input, and takes an old file's place only on success."""
    if path.is_file() and any(path.samefile(other) for other in inputs):
        raise InputError(f"{path}: this is also an input. Write the results to another file.")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # A link may be /dev/stdout, which has to be written in place.
    replacing = path.is_file() and not path.is_symlink()
    written = path.with_name(f"{path.name}.{os.getpid()}.part") if replacing else path
    try:
        with opener(written, "wt", encoding="utf-8", newline="") as stream:
            yield stream
        if replacing:
            shutil.copymode(path, written)
            written.replace(path)
    finally:
        if replacing:
            written.unlink(missing_ok=True)


def check_suffix(path: Path, table: Table) -> None:
    """Rows are written in the format they were read in, whatever the new file is called."""
    written = table.format if f".{table.format}" in _TABLE_SUFFIXES else "tsv"
    if path.suffix.lower() in _TABLE_SUFFIXES and path.suffix.lower() != f".{written}":
        warnings.warn(f"{path} is written as {written}, following the input", stacklevel=2)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal; yields a setter for the fraction done."""
    console = Console(stderr=True)
    hidden = not console.is_terminal
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(description, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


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
