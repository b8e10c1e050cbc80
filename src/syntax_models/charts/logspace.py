"""Sums of log-probabilities in which impossible stays impossible, with no NaN in the gradient."""

import torch
from jaxtyping import Float, Int
from torch import Tensor


def _finite(peak: Tensor) -> Tensor:
    return peak.detach().nan_to_num(neginf=0.0)


def _log(total: Tensor) -> Tensor:
    empty = total == 0
    return total.masked_fill(empty, 1.0).log().masked_fill(empty, -torch.inf)


def log_sum(values: Tensor, dim: int, best: bool = False) -> Tensor:
    """log Σ exp along `dim`; with `best`, the maximum."""
    peak = values.amax(dim, keepdim=True)
    if best:
        return peak.squeeze(dim)
    shift = _finite(peak)
    return _log((values - shift).exp().sum(dim)) + shift.squeeze(dim)


def log_sum_groups(
    values: Float[Tensor, "rows *rest"],
    group: Int[Tensor, " rows"],
    groups: int,
    best: bool = False,
) -> Float[Tensor, "groups *rest"]:
    """log Σ exp over the rows of each group; with `best`, the maximum."""
    index = group.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    empty = values.new_full((groups, *values.shape[1:]), -torch.inf)
    peak = empty.scatter_reduce(0, index, values.detach(), "amax")
    if best:
        return peak
    shift = _finite(peak)
    total = torch.zeros_like(shift).index_add(0, group, (values - shift[group]).exp())
    return _log(total) + shift
