"""What `align` returns: a source tree, and a target tree whose symbols sit on its nodes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constituent:
    """The target's words from `start` up to `end` come from `state` at source node `node`."""

    start: int
    end: int
    node: int
    state: int
    preterminal: bool
    copied: bool


@dataclass(frozen=True)
class Derivation:
    source: list[tuple[int, int]]
    """The source tree's spans, in post-order, with its leaves."""
    target: list[Constituent]
    """In pre-order. A unary chain repeats its span, and a copied phrase has no children."""
