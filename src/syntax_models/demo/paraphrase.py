"""The page of a model of sentences."""

from collections.abc import Sequence

import gradio as gr

from syntax_models.demo import answers
from syntax_models.demo.answers import ONE_AT_A_TIME, answering, table
from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import About
from syntax_models.pipelines.paraphrase import ParaphrasePipeline
from syntax_models.pipelines.paraphrase.base import Result
from syntax_models.pipelines.paraphrase.templates import reads_syntax

MOST_OUTPUTS = 5
OFFERED_TEMPLATES = 30
STEPS = 10
# For a model that takes no names.
_DESCRIBED = {
    "(S (NP) (VP) (.))": "statement: Tom bought a car.",
    "(S (PP) (,) (NP) (VP) (.))": "phrase first: In May, Tom bought a car.",
    "(S (NP) (,) (NP) (VP) (.))": "time first: Last week, Tom bought a car.",
    "(S (ADVP) (,) (NP) (VP) (.))": "adverb first: Finally, Tom bought a car.",
    "(S (SBAR) (,) (NP) (VP) (.))": "clause first: If it rains, we'll stay.",
    "(S (NP) (ADVP) (VP) (.))": "adverb before the verb: Tom often walks.",
    "(S (S) (,) (CC) (S) (.))": "two clauses: I tried, but I failed.",
    "(S (VP) (.))": "command: Open the window.",
    "(SQ (MD) (NP) (VP) (.))": "question with a modal: Can you swim?",
    "(SQ (VBP) (NP) (VP) (.))": "question with do: Do you swim?",
    "(SBARQ (WHNP) (SQ) (.))": "question with what or who: What did Tom buy?",
    "(SBARQ (WHADVP) (SQ) (.))": "question with where or why: Where is Tom?",
}


def paraphrase_page(pipeline: ParaphrasePipeline, about: About | None = None) -> None:
    """Paraphrases in chosen syntaxes, and a walk between two sentences."""
    about = about or About()
    declines = bool(getattr(pipeline.tokenizer, "syntax_names", None))
    description = "It rewrites a sentence in another syntax"
    description += (
        ", or declines if it has no safe rewrite."
        if declines
        else ". It can change the meaning without saying so: read what it writes."
    )
    description += " Type a sentence" + (", or click an example." if about.examples else ".")
    answers.heading(about.title or "Paraphrase", description)
    _rewriting(pipeline, about.examples)
    if not declines:  # A pretrained model has no latent of a whole sentence.
        _interpolating(pipeline)


def _syntaxes(pipeline: ParaphrasePipeline) -> list[tuple[str, str]]:
    """What the picker shows for each, and what the pipeline is given."""
    known = pipeline.templates(OFFERED_TEMPLATES) if reads_syntax(pipeline.model) else []
    templates = [row["template"] for row in known]
    named = [
        (f"{r['template']}: {r['rewritten']}", r["template"]) for r in known if "rewritten" in r
    ]
    described = [(label, each) for each, label in _DESCRIBED.items() if each in templates]
    return sorted(named) or described or [(each, each) for each in templates]


def _rewriting(pipeline: ParaphrasePipeline, examples: Sequence[str]) -> None:
    sentence = answers.text_box("Sentence", autofocus=True)
    filled = answers.example_buttons(examples, sentence)
    syntaxes = _syntaxes(pipeline)
    names = {template: label.partition(": ")[0] for label, template in syntaxes}
    chosen = gr.Dropdown(
        syntaxes,
        value=[],
        multiselect=True,
        allow_custom_value=True,
        label="Syntax",
        info="With none, the model chooses. You can also type a template in brackets.",
        visible=bool(syntaxes),
    )
    count = answers.count_picker(MOST_OUTPUTS, 3)
    button = gr.Button("Paraphrase", variant="primary")
    shown = gr.HTML(elem_id="paraphrases")

    @answering
    def answer(sentence: str | None, chosen: list[str], count: int) -> str:
        if not (sentence and sentence.strip()):
            raise InputError("Type a sentence.")
        return _results(pipeline(sentence, chosen or None, num_return_sequences=count), names)

    for event in button.click, sentence.submit, *filled:
        event(answer, [sentence, chosen, count], shown, **ONE_AT_A_TIME)


def _interpolating(pipeline: ParaphrasePipeline) -> None:
    gr.Markdown("## Interpolate\nThe sentences on the way from one sentence's latent to another's.")
    first, second = answers.text_box("From"), answers.text_box("To")
    button = gr.Button("Interpolate")
    shown = gr.HTML(elem_id="interpolation")

    @answering
    def answer(first: str | None, second: str | None) -> str:
        if not (first and first.strip() and second and second.strip()):
            raise InputError("Type two sentences.")
        way = pipeline.interpolate(first, second, steps=STEPS + 1)
        rows = [(each["generated_text"], f"{n / STEPS:.1f}") for n, each in enumerate(way)]
        return table(("Output", "Position"), rows)

    events = [button.click, first.submit, second.submit]
    gr.on(events, answer, [first, second], shown, **ONE_AT_A_TIME)


def _results(results: Sequence[Result], names: dict[str, str]) -> str:
    """Where there are none, the pipeline has warned why."""
    rows = [
        (
            each["generated_text"],
            names.get(each["template"], each["template"] or ""),
            f"{each['score']:.3f}" + ", doubtful" * bool(each.get("doubtful")),
        )
        for each in results
    ]
    return table(("Output", "Syntax", "Score"), rows) if rows else ""
