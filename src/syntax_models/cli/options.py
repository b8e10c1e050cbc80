"""Options that several commands share, and the model that they name.

`--help` imports all of `cli`, so whatever needs torch is imported inside the function using it.
"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from syntax_models.data.english.parser import MODEL_VARIABLE
from syntax_models.validation import MAX_BEAMS, MAX_RESULTS, MAX_SAMPLES

Model = Annotated[str, Argument(help="A model folder, or a Hub id.")]
Revision = Annotated[str | None, Option(help="A branch, tag or commit of a model on the Hub.")]
Device = Annotated[str, Option(help="Such as cpu, cuda, cuda:1 or mps. GPU use is untested.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPU threads to compute with.")]
BatchSize = Annotated[int, Option(min=1, help="Sentences run at once.")]

Texts = Annotated[list[str] | None, Argument(metavar="TEXT", help="Sentences, each in quotes.")]
InputFile = Annotated[
    Path | None,
    Option("--input", help="A .txt file of sentences, a table, or - for standard input."),
]
Encoding = Annotated[
    str | None, Option(help="The encoding of your files, such as cp1250. Default: detected.")
]
DataDir = Annotated[Path | None, Option(help="Holds the files of named data sets.")]
SourceColumn = Annotated[str | None, Option(help="The sources' column name, or number from 1.")]
TargetColumn = Annotated[str | None, Option(help="The targets' column name, or number from 1.")]
TargetFile = Annotated[Path | None, Option(help="Targets, one for each line of the sources.")]
EmphasisColumn = Annotated[
    str | None, Option(help="The column of words to emphasise, if not the saved one.")
]
TreeColumn = Annotated[str | None, Option(help="The column of source trees, if not the saved one.")]
FeatureColumn = Annotated[
    list[str] | None, Option(help="A column of tags that join the source. May be repeated.")
]
Features = Annotated[
    list[str] | None, Option(help="The tags of bare sources, such as V;PST: once for each column.")
]
Emphasis = Annotated[str | None, Option(help="The words to emphasise, for a model that can.")]
ParserModel = Annotated[
    Path | None, Option(help=f"BLLIP's model folder. Default: ${MODEL_VARIABLE}, then nltk's.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a recipe key, as in model.copy=true."),
]

Count = Annotated[
    int,
    Option(
        "-n", "--num-return-sequences", min=1, max=MAX_RESULTS, help="Results for each sentence."
    ),
]
NumSamples = Annotated[
    int | None, Option(min=1, max=MAX_SAMPLES, help="Derivations sampled for each source.")
]
NumBeams = Annotated[
    int | None, Option(min=1, max=MAX_BEAMS, help="The beam width, for a model that has one.")
]
MaxLength = Annotated[int | None, Option(min=1, help="The most words in an output.")]
Seed = Annotated[int | None, Option(min=0, max=2**32 - 1, help="The seed for sampling.")]
Temperature = Annotated[float | None, Option(help="Sample each word, at this softmax temperature.")]
LatentTemperature = Annotated[
    float | None, Option(min=0, help="Scales the latents' standard deviation.")
]

OutputFile = Annotated[
    Path | None, Option("--output", help="Write to this file, keeping the input's other columns.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
JsonLines = Annotated[bool, Option("--json", help="JSON Lines, with templates and scores.")]


def generation_settings(**flags: float | None) -> dict[str, Any]:
    """The flags that were given; the rest keep the values saved with the model."""
    given = {name: value for name, value in flags.items() if value is not None}
    return given | {"do_sample": True} if "temperature" in given else given


def load_model(name: str, revision: str | None = None, device: str = "cpu") -> tuple[Any, Any]:
    from syntax_models.models.common.devices import checked_device
    from syntax_models.pipelines import loading

    place = checked_device(device)
    model, tokenizer = loading.load_model(name, revision)
    return model.to(place), tokenizer
