"""Sentences with their trees, from a file, a folder of files, or a named treebank."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from syntax_models.data.named import SPLITS, NamedDataset
from syntax_models.data.tables.columns import has_any_column, read_named_columns
from syntax_models.data.text import FilePath, TextFile, suffix_of
from syntax_models.errors import InputError
from syntax_models.trees.penn import PennTree, read_tree, read_trees, respell, without_markup

TREE_COLUMN = "tree"

_TREE_SUFFIXES = {".mrg", ".ptb", ".tree", ".trees", ".parse", ".penn", ".psd", ".fid"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl"}
_TREE_START = re.compile(r"(\(\s*+[^\s()]*+\s*+){2,}[^\s()]+\s*\)")


@dataclass(frozen=True, slots=True)
class Sentence:
    """`tree` is clean, on one line, under ROOT and with its words. `origin` is for messages."""

    words: tuple[str, ...]
    tree: str
    origin: str = field(default="", compare=False)

    @classmethod
    def from_tree(cls, text: str, origin: str = "", respelt: bool = True) -> "Sentence":
        """Read and clean one bracketed tree."""
        try:
            tree = read_tree(text)
            if not tree.words:
                raise InputError("the tree has no words.")
        except InputError as error:
            raise InputError(f"{origin}: {error}" if origin else str(error)) from None
        return _sentence(tree, origin, respelt)


def _sentence(tree: PennTree, origin: str, respelt: bool) -> Sentence:
    text = respell(tree.text) if respelt else tree.text
    return Sentence(tree.words if text == tree.text else (*map(respell, tree.words),), text, origin)


class Treebank:
    """Streams the sentences of a file or a folder. The counts are final after the last one."""

    def __init__(
        self, path: FilePath, *, encoding: str | None = None, respelt: bool = True
    ) -> None:
        self.path, self._respelt = Path(path), respelt
        self.files = [TextFile(file, encoding) for file in _tree_files(self.path, encoding)]
        self.wordless = 0

    def __iter__(self) -> Iterator[Sentence]:
        self.wordless = found = 0
        first_wordless = ""
        for file in self.files:
            name = str(file.path)
            for tree in read_trees(file, file.error):
                if tree.words:
                    found += 1
                    yield _sentence(tree, f"{name}:{tree.line}", self._respelt)
                else:
                    self.wordless += 1
                    first_wordless = first_wordless or f"{name}:{tree.line}"
        if not found:
            raise InputError(f"{self.path}: holds no trees with words.")
        if self.wordless:
            warnings.warn(
                f"{first_wordless}: passed over a tree with no words, only traces or markup "
                f"({self.wordless:,} in all).",
                stacklevel=2,
            )


def read_treebank(
    path: FilePath, *, encoding: str | None = None, respelt: bool = True
) -> list[Sentence]:
    """Every sentence in a file of Penn-style trees, or in all such files under a folder.

    A table with a column `tree` is read too. Unless `respelt`, escapes such as `-LSB-` stay.
    """
    if not is_treebank(path, encoding=encoding) and has_any_column(path, [TREE_COLUMN], encoding):
        rows = read_named_columns(path, [TREE_COLUMN], encoding=encoding)
        return [Sentence.from_tree(cells[TREE_COLUMN], origin, respelt) for origin, cells in rows]
    return list(Treebank(path, encoding=encoding, respelt=respelt))


def is_treebank(path: FilePath, *, encoding: str | None = None) -> bool:
    """Whether a path is a folder, or a file that is named or starts like a file of trees."""
    path = Path(path)
    if path.is_dir():
        return True
    if suffix_of(path) in _TABLE_SUFFIXES:
        return False
    if _TREE_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes):
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            lines = (without_markup(line).strip()[:1000] for _, line in TextFile(path, encoding))
            return _TREE_START.match(" ".join(islice(filter(None, lines), 50))) is not None
    except InputError:
        return False


def _tree_files(path: Path, encoding: str | None) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
    )
    trees = [file for file in files if is_treebank(file, encoding=encoding)]
    if not trees:
        raise InputError(f"{path}: this folder holds no files of trees, such as .mrg files.")
    if others := sorted(set(files) - set(trees)):
        names = ", ".join(str(file.relative_to(path)) for file in others[:3])
        more = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
        warnings.warn(f"{path}: not read, since not trees: {names}{more}.", stacklevel=2)
    return trees


def _treebank(title: str, credit: str, licence: str, folder: str) -> NamedDataset:
    files = {split: f"{folder}/{split}.trees.gz" for split in SPLITS}
    return NamedDataset(title, credit, licence, files)


TREEBANKS = {
    "tatoeba": _treebank(
        "Tatoeba (English)",
        "Tatoeba's contributors (https://tatoeba.org); trees by the BLLIP parser",
        "CC BY 2.0 FR",
        "tatoeba",
    ),
    "gum": _treebank(
        "GUM",
        "Amir Zeldes and the GUM annotators (https://gucorpling.org/gum/)",
        "annotations CC BY 4.0; texts CC BY 4.0, CC BY 2.5 and CC BY-SA 3.0",
        "treebanks/gum",
    ),
    "masc": _treebank(
        "MASC",
        "Nancy Ide et al. and the American National Corpus project (https://anc.org/data/masc/)",
        "free for education, research and development; see anc.org for its terms",
        "treebanks/masc",
    ),
}


def load_treebank(
    name: str, split: str, data_dir: FilePath | None, respelt: bool = True
) -> list[Sentence]:
    """One split of a named treebank, from the data folder or from the treebank's own folder."""
    if name not in TREEBANKS:
        raise InputError(f"Unknown treebank {name!r}. Choose from: {', '.join(TREEBANKS)}.")
    if split not in SPLITS:
        raise InputError(f"Unknown split {split!r}. Choose from: {', '.join(SPLITS)}.")
    file = Path(TREEBANKS[name].files[split])
    if data_dir is None:
        raise InputError(
            f"Pass --data-dir, a folder that holds {file}, or your own trees with --train-file."
        )
    folder = Path(data_dir)
    # Every treebank's files have the same names, so a folder counts as its own only by name.
    own = folder.resolve().name.lower() == name
    for path in folder / file, *([folder / file.name] if own else []):
        if path.is_file():
            return read_treebank(path, respelt=respelt)
    raise InputError(f"{folder / file}: no such file. --data-dir must hold {file}.")
