"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from syntax_models.cli.output import to_json
from syntax_models.data.english.parser import MODEL_VARIABLE

SourceColumn = Annotated[
    str | None,
    typer.Option("--source-column", help="The column of sources, by name or by number from 1."),
]
TargetColumn = Annotated[
    str | None,
    typer.Option("--target-column", help="The column of targets, by name or by number from 1."),
]
TargetFile = Annotated[
    Path | None,
    typer.Option("--target-file", help="A file of targets, one for each line of the source file."),
]
EmphasisColumn = Annotated[
    str | None,
    typer.Option(
        "--emphasis-column", help="The column of words to emphasise, if not the saved one."
    ),
]
TreeColumn = Annotated[
    str | None,
    typer.Option("--tree-column", help="The column of source trees, if not the saved one."),
]
Emphasis = Annotated[
    str | None, typer.Option("--emphasis", help="The words to emphasise, for a model that can.")
]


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
JsonLines = Annotated[bool, typer.Option("--json", help="JSON Lines, with templates and scores.")]


def sentence_settings(**flags: float | None) -> dict[str, Any]:
    """The flags that were given; the rest keep the values saved with the model."""
    given = {name: value for name, value in flags.items() if value is not None}
    return given | {"do_sample": True} if "temperature" in given else given


def print_results(results: list[dict[str, Any]], as_json: bool) -> None:
    for result in results:
        print(to_json(result) if as_json else result["generated_text"])
