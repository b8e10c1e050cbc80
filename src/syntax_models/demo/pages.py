"""The page of each kind of model. Users' text enters the HTML only through `text`."""

import functools
import html
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gradio as gr

from syntax_models.errors import InputError
from syntax_models.pipelines.paraphrase import ParaphrasePipeline
from syntax_models.pipelines.paraphrase.base import Result
from syntax_models.pipelines.paraphrase.templates import reads_syntax
from syntax_models.pipelines.transduction import TransductionPipeline
from syntax_models.trees.spans import visible

MOST_OUTPUTS = 10
MOST_PARAPHRASES = 5
OFFERED_TEMPLATES = 30
SHOWN_WORDS = 20
STEPS = 10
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


def transduction_page(pipeline: TransductionPipeline) -> None:
    """The best outputs and, for a grammar, both trees with links."""
    has_trees = hasattr(pipeline.model, "align")
    gr.Markdown("# Transduction")
    hint = _some_words(pipeline.tokenizer)
    source = gr.Textbox(label="Source", placeholder=hint, max_lines=1, autofocus=True)
    with gr.Row():
        count = gr.Slider(1, MOST_OUTPUTS, value=3, step=1, label="Outputs")
        target = gr.Textbox(
            label="Target to draw", placeholder="The best output", max_lines=1, visible=has_trees
        )
    button = gr.Button("Generate", variant="primary")
    shown = gr.HTML(elem_id="outputs")

    @answering
    def answer(source: str | None, count: int, target: str | None) -> str:
        if not (source and source.strip()):
            raise InputError("Type a source sentence.")
        results = pipeline(source, num_return_sequences=int(count))
        rows = [(result["generated_text"], f"{result['score']:.3f}") for result in results]
        page = table(("Output", "log p"), rows) if rows else note("The model finds no output.")
        drawn = (target or "").strip() or (rows[0][0] if rows else "")
        return page + _drawing(pipeline, source, drawn) if has_trees and drawn else page

    events = [button.click, source.submit, target.submit]
    gr.on(events, answer, [source, count, target], shown, **ONE_AT_A_TIME)


def _some_words(tokenizer: Any) -> str:
    """A small language's words cannot be guessed."""
    vocabulary = tokenizer.get_vocab()
    ids = sorted(set(vocabulary.values()) - set(tokenizer.all_special_ids))
    words = tokenizer.convert_tokens_to_string(tokenizer.convert_ids_to_tokens(ids[:SHOWN_WORDS]))
    return f"Words: {words}" + (" …" if len(ids) > SHOWN_WORDS else "")


def _drawing(pipeline: TransductionPipeline, source: str, target: str) -> str:
    try:
        svg = pipeline.align(source, target).to_svg()
    except InputError as error:
        return note(error)
    # As an image, so that the page's styles leave the drawing alone.
    address = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    return (
        "<p>The source tree is above, and the target tree below. Each target node shows the "
        "number of the source node that it translates.</p>"
        f'<div class="drawing"><img src="{address}" alt="{text(f"{source} → {target}")}"></div>'
    )


def paraphrase_page(pipeline: ParaphrasePipeline) -> None:
    """Paraphrases under chosen templates, and a walk between two sentences."""
    known = pipeline.templates(OFFERED_TEMPLATES) if reads_syntax(pipeline.model) else []
    templates = [row["template"] for row in known]
    gr.Markdown("# Paraphrase")
    sentence = gr.Textbox(label="Sentence", max_lines=1, autofocus=True)
    with gr.Row():
        chosen = gr.Dropdown(
            templates,
            value=templates[:3],
            multiselect=True,
            allow_custom_value=True,
            label="Templates",
            info="The commonest come first. Type your own, or pick none and the model chooses.",
            visible=bool(templates),
            scale=3,
        )
        count = gr.Slider(1, MOST_PARAPHRASES, value=1, step=1, label="Outputs for each")
    button = gr.Button("Paraphrase", variant="primary")
    shown = gr.HTML(elem_id="paraphrases")

    @answering
    def answer(sentence: str | None, chosen: list[str], count: int) -> str:
        if not (sentence and sentence.strip()):
            raise InputError("Type a sentence.")
        return _results(pipeline(sentence, chosen or None, num_return_sequences=int(count)))

    events = [button.click, sentence.submit]
    gr.on(events, answer, [sentence, chosen, count], shown, **ONE_AT_A_TIME)
    _interpolating(pipeline)


def _interpolating(pipeline: ParaphrasePipeline) -> None:
    gr.Markdown("# Interpolate")
    with gr.Row():
        first = gr.Textbox(label="From", max_lines=1)
        second = gr.Textbox(label="To", max_lines=1)
    place = gr.Slider(0, 1, value=0.5, step=1 / STEPS, label="Position between their latents")
    shown = gr.HTML(elem_id="interpolation")

    @answering
    def answer(first: str | None, second: str | None, place: float) -> str:
        if not (first and first.strip() and second and second.strip()):
            raise InputError("Type two sentences.")
        way = pipeline.interpolate(first, second, steps=STEPS + 1)
        return _results([way[round(place * STEPS)]])

    events = [place.change, first.submit, second.submit]
    inputs = [first, second, place]
    gr.on(events, answer, inputs, shown, trigger_mode="always_last", **ONE_AT_A_TIME)


def _results(results: Sequence[Result]) -> str:
    if not results:
        return note("The model finds no output.")
    rows = [(each["template"], each["generated_text"], f"{each['score']:.3f}") for each in results]
    start = 0 if any(template for template, *_ in rows) else 1
    return table(("Template", "Output", "Score")[start:], [row[start:] for row in rows])
