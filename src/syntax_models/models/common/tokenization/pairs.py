"""The tokenizers of models of pairs, which also supply marked words and source trees."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from itertools import chain, pairwise
from typing import Any, ClassVar, Literal, Self

from syntax_models.data.pairs import Pair
from syntax_models.data.sources import Source, SourceFormat
from syntax_models.data.units import (
    SIDES,
    Kind,
    PairUnits,
    Units,
    choose_kind,
    extend_units,
    learn_units,
)
from syntax_models.errors import InputError
from syntax_models.models.common.tokenization import WordTokenizer
from syntax_models.models.common.tokenization.vocabulary import (
    build_normalizer,
    commonest_first,
    normalized,
    number_words,
)
from syntax_models.trees.brackets import balanced_kinds, brackets_in
from syntax_models.validation import checked

SOURCE_KEYS = ("source", "emphasis", "tree", "features")

# Rarer words stay copies, so that a model still learns to copy where there are no labels.
LEAST_SYMBOL_VOTES = 3


class PairTokenizer(WordTokenizer):
    """A source is text, or a dictionary: `source`, and any of `emphasis`, `tree` and `features`.

    The fields of `SourceFormat` are saved with the tokenizer, and say what else the text may hold.
    `marks` and `split_depths` are shaped and padded like `input_ids`. `source_units` and
    `target_units` say how each side is cut into words; see `Units`.
    """

    uses_trees: ClassVar[bool] = True

    def __init__(
        self,
        *args: Any,
        source_units: Kind = "whitespace",
        target_units: Kind = "whitespace",
        learnt_units: Sequence[Mapping[str, Any]] = ({}, {}),
        brackets: str = "",
        **kwargs: Any,
    ) -> None:
        given = {f.name: kwargs[f.name] for f in fields(SourceFormat) if f.name in kwargs}
        given["feature_columns"] = tuple(given.get("feature_columns", ()))
        self.source_format = SourceFormat(**given)
        self.source_units = checked("source_units", source_units, Kind)
        self.target_units = checked("target_units", target_units, Kind)
        self.brackets = brackets
        source, target = learnt_units
        self.units = PairUnits(Units(source_units, **source), Units(target_units, **target))
        kwargs |= {"source_units": source_units, "target_units": target_units}
        kwargs |= {"learnt_units": list(learnt_units), "brackets": brackets}
        super().__init__(*args, **kwargs | asdict(self.source_format))
        self.model_input_names += ["marks"] if self.source_format.has_emphasis else []
        self.model_input_names += ["split_depths"] if self.needs_trees else []

    @classmethod
    def from_texts(
        cls,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        joint: bool = False,
        min_count: int = 1,
        lowercase: bool = False,
        source_units: Kind | Literal["auto"] = "whitespace",
        target_units: Kind | Literal["auto"] = "whitespace",
        leave_out_copies: bool = False,
        **settings: Any,
    ) -> Self:
        """Keep the words seen `min_count` times; `joint` counts both sides into one vocabulary.

        With `leave_out_copies`, the target vocabulary lacks names that are always in their source,
        so a model has to copy them, and cannot learn them by heart. Other keywords, such as `copy`
        and the fields of `SourceFormat`, go to the constructor.
        """
        layout = {f.name: settings[f.name] for f in fields(SourceFormat) if f.name in settings}
        normalizer = build_normalizer(lowercase)
        read = list(map(SourceFormat(**layout).read, sources) if layout else sources)
        texts = [[normalized(text, normalizer) for text in side] for side in (read, targets)]
        kinds = [
            choose_kind(own, side, texts[0])[0]
            if kind == "auto"
            else checked(f"{side}_units", kind, Kind)
            for kind, own, side in zip((source_units, target_units), texts, SIDES, strict=True)
        ]
        units, brackets = learn_units(kinds, *texts), balanced_kinds(texts[1])
        counts = _count_words(read, texts, units, brackets, min_count, joint, leave_out_copies)
        return cls(
            *(number_words(each, min_count, normalizer) for each in counts),
            source_units=kinds[0],
            target_units=kinds[1],
            learnt_units=_learnt(units),
            brackets=brackets,
            **settings,
        )

    def add_texts(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        joint: bool = False,
        min_count: int = 1,
        leave_out_copies: bool = False,
    ) -> None:
        """Add the new words of more pairs, as `from_texts` counts them. Old ids stay."""
        read = list(map(self.read_source, sources))
        texts = [[normalized(t, self._source.normalizer) for t in side] for side in (read, targets)]
        self.units = extend_units(self.units, *texts)
        self.init_kwargs["learnt_units"] = _learnt(self.units)
        # The extra target shows each old kind of bracket, which the new targets may lack.
        still = balanced_kinds([self.brackets, *texts[1]])
        self.brackets = "".join(kind for kind in self.brackets if kind in still)
        options = min_count, joint, leave_out_copies
        counts = _count_words(read, texts, self.units, self.brackets, *options)
        for target, own in enumerate(counts):
            self._add_words(commonest_first(own, min_count), bool(target))

    def settings(self) -> dict[str, Any]:
        units = {"source_units": self.source_units, "target_units": self.target_units}
        return super().settings() | asdict(self.source_format) | units

    def target_brackets(self) -> list[list[Any]]:
        """Each target id that holds any of `brackets`: which, and whether it is nothing else."""
        ids = sorted((index, word) for word, index in self._target.get_vocab().items())
        found = ((index, brackets_in(word, self.brackets), word) for index, word in ids)
        return [[index, own, own == word] for index, own, word in found if own]

    @property
    def needs_trees(self) -> bool:
        return self.uses_trees and self.source_format.has_trees

    def read_source(self, source: Any, origin: str = "") -> Source:
        """A source as this model takes it, or an error that starts with `origin`."""
        where = f"{origin}: " if origin else ""
        parts = dict(source) if isinstance(source, Mapping) else {"source": source}
        if "source" not in parts or parts.keys() - set(SOURCE_KEYS):
            raise InputError(
                f"{where}a source is a string, not dict, unless its keys are 'source' and any of "
                "'emphasis', 'tree' and 'features'"
            )
        features = parts.pop("features", None)
        features = [features] if isinstance(features, str) else features
        if features is not None:
            features = checked(f"{where}features", features, tuple[str, ...])
        for key, value in parts.items():
            if not isinstance(value, str) and (key == "source" or value is not None):
                raise InputError(f"{where}a {key} is a string, not {type(value).__name__}")
        read = self.source_format.read(
            parts["source"], parts.get("emphasis"), parts.get("tree"), origin, features
        )
        if read.marks and not self.source_format.has_emphasis:
            raise InputError(f"{where}this model was not trained to emphasise words")
        if read and self.needs_trees and not read.split_depths:
            raise InputError(
                f"{where}this source has no tree, and the model was trained on given trees, so it "
                "cannot parse. Write the source as a tree, as in (S (NP (PRP I)) (VP (VBP run))), "
                "or give one in a column (--tree-column) or as `tree`."
            )
        return read

    def read_pairs(self, pairs: Iterable[Pair], **columns: Any) -> list[Pair]:
        """The pairs with their sources read. `columns` are as in `format_with`."""
        read = self.format_with(**columns).read_pairs(list(pairs))
        for pair in read:
            self.read_source(pair.source, pair.origin)
        return read

    def format_with(
        self,
        emphasis_column: str | None = None,
        tree_column: str | None = None,
        feature_columns: Sequence[str] | None = None,
    ) -> SourceFormat:
        """The saved format, for a table that may hold its extra columns elsewhere."""
        layout = self.source_format
        if emphasis_column is not None:
            layout = replace(layout, emphasis_column=emphasis_column, emphasis_separator=None)
        if tree_column is not None:
            layout = replace(layout, tree_column=tree_column, source_trees=False)
        elif layout.tree_column and not self.uses_trees:
            layout = replace(layout, tree_column=None)
        if feature_columns:
            if len(feature_columns) != len(layout.feature_columns):
                raise InputError(
                    f"this model was trained with {len(layout.feature_columns)} --feature-column, "
                    f"not {len(feature_columns)}"
                )
            layout = replace(layout, feature_columns=tuple(feature_columns))
        return layout

    def _read_sources(self, texts: Any) -> tuple[list[list[str]], dict[str, list[list[int]]]]:
        one = isinstance(texts, str | Mapping) or not isinstance(texts, Iterable)
        sources = [
            # Anything else gets the base class's complaint.
            self.read_source(text) if isinstance(text, str | Mapping) else text
            for text in ([texts] if one else texts)
        ]
        return self._batch_of_words(sources), self._word_columns(sources)

    def _word_columns(self, sources: Sequence[Source]) -> dict[str, list[list[Any]]]:
        columns: dict[str, list[list[Any]]] = {}
        if self.source_format.has_emphasis:
            columns["marks"] = [self._spread(source, source.marks, False) for source in sources]
        if self.needs_trees or (self.uses_trees and any(s.split_depths for s in sources)):
            columns["split_depths"] = [self._spread(s, s.split_depths, True) for s in sources]
        return columns

    def _spread(self, source: Source, values: Sequence[int], are_depths: bool) -> list[int]:
        """From a value for each run between spaces, to one for each of the model's words."""
        chunks = self.units.source.chunks(source)
        if not values:
            return [0] * (len(chunks) + len(source.tags))
        if not are_depths:
            return [values[chunk] for chunk in chunks] + [0] * len(source.tags)
        # The parts of one leaf are split last, and tags first.
        depths = [max(values) + 1 if a == b else values[b] for a, b in pairwise(chunks)]
        return [0, *(depth + bool(source.tags) for depth in depths), *[1] * len(source.tags)]

    def _decode(  # type: ignore[override]
        self, token_ids: Any, skip_special_tokens: bool = False, source: Any = "", **kwargs: Any
    ) -> str:
        # A copied word's id is its place in the bare sentence.
        text = source["source"] if isinstance(source, Mapping) else source or ""
        if self.source_format.has_trees:
            bare = replace(self.source_format, feature_columns=())
            text = bare.read(text) if source == text else self.read_source(source or "")
        return super()._decode(token_ids, skip_special_tokens, source=text, **kwargs)


