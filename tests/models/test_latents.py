import math

import pytest
import torch
from torch.distributions import Normal, kl_divergence

from syntax_models.models.common.sentences.latents import Gaussian, LatentHead, VonMisesFisher


def sphere(*values):
    vector = torch.tensor(values, dtype=torch.float64)
    return vector / vector.norm() * math.sqrt(len(values))


def test_gaussian_agrees_with_torch():
    torch.manual_seed(0)
    mean, log_std, other_mean, other_log_std, noise = torch.randn(5, 3, 4)
    ours, theirs = Gaussian(mean, log_std), Normal(mean, log_std.exp())
    torch.testing.assert_close(ours.log_density(noise), theirs.log_prob(noise).sum(1))
    torch.testing.assert_close(
        ours.kl(Gaussian(other_mean, other_log_std)),
        kl_divergence(theirs, Normal(other_mean, other_log_std.exp())),
    )
    torch.testing.assert_close(ours.draw(noise, 0.5), mean + 0.5 * theirs.stddev * noise)


@pytest.mark.parametrize("kappa", [0.5, 4.0, 60.0])
def test_von_mises_fisher_has_its_closed_form_in_three_dimensions(kappa):
    mean = sphere(1, -2, 2)
    posterior = VonMisesFisher(mean, kappa)
    at_mean = kappa - math.log(math.sinh(kappa) / kappa)
    assert posterior.log_density(mean).item() == pytest.approx(at_mean, abs=1e-5)
    kl = at_mean - kappa + kappa * (1 / math.tanh(kappa) - 1 / kappa)
    assert posterior.kl(VonMisesFisher(mean, 0.0)).sum().item() == pytest.approx(kl, abs=1e-5)


@pytest.mark.parametrize("size", [2, 5, 150])
def test_von_mises_fisher_draws_follow_its_density(size):
    torch.manual_seed(0)
    posterior = VonMisesFisher(sphere(*range(1, size + 1)), 3.0)
    prior = VonMisesFisher(sphere(*range(size, 0, -1)), 1.0)
    draws = posterior.draw(torch.randn(20_000, size, dtype=torch.float64))
    torch.testing.assert_close(draws.square().mean(1), torch.ones(20_000, dtype=torch.float64))
    ratios = posterior.log_density(draws) - prior.log_density(draws)
    assert ratios.mean().item() == pytest.approx(posterior.kl(prior).sum().item(), abs=0.02)
    assert (-ratios).exp().mean().item() == pytest.approx(1, abs=0.1)
    torch.testing.assert_close(posterior.draw(draws[0], 0), posterior.mean)


def test_the_spherical_prior_is_uniform_and_paths_stay_on_the_sphere():
    torch.manual_seed(0)
    head = LatentHead(2, 3, 5.0)
    draws = head.standard_prior().draw(torch.randn(20_000, 3))
    assert draws.mean(0).abs().max() < 0.03
    assert (draws.T.cov() - torch.eye(3)).abs().max() < 0.03
    path = head.path(draws[:2, None], 4)
    torch.testing.assert_close(path[[0, -1], 0], draws[:2])
    torch.testing.assert_close(path.square().mean(2), torch.ones(4, 1))
