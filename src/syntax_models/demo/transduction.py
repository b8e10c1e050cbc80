"""The page of a model of pairs."""

import math
import warnings
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import gradio as gr

from syntax_models.demo import answers
from syntax_models.demo.answers import ONE_AT_A_TIME, answering, note, table, text
from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import About
from syntax_models.pipelines.base import UnknownWordWarning
from syntax_models.pipelines.batches import Result
from syntax_models.pipelines.transduction import TransductionPipeline

MOST_OUTPUTS = 10
SHOWN_WORDS = 100


def transduction_page(pipeline: TransductionPipeline, about: About | None = None) -> None:
    """The best outputs and, for a grammar, both trees with links."""
    about, has_trees = about or About(), hasattr(pipeline.model, "align")
    description = "It turns a source text into a target text, as in the pairs that it learnt from"
    description += ", and draws how." if has_trees else "."
    description += " Type a source" + (", or click an example." if about.examples else ".")
    answers.heading(about.title or "Transduction", description)
    source = answers.text_box("Source", autofocus=True)
    if words := _few_words(pipeline.tokenizer):
        gr.HTML(f"<p>The words that it knows: <b>{text(words)}</b></p>", elem_id="words")
    filled = answers.example_buttons(about.examples, source)
    target = answers.text_box("Your own target", placeholder="Optional: one to score")
    count = answers.count_picker(MOST_OUTPUTS, 3)
    button = gr.Button("Generate", variant="primary")
    shown = gr.HTML(elem_id="outputs")
    last = gr.State(("", ""))

    @answering
    def show(source: str, count: int, target: str, is_stale: bool) -> str:
        if not source:
            raise InputError("Type a source sentence.")
        results = pipeline(source, num_return_sequences=count)
        page = note("Your target was for another source, so it is cleared.") * is_stale
        page += _outputs(results)
        if target:
            page += _verdict(pipeline, source, target, results)
        drawn = target or (results[0]["generated_text"] if results else "")
        return (
            page + _drawing(pipeline, source, drawn, bool(target)) if has_trees and drawn else page
        )

    def answer(source: str | None, count: int, target: str | None, last: Any) -> tuple[Any, ...]:
        source, target = (source or "").strip(), (target or "").strip()
        is_stale = bool(target and last[0]) and target == last[1] and source != last[0]
        target = "" if is_stale else target
        return (
            show(source, count, target, is_stale),
            "" if is_stale else gr.skip(),
            (source, target),
        )

    for event in button.click, source.submit, target.submit, *filled:
        event(answer, [source, count, target, last], [shown, target, last], **ONE_AT_A_TIME)


def _few_words(tokenizer: Any) -> str:
    """A small language's words cannot be guessed."""
    ids = sorted(set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids))
    return " ".join(sorted(tokenizer.convert_ids_to_tokens(ids))) if len(ids) <= SHOWN_WORDS else ""


def _outputs(results: Sequence[Result]) -> str:
    if not results:
        return note("The model finds no output.")
    header, rows = (
        ["Output", "log p"],
        [[r["generated_text"], f"{r['score']:.3f}"] for r in results],
    )
    if results[0].get("confidence") is not None:
        header.append("Confidence")
        rows = [[*row, f"{r['confidence']:.0%}"] for row, r in zip(rows, results, strict=True)]
    return table(header, rows)


def _verdict(
    pipeline: TransductionPipeline, source: str, target: str, results: Sequence[Result]
) -> str:
    tokenizer: Any = pipeline.tokenizer
    score, split = pipeline.score(source, target), tokenizer.split
    is_best = bool(results) and split(results[0]["generated_text"], True) == split(target, True)
    said = f"Your target is {'' if is_best else 'not '}the model's answer. "
    said += f"Its own log p is {score:.3f}." if score > -math.inf else "The model cannot write it."
    return f'<p id="verdict"><b>{text(said)}</b></p>'


def _drawing(pipeline: TransductionPipeline, source: str, target: str, is_typed: bool) -> str:
    try:
        # What was typed has had its warning, and the model's own answer needs none.
        with warnings.catch_warnings(action="ignore", category=UnknownWordWarning):
            svg = pipeline.align(source, target).to_svg()
    except InputError as error:
        return note(error)
    # As an image, so that the page's styles leave the drawing alone.
    address = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    title = "The likeliest trees for your target" if is_typed else "The trees of the model's answer"
    return (
        f"<figure><figcaption><b>{text(title)}.</b> The source tree is above, and the target tree "
        "below. Each target node shows the number of the source node that it translates. "
        '<label><input type="checkbox"> Full size</label></figcaption>'
        f'<div class="drawing"><img src="{address}" alt="{text(f"{source} → {target}")}"></div>'
        "</figure>"
    )
