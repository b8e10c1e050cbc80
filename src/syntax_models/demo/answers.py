"""A page's answers as HTML. Users' text enters it only through `text`."""

import functools
import html
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from syntax_models.errors import InputError
from syntax_models.trees.spans import visible

STYLE = """
.answer table { width: 100%; border-collapse: collapse; }
.answer td, .answer th { text-align: left; overflow-wrap: anywhere; }
.answer td:last-child { white-space: nowrap; }
.answer .note { border-left: 4px solid #d4a72c; padding: 4px 12px; overflow-wrap: anywhere; }
.answer .drawing { overflow-x: auto; }
.answer .drawing img { max-width: none; }
"""
# `catch_warnings` is not safe across threads, so a page's events share one queue.
ONE_AT_A_TIME: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}


def text(value: Any) -> str:
    return html.escape(visible(str(value)))


def note(message: Any) -> str:
    return f'<p class="note" role="status">{text(message)}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def row(cells: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{text(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(header, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"


def answering(answer: Callable[..., str]) -> Callable[..., str]:
    """Show the warnings of `answer` above its HTML, and a user's mistake in place of it."""

    @functools.wraps(answer)
    def wrapper(*inputs: Any) -> str:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                body = answer(*inputs)
            except InputError as error:
                body = note(error)
        ours = [each.message for each in caught if issubclass(each.category, UserWarning)]
        said = dict.fromkeys(map(str, ours))
        return f'<div class="answer">{"".join(map(note, said))}{body}</div>'

    return wrapper
