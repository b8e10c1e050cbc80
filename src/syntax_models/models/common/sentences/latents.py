"""Latent distributions. A draw is a function of standard normal noise, which the caller owns."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

Vector = Float[Tensor, "*rows latent"]
ANGLES = 20_000


@dataclass(frozen=True)
class Gaussian:
    mean: Vector
    log_std: Vector

    def draw(self, noise: Vector, temperature: Tensor | float = 1.0) -> Vector:
        return self.mean + temperature * self.log_std.exp() * noise

    def log_density(self, value: Vector) -> Float[Tensor, "*rows"]:
        distance = (value - self.mean) * (-self.log_std).exp()
        return -(distance.square() / 2 + self.log_std + math.log(2 * math.pi) / 2).sum(-1)

    def kl(self, prior: "Gaussian") -> Vector:
        """KL(self || prior), by dimension."""
        log_ratio = self.log_std - prior.log_std
        distance = (self.mean - prior.mean) * (-prior.log_std).exp()
        return ((2 * log_ratio).expm1() + distance.square()) / 2 - log_ratio


class _AngleTable(NamedTuple):
    cumulative: Tensor
    log_normaliser: float
    mean_cosine: float


@cache
def _angle_table(size: int, concentration: float) -> _AngleTable:
    """The angle t from the mean has density ~ exp(concentration cos t) sin(t)^(size - 2).

    Quadrature on it gives what Bessel functions would, and does not overflow at any size.
    """
    angles = (torch.arange(ANGLES, dtype=torch.float64, device="cpu") + 0.5) * math.pi / ANGLES
    uniform = ((size - 2) * angles.sin().log()).log_softmax(0)
    tilted = uniform + concentration * angles.cos()
    mass = tilted.softmax(0)
    return _AngleTable(mass.cumsum(0), tilted.logsumexp(0).item(), (mass @ angles.cos()).item())


@dataclass(frozen=True)
class VonMisesFisher:
    """On the sphere of radius sqrt(size), so that units have a standard Gaussian's scale.

    Densities are relative to the uniform distribution, which is concentration 0.
    """

    mean: Vector
    concentration: float

    def draw(self, noise: Vector, temperature: Tensor | float = 1.0) -> Vector:
        """The noise along the mean picks the angle, by its quantile; the rest picks a direction."""
        size = self.mean.shape[-1]
        axis = self.mean / math.sqrt(size)
        along = (noise * axis).sum(-1, keepdim=True)
        across = functional.normalize(noise - along * axis, dim=-1) * math.sqrt(size)
        # On the CPU, since Apple's GPUs have no float64.
        quantile = torch.special.ndtr(-along.detach().cpu().double())
        cell = torch.searchsorted(self._table.cumulative, quantile)
        angle = temperature * (cell.to(noise) + 0.5) * math.pi / ANGLES
        return angle.cos() * self.mean + angle.sin() * across

    def log_density(self, value: Vector) -> Float[Tensor, "*rows"]:
        return self.concentration * (self.mean * value).mean(-1) - self._table.log_normaliser

    def kl(self, prior: "VonMisesFisher") -> Vector:
        """KL(self || prior), shared equally between the dimensions."""
        expected = self._table.mean_cosine * self.mean  # The log-density is linear in the value.
        total = self.log_density(expected) - prior.log_density(expected)
        size = self.mean.shape[-1]
        return (total / size)[..., None].expand(*total.shape, size)

    @property
    def _table(self) -> _AngleTable:
        return _angle_table(self.mean.shape[-1], self.concentration)


def _onto_sphere(vector: Vector) -> Vector:
    return functional.normalize(vector, dim=-1) * math.sqrt(vector.shape[-1])


Distribution = Gaussian | VonMisesFisher


class LatentHead(nn.Module):
    """Maps features to a distribution: a Gaussian, or with a concentration a von Mises-Fisher."""

    def __init__(self, input_size: int, size: int, concentration: float | None) -> None:
        super().__init__()
        self.size, self.concentration = size, concentration
        self.linear = nn.Linear(input_size, 2 * size if concentration is None else size)

    def forward(self, features: Float[Tensor, "*rows features"]) -> Distribution:
        values = self.linear(features).to(self.linear.weight.dtype)
        if self.concentration is None:
            return Gaussian(*values.chunk(2, -1))
        return VonMisesFisher(_onto_sphere(values), self.concentration)

    def standard_prior(self) -> Distribution:
        """N(0, I), or the uniform distribution on the sphere."""
        zeros = self.linear.weight.new_zeros(self.size)
        if self.concentration is None:
            return Gaussian(zeros, zeros)
        return VonMisesFisher(zeros + 1, 0.0)

    def path(self, ends: Float[Tensor, "2 1 latent"], steps: int) -> Vector:
        """Points from one end to the other, both included, on a line or on the sphere."""
        weights = torch.linspace(0, 1, steps).to(ends)[:, None, None]
        line = ends[:1].lerp(ends[1:], weights)
        return line if self.concentration is None else _onto_sphere(line)


class Latent(NamedTuple):
    """Draws from a posterior, with the prior that they are measured against."""

    value: Float[Tensor, "batch samples latent"]
    posterior: Any
    prior: Any

    def kl(self) -> Float[Tensor, "batch samples latent"]:
        return self.posterior.kl(self.prior).expand_as(self.value)

    def log_ratio(self) -> Float[Tensor, "batch samples"]:
        """log p(z) - log q(z)."""
        return self.prior.log_density(self.value) - self.posterior.log_density(self.value)
