"""`sample`, `interpolate` and `templates`: the small commands for models of sentences."""

from typing import Annotated

import typer

from syntax_models.cli.options import (
    JsonLines,
    LatentTemperature,
    MaxLength,
    Model,
    NumBeams,
    Seed,
    Temperature,
    Template,
    print_results,
    sentence_settings,
)
from syntax_models.cli.output import to_json
from syntax_models.models.common.sentences.generation import MAX_COUNT
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.paraphrase.batches import interpolate_sentences, sample_sentences
from syntax_models.pipelines.paraphrase.syntax import known_templates


def sample(
    model: Model,
    count: Annotated[int, typer.Option("-n", min=1, max=MAX_COUNT, help="How many.")] = 10,
    as_json: JsonLines = False,
    temperature: Temperature = None,
    latent_temperature: LatentTemperature = None,
    max_length: MaxLength = None,
    seed: Seed = None,
) -> None:
    """Draw sentences from a model of sentences. --json adds their trees."""
    generation = sentence_settings(
        temperature=temperature,
        latent_temperature=latent_temperature,
        max_length=max_length,
        seed=seed,
    )
    print_results(sample_sentences(*load_model(model), count, **generation), as_json)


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


def templates(
    model: Model,
    top: Annotated[int, typer.Option("--top", min=1, help="How many to list.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="JSON Lines.")] = False,
) -> None:
    """List a model's templates, commonest first, with their counts in its training data."""
    for entry in known_templates(load_model(model)[1], top):
        line = f"{entry['count']:>9,} {entry['share']:>6.1%}  {entry['template']}"
        print(to_json(entry) if as_json else line)
