"""A synchronous rule, such as `x y z → y ( x , z )`, as two strings.

Each word is one character, so that finding a phrase and filling a slot are single calls on `str`.
The first few characters are the slots, which are numbered in the source's order.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from syntax_models.models.common.tokenization import vocabulary
from syntax_models.models.common.tokenization.vocabulary import PAD, UNK

SLOTS = 32
FIRST_WORD = chr(SLOTS)
SPARE_SLOT = chr(SLOTS - 1)
# As a one-word rule's whole target: the source word, as it is spelt.
COPY = chr(SLOTS + PAD)
UNKNOWN = chr(SLOTS + UNK)


def spell(ids: Iterable[int]) -> str:
    return "".join(chr(SLOTS + word) for word in ids)


def ids_of(text: str) -> tuple[int, ...]:
    """Slots are negative."""
    return tuple(ord(symbol) - SLOTS for symbol in text)


def is_slot(symbol: str) -> bool:
    return symbol < FIRST_WORD


class Example(NamedTuple):
    source: str
    copies: str
    """What each source word is in the target, if it is copied."""
    target: str


def numbered(
    rows: Sequence[Sequence[list[str]]], known: int, fold: Callable[[str], str]
) -> tuple[list[Example], int]:
    """Pairs of words, before there is a tokenizer; and the first target id that is a copy.

    The vocabularies are those of the first `known` rows, with source words after `fold`.
    """
    sources = {fold(word) for source, _ in rows[:known] for word in source}
    written = {word for source, target in rows[:known] for word in target if word not in source}
    source_ids, target_ids = (
        {word: number for number, word in enumerate(sorted(own), vocabulary.FIRST_WORD)}
        for own in (sources, written)
    )
    size, examples = vocabulary.FIRST_WORD + len(written), []
    for source, target in rows:
        copies = {word: size + place for place, word in enumerate(source)}
        sides = (
            spell(target_ids.get(w) or copies.get(w, UNK) for w in own) for own in (source, target)
        )
        examples.append(Example(spell(source_ids.get(fold(w), UNK) for w in source), *sides))
    return examples, size


class Rule(NamedTuple):
    source: str
    target: str

    @classmethod
    def numbered(cls, source: str, target: str) -> "Rule":
        slots = {ord(slot): number for number, slot in enumerate(filter(is_slot, source))}
        return cls(source.translate(slots), target.translate(slots))

    @property
    def size(self) -> int:
        return len(self.source) + len(self.target)

    def filled(self, parts: Sequence[str]) -> str:
        """The target, with its first slots filled."""
        return self.target.translate(dict(enumerate(parts)))
