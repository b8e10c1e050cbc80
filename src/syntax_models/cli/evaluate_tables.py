"""`syntax-models evaluate` for a model of sentences, on minimal pairs or on paraphrase rows."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from syntax_models.cli.evaluate_request import Request
from syntax_models.cli.output import (
    check_suffix,
    describe_report,
    open_output,
    progress_bar,
    to_json,
)
from syntax_models.data import minimal_pairs, paraphrases
from syntax_models.data.english.parser import Parser
from syntax_models.data.tables import Table
from syntax_models.data.tables.columns import has_any_column
from syntax_models.data.tables.writer import RowWriter
from syntax_models.data.treebanks import is_treebank
from syntax_models.errors import InputError
from syntax_models.evaluation import judges
from syntax_models.evaluation.minimal_pairs import DEFAULT_SAMPLE_SIZE, evaluate_minimal_pairs
from syntax_models.evaluation.paraphrases import (
    Judges,
    commonest_template,
    generate_paraphrases,
    is_guided,
    measure_paraphrases,
    write_rating_sheet,
    yardsticks,
)
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.pipelines.paraphrase.batches import check_paraphraser
from syntax_models.pipelines.paraphrase.syntax import reads_syntax

Judge = TypeVar("Judge")

SampleSize = Annotated[
    int | None,
    typer.Option(
        "--sample-size", min=1, help=f"Minimal pairs to score. Default: {DEFAULT_SAMPLE_SIZE:,}."
    ),
]
FluencyJudge = Annotated[
    str | None,
    typer.Option("--fluency-judge", help=f"For paraphrases. Default: {judges.FLUENCY_JUDGE}."),
]
SimilarityJudge = Annotated[
    str | None,
    typer.Option(
        "--similarity-judge", help=f"For paraphrases. Default: {judges.SIMILARITY_JUDGE}."
    ),
]
RatingSheet = Annotated[
    Path | None,
    typer.Option("--rating-sheet", help="Write paraphrases to this blind CSV, and its key beside."),
]


_FOR_PARAPHRASES = (
    *("parser_model", "fluency_judge", "similarity_judge", "rating_sheet", "predictions"),
    *("latent_temperature", "num_beams", "max_length"),
)


def evaluate_table(model: Any, tokenizer: Any, request: Request) -> str | None:
    """The report to print, or None if the model or the data is of another kind."""
    if isinstance(model, SentenceModel) and not is_treebank(request.data):
        if has_any_column(request.data, minimal_pairs.COLUMNS):
            request.allow("minimal pairs", "parser_model", "sample_size")
            return _on_minimal_pairs(model, tokenizer, request)
        if has_any_column(request.data, paraphrases.COLUMNS):
            request.allow("paraphrase rows", *_FOR_PARAPHRASES)
            return _on_paraphrases(model, tokenizer, request)
    return None


def _on_minimal_pairs(model: Any, tokenizer: Any, request: Request) -> str:
    with (
        Parser(request.parser_model) if reads_syntax(model) else nullcontext() as parser,
        progress_bar("Scoring minimal pairs") as progress,
    ):
        report = evaluate_minimal_pairs(
            model,
            tokenizer,
            minimal_pairs.read_minimal_pairs(request.data),
            parser,
            sample_size=request.sample_size or DEFAULT_SAMPLE_SIZE,
            seed=request.generation.get("seed", 0),
            progress=progress,
        )
    return to_json(report) if request.as_json else "\n".join(describe_report(report))


def _on_paraphrases(model: Any, tokenizer: Any, request: Request) -> str:
    check_paraphraser(model)
    rows = paraphrases.read_paraphrases(request.data)
    with ExitStack() as stack:
        parser = _optional(Parser, request.parser_model, None, "template_match")
        panel = Judges(
            parser and stack.enter_context(parser),
            _optional(
                judges.FluencyJudge, request.fluency_judge, judges.FLUENCY_JUDGE, "perplexity"
            ),
            _optional(
                judges.SimilarityJudge,
                request.similarity_judge,
                judges.SIMILARITY_JUDGE,
                "similarity",
            ),
        )
        progress = stack.enter_context(progress_bar("Judging paraphrases"))
        settings = request.generation | {"latent_temperature": request.latent_temperature}
        outputs = generate_paraphrases(model, tokenizer, rows, request.batch_size, **settings)
        systems = {"model": outputs, **yardsticks(rows)}
        _write_outputs(request, rows, systems)
        figures = {}
        for done, (system, texts) in enumerate(systems.items(), 1):
            progress(done / (len(systems) + 1))
            figures[system] = measure_paraphrases(rows, texts, panel)
    template, count = commonest_template(rows)
    if request.as_json:
        return to_json(
            figures["model"]
            | {"templates_given": is_guided(model, settings), "by_system": figures}
            | {"commonest_template": template, "commonest_template_examples": count}
        )
    by_measure = {name: {s: figures[s][name] for s in figures} for name in figures["model"]}
    lines = describe_report({f"rows asking for {template}": count, "by_measure": by_measure})
    return "\n".join(lines)


def _optional(load: Callable[[Any], Judge], given: Any, default: Any, measure: str) -> Judge | None:
    """A judge that was named has to load. Without a default one, its measure is left out."""
    try:
        return load(default if given is None else given)
    except InputError as error:
        if given is not None:
            raise
        warnings.warn(f"{measure} is not measured. {error}", stacklevel=1)
        return None


def _write_outputs(
    request: Request, rows: list[paraphrases.ParaphraseRow], systems: dict[str, list[str]]
) -> None:
    taken = [request.data]
    if request.predictions is not None:
        table, outputs = Table(request.data, paraphrases.COLUMNS), iter(systems["model"])
        check_suffix(request.predictions, table)
        with open_output(request.predictions, taken) as stream:
            writer = RowWriter(stream, table, ["paraphrase"])
            for row in table:
                writer.write(row, [next(outputs)] if row.cells else [])
        taken.append(request.predictions)
    if (path := request.rating_sheet) is not None:
        with (
            open_output(path, taken) as sheet,
            open_output(path.with_suffix(".key.csv"), taken) as key,
        ):
            write_rating_sheet(sheet, key, rows, systems, request.generation.get("seed", 0))
