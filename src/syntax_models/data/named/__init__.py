"""Data sets that a recipe can name: their credits, licences and checked downloads."""

import hashlib
import http.client
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from syntax_models.data.named import scan, small_languages
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.data.text import FilePath, read_lines
from syntax_models.errors import InputError

SPLITS = ("train", "validation", "test")
HOST = "https://raw.githubusercontent.com"
CHECKSUMS = Path(__file__).with_name("checksums.sha256")
TIMEOUT_SECONDS = 30
MAX_BYTES = 20_000_000

_NEURAL_QCFG = "yoonkim/neural-qcfg/c5a2ea05e3108f83e5833f8d0bc368638bab6c9a/data"


@dataclass(frozen=True)
class NamedDataset:
    """`files` gives each split's path under the data folder; `generate` makes them without it."""

    title: str
    credit: str
    licence: str
    files: dict[str, str]
    generate: Callable[[], scan.Splits] | None = None
    origin: str = ""
    """The folder on GitHub that holds the files, as `owner/repository/commit/path`."""
    target_files: dict[str, str] = field(default_factory=dict)
    """For splits that are two aligned files."""
    column_names: dict[str, str] = field(default_factory=dict)
    """Names for the other columns of files with no header, by number."""
    other_targets: dict[str, Callable[[str], list[str]]] = field(default_factory=dict)
    """For splits with several references: what else is right, given the file's target."""
    caution: str = ""
    """What to know before publishing a model that was trained on it."""


def _scan(
    title: str, stem: str, generate: Callable[[], scan.Splits] | None, split_by: str = ""
) -> NamedDataset:
    credit = "Lake and Baroni (2018)" + (f"; split by {split_by}" if split_by else "")
    files = {split: f"scan/tasks_{split}_{stem}.txt" for split in ("train", "test")}
    origin = f"{_NEURAL_QCFG}/SCAN" if generate else "SegwangKim/SCAN/9da9c8a/mcd_split"
    return NamedDataset(f"SCAN ({title})", credit, "BSD-3-Clause", files, generate, origin)


def _small_language(title: str, generate: Callable[[], scan.Splits]) -> NamedDataset:
    return NamedDataset(f"{title} (made up)", "syntax_models", "Apache-2.0", {}, generate)


def _files(pattern: str, **stems: str) -> dict[str, str]:
    return {split: pattern.format(stem) for split, stem in ({s: s for s in SPLITS} | stems).items()}


def _styleptb(title: str, folder: str) -> NamedDataset:
    return NamedDataset(
        f"StylePTB ({title})",
        "Lyu et al. (2021)",
        "CC-BY-4.0",
        _files(f"styleptb/{folder}/{{}}.tsv", validation="valid"),
        origin=f"{_NEURAL_QCFG}/StylePTB/{folder}",
        caution="Its sentences come from the Penn Treebank, so publish no weights trained on them.",
    )


def _with_vous(target: str) -> list[str]:
    forms = {"tu": "vous", "es": "etes"}
    words = target.split()
    return [" ".join(forms.get(word, word) for word in words)] if "tu" in words else []


DATASETS = {
    "scan-simple": _scan("simple", "simple", scan.simple_split),
    "scan-jump": _scan("add jump", "addprim_jump", scan.jump_split),
    "scan-around-right": _scan(
        "around right", "template_around_right", scan.around_right_split, "Loula et al. (2018)"
    ),
    "scan-length": _scan("length", "length", scan.length_split),
    "scan-mcd1": _scan("MCD1", "mcd1", None, "Keysers et al. (2020)"),
    "scan-mcd2": _scan("MCD2", "mcd2", None, "Keysers et al. (2020)"),
    "drawing": _small_language("Drawing commands", small_languages.drawing),
    "arithmetic": _small_language("Arithmetic", small_languages.arithmetic),
    "styleptb-atp": _styleptb("active to passive", "ATP"),
    "styleptb-aem": _styleptb("adjective emphasis", "AEM"),
    "styleptb-vem": _styleptb("verb emphasis", "VEM"),
    "en-fr": NamedDataset(
        "English to French",
        "Lake and Baroni (2018)",
        "MIT",
        _files("en_fr/{}.en", validation="dev", daxy="test-daxy"),
        origin=f"{_NEURAL_QCFG}/MT",
        target_files=_files("en_fr/{}.fr", validation="dev", daxy="test-daxy"),
        other_targets={"daxy": _with_vous},
    ),
    "cogs": NamedDataset(
        "COGS (variable-free)",
        "Kim and Linzen (2020)",
        "MIT",
        _files("cogs/{}.tsv", validation="dev", gen="gen"),
        origin="frankaging/ReCOGS/1b6eca8/variable_free",
        column_names={"3": "case"},
    ),
}


