"""Data sets that a recipe can name, with the credit and licence that a model card needs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from syntax_models.data import scan
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.data.text import FilePath
from syntax_models.errors import InputError

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class NamedDataset:
    """`files` gives each split's path under the data folder; `generate` makes them without it."""

    title: str
    credit: str
    licence: str
    files: dict[str, str]
    generate: Callable[[], scan.Splits] | None = None


def _scan(
    title: str, stem: str, generate: Callable[[], scan.Splits] | None, split_by: str = ""
) -> NamedDataset:
    credit = "Lake and Baroni (2018)" + (f"; split by {split_by}" if split_by else "")
    files = {split: f"scan/tasks_{split}_{stem}.txt" for split in ("train", "test")}
    return NamedDataset(f"SCAN ({title})", credit, "BSD-3-Clause", files, generate)


DATASETS = {
    "scan-simple": _scan("simple", "simple", scan.simple_split),
    "scan-jump": _scan("add jump", "addprim_jump", scan.jump_split),
    "scan-around-right": _scan(
        "around right", "template_around_right", scan.around_right_split, "Loula et al. (2018)"
    ),
    "scan-length": _scan("length", "length", scan.length_split),
    "scan-mcd1": _scan("MCD1", "mcd1", None, "Keysers et al. (2020)"),
    "scan-mcd2": _scan("MCD2", "mcd2", None, "Keysers et al. (2020)"),
}


def load_split(name: str, split: str, data_dir: FilePath | None = None) -> list[Pair] | None:
    """One split of a named data set, or None if the set has no such split.

    With `data_dir` the files there are read, and a missing one is an error: generated data never
    stands in for files that were asked for.
    """
    if name not in DATASETS:
        raise InputError(f"Unknown data set {name!r}. Choose from: {', '.join(DATASETS)}.")
    if split not in SPLITS:
        raise InputError(f"Unknown split {split!r}. Choose from: {', '.join(SPLITS)}.")
    dataset = DATASETS[name]
    if split not in dataset.files:
        return None
    file = Path(dataset.files[split])
    if data_dir is not None:
        # People also name the data set's own folder.
        for path in Path(data_dir, file), Path(data_dir, *file.parts[1:]):
            if path.is_file():
                return read_pairs(path)
        raise InputError(f"{Path(data_dir, file)}: no such file. --data-dir must hold {file}.")
    if dataset.generate is None:
        raise InputError(f"{name} is not generated. Pass --data-dir, a folder that holds {file}.")
    return [
        Pair(source, target, f"{name}/{split}:{number}")
        for number, (source, target) in enumerate(dataset.generate()[split], 1)
    ]
