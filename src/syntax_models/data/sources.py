"""Sources that come with emphasised words, a tree or features, and how people write those."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.data.tables.headers import name_key
from syntax_models.errors import InputError
from syntax_models.trees.penn import escape_word, read_tree

_TAG = re.compile(r'[^\s;,|"\[\]]+')  # The cell may be a JSON list.
_BRACKET_OR_WORD = re.compile(r"\([^ ()]+|\)|[^ ()]+")


class Source(str):
    """A source that has been read: the bare sentence, which knows its marks and its tree.

    It is a string so that whatever counts, copies or prints a source sees only the sentence. Two
    may be equal as strings and differ in the rest, so tell them apart with `source_key`.
    """

    marks: tuple[int, ...] = ()
    """1 for each emphasised word and 0 for the others; empty if none is."""
    split_depths: tuple[int, ...] = ()
    """The depth in the tree of the split before each word, from 1; empty with no tree."""
    tags: tuple[str, ...] = ()
    """Its features, each spelt as a word of its own that follows the sentence: `⟨PST⟩`."""


def source_key(source: str) -> tuple[Any, ...]:
    """Equal for two sources that a model cannot tell apart."""
    extras = (source.marks, source.split_depths) if isinstance(source, Source) else ((), ())
    return " ".join(source.split()), *extras, *getattr(source, "tags", ())


@dataclass(frozen=True, kw_only=True)
class SourceFormat:
    """Where a source's emphasis and tree are written. With the defaults, all its text is words."""

    emphasis_separator: str | None = None
    emphasis_column: str | None = None
    source_trees: bool = False
    tree_column: str | None = None
    feature_columns: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        separator = self.emphasis_separator
        if separator is not None and separator.split() != [separator]:
            raise InputError(f"emphasis_separator must be one word, such as ';', not {separator!r}")
        if separator and self.emphasis_column:
            raise InputError("set emphasis_separator or emphasis_column, not both")
        if self.source_trees and self.tree_column:
            raise InputError("set source_trees or tree_column, not both")

    @property
    def has_emphasis(self) -> bool:
        return bool(self.emphasis_separator or self.emphasis_column)

    @property
    def has_trees(self) -> bool:
        return bool(self.source_trees or self.tree_column)

    def read(
        self,
        text: str,
        emphasis: str | None = None,
        tree: str | None = None,
        origin: str = "",
        features: Sequence[str] | None = None,
    ) -> Source:
        """One source. `emphasis` and `tree` are given beside the text, or else looked for in it."""
        if isinstance(text, Source) and emphasis is None and tree is None and features is None:
            return text
        try:
            source = self._read(text, emphasis, tree)
            source.tags = self._tags(features) if source else ()
            return source
        except InputError as error:
            raise InputError(f"{origin}: {error}" if origin else str(error)) from None

    def read_row(self, text: str, cells: Mapping[str, str], origin: str) -> Source:
        """One source with the other cells of its row, among which its columns must be."""
        if not cells and not text:
            return Source()
        emphasis = _cell(cells, self.emphasis_column, "emphasis", origin)
        tree = _cell(cells, self.tree_column, "tree", origin)
        features = [_cell(cells, str(c), "feature", origin) or "" for c in self.feature_columns]
        return self.read(text, emphasis, tree, origin, features)

    def read_pairs(self, pairs: Sequence[Pair]) -> list[Pair]:
        """The pairs with their sources read. Those already read stay as they are."""
        return [
            pair
            if isinstance(pair.source, Source)
            else replace(pair, source=self.read_row(pair.source, pair.columns, pair.origin))
            for pair in pairs
        ]

    def _read(self, text: str, emphasis: str | None, tree: str | None) -> Source:
        words = text.split()
        if emphasis is None and self.emphasis_separator in words:
            place = len(words) - 1 - words[::-1].index(str(self.emphasis_separator))
            words, emphasis = words[:place], " ".join(words[place + 1 :])
        elif emphasis is None and self.has_emphasis and words:
            warnings.warn(self._no_emphasis(), stacklevel=1)
        depths: tuple[int, ...] = ()
        if tree and tree.strip():
            leaves, depths = _read_tree(tree)
            _check_leaves(leaves, words)
        elif self.has_trees and tree is None and words and words[0].startswith("("):
            words, depths = _read_tree(" ".join(words))
        source = Source(" ".join(words))
        source.marks, source.split_depths = _marks(words, (emphasis or "").split()), depths
        return source

    def _tags(self, features: Sequence[str] | None) -> tuple[str, ...]:
        """A tag names its column if there are several, so that two columns can share a value."""
        wanted = len(self.feature_columns)
        if features and not wanted:
            raise InputError("this model was not trained with features")
        if len(features or ()) != wanted:
            raise InputError(
                f"this model was trained with features from {wanted} column{'s' * (wanted > 1)} "
                f"({', '.join(map(str, self.feature_columns))}), and this source has "
                f"{len(features or ())}. Give them in a table, with --features, or as `features`."
            )
        return tuple(
            f"⟨{f'{column}:' * (wanted > 1)}{tag}⟩"
            for column, cell in enumerate(features or (), 1)
            for tag in _TAG.findall(unicodedata.normalize("NFKC", cell).upper())
        )

    def _no_emphasis(self) -> str:
        how = "give the words as `emphasis` (--emphasis)"
        if self.emphasis_separator:
            how = f"write `sentence {self.emphasis_separator} word`"
        return f"a source names no word to emphasise, so none is marked; {how}"


