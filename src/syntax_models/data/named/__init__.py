"""Data sets that a recipe can name: their credits, licences and checked downloads."""

import hashlib
import http.client
import io
import tempfile
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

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
_NO_LICENCE = "none stated"
_NO_WEIGHTS = "Its makers state no licence, so publish no weights trained on it."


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
    published_as: dict[str, str] = field(default_factory=dict)
    """Each split's path under `origin`, where that is not its file's name."""
    archive: str = ""
    """A zip under `origin` that holds those paths. Their runs of white space are collapsed."""
    by_hand: str = ""
    """For files that are published in another form: how to make them."""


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


def _geoquery(title: str, folder: str, **source: Any) -> NamedDataset:
    files = _files(f"geoquery/{folder}/{{}}.tsv")
    credit = "Zelle and Mooney (1996)"
    return NamedDataset(
        f"GeoQuery ({title})", credit, _NO_LICENCE, files, caution=_NO_WEIGHTS, **source
    )


def _zipped_geoquery(folder: str, stem: str) -> NamedDataset:
    return _geoquery(
        f"{folder} split",
        folder,
        origin="namednil/f-then-r/bd69f318c8558798607c7da040676782a392b7d1",
        archive="data.zip",
        published_as=_files(f"data/geo/{stem}_{{}}.tsv", validation="dev"),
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
    "geoquery": _zipped_geoquery("standard", "iid"),
    "geoquery-template": _zipped_geoquery("template", "template"),
    "geoquery-length": _zipped_geoquery("length", "len"),
    "geoquery-as-written": _geoquery(
        "as written",
        "as_written",
        by_hand="Take the questions and their FunQL from data/EN.csv in "
        "github.com/interact-erc/GEO-Aligned (commit ba29b0d). Test on the 280 standard test "
        "questions, and divide the rest into 540 and 60. A line is a question, a tab and its "
        "FunQL, such as `answer(city(loc_2(stateid(virginia))))`.",
    ),
    "snips": NamedDataset(
        "SNIPS (100 requests an intent)",
        "Coucke et al. (2018)",
        "CC0-1.0",
        _files("snips/{}.tsv"),
        by_hand="Take the seven intents of github.com/sonos/nlu-benchmark (commit b86ac7f). Test "
        "on the validate_* files, and draw 100 other requests an intent for training and 10 for "
        "validation. A line is a request, a tab, and its intent and slots, such as "
        "`[IN:AddToPlaylist [SL:music_item album ] [SL:playlist road trip ] ]`.",
    ),
    "g2p-french": NamedDataset(
        "French pronunciation (SIGMORPHON 2020)",
        "Gorman et al. (2020)",
        _NO_LICENCE,
        _files("sigmorphon/g2p_french/{}.tsv"),
        origin="sigmorphon/2020/3d9bb3658b6a964ccd127e2a6781665262516bf6/task1/data",
        published_as=_files("{0}/fre_{0}.tsv", validation="dev"),
        caution=_NO_WEIGHTS,
    ),
    "inflection-german": NamedDataset(
        "German inflection (CoNLL-SIGMORPHON 2017)",
        "Cotterell et al. (2017)",
        _NO_LICENCE,
        _files("sigmorphon/inflection_german/{}.tsv"),
        origin="sigmorphon/conll2017/519bb1677a7c747b3863d37069ffd395062288d8",
        published_as={
            "train": "all/task1/german-train-medium",
            "validation": "all/task1/german-dev",
            "test": "answers/task1/german-uncovered-test",
        },
        caution=_NO_WEIGHTS,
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
            f"{dataset.files[split]}; `syntax-models download {name}` "
            + ("says how to make one." if dataset.by_hand else "makes one.")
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
            f"`syntax-models download {name} --data-dir {data_dir}` "
            + ("says how to make it." if dataset.by_hand else "fetches it.")
        )

    sources, targets = find(dataset.files[split]), dataset.target_files.get(split)
    others, names = dataset.other_targets.get(split), dataset.column_names
    pairs = read_pairs(sources, target_file=find(targets) if targets else None, other_columns=None)
    return [
        replace(pair, target=target, columns={names.get(k, k): v for k, v in pair.columns.items()})
        for pair in pairs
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
    if missing and dataset.by_hand:
        raise InputError(
            f"{name} is not published in this form, so make these files by hand: "
            f"{', '.join(str(folder / file) for file in missing)}. {dataset.by_hand} "
            "Your split may differ from the one that the documentation measures."
        )
    for file in files:
        if file not in missing and _checksum((folder / file).read_bytes()) != expected[file]:
            if dataset.by_hand:
                raise InputError(
                    f"{folder / file}: this file differs from the one that the documentation "
                    "measures. It can be trained on, but the results may differ."
                )
            raise InputError(
                f"{folder / file}: this file differs from the published one. Move it away, "
                "or choose another --data-dir."
            )
    contents = _published(dataset, {file: expected[file] for file in missing})
    for file, content in contents.items():
        path = folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as staging:
            Path(staging, path.name).write_bytes(content)
            Path(staging, path.name).replace(path)
    return {folder / file: file in missing for file in files}


def _published(dataset: NamedDataset, checksums: dict[str, str]) -> dict[str, bytes]:
    """The contents of these files, each checked as it will be saved."""
    paths = {dataset.files[split]: path for split, path in dataset.published_as.items()}
    fetch, contents = cache(_fetch), {}
    for file, checksum in checksums.items():
        path = paths.get(file, Path(file).name)
        address = f"{HOST}/{dataset.origin}/{dataset.archive or path}"
        content = fetch(address)
        if dataset.archive:
            address = f"{path} in {address}"
            content = _unzipped(content, path, address)
        if _checksum(content) != checksum:
            raise InputError(
                f"{address}: the file is cut short or has changed: its SHA-256 is "
                f"{_checksum(content)}, not {checksum}. Nothing was saved."
            )
        contents[file] = content
    return contents


def _unzipped(archive: bytes, member: str, place: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files, files.open(member) as file:
            lines = file.read(MAX_BYTES).splitlines()
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise InputError(f"{place}: cannot be unpacked ({error}). Nothing was saved.") from None
    rows = ([b" ".join(cell.split()) for cell in line.split(b"\t")] for line in lines)
    return b"".join(b"\t".join(row) + b"\n" for row in rows if any(row))


def _fetch(address: str) -> bytes:
    try:
        with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise InputError(f"{address}: cannot be fetched ({error}). Nothing was saved.") from None
    return content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
