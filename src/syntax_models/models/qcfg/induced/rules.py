"""A synchronous rule, such as `x y z → y ( x , z )`, as two strings.

Each word is one character, so that finding a phrase and filling a slot are single calls on `str`.
The first few characters are the slots, which are numbered in the source's order.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
