"""`syntax-models interpolate`: the sentences between two others."""

from typing import Annotated

import typer

from syntax_models.cli.model_options import MaxLength, Model, Seed
from syntax_models.cli.tree_options import (
    JsonLines,
    NumBeams,
    Template,
    print_results,
    sentence_settings,
)
from syntax_models.models.common.sentence_generation import MAX_COUNT
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.paraphrase_batches import interpolate_sentences


def interpolate(
    model: Model,
    first: Annotated[str, typer.Argument(help="The sentence to start from.")],
    second: Annotated[str, typer.Argument(help="The sentence to end at.")],
    steps: Annotated[
        int, typer.Option("--steps", min=2, max=MAX_COUNT, help="Points, with both ends.")
    ] = 5,
    template: Template = None,
    as_json: JsonLines = False,
    num_beams: NumBeams = None,
    max_length: MaxLength = None,
    seed: Seed = None,
) -> None:
    """Decode points on the line between two sentences' latents."""
    network, tokenizer = load_model(model)
    generation = sentence_settings(num_beams=num_beams, max_length=max_length, seed=seed)
    texts = first, second
    results = interpolate_sentences(network, tokenizer, texts, steps, template, **generation)
    print_results(results, as_json)
