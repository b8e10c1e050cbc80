"""`syntax-models evaluate`: measure a model on a data file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from syntax_models.cli import options
from syntax_models.cli.options import generation_settings, load_model
from syntax_models.evaluation import DEFAULT_SAMPLE_SIZE, FLUENCY_JUDGE, SIMILARITY_JUDGE, Request
from syntax_models.output import aligned, progress_bar, to_json
from syntax_models.pipelines import DEFAULT_BATCH_SIZE
from syntax_models.trees.spans import visible

_BESIDE = {"intervals": "95% interval", "unchanged_source": "unchanged source"}


def evaluate(
    model: options.Model,
    data: Annotated[Path, Option(help="A file, or a named split such as cogs/gen.")],
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    target_file: options.TargetFile = None,
    data_dir: options.DataDir = None,
    emphasis_column: options.EmphasisColumn = None,
    tree_column: options.TreeColumn = None,
    feature_column: options.FeatureColumn = None,
    max_words: Annotated[
        int | None, Option(min=1, help="Leave out, and count, pairs with a longer side.")
    ] = None,
    extra_metrics: Annotated[
        bool, Option("--extra-metrics", help="Add METEOR and CIDEr: the `metrics` extra.")
    ] = False,
    multi_reference: Annotated[
        bool, Option("--multi-reference", help="Rows that share a source are one example.")
    ] = False,
    by: Annotated[
        str | None, Option(help="Also give results for each value of this column.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(help="Write the data's rows and their predictions here.")
    ] = None,
    as_json: options.Json = False,
    num_samples: options.NumSamples = None,
    num_beams: options.NumBeams = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    latent_temperature: options.LatentTemperature = None,
    parser_model: options.ParserModel = None,
    sample_size: Annotated[
        int | None, Option(min=1, help=f"Minimal pairs to score. Default: {DEFAULT_SAMPLE_SIZE:,}.")
    ] = None,
    fluency_judge: Annotated[
        str | None, Option(help=f"For paraphrases. Default: {FLUENCY_JUDGE}.")
    ] = None,
    similarity_judge: Annotated[
        str | None, Option(help=f"For paraphrases. Default: {SIMILARITY_JUDGE}.")
    ] = None,
    rating_sheet: Annotated[
        Path | None, Option(help="Write paraphrases to this blind CSV, and its key beside.")
    ] = None,
    probe: Annotated[
        Path | None, Option(help="Train a probe of the sentence latent on these other trees.")
    ] = None,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Measure a model on pairs, a treebank, minimal pairs or paraphrase rows."""
    from syntax_models.evaluation.reports import make_report

    network, tokenizer = load_model(model, revision, device)
    generation = generation_settings(
        num_samples=num_samples, num_beams=num_beams, max_length=max_length, seed=seed
    )
    request = Request(
        data=data,
        source_column=source_column,
        target_column=target_column,
        target_file=target_file,
        data_dir=data_dir,
        encoding=encoding,
        emphasis_column=emphasis_column,
        tree_column=tree_column,
        feature_column=feature_column or None,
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
    )
    with progress_bar("Evaluating") as progress:
        report = make_report(network, tokenizer, request, progress)
    print(to_json(report) if as_json else "\n".join(_describe(report)))


def _describe(report: dict[str, Any]) -> Iterator[str]:
    if systems := report.get("by_system"):  # A column for each system, and a row for each measure.
        asked = f"rows asking for {report['commonest_template']}"
        measures = {name: {s: systems[s][name] for s in systems} for name in systems["model"]}
        report = {asked: report["commonest_template_examples"], "by_measure": measures}
    beside = [name for name in _BESIDE if name in report]
    groups = [name for name in report if name.startswith("by_")]
    rows = [
        [name, _number(value), *(_number(report[other].get(name)) for other in beside)]
        for name, value in report.items()
        if name not in (*beside, *groups)
    ]
    header = [["", "model", *(_BESIDE[name] for name in beside)]] if beside else []
    yield from aligned(header + rows, flush_left=[0])
    for name in groups:
        yield ""
        figures = list(next(iter(report[name].values()), ()))
        rows = [
            [visible(group), *(_number(metrics[figure]) for figure in figures)]
            for group, metrics in report[name].items()
        ]
        yield from aligned([[name, *figures], *rows], flush_left=[0])


def _number(value: float | list[float] | None) -> str:
    if isinstance(value, list):
        return " to ".join(map(_number, value))
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
