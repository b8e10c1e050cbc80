"""`syntax-models evaluate`: measure a model on a data file."""

from pathlib import Path
from typing import Annotated

import typer

from syntax_models.cli import evaluate_tables as tables
from syntax_models.cli.evaluate_pairs import on_pairs
from syntax_models.cli.evaluate_request import Request
from syntax_models.cli.evaluate_trees import Probe, on_trees
from syntax_models.cli.options import (
    BatchSize,
    EmphasisColumn,
    LatentTemperature,
    MaxLength,
    Model,
    NumBeams,
    NumSamples,
    ParserModel,
    Seed,
    SourceColumn,
    TargetColumn,
    TargetFile,
    TreeColumn,
    generation_settings,
)
from syntax_models.cli.output import describe_report, to_json
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE
from syntax_models.pipelines.loading import load_model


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
    """Measure a model on pairs, a treebank, minimal pairs or paraphrase rows."""
    network, tokenizer = load_model(model)
    generation = generation_settings(
        num_samples=num_samples, num_beams=num_beams, max_length=max_length, seed=seed
    )
    request = Request(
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
        parser_model=parser_model,
        sample_size=sample_size,
        fluency_judge=fluency_judge,
        similarity_judge=similarity_judge,
        rating_sheet=rating_sheet,
        probe=probe,
        latent_temperature=latent_temperature,
        as_json=as_json,
    )
    if (text := tables.evaluate_table(network, tokenizer, request)) is None:
        measure = on_trees if isinstance(network, SentenceModel) else on_pairs
        report = measure(network, tokenizer, request)
        text = to_json(report) if as_json else "\n".join(describe_report(report))
    print(text)
