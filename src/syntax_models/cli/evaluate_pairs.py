"""`syntax-models evaluate` for a model of pairs."""

import warnings
from contextlib import ExitStack
from typing import Any

from syntax_models.cli.evaluate_request import Request
from syntax_models.cli.output import Report, check_suffix, open_output, progress_bar
from syntax_models.cli.pair_data import read_pair_data
from syntax_models.data.pairs import Pair
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import category, check_pairs, evaluate_pairs
from syntax_models.metrics import check_installed
from syntax_models.pipelines.base import UnknownWords
from syntax_models.pipelines.batches import count_words

_FLAGS = (
    *("source_column", "target_column", "target_file", "emphasis_column", "tree_column"),
    *("max_words", "extra_metrics", "multi_reference", "by", "predictions"),
    *("num_samples", "num_beams", "max_length"),
)


def on_pairs(model: Any, tokenizer: Any, request: Request) -> Report:
    request.allow("pairs", *_FLAGS)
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
