"""Telling the user of words that a model has never seen."""

import warnings
from typing import Any

MOST_NAMED = 10


class UnknownWordWarning(UserWarning):
    """A word is outside the model's vocabulary, so a result means less than it seems to."""


def unknown_target_words(tokenizer: Any, source: str, target: str) -> list[str]:
    """The target's words that the model can neither generate nor copy from this source."""
    copyable = set(tokenizer.words(source)) if tokenizer.copy else set()
    return [word for word in tokenizer.unknown_words(target, target=True) if word not in copyable]


class UnknownWords:
    """Gathers unknown words over any amount of text, to warn of them once."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._named: dict[str, list[str]] = {"source": [], "target": []}

    def add(self, source: str, target: str = "") -> None:
        # A model that copies can carry any source word into the target.
        in_source = [] if self.tokenizer.copy else self.tokenizer.unknown_words(source)
        in_target = unknown_target_words(self.tokenizer, source, target)
        for side, words in (("source", in_source), ("target", in_target)):
            self._named[side] = list(dict.fromkeys(self._named[side] + words))[: MOST_NAMED + 1]

    def warn(self) -> None:
        effects = {
            "source": "are read as <unk>",
            "target": "are scored as <unk>, which the model may find likelier than they are",
        }
        for side, words in self._named.items():
            if words:
                names = ", ".join(map(repr, words[:MOST_NAMED]))
                more = " and others" if len(words) > MOST_NAMED else ""
                message = f"{side} words outside the vocabulary {effects[side]}: {names}{more}"
                warnings.warn(message, UnknownWordWarning, stacklevel=4)
