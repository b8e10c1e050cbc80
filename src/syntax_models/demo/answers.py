"""What both pages show, as HTML. Users' text, and a card's, enters it only through `text`."""

import functools
import html
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gradio as gr

from syntax_models.errors import InputError
from syntax_models.trees.spans import visible

STYLE = """
.answer table { width: 100%; border-collapse: collapse; }
.answer td, .answer th { text-align: left; overflow-wrap: anywhere; padding: 4px 8px; }
.answer th { overflow-wrap: normal; }
.answer td:first-child { width: 60%; }
.answer td:nth-last-child(1) { overflow-wrap: normal; }
.answer .note { border-left: 4px solid #d4a72c; padding: 4px 12px; overflow-wrap: anywhere; }
.answer figure { margin: 16px 0; overflow-wrap: anywhere; }
.answer .drawing { overflow-x: auto; }
.answer .drawing img { max-width: 100%; }
.answer figure:has(input:checked) img { max-width: none; }
.examples button { flex: 0 1 auto; text-align: left; font-weight: normal; }
.html-container { padding: 0 !important; }
@media (max-width: 600px) { .gradio-container .app { padding: 8px !important; } }
"""
# `catch_warnings` is not safe across threads, so a page's events share one queue.
ONE_AT_A_TIME: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}
# The pipelines say which of many inputs a message is about. A page has only one.
_OF_MANY = re.compile(r"^input \d+: | \([\d,]+ such in all\)$")


def text(value: Any) -> str:
    return html.escape(visible(str(value)))


def note(message: Any) -> str:
    said = _OF_MANY.sub("", str(message))
    return f'<p class="note" role="status">{text(said[:1].upper() + said[1:])}</p>'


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


def heading(title: str, description: str) -> None:
    gr.HTML(f"<h1>{text(title)}</h1><p>{text(description)}</p>", elem_id="about")


def text_box(label: str, **options: Any) -> gr.Textbox:
    """It grows with its text, and Enter still submits."""
    return gr.Textbox(label=label, lines=1, max_lines=6, **options)


def count_picker(most: int, value: int) -> gr.Radio:
    """A slider has a number box, which can be emptied."""
    return gr.Radio([n for n in (1, 3, 5, 10) if n <= most], value=value, label="Most outputs")


def example_buttons(examples: Iterable[str], box: gr.Textbox) -> list[Any]:
    """Buttons that fill `box`. Returns the events of its being filled."""
    with gr.Row(elem_classes="examples"):
        buttons = {each: gr.Button(visible(each), size="sm") for each in examples}
    return [
        button.click(lambda each=each: each, None, box, **ONE_AT_A_TIME).then
        for each, button in buttons.items()
    ]
