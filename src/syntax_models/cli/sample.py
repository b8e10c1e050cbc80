"""`syntax-models sample`: sentences from a model's prior."""

from typing import Annotated

import typer

from syntax_models.cli.model_options import MaxLength, Model, Seed
from syntax_models.cli.tree_options import (
    JsonLines,
    LatentTemperature,
    Temperature,
    print_results,
    sentence_settings,
)
from syntax_models.models.common.sentence_generation import MAX_COUNT
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.paraphrase_batches import sample_sentences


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
