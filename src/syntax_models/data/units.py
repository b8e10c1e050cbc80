"""How one side of a pair is cut into the words that a model sees, and put together again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Side = Literal["source", "target"]
SIDES: tuple[Side, Side] = ("source", "target")


@dataclass(frozen=True)
class Units:
    """A tokenizer has one for each side. Whatever counts words, or limits them, asks it."""

    def split(self, text: str) -> list[str]:
        return text.split()

    def join(self, words: Iterable[str]) -> str:
        return " ".join(words)

    def count(self, text: str) -> int:
        return len(self.split(text))


class PairUnits(NamedTuple):
    source: Units = Units()
    target: Units = Units()

    def of(self, side: Side) -> Units:
        return getattr(self, side)
