"""Where the commands' results and progress go."""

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
