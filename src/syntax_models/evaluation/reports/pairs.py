"""The report on a model of pairs, from a file or a named split, and its file of predictions."""

import math
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from syntax_models.data.named import DATASETS, load_split
from syntax_models.data.pairs import Pair, PairFile, read_pair_file
from syntax_models.data.tables import Row
from syntax_models.data.tables.writer import RowWriter, check_suffix, open_output
from syntax_models.data.units import PairUnits
from syntax_models.errors import InputError
from syntax_models.evaluation import Progress, Report, Request
from syntax_models.evaluation.pairs import PairResults, category, check_pairs, evaluate_pairs
from syntax_models.metrics import check_installed
from syntax_models.pipelines.base import UnknownWords

_FLAGS = (
    *("source_column", "target_column", "target_file", "emphasis_column", "tree_column"),
    *("max_words", "extra_metrics", "multi_reference", "by", "predictions"),
    *("num_samples", "num_beams", "max_length"),
)


@dataclass(frozen=True)
class PairData:
    pairs: list[Pair]
    file: PairFile | None
    paths: list[Path]
    """The files that it came from, which no output may replace."""
    multi_reference: bool = False

    def write_predictions(self, stream: TextIO, results: PairResults, kept: list[int]) -> None:
        """`results` are for the pairs numbered `kept`; the others get empty cells."""
        added: list[tuple[str, float | None]] = [("", None)] * len(self.pairs)
        for row, text, score in zip(
            kept, results.predictions, results.log_likelihoods, strict=True
        ):
            added[row] = text, score if math.isfinite(score) else None
        names = ["prediction", "target_score"]
        if self.file is None:
            print("source", "target", *self.pairs[0].columns, *names, sep="\t", file=stream)
            for pair, (text, number) in zip(self.pairs, added, strict=True):
                cells = *pair.columns.values(), text, "" if number is None else number
                print(pair.source, pair.target, *cells, sep="\t", file=stream)
            return
        writer = RowWriter(stream, self.file.table, names)
        if self.file.target_table is None:
            remaining = iter(added)
            for line in self.file.table:
                writer.write(line, next(remaining) if line.cells else ())
        else:
            for pair, values in zip(self.pairs, added, strict=True):
                line = Row(pair.origin, {"source": pair.source})
                writer.write(line, (pair.source, pair.target, *values))


def read_pair_data(
    data: Path,
    data_dir: Path | None,
    source_column: str | None,
    target_column: str | None,
    target_file: Path | None,
    encoding: str | None,
) -> PairData:
    """`data` is a file or, if there is none of that name, `NAME/SPLIT` from the catalog."""
    name, _, split = data.as_posix().partition("/")
    if data.is_file() or name not in DATASETS or data.suffix:
        if data_dir is not None:
            raise InputError(f"{data}: --data-dir is only for a named split, such as cogs/gen")
        file = read_pair_file(data, source_column, target_column, target_file, encoding)
        paths = [table.file.path for table in (file.table, file.target_table) if table]
        return PairData(file.pairs, file, paths)
    dataset = DATASETS[name]
    if source_column or target_column or target_file:
        raise InputError(f"{data}: a named split has its own source and target; name neither")
    if split not in (known := dataset.files or ("train", "test")):
        splits = ", ".join(f"{name}/{other}" for other in known)
        raise InputError(f"{data}: no such file or split. Choose from: {splits}.")
    files = [Path(file) for file in (*dataset.files.values(), *dataset.target_files.values())]
    places = [Path(data_dir or "", *file.parts[start:]) for file in files for start in (0, 1)]
    pairs = load_split(name, split, data_dir) or []
    return PairData(pairs, None, [p for p in places if p.is_file()], split in dataset.other_targets)


def on_pairs(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("pairs", *_FLAGS)
    columns = request.source_column, request.target_column, request.target_file
    data = read_pair_data(request.data, request.data_dir, *columns, request.encoding)
    # Every mistake is found before the slow part, and before an old output is overwritten.
    if request.extra_metrics:
        check_installed()
    given = tokenizer.read_pairs(
        data.pairs, emphasis_column=request.emphasis_column, tree_column=request.tree_column
    )
    kept = _within(given, tokenizer.units, request.max_words)
    pairs = [given[row] for row in kept]
    check_pairs(model, tokenizer, pairs)
    unknown = UnknownWords(tokenizer)
    for pair in pairs:
        unknown.add(pair.source, pair.target)
        if request.by is not None:
            category(pair, request.by)
    path = request.predictions
    with open_output(path, data.paths) if path else nullcontext() as stream:
        if path and data.file is not None:
            check_suffix(path, data.file.table)
        unknown.warn()
        results = evaluate_pairs(
            model,
            tokenizer,
            pairs,
            batch_size=request.batch_size,
            multi_reference=request.multi_reference or data.multi_reference,
            progress=progress,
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


def _within(pairs: list[Pair], units: PairUnits, limit: int | None) -> list[int]:
    """The places of the pairs that have at most `limit` words a side."""
    longer = [max(units.source.count(p.source), units.target.count(p.target)) for p in pairs]
    kept = [row for row, words in enumerate(longer) if limit is None or words <= limit]
    if not kept:
        raise InputError(f"every pair has a side of over {limit} words (--max-words)")
    if len(kept) < len(pairs):
        warnings.warn(f"left out {len(pairs) - len(kept):,} pairs (--max-words)", stacklevel=1)
    return kept
