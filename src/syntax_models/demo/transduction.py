"""The page of a model of pairs: its best outputs and, for a grammar, both trees with links."""

from base64 import b64encode
from typing import Any

import gradio as gr

from syntax_models.demo.answers import ONE_AT_A_TIME, answering, note, table, text
from syntax_models.errors import InputError
from syntax_models.pipelines.transduction import TransductionPipeline

MOST_OUTPUTS = 10
SHOWN_WORDS = 20


def transduction_page(pipeline: TransductionPipeline) -> None:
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
