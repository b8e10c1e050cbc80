"""The report on a paraphraser beside two yardsticks, and its files of outputs to read and rate."""

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from syntax_models.data.english.parser import Parser
from syntax_models.data.paraphrases import COLUMNS, ParaphraseRow, read_paraphrases
from syntax_models.data.tables import Table
from syntax_models.data.tables.writer import RowWriter, check_suffix, open_output
from syntax_models.errors import InputError
from syntax_models.evaluation import Progress, Report, Request, paraphrases
from syntax_models.evaluation.judges import FluencyJudge, SimilarityJudge
from syntax_models.pipelines.paraphrase import check_paraphraser

Judge = TypeVar("Judge")

_FLAGS = (
    *("parser_model", "fluency_judge", "similarity_judge", "rating_sheet", "predictions"),
    *("latent_temperature", "num_beams", "max_length"),
)


def on_paraphrases(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("paraphrase rows", *_FLAGS)
    check_paraphraser(model)
    rows = read_paraphrases(request.data, encoding=request.encoding)
    with _optional(Parser, request.parser_model, "template_match") or nullcontext() as parser:
        fluency = _optional(FluencyJudge, request.fluency_judge, "perplexity")
        similarity = _optional(SimilarityJudge, request.similarity_judge, "similarity")
        judges = paraphrases.Judges(parser, fluency, similarity)
        settings = request.generation | {"latent_temperature": request.latent_temperature}
        outputs = paraphrases.generate_paraphrases(
            model, tokenizer, rows, request.batch_size, **settings
        )
        systems = {"model": outputs, **paraphrases.yardsticks(rows)}
        _write_outputs(request, rows, systems)
        figures = {}
        for done, (system, texts) in enumerate(systems.items(), 1):
            progress(done / (len(systems) + 1))
            figures[system] = paraphrases.measure_paraphrases(rows, texts, judges)
    template, count = paraphrases.commonest_template(rows)
    return {
        **figures["model"],
        "templates_given": paraphrases.is_guided(model, settings),
        "by_system": figures,
        "commonest_template": template,
        "commonest_template_examples": count,
    }


def _optional(load: Callable[[Any], Judge], given: Any, measure: str) -> Judge | None:
    """A judge that was named has to load. Without a default one, its measure is left out."""
    try:
        return load(given)
    except InputError as error:
        if given is not None:
            raise
        warnings.warn(f"{measure} is not measured. {error}", stacklevel=1)
        return None


def _write_outputs(
    request: Request, rows: list[ParaphraseRow], systems: dict[str, list[str]]
) -> None:
    taken = [request.data]
    if request.predictions is not None:
        table = Table(request.data, COLUMNS, encoding=request.encoding)
        outputs = iter(systems["model"])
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
            paraphrases.write_rating_sheet(sheet, key, rows, systems, request.seed)