def _copied_symbols(sources: Sequence[list[str]], targets: Sequence[list[str]]) -> set[str]:
    """Words that are spelt the same on both sides, and yet are no names.

    A name comes after a label, which is a word that is mostly followed by copies.
    """
    pairs = zip(sources, targets, strict=True)
    written = {word for source, target in pairs for word in set(target) - set(source)}
    lead: Counter[str] = Counter()  # For each word: how far copies outnumber the rest after it.
    places = []
    for target in targets:
        label = ""
        for before, word in pairwise(["", *target]):
            if before == label:
                lead[label] += -1 if word in written else 1
            if word in written:
                label = word
            else:
                places.append((word, label))
    votes: Counter[str] = Counter()
    for word, label in places:
        votes[word] += 1 if lead[label] < 0 else -1
    return {word for word, count in votes.items() if count >= LEAST_SYMBOL_VOTES}


def _count_words(
    sources: Sequence[str],
    texts: Sequence[Sequence[str]],
    units: PairUnits,
    brackets: str,
    min_count: int,
    joint: bool,
    leave_out_copies: bool,
) -> tuple[Counter[str], Counter[str]]:
    """`texts` has each side, normalised, and `sources` has the tags."""
    rows = [list(map(own.split, side)) for own, side in zip(units, texts, strict=True)]
    if leave_out_copies and units.target.kind != "characters":
        symbols = _copied_symbols(*rows)
        rows[1] = [
            [w for w in target if w not in source or w in symbols or brackets_in(w, brackets)]
            for source, target in zip(*rows, strict=True)
        ]
    fold = str.lower if units.source.kind == "text" else str
    counts = Counter(map(fold, chain(*rows[0]))), Counter(chain(*rows[1]))
    # However rare they are, these give a pair its structure.
    for tag in {tag for source in sources for tag in getattr(source, "tags", ())}:
        counts[0][tag] = min_count
    for word in filter(lambda word: brackets_in(word, brackets), list(counts[1])):
        counts[1][word] = max(counts[1][word], min_count)
    if joint:
        counts = (counts[0] + counts[1],) * 2
    return counts


def _learnt(units: PairUnits) -> list[dict[str, Any]]:
    return [{k: v for k, v in asdict(each).items() if k != "kind"} for each in units]


class Seq2SeqTokenizer(PairTokenizer):
    """Reads the same sources as a grammar's tokenizer, and keeps only the words of a tree."""

    uses_trees = False
