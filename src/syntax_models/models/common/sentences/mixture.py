"""A mixture of Gaussians, fitted to the posteriors after training, to draw samples from.

A latent that holds its sentence fills little of N(0, I), so most draws from that are of no
sentence (Ghosh et al., 2020).
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from transformers import initialization as init

ROUNDS = 25


class Mixture(nn.Module):
    def __init__(self, components: int, size: int) -> None:
        super().__init__()
        self.shares = nn.Buffer(torch.empty(components))
        self.means = nn.Buffer(torch.empty(components, size))
        self.factors = nn.Buffer(torch.empty(components, size, size))  # Of the covariances.

    def initialise(self) -> None:
        """It is N(0, I) until it is fitted."""
        init.ones_(self.shares)
        init.zeros_(self.means)
        init.copy_(self.factors, torch.eye(self.means.shape[1]).to(self.factors))

    def draw(
        self, quantiles: Float[Tensor, " rows"], noise: Float[Tensor, "rows size"]
    ) -> Float[Tensor, "rows size"]:
        bounds = self.shares.cumsum(0)
        chosen = torch.searchsorted(bounds[:-1], quantiles * bounds[-1], right=True)
        drawn = self.means[chosen]
        for each in chosen.unique():
            drawn[chosen == each] += noise[chosen == each] @ self.factors[each].T
        return drawn

    def fit(self, means: Float[Tensor, "rows size"], variance: Float[Tensor, " size"]) -> None:
        """By EM, to posteriors with these means and this variance, which each covariance includes.

        Cost: O(rows × components × size²) a round.
        """
        means, spread = means.float(), (variance.float() + 1e-4).diag()
        count = len(self.shares)
        starts = means[torch.linspace(0, len(means) - 1, count).long()]
        weights = nn.functional.one_hot(torch.cdist(means, starts).argmin(1), count).T.float()
        for _ in range(ROUNDS):
            totals, scores = weights.sum(1), []
            for each, own in enumerate(weights / totals.clamp(min=1e-9)[:, None]):
                centred = means - (centre := own @ means)
                factor = torch.linalg.cholesky((own * centred.T) @ centred + spread)
                self.means[each], self.factors[each] = centre, factor
                whitening = factor.inverse()
                distances = (centred @ whitening.T).square().sum(1)
                distances += (whitening @ spread @ whitening.T).trace()
                scores.append(totals[each].log() - factor.diag().log().sum() - distances / 2)
            self.shares.copy_(totals / len(means))
            weights = torch.stack(scores).softmax(0)
