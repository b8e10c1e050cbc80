"""`syntax-models predict`: one line out for each line in."""

import warnings
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from syntax_models.cli import options
from syntax_models.cli.options import generation_settings, load_model
from syntax_models.cli.rows import Rows
from syntax_models.data.pairs import Cells
from syntax_models.data.tables import Row
from syntax_models.errors import InputError
from syntax_models.pipelines import DEFAULT_BATCH_SIZE


def predict(
    model: options.Model,
    texts: options.Texts = None,
    input_file: options.InputFile = None,
    output_file: options.OutputFile = None,
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    emphasis: options.Emphasis = None,
    emphasis_column: options.EmphasisColumn = None,
    tree_column: options.TreeColumn = None,
    features: options.Features = None,
    feature_column: options.FeatureColumn = None,
    count: options.Count = 1,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Leave an output's line empty if it is less sure.")
    ] = 0.0,
    as_json: Annotated[
        bool, Option("--json", help="JSON Lines, with scores and confidences.")
    ] = False,
    num_samples: options.NumSamples = None,
    num_beams: options.NumBeams = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Generate a target for each source sentence."""
    from syntax_models.pipelines.base import UnknownWords
    from syntax_models.pipelines.batches import check_length, confident, generate_batch

    rows = Rows(texts, input_file, source_column, encoding)
    network, tokenizer = load_model(model, revision, device)
    if not hasattr(tokenizer, "read_source"):
        raise InputError(f"{model}: a {network.config.model_type} model is not a model of pairs")
    beside = {"emphasis": emphasis, "features": features or None}
    read = _source_reader(tokenizer, rows, beside, emphasis_column, tree_column, feature_column)
    generation = generation_settings(
        num_return_sequences=count,
        num_samples=num_samples,
        num_beams=num_beams,
        max_length=max_length,
        seed=seed,
    )
    names = ["prediction", *(f"alternative_{rank}" for rank in range(1, count))]
    columns = [(name, rank, "generated_text") for rank, name in enumerate(names)]

    unknown = UnknownWords(tokenizer)
    failures, first_failure = 0, ""
    with rows.writer(output_file, as_json, columns) as write:
        for batch in rows.batches(batch_size):
            sources = list(map(read, batch))
            for row, source in zip(batch, sources, strict=True):
                check_length(network, tokenizer, source, "source", row.origin)
                unknown.add(source)
            results = generate_batch(network, tokenizer, sources, **generation)
            for row, source, found in zip(batch, sources, results, strict=True):
                write(row, [dict(result) for result in confident(found, min_confidence)])
                if source and not found:
                    failures, first_failure = failures + 1, first_failure or row.origin
    unknown.warn()
    if failures:
        warnings.warn(
            f"no output was found for {failures:,} of the sentences (first: {first_failure}); "
            "a larger --num-samples or --max-length may find one",
            stacklevel=1,
        )


def _source_reader(
    tokenizer: Any, rows: Rows, beside: dict[str, Any], *columns: Any
) -> Callable[[Row], str]:
    """`beside` goes with bare sentences, and `columns`, as in `format_with`, with a table."""
    has_columns = rows.table is not None and len(rows.table.columns) > 1
    if not has_columns and any(columns):
        raise InputError(
            "--feature-column, --emphasis-column and --tree-column need an --input that has columns"
        )
    for name, value in beside.items():
        if has_columns and value is not None:
            flag = "--feature-column" if name == "features" else f"--{name}-column"
            raise InputError(f"--{name} is for bare sentences; for a table, use {flag}")
    layout = tokenizer.format_with(*columns)

    def read(row: Row) -> str:
        text = row.text(rows.column)
        source: Any = {"source": text, **(beside if text else {})}
        if has_columns and text:
            source = layout.read_row(text, Cells(row), row.origin)
        return tokenizer.read_source(source, row.origin)

    return read
