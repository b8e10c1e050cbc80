"""The page of a VAE: paraphrases under chosen templates, and a walk between two sentences."""

from collections.abc import Sequence

import gradio as gr

from syntax_models.demo.answers import ONE_AT_A_TIME, answering, note, table
from syntax_models.errors import InputError
from syntax_models.pipelines.paraphrase import ParaphrasePipeline
from syntax_models.pipelines.paraphrase.syntax import reads_syntax
from syntax_models.pipelines.paraphrase.text import Result

OFFERED_TEMPLATES = 30
MOST_OUTPUTS = 5
STEPS = 10


def paraphrase_page(pipeline: ParaphrasePipeline) -> None:
    known = pipeline.templates(OFFERED_TEMPLATES) if reads_syntax(pipeline.model) else []
    templates = [row["template"] for row in known]
    gr.Markdown("# Paraphrase")
    _rewriting(pipeline, templates)
    gr.Markdown("# Interpolate")
    _interpolating(pipeline)


def _rewriting(pipeline: ParaphrasePipeline, templates: list[str]) -> None:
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
        count = gr.Slider(1, MOST_OUTPUTS, value=1, step=1, label="Outputs for each")
    button = gr.Button("Paraphrase", variant="primary")
    shown = gr.HTML(elem_id="paraphrases")

    @answering
    def answer(sentence: str | None, chosen: list[str], count: int) -> str:
        if not (sentence and sentence.strip()):
            raise InputError("Type a sentence.")
        return _results(pipeline(sentence, chosen or None, num_return_sequences=int(count)))

    events = [button.click, sentence.submit]
    gr.on(events, answer, [sentence, chosen, count], shown, **ONE_AT_A_TIME)


def _interpolating(pipeline: ParaphrasePipeline) -> None:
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
