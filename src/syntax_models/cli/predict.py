"""`syntax-models predict`: one line out for each line in."""

import warnings
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from syntax_models.cli import options
from syntax_models.cli.options import generation_settings, load_model
from syntax_models.cli.rows import Rows
from syntax_models.data.tables import Row, cell_text
from syntax_models.data.tables.json_records import flatten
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
    count: options.Count = 1,
    as_json: Annotated[bool, Option("--json", help="JSON Lines, with scores.")] = False,
    num_samples: options.NumSamples = None,
    num_beams: options.NumBeams = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
) -> None:
    """Generate a target for each source sentence."""
    from syntax_models.pipelines.base import UnknownWords
    from syntax_models.pipelines.batches import check_length, generate_batch

    rows = Rows(texts, input_file, source_column, encoding)
    network, tokenizer = load_model(model)
    if not hasattr(tokenizer, "read_source"):
        raise InputError(f"{model}: a {network.config.model_type} model is not a model of pairs")
    read = _source_reader(tokenizer, rows, emphasis, emphasis_column, tree_column)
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
                write(row, [dict(result) for result in found])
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
    tokenizer: Any,
    rows: Rows,
    emphasis: str | None,
    emphasis_column: str | None,
    tree_column: str | None,
) -> Callable[[Row], str]:
    has_columns = rows.table is not None and len(rows.table.columns) > 1
    if not has_columns and (emphasis_column or tree_column):
        raise InputError("--emphasis-column and --tree-column need an --input that has columns")
    if has_columns and emphasis is not None:
        raise InputError("--emphasis is for bare sentences; for a table, use --emphasis-column")
    layout = tokenizer.format_with(emphasis_column, tree_column)

    def read(row: Row) -> str:
        text = row.text(rows.column)
        source: Any = {"source": text, "emphasis": emphasis if text else None}
        if has_columns and text:
            cells = {name: cell_text(value) for name, value in flatten(row.cells).items()}
            source = layout.read_row(text, cells, row.origin)
        return tokenizer.read_source(source, row.origin)

    return read
