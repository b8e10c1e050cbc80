"""The pairs that `evaluate` is given, from a file or a named split, and their predictions."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from syntax_models.data.named import DATASETS, load_split
from syntax_models.data.pairs import Pair, PairFile, read_pair_file
from syntax_models.data.tables import Row
from syntax_models.data.tables.writer import RowWriter
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import PairResults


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
) -> PairData:
    """`data` is a file or, if there is none of that name, `NAME/SPLIT` from the catalog."""
    name, _, split = data.as_posix().partition("/")
    if data.is_file() or name not in DATASETS or data.suffix:
        if data_dir is not None:
            raise InputError(f"{data}: --data-dir is only for a named split, such as cogs/gen")
        file = read_pair_file(data, source_column, target_column, target_file)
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
