"""Choosing between the compiled and the plain torch chart, and moving tensors between them."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

Backend = Literal["auto", "compiled", "torch"]

# The compiled charts hold plain float64 probabilities, each at most 1, so whatever underflows
# took under 1e-300 from the result. A result above this bound is therefore right to every
# digit. One below it is computed again with logarithms.
TRUSTED = 1e-270


def is_compiled(backend: Backend, tensor: Tensor) -> bool:
    return backend == "compiled" or (backend == "auto" and tensor.device.type == "cpu")


def to_host(tensor: Tensor) -> np.ndarray:
    """A contiguous float64 array for the kernels."""
    return tensor.detach().cpu().double().contiguous().numpy()


def from_host(array: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(array).to(like.dtype).to(like.device)


def at_least_float32(tensor: Tensor) -> Tensor:
    """Half precision is too coarse for a sum of many log-probabilities."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()
