"""`syntax-models paraphrase`: one line out for each line in."""

from typing import Annotated

import typer

from syntax_models.cli.options import (
    BatchSize,
    JsonLines,
    LatentTemperature,
    MaxLength,
    Model,
    NumBeams,
    Seed,
    SourceColumn,
    Temperature,
    sentence_settings,
)
from syntax_models.cli.rows import Count, InputFile, OutputFile, Rows, Texts, counter
from syntax_models.data.tables import Row
from syntax_models.data.tables.columns import find_column
from syntax_models.errors import InputError
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.paraphrase.batches import check_paraphraser, paraphrase_groups, runner
from syntax_models.pipelines.paraphrase.text import Request, RequestReader


def paraphrase(
    model: Model,
    texts: Texts = None,
    input_file: InputFile = None,
    output_file: OutputFile = None,
    source_column: SourceColumn = None,
    templates: Annotated[
        list[str] | None,
        typer.Option(
            "--template",
            help="A template, a full tree, an example sentence or auto. May be repeated.",
        ),
    ] = None,
    template_column: Annotated[
        str | None, typer.Option("--template-column", help="The column of each row's template.")
    ] = None,
    count: Count = 1,
    as_json: JsonLines = False,
    num_beams: NumBeams = None,
    temperature: Temperature = None,
    latent_temperature: LatentTemperature = None,
    max_length: MaxLength = None,
    min_score: Annotated[
        float | None, typer.Option("--min-score", help="Refuse results that score under this.")
    ] = None,
    seed: Seed = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
) -> None:
    """Rewrite each sentence, in the syntax of a template if one is given."""
    rows = Rows(texts, input_file, source_column)
    if template_column is not None:
        template_column = _template_column(rows, template_column, templates)
    network, tokenizer = load_model(model)
    check_paraphraser(network)
    reader = RequestReader(network, tokenizer)
    syntaxes = list(dict.fromkeys(map(reader.syntax, templates))) if templates else [None]
    generation = sentence_settings(
        num_return_sequences=count,
        num_beams=num_beams,
        temperature=temperature,
        latent_temperature=latent_temperature,
        max_length=max_length,
        min_score=min_score,
        seed=seed,
    )
    run = runner(network, tokenizer, **generation)
    doubts = getattr(network.generation_config, "good_score", None) is not None
    columns = _columns(count * len(syntaxes), doubts)

    def requests(row: Row) -> list[Request]:
        words = reader.words(row.text(rows.column), row.origin)
        if template_column is not None and (own := row.text(template_column)):
            return [Request(words, reader.syntax(own, row.origin), row.origin)]
        return [Request(words, syntax, row.origin) for syntax in syntaxes]

    with (
        rows.writer(output_file, as_json, columns) as write,
        counter("Paraphrasing") as advance,
    ):
        for batch in rows.batches(batch_size):
            found = paraphrase_groups(run, [requests(row) for row in batch], batch_size, reader)
            for row, results in zip(batch, found, strict=True):
                write(row, results)
            advance(len(batch))
    reader.warn()


def _template_column(rows: Rows, column: str, templates: list[str] | None) -> str:
    if templates:
        raise InputError("give either --template or --template-column")
    if rows.table is None:
        raise InputError("--template-column needs --input")
    return find_column(rows.table, "template", column)


def _columns(results: int, doubts: bool) -> list[tuple[str, int, str]]:
    names = ["paraphrase", *(f"alternative_{rank}" for rank in range(1, results))]
    parts = {"": "generated_text", "_template": "template", "_score": "score"}
    parts |= {"_doubtful": "doubtful"} if doubts else {}
    return [
        (name + end, rank, key) for rank, name in enumerate(names) for end, key in parts.items()
    ]
