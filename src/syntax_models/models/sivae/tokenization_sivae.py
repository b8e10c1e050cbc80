"""SIVAE's tokenizer: words, and the symbols of trees."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from tokenizers import Tokenizer
from transformers import BatchEncoding
from transformers.utils import to_py_obj

from syntax_models.errors import InputError
from syntax_models.models.common.tokenization import vocabulary
from syntax_models.models.common.tokenization.pieces import pieces_of
from syntax_models.models.common.tokenization.sentences import SentenceTokenizer
from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD, PAD, UNK
from syntax_models.trees.linear import CLOSE, format_symbols, parse_syntax, template_symbols

Syntax = str | Sequence[str]
"""A written tree or template, with its words or without, or else its symbols."""
UNKNOWN_LABEL = "(<unk>"
TREE_VOCAB_FILE = "tree_vocab.json"
# T5 has pieces such as "1912." and "),", whose stop or comma would move with the phrase.
_WITH_MARK = re.compile(r"[\w)%][.,]$")


class SIVAETokenizer(SentenceTokenizer):
    """`tokenizer(texts, trees=...)` adds `tree_ids`; `decode_tree` reads them.

    `templates` holds the count of each training template, commonest first. For a pretrained model,
    ids are its pieces of running text, and each of `syntax_names` is a tree too: `(passive)`.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        **SentenceTokenizer.vocab_files_names,
        "tree_vocab_file": TREE_VOCAB_FILE,
    }
    lexicon: str | None = None
    """Learnt with the vocabulary for a model with a bag, whose config saves it."""

    def __init__(
        self,
        *args: Any,
        tree_vocab_file: Tokenizer | str | PathLike[str] | None = None,
        template_counts: Mapping[str, int] | None = None,
        syntax_names: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        self._trees = vocabulary.load_vocabulary(tree_vocab_file, TREE_VOCAB_FILE)
        self._symbol_ids = self._trees.get_vocab()
        counts = dict(template_counts or {})
        self.templates = dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
        self.syntax_names = list(syntax_names)
        kwargs |= {"syntax_names": self.syntax_names} if syntax_names else {}
        super().__init__(*args, template_counts=counts, **kwargs)

    @classmethod
    def from_trees(cls, texts: Iterable[str], trees: Iterable[Syntax], **options: Any) -> Self:
        """Keep every label. The options, for words, are those of `from_sentences`."""
        return cls.from_sentences(texts, **_tree_settings(trees), **options)

    @classmethod
    def from_pieces(cls, base: Any, trees: Iterable[Syntax], names: Sequence[str]) -> Self:
        """With the pieces of the pretrained tokenizer `base`."""
        pieces = pieces_of(base, vocabulary.build_normalizer(lowercase=False), set(), _WITH_MARK)
        return cls(pieces, pieces, syntax_names=names, **_tree_settings(trees, names))

    @property
    def tree_vocab_size(self) -> int:
        return len(self._symbol_ids)

    @property
    def tree_labels(self) -> list[str]:
        return sorted(
            symbol[1:]
            for symbol in self._symbol_ids
            if symbol.startswith("(") and symbol[1:] not in self.syntax_names
        )

    def encode_tree(self, tree: Syntax) -> list[int]:
        """A label that training never saw gets the unknown id, which opens a node too."""
        return [self._symbol_ids.get(symbol, UNK) for symbol in _symbols(tree)]

    def decode_tree(self, ids: Any) -> str:
        """One row of ids, written as `(S (NP) (VP) (.))`."""
        kept = (index for index in to_py_obj(ids) if index == UNK or index >= FIRST_WORD)
        symbols = (index != UNK and self._trees.id_to_token(index) for index in kept)
        return format_symbols([symbol or UNKNOWN_LABEL for symbol in symbols])

    def __call__(
        self, text: Any = None, *, trees: str | Iterable[Syntax] | None = None, **options: Any
    ) -> BatchEncoding:
        """Encode texts and, if given, a tree or template for each, or one string for them all."""
        if options.pop("is_split_into_words", False):
            text = self._joined(text)
            options["text_target"] = self._joined(options.get("text_target"), target=True)
        encoded = super().__call__(text, **options)
        if trees is None:
            return encoded
        tensors = options.get("return_tensors")
        if isinstance(text, str) and isinstance(trees, str) and tensors is None:
            encoded["tree_ids"] = self.encode_tree(trees)
            return encoded
        count = len(encoded["input_ids"]) if not isinstance(text, str) else 1
        rows = [self.encode_tree(t) for t in ([trees] * count if isinstance(trees, str) else trees)]
        if len(rows) != count:
            raise InputError(f"Got {count} sentences but {len(rows)} trees.")
        if tensors or options.get("padding", False) not in (False, "do_not_pad"):
            rows = _padded(rows)
        encoded.update(BatchEncoding({"tree_ids": rows}, tensor_type=tensors))
        return encoded

    def pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> BatchEncoding:
        """Pads `tree_ids` too, to a width of their own, so that the stock collators work."""
        if isinstance(encoded_inputs, list | tuple) and encoded_inputs:
            rows = encoded_inputs
            encoded_inputs = {key: [row[key] for row in rows] for key in rows[0]}
        columns = dict(encoded_inputs)
        trees = to_py_obj(columns.pop("tree_ids", None))
        padded = super().pad(columns, *args, **kwargs)
        if trees:
            trees = _padded(trees) if isinstance(trees[0], list) else trees
            padded |= BatchEncoding({"tree_ids": trees}, tensor_type=kwargs.get("return_tensors"))
        return padded

    def unknown_words(self, text: str, target: bool = False) -> list[str]:
        """With pieces, those are the words that hold a character with none."""
        if not self.syntax_names:
            return super().unknown_words(text, target)
        return [w for w in dict.fromkeys(self.words(text)) if UNK in self._source.encode(w).ids]

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        if not self.syntax_names:
            return super().convert_tokens_to_string(tokens)
        return self._source.decoder.decode(tokens)

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        if not self.syntax_names:
            return super()._tokenize(text, **kwargs)
        pieces = self._source.encode(self.normalize(text))
        return list(map(self._convert_id_to_token, pieces.ids))

    def _batch_of_words(self, texts: Any, target: bool = False) -> list[list[str]]:
        rows = super()._batch_of_words(texts, target)
        return [self._tokenize(" ".join(row)) for row in rows] if self.syntax_names else rows

    def _decode(  # type: ignore[override]
        self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any
    ) -> str:
        text = super()._decode(token_ids, skip_special_tokens, **kwargs)
        return self.convert_tokens_to_string(text.split()) if self.syntax_names else text

    def save_vocabulary(
        self, save_directory: str, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        path = str(Path(save_directory, prefix + TREE_VOCAB_FILE))
        self._trees.save(path)
        return (*super().save_vocabulary(save_directory, filename_prefix), path)


def _tree_settings(trees: Iterable[Syntax], names: Sequence[str] = ()) -> dict[str, Any]:
    rows = [_symbols(tree) for tree in trees]
    labels = {symbol for row in rows for symbol in row} | {f"({name}" for name in names}
    # The commonest symbol comes first, which gives the closing bracket its fixed id.
    symbols = vocabulary.build_vocabulary([CLOSE, CLOSE, *labels], min_count=1, lowercase=False)
    counts = Counter(format_symbols(template_symbols(row)) for row in rows)
    return {"tree_vocab_file": symbols, "template_counts": counts}


def _symbols(tree: Syntax) -> Sequence[str]:
    return parse_syntax(tree) if isinstance(tree, str) else tree


def _padded(rows: list[list[int]]) -> list[list[int]]:
    width = max(map(len, rows), default=0)
    return [row + [PAD] * (width - len(row)) for row in rows]
