"""Batches of ids, padded on the right."""

import torch
from jaxtyping import Bool, Int
from torch import Tensor
from torch.nn import functional

from syntax_models.models.common.tokenization.vocabulary import EOS, PAD

Ids = Int[Tensor, "batch length"]


def keep_only(ids: Ids, kept: Bool[Tensor, "batch length"]) -> Ids:
    """The kept ids of each row, moved to the left, in no more columns than they need."""
    order = torch.argsort(~kept, dim=1, stable=True)
    width = int(kept.sum(1).max()) if len(ids) else 0
    return ids.masked_fill(~kept, PAD).gather(1, order[:, :width])


def tidy(ids: Ids, attention_mask: Ids | None = None) -> Ids:
    """Drop padding from either side, ignored labels, and the end token of a generated row."""
    kept = (ids > PAD) & (ids != EOS)
    return keep_only(ids, kept if attention_mask is None else kept & attention_mask.bool())


def lengths_of(ids: Ids) -> Int[Tensor, " batch"]:
    return (ids != PAD).sum(1)


def with_end(ids: Ids) -> Ids:
    return functional.pad(ids, (0, 1), value=PAD).scatter(1, lengths_of(ids)[:, None], EOS)
