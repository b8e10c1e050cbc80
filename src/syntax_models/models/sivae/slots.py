"""A template as slots: the root's children, each of which holds a run of one or more words."""

import torch
from torch.nn import functional

from syntax_models.errors import InputError
from syntax_models.models.common.sequences import Ids, keep_only, lengths_of
from syntax_models.models.common.special_ids import PAD
from syntax_models.models.sivae.brackets import CLOSE_ID, TEMPLATE_LEVELS, depths


def slot_labels(trees: Ids) -> Ids:
    """The label of each slot. A root with no child is its own slot."""
    level = depths(trees).amax(1, keepdim=True).clamp(max=TEMPLATE_LEVELS)
    return keep_only(trees, _opens(trees) & (depths(trees) == level))


def word_slots(trees: Ids, words: Ids) -> Ids:
    """The slot of each word, counted from 1, by its full tree."""
    tags = _opens(trees) & (functional.pad(trees[:, 1:], (0, 1)) == CLOSE_ID)
    if not torch.equal(tags.sum(1), lengths_of(words)):
        raise InputError(
            "a model with a bag scores a sentence with its full tree, which has a tag for each word"
        )
    begun = (_opens(trees) & (depths(trees) == TEMPLATE_LEVELS)).cumsum(1)
    return keep_only(begun.clamp(min=1), tags)


def _opens(trees: Ids) -> torch.Tensor:
    return (trees != PAD) & (trees != CLOSE_ID)
