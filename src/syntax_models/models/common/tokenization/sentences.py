"""The tokenizer of models that read and write sentences of one language."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from statistics import median_high
from typing import Any, ClassVar, Self

from tokenizers import Tokenizer

from syntax_models.models.common.tokenization import WordTokenizer
from syntax_models.models.common.tokenization.vocabulary import build_vocabulary, commonest_first


class SentenceTokenizer(WordTokenizer):
    """One vocabulary for both sides, and what it saw in training.

    `typical_length` and `longest_length` are the median and the greatest number of words.
    `spellings` gives the usual capitals of each lower-cased word that has some: "tom" is "Tom".
    """

    vocab_files_names: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        "source_vocab_file": "vocab.json",
        "target_vocab_file": "vocab.json",
    }

    def __init__(
        self,
        *args: Any,
        typical_length: int = 0,
        longest_length: int = 0,
        spellings: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        self.typical_length, self.longest_length = typical_length, longest_length
        self.spellings = dict(spellings or {})
        super().__init__(
            *args,
            typical_length=typical_length,
            longest_length=longest_length,
            spellings=self.spellings,
            **kwargs,
        )

    @classmethod
    def from_sentences(
        cls, texts: Iterable[str], *, min_count: int = 1, lowercase: bool = False, **kwargs: Any
    ) -> Self:
        """Keep the words seen `min_count` times."""
        texts = list(texts)
        words = build_vocabulary(texts, min_count, lowercase)
        split = cls(words, words, **kwargs).split
        lengths = [len(split(text)) for text in texts] or [0]
        return cls(
            words,
            words,
            typical_length=median_high(lengths),
            longest_length=max(lengths),
            spellings=_spellings(map(split, texts), words) if lowercase else {},
            **kwargs,
        )

    def add_sentences(self, texts: Iterable[str], *, min_count: int = 1) -> None:
        """Add the new words that are seen `min_count` times."""
        texts = list(texts)
        rows = list(map(self.words, texts))
        self._add_words(commonest_first(Counter(chain(*rows)), min_count), target=False)
        self.longest_length = max([self.longest_length, *map(len, rows)])
        if self.settings()["lowercase"]:
            self.spellings = _spellings(map(self.split, texts), self._source) | self.spellings

    def _add_words(self, words: Iterable[str], target: bool) -> int:
        added = super()._add_words(words, target=False)
        self._target = self._source
        return added


def _spellings(sentences: Iterable[list[str]], vocabulary: Tokenizer) -> dict[str, str]:
    # A sentence's first word has a capital whatever it is.
    counts = Counter(word for words in sentences for word in words[1:])
    rarest_first = sorted(counts, key=lambda word: (counts[word], word))
    usual = {vocabulary.normalizer.normalize_str(word): word for word in rarest_first}
    known = vocabulary.get_vocab()
    return {word: spelt for word, spelt in usual.items() if word != spelt and word in known}
