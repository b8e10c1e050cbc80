"""`syntax-models evaluate`: measure a model on a data file."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from syntax_models.cli import evaluate_tables as tables
from syntax_models.cli.evaluate_trees import Probe, evaluate_trees
from syntax_models.cli.model_options import (
    BatchSize,
    MaxLength,
    Model,
    NumBeams,
    NumSamples,
    Seed,
    generation_settings,
)
from syntax_models.cli.options import (
    EmphasisColumn,
    SourceColumn,
    TargetColumn,
    TargetFile,
    TreeColumn,
)
from syntax_models.cli.output import check_suffix, open_output, progress_bar, to_json
from syntax_models.cli.pair_data import read_pair_data
from syntax_models.cli.report import Report, describe_report
from syntax_models.cli.tree_options import LatentTemperature, ParserModel
from syntax_models.data.pairs import Pair
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import category, check_pairs, evaluate_pairs
from syntax_models.metrics.coco import check_installed
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE, count_words
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.unknown_words import UnknownWords


@dataclass(frozen=True)
class _Request:
    data: Path
    source_column: str | None
    target_column: str | None
    target_file: Path | None
    data_dir: Path | None
    emphasis_column: str | None
    tree_column: str | None
    max_words: int | None
    extra_metrics: bool
    multi_reference: bool
    by: str | None
    predictions: Path | None
    batch_size: int
    generation: dict[str, int]
    probe: Path | None


def evaluate(
    model: Model,
    data: Annotated[
        Path, typer.Option("--data", help="A file, or a named split such as cogs/gen.")
    ],
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
    target_file: TargetFile = None,
    data_dir: Annotated[Path | None, typer.Option(help="Holds the named data sets.")] = None,
    emphasis_column: EmphasisColumn = None,
    tree_column: TreeColumn = None,
    max_words: Annotated[
        int | None,
        typer.Option("--max-words", min=1, help="Leave out, and count, pairs with a longer side."),
    ] = None,
    extra_metrics: Annotated[
        bool, typer.Option("--extra-metrics", help="Add METEOR and CIDEr: the `metrics` extra.")
    ] = False,
    multi_reference: Annotated[
        bool,
        typer.Option("--multi-reference", help="Rows that share a source are one example."),
    ] = False,
    by: Annotated[
        str | None, typer.Option("--by", help="Also give results for each value of this column.")
    ] = None,
    predictions: Annotated[
        Path | None,
        typer.Option("--predictions", help="Write the data's rows and their predictions here."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    num_samples: NumSamples = None,
    num_beams: NumBeams = None,
    max_length: MaxLength = None,
    seed: Seed = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
    latent_temperature: LatentTemperature = None,
    parser_model: ParserModel = None,
    sample_size: tables.SampleSize = None,
    fluency_judge: tables.FluencyJudge = None,
    similarity_judge: tables.SimilarityJudge = None,
    rating_sheet: tables.RatingSheet = None,
    probe: Probe = None,
) -> None:
    """Measure exact match, BLEU and perplexity on a data file."""
    network, tokenizer = load_model(model)
    generation = generation_settings(
        num_samples=num_samples, num_beams=num_beams, max_length=max_length, seed=seed
    )
    table_request = tables.TableRequest(
        data=data,
        parser_model=parser_model,
        sample_size=sample_size,
        fluency_judge=fluency_judge,
        similarity_judge=similarity_judge,
        rating_sheet=rating_sheet,
        probe=probe,
        latent_temperature=latent_temperature,
        predictions=predictions,
        batch_size=batch_size,
        generation=generation,
        as_json=as_json,
    )
    if (text := tables.evaluate_table(network, tokenizer, table_request)) is not None:
        print(text)
        return
    kind = network.config.model_type
    if kind not in EVALUATORS:
        raise InputError(f"{model}: a {kind} model cannot be evaluated by this command")
    request = _Request(
        data=data,
        source_column=source_column,
        target_column=target_column,
        target_file=target_file,
        data_dir=data_dir,
        emphasis_column=emphasis_column,
        tree_column=tree_column,
        max_words=max_words,
        extra_metrics=extra_metrics,
        multi_reference=multi_reference,
        by=by,
        predictions=predictions,
        batch_size=batch_size,
        generation=generation,
        probe=probe,
    )
    report = EVALUATORS[kind](network, tokenizer, request)
    print(to_json(report) if as_json else "\n".join(describe_report(report)))


def _on_pairs(model: Any, tokenizer: Any, request: _Request) -> Report:
    if request.probe is not None:
        raise InputError("--probe has no effect on pairs")
    columns = request.source_column, request.target_column, request.target_file
    data = read_pair_data(request.data, request.data_dir, *columns)
    # Every mistake is found before the slow part, and before an old output is overwritten.
    if request.extra_metrics:
        check_installed()
    given = tokenizer.read_pairs(
        data.pairs, emphasis_column=request.emphasis_column, tree_column=request.tree_column
    )
    kept = _within(given, request.max_words)
    pairs = [given[row] for row in kept]
    check_pairs(model, pairs)
    unknown = UnknownWords(tokenizer)
    for pair in pairs:
        unknown.add(pair.source, pair.target)
        if request.by is not None:
            category(pair, request.by)
    with ExitStack() as stack:
        stream = None
        if request.predictions is not None:
            stream = stack.enter_context(open_output(request.predictions, data.paths))
            if data.file is not None:
                check_suffix(request.predictions, data.file.table)
        unknown.warn()
        results = evaluate_pairs(
            model,
            tokenizer,
            pairs,
            batch_size=request.batch_size,
            generate=True,
            multi_reference=request.multi_reference or data.multi_reference,
            progress=stack.enter_context(progress_bar("Evaluating")),
            **request.generation,
        )
        if stream is not None:
            data.write_predictions(stream, results, kept)
    report: Report = results.metrics | results.overlap(extra=request.extra_metrics)
    if request.max_words is not None:
        report["too_long"] = len(given) - len(kept)
    report["intervals"] = results.intervals()
    report["unchanged_source"] = results.unchanged_source(extra=request.extra_metrics)
    report["by_length"] = results.by_length()
    if request.by is not None:
        report["by_column"] = results.by_column(request.by)
    return report


def _within(pairs: list[Pair], limit: int | None) -> list[int]:
    """The places of the pairs that have at most `limit` words a side."""
    longer = [max(count_words(pair.source), count_words(pair.target)) for pair in pairs]
    kept = [row for row, words in enumerate(longer) if limit is None or words <= limit]
    if not kept:
        raise InputError(f"every pair has a side of over {limit} words (--max-words)")
    if len(kept) < len(pairs):
        warnings.warn(f"left out {len(pairs) - len(kept):,} pairs (--max-words)", stacklevel=1)
    return kept


EVALUATORS: dict[str, Callable[[Any, Any, _Request], Report]] = {
    **dict.fromkeys(("sivae", "sentence_vae", "lstm_language_model", "kneser_ney"), evaluate_trees),
    "qcfg": _on_pairs,
    "lstm_seq2seq": _on_pairs,
    "transformer_seq2seq": _on_pairs,
}
