"""How results and progress are shown: strict JSON, aligned columns, and bars on standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import progress
from rich.console import Console

from syntax_models.trees.spans import display_width


def to_json(value: Any, *, ensure_ascii: bool = False, indent: int | None = None) -> str:
    """Strict JSON, with null for the numbers that it cannot spell, such as a perplexity of inf."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    return json.dumps(finite, ensure_ascii=ensure_ascii, indent=indent)


def aligned(rows: Sequence[Sequence[str]], flush_left: Sequence[int] = ()) -> Iterator[str]:
    """A line for each row. Columns are flush right, but for those numbered in `flush_left`."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for column, cell in enumerate(row):
            gap = " " * (widths[column] - display_width(cell))
            cells.append(cell + gap if column in flush_left else gap + cell)
        yield "  ".join(cells).rstrip()


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yields `update(fraction, detail="")`."""
    with _display(
        progress.TextColumn("{task.description} {task.percentage:3.0f}%"),
        progress.BarColumn(bar_width=20),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
    ) as bar:
        task = bar.add_task(title, total=1, detail="")
        yield lambda fraction, detail="": bar.update(task, completed=fraction, detail=detail)


@contextmanager
def counter(title: str) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to a running count of rows."""
    count = progress.TextColumn("{task.description}: {task.completed:,} rows")
    with _display(count, progress.TimeElapsedColumn()) as bar:
        task = bar.add_task(title, total=None)
        yield lambda rows: bar.advance(task, rows)


def _display(*columns: progress.ProgressColumn) -> progress.Progress:
    """On standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    return progress.Progress(
        *columns,
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=2,
        transient=True,
    )
