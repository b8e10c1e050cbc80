"""The tokenizers of models of pairs, which also supply marked words and source trees."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from typing import Any, ClassVar, Self

from syntax_models.data.pairs import Pair
from syntax_models.data.sources import Source, SourceFormat
from syntax_models.errors import InputError
from syntax_models.models.common.tokenization import WordTokenizer

SOURCE_KEYS = ("source", "emphasis", "tree")


class PairTokenizer(WordTokenizer):
    """A source is text, or `{"source": text, "emphasis": words, "tree": brackets}`.

    The fields of `SourceFormat` are saved with the tokenizer, and say what else the text may hold.
    `marks` and `split_depths` are shaped and padded like `input_ids`.
    """

    uses_trees: ClassVar[bool] = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = {f.name: kwargs[f.name] for f in fields(SourceFormat) if f.name in kwargs}
        self.source_format = SourceFormat(**given)
        super().__init__(*args, **kwargs | asdict(self.source_format))
        self.model_input_names += ["marks"] if self.source_format.has_emphasis else []
        self.model_input_names += ["split_depths"] if self.needs_trees else []

    @classmethod
    def from_texts(cls, sources: Iterable[str], targets: Iterable[str], **settings: Any) -> Self:
        """Takes the settings of `WordTokenizer.from_texts`, and the fields of `SourceFormat`."""
        given = {f.name: settings.pop(f.name) for f in fields(SourceFormat) if f.name in settings}
        sentences = map(SourceFormat(**given).read, sources) if given else sources
        plain = WordTokenizer.from_texts(sentences, targets, **settings)
        return cls(plain._source, plain._target, copy=plain.copy, **given)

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
                "'emphasis' and 'tree'"
            )
        for key, value in parts.items():
            if not isinstance(value, str) and (key == "source" or value is not None):
                raise InputError(f"{where}a {key} is a string, not {type(value).__name__}")
        read = self.source_format.read(
            parts["source"], parts.get("emphasis"), parts.get("tree"), origin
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

    def read_pairs(self, pairs: Iterable[Pair], **columns: str | None) -> list[Pair]:
        """The pairs with their sources read. `columns` are as in `format_with`."""
        read = self.format_with(**columns).read_pairs(list(pairs))
        for pair in read:
            self.read_source(pair.source, pair.origin)
        return read

    def format_with(
        self, emphasis_column: str | None = None, tree_column: str | None = None
    ) -> SourceFormat:
        """The saved format, for a table that may hold the emphasis or the trees elsewhere."""
        layout = self.source_format
        if emphasis_column is not None:
            layout = replace(layout, emphasis_column=emphasis_column, emphasis_separator=None)
        if tree_column is not None:
            layout = replace(layout, tree_column=tree_column, source_trees=False)
        elif layout.tree_column and not self.uses_trees:
            layout = replace(layout, tree_column=None)
        return layout

    def _read_sources(self, texts: Any) -> tuple[list[list[str]], dict[str, list[list[int]]]]:
        one = isinstance(texts, str | Mapping) or not isinstance(texts, Iterable)
        sources = [
            # Anything else gets the base class's complaint.
            self.read_source(text) if isinstance(text, str | Mapping) else text
            for text in ([texts] if one else texts)
        ]
        words = self._batch_of_words(sources)
        names = ["marks"] if self.source_format.has_emphasis else []
        if self.needs_trees or (self.uses_trees and any(s.split_depths for s in sources)):
            names.append("split_depths")
        return words, {
            name: [list(getattr(s, name)) or [0] * len(self.split(s)) for s in sources]
            for name in names
        }

    def _decode(  # type: ignore[override]
        self, token_ids: Any, skip_special_tokens: bool = False, source: Any = "", **kwargs: Any
    ) -> str:
        # A copied word's id is its place in the bare sentence.
        text = source["source"] if isinstance(source, Mapping) else source or ""
        if self.source_format.has_trees:
            text = (
                self.source_format.read(text) if source == text else self.read_source(source or "")
            )
        return super()._decode(token_ids, skip_special_tokens, source=text, **kwargs)


class Seq2SeqTokenizer(PairTokenizer):
    """Reads the same sources as a grammar's tokenizer, and keeps only the words of a tree."""

    uses_trees = False


class QCFGTokenizer(PairTokenizer):
    """Whole words with no start or end token: each id is one leaf of a tree."""
