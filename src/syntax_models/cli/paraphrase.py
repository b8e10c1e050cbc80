"""`paraphrase`, `sample`, `interpolate` and `templates`: the commands for models of sentences."""

import re
from typing import Annotated, Any

from typer import Argument, Option

from syntax_models.cli import options
from syntax_models.cli.options import generation_settings, load_model
from syntax_models.cli.rows import Rows
from syntax_models.data.tables.columns import find_column
from syntax_models.errors import InputError
from syntax_models.output import counter, to_json
from syntax_models.pipelines import DEFAULT_BATCH_SIZE


def paraphrase(
    model: options.Model,
    texts: options.Texts = None,
    input_file: options.InputFile = None,
    output_file: options.OutputFile = None,
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    templates: Annotated[
        list[str] | None,
        Option(
            "--template",
            help="A name such as passive, a template, a full tree, an example sentence or auto. "
            "May be repeated.",
        ),
    ] = None,
    template_column: Annotated[
        str | None, Option(help="The column of each row's template.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(help="A regular expression for spans that come out as they are. May be repeated."),
    ] = None,
    keep_column: Annotated[
        str | None, Option(help="The column of each row's span to keep; separate several with |.")
    ] = None,
    decline: Annotated[
        bool | None, Option(help="Leave out doubtful results, where the model checks its own.")
    ] = None,
    count: options.Count = 1,
    as_json: options.JsonLines = False,
    num_beams: options.NumBeams = None,
    temperature: options.Temperature = None,
    latent_temperature: options.LatentTemperature = None,
    max_length: options.MaxLength = None,
    min_score: Annotated[float | None, Option(help="Refuse results that score under this.")] = None,
    seed: options.Seed = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Rewrite each sentence, in the syntax of a template if one is given."""
    from syntax_models.pipelines.paraphrase import check_paraphraser, paraphraser_for
    from syntax_models.pipelines.paraphrase.base import read_patterns

    rows, patterns = Rows(texts, input_file, source_column, encoding), read_patterns(keep)
    if keep_column is not None:
        keep_column = _column(rows, "keep", keep_column)
    if template_column is not None and templates:
        raise InputError("give either --template or --template-column")
    if template_column is not None:
        template_column = _column(rows, "template", template_column)
    network, tokenizer = load_model(model, revision, device)
    check_paraphraser(network)
    paraphraser = paraphraser_for(network, tokenizer)
    common = paraphraser.read_templates(templates or None)
    generation = generation_settings(
        num_return_sequences=count,
        num_beams=num_beams,
        temperature=temperature,
        latent_temperature=latent_temperature,
        max_length=max_length,
        min_score=min_score,
        decline=decline,
        seed=seed,
    )
    doubts = getattr(network.generation_config, "good_score", None) is not None
    columns = _columns(count * len(common), doubts)
    with (
        rows.writer(output_file, as_json, columns) as write,
        counter("Paraphrasing") as advance,
    ):
        for batch in rows.batches(batch_size):
            groups = []
            for row in batch:
                own = "" if template_column is None else row.text(template_column)
                wanted = paraphraser.read_templates(own, row.origin) if own else common
                text, spans = row.text(rows.column), row.text(keep_column) if keep_column else ""
                kept = patterns + _spans(text, spans, row.origin)
                groups.append(paraphraser.requests(text, wanted, row.origin, kept))
            found = paraphraser.paraphrase(groups, batch_size, generation)
            for row, results in zip(batch, found, strict=True):
                write(row, results)
            advance(len(batch))
    paraphraser.notes.warn()


def _column(rows: Rows, role: str, column: str) -> str:
    if rows.table is None:
        raise InputError(f"--{role}-column needs --input")
    return find_column(rows.table, role, column)


def _spans(text: str, cell: str, origin: str) -> list[re.Pattern[str]]:
    spans = [cell] if cell in text else [span.strip() for span in cell.split("|")]
    for span in spans:
        if span not in text:
            raise InputError(f"{origin}: the span to keep, {span[:60]!r}, is not in its sentence")
    return [re.compile(re.escape(span)) for span in spans if span]


def _columns(results: int, doubts: bool) -> list[tuple[str, int, str]]:
    names = ["paraphrase", *(f"alternative_{rank}" for rank in range(1, results))]
    parts = {"": "generated_text", "_template": "template", "_score": "score"}
    parts |= {"_doubtful": "doubtful"} if doubts else {}
    return [
        (name + end, rank, key) for rank, name in enumerate(names) for end, key in parts.items()
    ]


def sample(
    model: options.Model,
    count: Annotated[int, Option("-n", min=1, help="How many.")] = 10,
    as_json: options.JsonLines = False,
    temperature: options.Temperature = None,
    latent_temperature: options.LatentTemperature = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Draw sentences from a model of sentences. --json adds their trees."""
    from syntax_models.pipelines.paraphrase import paraphraser_for

    generation = generation_settings(
        temperature=temperature,
        latent_temperature=latent_temperature,
        max_length=max_length,
        seed=seed,
    )
    _print_results(
        paraphraser_for(*load_model(model, revision, device)).sample(count, generation), as_json
    )


def interpolate(
    model: options.Model,
    first: Annotated[str, Argument(help="The sentence to start from.")],
    second: Annotated[str, Argument(help="The sentence to end at.")],
    steps: Annotated[int, Option(min=2, help="Points, with both ends.")] = 5,
    template: Annotated[
        str | None, Option(help="The syntax to aim for: a template or a full tree.")
    ] = None,
    as_json: options.JsonLines = False,
    num_beams: options.NumBeams = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Decode points on the line between two sentences' latents."""
    from syntax_models.pipelines.paraphrase import check_paraphraser, paraphraser_for

    paraphraser = paraphraser_for(*load_model(model, revision, device))
    check_paraphraser(paraphraser.model)
    generation = generation_settings(num_beams=num_beams, max_length=max_length, seed=seed)
    _print_results(paraphraser.interpolate((first, second), steps, template, generation), as_json)


def templates(
    model: options.Model,
    top: Annotated[int, Option(min=1, help="How many to list.")] = 20,
    as_json: Annotated[bool, Option("--json", help="JSON Lines.")] = False,
    revision: options.Revision = None,
) -> None:
    """List a model's named syntaxes, and then its commonest templates with their counts."""
    from syntax_models.pipelines.paraphrase import paraphraser_for

    for entry in paraphraser_for(*load_model(model, revision)).templates(top):
        line = f"{entry['count']:>9,} {entry['share']:>6.1%}  {entry['template']}"
        if "example" in entry:
            line = f"{entry['template']:>16}  {entry['example']} → {entry['rewritten']}"
        print(to_json(entry) if as_json else line)


def _print_results(results: list[dict[str, Any]], as_json: bool) -> None:
    for result in results:
        print(to_json(result) if as_json else result["generated_text"])
