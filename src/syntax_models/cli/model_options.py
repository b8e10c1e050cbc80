"""Options shared by the commands that run a trained model."""

from typing import Annotated

import typer

Model = Annotated[str, typer.Argument(help="A model folder, or a Hub id.")]
BatchSize = Annotated[int, typer.Option("--batch-size", min=1, help="Sentences run at once.")]
NumSamples = Annotated[
    int | None,
    typer.Option("--num-samples", min=1, help="Derivations sampled for each source."),
]
NumBeams = Annotated[
    int | None, typer.Option("--num-beams", min=1, help="The beam width, for a model that has one.")
]
MaxLength = Annotated[
    int | None, typer.Option("--max-length", min=1, help="The most words in an output.")
]
Seed = Annotated[
    int | None, typer.Option("--seed", min=0, max=2**32 - 1, help="The seed for sampling.")
]


def generation_settings(**flags: int | None) -> dict[str, int]:
    """The flags that were given; the rest keep the values saved with the model."""
    return {name: value for name, value in flags.items() if value is not None}
