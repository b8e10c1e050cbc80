"""Trees as rows of ids. One id closes a node; the unknown id and all later ones open one."""

from jaxtyping import Int
from torch import Tensor

from syntax_models.errors import InputError
from syntax_models.models.common.sequences import Ids, keep_only, lengths_of
from syntax_models.models.common.special_ids import FIRST_WORD, PAD

CLOSE_ID = FIRST_WORD
TEMPLATE_LEVELS = 2


def depths(trees: Ids) -> Int[Tensor, "batch length"]:
    """How many nodes are open after each symbol."""
    return ((trees != PAD).long() - 2 * (trees == CLOSE_ID)).cumsum(1)


def templates_of(trees: Ids) -> Ids:
    levels = depths(trees) + (trees == CLOSE_ID)
    return keep_only(trees, (levels <= TEMPLATE_LEVELS) & (trees != PAD))


def check_balanced(trees: Ids) -> None:
    depth, lengths = depths(trees), lengths_of(trees)
    # One tree is open after each symbol but its last.
    wrong = ((depth > 0).sum(1) != lengths - 1) | (depth < 0).any(1) | (lengths < 2)
    if wrong.any() or depth[:, -1:].any():
        raise InputError("each row of tree_ids must be one tree, with balanced brackets")
