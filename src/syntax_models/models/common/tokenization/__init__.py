"""The word tokenizer that every model family builds on."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import BatchEncoding, PreTrainedTokenizer
from transformers.tokenization_utils_base import LARGE_INTEGER, VERY_LARGE_INTEGER
from transformers.utils import CONFIG_NAME, to_py_obj

from syntax_models.data.units import SIDES, PairUnits
from syntax_models.errors import InputError
from syntax_models.models.common import hub
from syntax_models.models.common.tokenization.shaping import Shaping
from syntax_models.models.common.tokenization.vocabulary import (
    BOS,
    EOS,
    PAD,
    SPECIAL_TOKENS,
    UNK,
    build_vocabulary,
    load_vocabulary,
    normalized,
    token_to_word,
    with_words,
    word_to_token,
)

FORMAT_VERSION = 2
# Columns with one entry for each source word, which are padded like `input_ids`.
WORD_COLUMNS = ("copy_ids", "marks", "split_depths", "word_shapes", "piece_ids")
PIECES = 6  # The width of each entry of `piece_ids`.


class WordTokenizer(PreTrainedTokenizer):
    """Whole words, with one vocabulary for sources and one for targets.

    Encoding adds no special tokens, and a word spelt like one (`<pad>`) is an ordinary word.
    `decode` reads target ids; `encode`, `get_vocab` and the `convert_*` methods use source ids.

    With `copy=True`, `copy_ids` gives each source word's target id. A word that has none gets
    `target_vocab_size` plus its first position in the source, in `copy_ids` and `labels` alike.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        "source_vocab_file": "source_vocab.json",
        "target_vocab_file": "target_vocab.json",
    }

    units = PairUnits()
    target_limit: int | None = None
    """What `model_max_length` is for sources."""

    def __init__(
        self,
        source_vocab_file: Tokenizer | str | PathLike[str] | None = None,
        target_vocab_file: Tokenizer | str | PathLike[str] | None = None,
        copy: bool = False,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        if not isinstance(format_version, int) or format_version > FORMAT_VERSION:
            raise InputError(
                f"This tokenizer was saved in format {format_version}, and this release reads "
                f"formats up to {FORMAT_VERSION}. Upgrade syntax-models."
            )
        names = self.vocab_files_names
        self._source = load_vocabulary(source_vocab_file, names["source_vocab_file"])
        self._target = load_vocabulary(target_vocab_file, names["target_vocab_file"])
        self.copy = copy
        kwargs.update(
            pad_token=SPECIAL_TOKENS[PAD],
            unk_token=SPECIAL_TOKENS[UNK],
            bos_token=SPECIAL_TOKENS[BOS],
            eos_token=SPECIAL_TOKENS[EOS],
            special_tokens_pattern="none",
            split_special_tokens=True,
            model_input_names=["input_ids", "attention_mask", *(["copy_ids"] if copy else [])],
        )
        super().__init__(copy=copy, format_version=FORMAT_VERSION, **kwargs)

    @classmethod
    def from_texts(
        cls,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        joint: bool = False,
        min_count: int = 1,
        lowercase: bool = False,
        copy: bool = False,
    ) -> Self:
        """Keep the words seen `min_count` times; `joint` counts both sides into one vocabulary."""
        if joint:
            source = target = build_vocabulary([*sources, *targets], min_count, lowercase)
        else:
            source = build_vocabulary(sources, min_count, lowercase)
            target = build_vocabulary(targets, min_count, lowercase)
        return cls(source, target, copy=copy)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """The limits come from the model's config beside it, unless it has its own."""
        tokenizer = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        own, where = tokenizer.model_max_length, hub.download_options(kwargs)
        with suppress(OSError, InputError):  # A tokenizer can stand alone.
            config = hub.read_json(str(pretrained_model_name_or_path), CONFIG_NAME, where)
            tokenizer.take_limits(config or {})
        if own < LARGE_INTEGER:
            tokenizer.model_max_length = own
        return tokenizer

    def take_limits(self, config: Mapping[str, Any]) -> None:
        """Have `truncation=True` cut to what the model of this config takes."""
        source, target = (
            config.get(f"max_{side}_length", config.get("max_sentence_length")) for side in SIDES
        )
        # A config may hold a limit of inf.
        self.model_max_length = source if isinstance(source, int) else VERY_LARGE_INTEGER
        self.target_limit = target if isinstance(target, int) else None

    @property
    def vocab_size(self) -> int:
        return self._source.get_vocab_size()

    @property
    def target_vocab_size(self) -> int:
        return self._target.get_vocab_size()

    def get_vocab(self) -> dict[str, int]:
        return self._source.get_vocab()

    def settings(self) -> dict[str, Any]:
        """The keys of a recipe's `tokenizer:` that would read text as this tokenizer does."""
        joint = self._source.get_vocab() == self._target.get_vocab()
        return {"lowercase": self.normalize("A") == "a", "joint": joint}

    def add_tokens(
        self, new_tokens: Any, special_tokens: bool = False, *, target: bool = False
    ) -> int:
        """Give ids to source (or target) words. Returns how many were new."""
        words = []
        for token in map(str, new_tokens if isinstance(new_tokens, list | tuple) else [new_tokens]):
            if special_tokens and token in SPECIAL_TOKENS.values():
                continue
            if len(parts := self.words(token, target)) != 1:
                raise InputError(f"{token!r} is not one word: this tokenizer reads it as {parts}")
            for word in self.unknown_words(token, target):
                words.append(word if target or self.units.source.kind != "text" else word.lower())
        return self._add_words(words, target)

    def _add_words(self, words: Iterable[str], target: bool) -> int:
        old = self._target if target else self._source
        new = with_words(old.get_vocab(), words, old.normalizer)
        self._source, self._target = (self._source, new) if target else (new, self._target)
        self._update_total_vocab_size()
        return new.get_vocab_size() - old.get_vocab_size()

    def split(self, text: str, target: bool = False) -> list[str]:
        """The words of a source (or target) as they are written, one for each id."""
        return self.units[target].split(text)

    def join(self, words: Iterable[str], target: bool = False) -> str:
        """The source (or target) that `split` would give these words for."""
        return self.units[target].join(words)

    def normalize(self, text: str) -> str:
        """The text with composed accents and single spaces, and in lower case if the model is."""
        return " ".join(normalized(text, self._source.normalizer).split())

    def words(self, text: str, target: bool = False) -> list[str]:
        """The words of a text as the model sees them, one for each id, unknown ones included."""
        words = self.split(normalized(text, self._source.normalizer), target)
        return [*words, *getattr(text, "tags", ())]

    def unknown_words(self, text: str, target: bool = False) -> list[str]:
        """The distinct words of a text that the source (or target) vocabulary lacks, in order."""
        id_of = partial(_id, self._target) if target else self._source_id
        return [word for word in dict.fromkeys(self.words(text, target)) if id_of(word) == UNK]

    def __call__(
        self,
        text: str | Iterable[str] | None = None,
        *,
        text_target: str | Iterable[str] | None = None,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        max_target_length: int | None = None,
        return_tensors: str | None = None,
        add_special_tokens: bool = True,
        is_split_into_words: bool = False,
        **options: Any,
    ) -> BatchEncoding:
        """Encode one text or a batch. See `Shaping` for the other keywords.

        The stock method switches the tokenizer into a target mode, which an exception or a second
        thread can leave on, and it cannot show a target its source for copying.
        """
        if text is None and text_target is None:
            raise InputError("Pass text, text_target or both.")
        if is_split_into_words:
            text, text_target = self._joined(text), self._joined(text_target, target=True)
        shape = partial(Shaping, self, truncation, options)
        encoded: dict[str, Any] = {}
        sources, extras = ([], {}) if text is None else self._read_sources(text)
        copies = [self._copy_table(words) if self.copy else {} for words in sources]
        if text is not None:
            shaping = shape(max_length, self.model_max_length)
            columns = {"input_ids": [list(map(self._source_id, words)) for words in sources]}
            if self.copy:
                # A word that is cut off cannot be copied.
                copies = [
                    {word: table[word] for word in shaping.cut(words)}
                    for words, table in zip(sources, copies, strict=True)
                ]
                columns["copy_ids"] = self._target_ids(sources, copies)
            encoded = shaping(columns | extras)
        if text_target is not None:
            targets = self._batch_of_words(text_target, target=True)
            if text is not None and len(targets) != len(sources):
                raise InputError(f"Got {len(sources)} sources but {len(targets)} targets.")
            ids = self._target_ids(targets, copies or [{}] * len(targets))
            limit = self.target_limit or self.model_max_length
            labels = shape(max_target_length or max_length, limit)({"input_ids": ids})
            encoded = labels if text is None else {**encoded, "labels": labels["input_ids"]}
        one = isinstance(text_target if text is None else text, str | Mapping)
        if return_tensors is None and one:
            encoded = {name: rows[0] for name, rows in encoded.items()}
        return _with_integer_ids(BatchEncoding(encoded, tensor_type=return_tensors))

    def pad(self, *args: Any, **kwargs: Any) -> BatchEncoding:
        return _with_integer_ids(super().pad(*args, **kwargs))

    def batch_decode(  # type: ignore[override]
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        *,
        sources: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Decode rows of target ids. Each of `sources` may stand for n rows in a run (n-best)."""
        if sources is None or len(sequences) == 0:
            return super().batch_decode(sequences, skip_special_tokens, **kwargs)
        sources = [sources] if isinstance(sources, str) else list(sources)
        if not sources or len(sequences) % len(sources):
            raise InputError(f"Got {len(sequences)} sequences for {len(sources)} sources.")
        each = len(sequences) // len(sources)
        return [
            self._decode(to_py_obj(ids), skip_special_tokens, source=sources[row // each])
            for row, ids in enumerate(sequences)
        ]

    def save_vocabulary(
        self, save_directory: str, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        paths = []
        for key, side in ("source_vocab_file", self._source), ("target_vocab_file", self._target):
            paths.append(str(Path(save_directory, prefix + self.vocab_files_names[key])))
            side.save(paths[-1])
        return tuple(paths)

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return self.join(map(token_to_word, tokens), target=True)

    def _joined(self, words: Any, target: bool = False) -> Any:
        """The text of a list of words, or the texts of a batch of lists."""
        if words is None or isinstance(words, str):
            return words
        rows = list(words)
        if all(isinstance(word, str) for word in rows):
            return self.join(rows, target)
        if all(isinstance(row, Iterable) and not isinstance(row, Mapping) for row in rows):
            return [self._joined(row, target) for row in rows]
        raise InputError("is_split_into_words takes a list of strings, or a batch of such lists.")

    def _read_sources(self, texts: Any) -> tuple[list[list[str]], dict[str, list[list[int]]]]:
        """Each source's words, and any further `WORD_COLUMNS`."""
        return self._batch_of_words(texts), {}

    def _batch_of_words(self, texts: Any, target: bool = False) -> list[list[str]]:
        one = isinstance(texts, str) or not isinstance(texts, Iterable)
        return [self.words(text, target) for text in ([texts] if one else texts)]

    def _source_id(self, word: str) -> int:
        """In running text, a capital does not make another word."""
        folded = _id(self._source, word.lower()) if self.units.source.kind == "text" else UNK
        return folded if folded != UNK else _id(self._source, word)

    def _copy_table(self, source: list[str]) -> dict[str, int]:
        """The id that each word would have if copied. Going backwards lets the first place win."""
        size = self.target_vocab_size
        return {word: size + place for place, word in reversed(list(enumerate(source)))}

    def _target_ids(self, texts: list[list[str]], copies: list[dict[str, int]]) -> list[list[int]]:
        return [
            [_id(self._target, word, unknown=table.get(word, UNK)) for word in words]
            for words, table in zip(texts, copies, strict=True)
        ]

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return [word_to_token(word) for word in self.words(text)]

    def _convert_token_to_id(self, token: str) -> int:
        index = self._source.token_to_id(token)
        return self._source_id(token) if index is None else index

    def _convert_id_to_token(self, index: int) -> str:
        return self._source.id_to_token(index) or SPECIAL_TOKENS[UNK]

    def _pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        padded = super()._pad(encoded_inputs, *args, **kwargs)
        for name in padded.keys() & WORD_COLUMNS:
            ids = padded[name]
            nothing = [PAD] * PIECES if name == "piece_ids" else PAD
            filler = [nothing] * (len(padded["input_ids"]) - len(ids))
            side = kwargs.get("padding_side") or self.padding_side
            padded[name] = ids + filler if side == "right" else filler + ids
        return padded

    def _decode(  # type: ignore[override]
        self,
        token_ids: int | list[int],
        skip_special_tokens: bool = False,
        source: str = "",
        **kwargs: Any,
    ) -> str:
        # An unknown word is never skipped: a reader must see that something stood there.
        hidden = (PAD, BOS, EOS) if skip_special_tokens else ()
        copied = dict(enumerate(self._tokenize(source or ""), self.target_vocab_size))
        tokens = [
            self._target.id_to_token(index) or copied.get(index, SPECIAL_TOKENS[UNK])
            for index in ([token_ids] if isinstance(token_ids, int) else token_ids)
            if index >= 0 and index not in hidden
        ]
        units, text = self.units, self.normalize(source or "")
        gaps = units.source.gaps(text) if units.source.kind == "text" else {}
        return units.target.join(map(token_to_word, tokens), gaps)


def _id(vocabulary: Tokenizer, word: str, unknown: int = UNK) -> int:
    index = vocabulary.token_to_id(word_to_token(word))
    return unknown if index is None else index


def _with_integer_ids(batch: BatchEncoding) -> BatchEncoding:
    """A batch of empty texts has no id to take a type from, and would come out as floats."""
    for name in batch.keys() & {"input_ids", "attention_mask", "labels", *WORD_COLUMNS}:
        if isinstance(batch[name], torch.Tensor) and batch[name].numel() == 0:
            batch[name] = batch[name].long()
        elif isinstance(batch[name], np.ndarray) and batch[name].size == 0:
            batch[name] = batch[name].astype(np.int64)
    return batch
