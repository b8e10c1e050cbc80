"""How much a model uses a latent: its active units, and its mutual information with the data."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from syntax_models.models.common.latents import Latent

# Burda et al. (2016): a unit is active if its posterior mean has more variance than this.
ACTIVE_VARIANCE = 0.01
# The estimate compares each sentence with every other, and cannot exceed the log of their number.
MAX_COMPARED = 2000
_ROWS_AT_ONCE = 50


def first_draw(latent: Latent) -> Latent:
    """Only the first sample of each row, with the sample axis gone."""
    fields = {name: value[:, 0].clone() for name, value in _tensors(latent.posterior).items()}
    return Latent(latent.value[:, 0].clone(), replace(latent.posterior, **fields), None)


def joined(parts: Sequence[Latent], order: Tensor) -> Latent:
    """The first draws of several batches, as one batch in the given order."""
    columns = [_tensors(part.posterior) for part in parts]
    fields = {name: torch.cat([column[name] for column in columns])[order] for name in columns[0]}
    values = torch.cat([part.value for part in parts])[order]
    return Latent(values, replace(parts[0].posterior, **fields), None)


def active_units(latent: Latent) -> int:
    return int((latent.posterior.mean.var(0, correction=0) > ACTIVE_VARIANCE).sum())


def mutual_information(latent: Latent) -> float:
    """The mean of log q(z | x) - log mean_x' q(z | x'), over one draw of z for each x."""
    stride = math.ceil(len(latent.value) / MAX_COMPARED)
    fields = {name: value[::stride] for name, value in _tensors(latent.posterior).items()}
    posterior, values = replace(latent.posterior, **fields), latent.value[::stride]
    pooled = [
        posterior.log_density(part[:, None]).logsumexp(1) for part in values.split(_ROWS_AT_ONCE)
    ]
    ratios = posterior.log_density(values) - torch.cat(pooled)
    return ratios.double().mean().item() + math.log(len(values))


def _tensors(distribution: Any) -> dict[str, Tensor]:
    return {name: value for name, value in vars(distribution).items() if torch.is_tensor(value)}
