"""Options shared by the commands for trees and for models of sentences."""

from pathlib import Path
from typing import Annotated, Any

import typer

from syntax_models.cli.output import to_json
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


def sentence_settings(**flags: float | None) -> dict[str, Any]:
    """The flags that were given; the rest keep the values saved with the model."""
    given = {name: value for name, value in flags.items() if value is not None}
    return given | {"do_sample": True} if "temperature" in given else given


def print_results(results: list[dict[str, Any]], as_json: bool) -> None:
    for result in results:
        print(to_json(result) if as_json else result["generated_text"])
