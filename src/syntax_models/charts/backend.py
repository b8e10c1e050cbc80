"""What the charts share: the choice of compiled or plain torch, and sums of log-probabilities."""

from typing import Literal

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

Backend = Literal["auto", "compiled", "torch"]
"""`auto` is compiled on every device: plain torch takes some 60 times the operations a step."""

# The compiled charts hold plain float64 probabilities, each at most 1, so a term that underflows
# changes the result by less than 1e-300. A result above this bound is therefore right to every
# digit. One below it is computed again with logarithms.
TRUSTED = 1e-270


def to_host(tensor: Tensor) -> np.ndarray:
    """A contiguous float64 array for the kernels."""
    return tensor.detach().cpu().double().contiguous().numpy()


def from_host(array: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(array).to(like.dtype).to(like.device)


def at_least_float32(tensor: Tensor) -> Tensor:
    """Half precision is too coarse for a sum of many log-probabilities."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()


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