def _cell(cells: Mapping[str, str], column: str | None, role: str, origin: str) -> str | None:
    if column is None:
        return None
    names = getattr(cells, "names", ())
    if column.isdecimal() and 1 <= int(column) <= len(names):
        column = names[int(column) - 1]
    for name in sorted(cells, key=lambda name: name != column):
        if name_key(name) == name_key(column):
            return cells[name]
    raise InputError(
        f"{origin}: no column {column!r}, for the {role}; the other columns are: "
        f"{', '.join(cells) or 'none'}. Choose with --{role}-column "
        f"(tokenizer.{role}_column{'s' * (role == 'feature')})."
    )


def _read_tree(text: str) -> tuple[list[str], tuple[int, ...]]:
    """A tree's words, and the depth of the lowest node over each word and the one before it."""
    tree = read_tree(text)
    if not tree.words:
        raise InputError("the tree has no words.")
    depths, depth, lowest = [], 0, 0
    for token in _BRACKET_OR_WORD.findall(tree.text):
        if token == ")":
            depth -= 1
            lowest = min(lowest, depth)
        elif token.startswith("("):
            depth += 1
        else:
            depths.append(lowest)
            lowest = depth
    above = min(depths[1:], default=1) - 1  # Nodes over the root's split, each with one child.
    return list(tree.words), (0, *(depth - above for depth in depths[1:]))


def _check_leaves(leaves: Sequence[str], words: Sequence[str]) -> None:
    for number, (leaf, word) in enumerate(zip(leaves, words, strict=False), 1):
        if leaf.casefold() != escape_word(word).casefold():
            raise InputError(f"word {number} is {word!r} in the source, but {leaf!r} in its tree.")
    if len(leaves) != len(words):
        raise InputError(f"the source has {len(words):,} words, but its tree has {len(leaves):,}.")


def _marks(words: Sequence[str], emphasis: Sequence[str]) -> tuple[int, ...]:
    """Mark every place where the emphasis stands as a phrase, or else each of its words."""
    if not emphasis:
        return ()
    folded, wanted = [word.casefold() for word in words], [word.casefold() for word in emphasis]
    known = set(folded)
    if missing := [word for word in emphasis if word.casefold() not in known]:
        raise InputError(f"the word to emphasise, {missing[0][:40]!r}, is not in the sentence.")
    size = len(wanted)
    starts = [place for place in range(len(words)) if folded[place : place + size] == wanted]
    if not starts:
        return tuple(int(word in wanted) for word in folded)
    marked = {start + step for start in starts for step in range(size)}
    return tuple(int(place in marked) for place in range(len(words)))