def find_dataset(name: str) -> NamedDataset:
    if name not in DATASETS:
        raise InputError(f"Unknown data set {name!r}. Choose from: {', '.join(DATASETS)}.")
    return DATASETS[name]


def load_split(name: str, split: str, data_dir: FilePath | None = None) -> list[Pair] | None:
    """One split of a named data set, or None if the set has no such split.

    With `data_dir` the files there are read, and a missing one is an error: generated data never
    stands in for files that were asked for.
    """
    dataset = find_dataset(name)
    if split not in (known := dict.fromkeys([*SPLITS, *dataset.files])):
        raise InputError(f"Unknown split {split!r}. Choose from: {', '.join(known)}.")
    if split not in (dataset.files or ("train", "test")):
        return None
    if data_dir is not None and dataset.files:
        return _read_split(name, split, Path(data_dir))
    if dataset.generate is None:
        raise InputError(
            f"{name} is not generated. Pass --data-dir, a folder that holds "
            f"{dataset.files[split]}; `syntax-models download {name}` makes one."
        )
    return [
        Pair(source, target, f"{name}/{split}:{number}")
        for number, (source, target) in enumerate(dataset.generate()[split], 1)
    ]


def _read_split(name: str, split: str, data_dir: Path) -> list[Pair]:
    dataset = DATASETS[name]

    def find(file: str) -> Path:
        # People also name the data set's own folder.
        for path in data_dir / file, data_dir.joinpath(*Path(file).parts[1:]):
            if path.is_file():
                return path
        raise InputError(
            f"{data_dir / file}: no such file. --data-dir must hold {file}; "
            f"`syntax-models download {name} --data-dir {data_dir}` fetches it."
        )

    sources, targets = find(dataset.files[split]), dataset.target_files.get(split)
    others, names = dataset.other_targets.get(split), dataset.column_names
    return [
        replace(pair, target=target, columns={names.get(k, k): v for k, v in pair.columns.items()})
        for pair in read_pairs(sources, target_file=find(targets) if targets else None)
        for target in (pair.target, *(others(pair.target) if others else ()))
    ]


def download_dataset(name: str, data_dir: FilePath) -> dict[Path, bool]:
    """Put the set's files under `data_dir`, and say of each whether it had to be fetched.

    No file is put in place until all have arrived with the right checksums, and none is replaced.
    """
    dataset, folder = find_dataset(name), Path(data_dir).expanduser()
    if not dataset.files:
        raise InputError(f"{name} is generated when it is used, so there is nothing to download.")
    expected = {line.split()[1]: line.split()[0] for _, line in read_lines(CHECKSUMS)}
    files = [*dataset.files.values(), *dataset.target_files.values()]
    missing = [file for file in files if not (folder / file).exists()]
    for file in files:
        if file not in missing and _checksum((folder / file).read_bytes()) != expected[file]:
            raise InputError(
                f"{folder / file}: this file differs from the published one. Move it away, "
                "or choose another --data-dir."
            )
    contents = {
        file: _fetch(f"{HOST}/{dataset.origin}/{Path(file).name}", expected[file])
        for file in missing
    }
    for file, content in contents.items():
        path = folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as staging:
            Path(staging, path.name).write_bytes(content)
            Path(staging, path.name).replace(path)
    return {folder / file: file in missing for file in files}


def _fetch(address: str, checksum: str) -> bytes:
    try:
        with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise InputError(f"{address}: cannot be fetched ({error}). Nothing was saved.") from None
    if _checksum(content) != checksum:
        raise InputError(
            f"{address}: the file is cut short or has changed: its SHA-256 is "
            f"{_checksum(content)}, not {checksum}. Nothing was saved."
        )
    return content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
