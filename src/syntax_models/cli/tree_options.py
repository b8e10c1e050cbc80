"""Options shared by the commands for trees and for models of sentences."""

from pathlib import Path
from typing import Annotated

import typer

from syntax_models.data.parser import MODEL_VARIABLE

ParserModel = Annotated[
    Path | None,
    typer.Option(
        "--parser-model", help=f"BLLIP's model folder. Default: ${MODEL_VARIABLE}, then nltk's."
    ),
]
Template = Annotated[
    str | None,
    typer.Option("--template", help="The syntax to aim for: a template or a full tree."),
]
Temperature = Annotated[
    float | None,
    typer.Option("--temperature", help="Sample each word, at this softmax temperature."),
]
LatentTemperature = Annotated[
    float | None,
    typer.Option("--latent-temperature", min=0, help="Scales the latents' standard deviation."),
]
NumBeams = Annotated[int | None, typer.Option("--num-beams", min=1, help="Search this widely.")]
JsonLines = Annotated[bool, typer.Option("--json", help="JSON Lines, with templates and scores.")]
