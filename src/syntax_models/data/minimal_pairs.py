"""Grammatical and ungrammatical sentences in pairs, laid out as Marvin and Linzen's (2018)."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, islice, zip_longest
from sys import intern
from typing import NamedTuple

from syntax_models.data.tables.columns import read_named_columns
from syntax_models.data.text import FilePath

COLUMNS = ("good", "bad")
UNNAMED = "all"


class MinimalPair(NamedTuple):
    good: str
    bad: str
    phenomenon: str = UNNAMED
    complexity: str = UNNAMED
    construction: str = UNNAMED


def read_minimal_pairs(path: FilePath, *, encoding: str | None = None) -> list[MinimalPair]:
    """The rows of a table with the columns `good` and `bad`; the other three are optional."""
    rows = read_named_columns(path, COLUMNS, MinimalPair._fields[2:], encoding)
    return [MinimalPair(**{name: intern(text) for name, text in row.items()}) for _, row in rows]


def spread_sample(
    pairs: Sequence[MinimalPair], size: int, seed: int, usable: Callable[[MinimalPair], bool]
) -> list[MinimalPair]:
    """Up to `size` usable pairs, taken from each construction in turn until it runs out.

    Pairs are shuffled before any is rejected, so that models with different vocabularies get
    samples that overlap as far as they can.
    """
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair.phenomenon, pair.complexity, pair.construction].append(pair)
    generator = random.Random(seed)
    for group in groups.values():
        generator.shuffle(group)
    turns = zip_longest(*(filter(usable, group) for group in groups.values()))
    return list(islice(filter(None, chain.from_iterable(turns)), size))
