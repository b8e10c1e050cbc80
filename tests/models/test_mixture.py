"""The mixture that is fitted to a VAE's posteriors, for samples."""

import pytest
import torch

from syntax_models import train
from syntax_models.models.common.sentences.mixture import Mixture
from syntax_models.pipelines.loading import load_model
from tests.tiny import tiny_recipe


@pytest.mark.parametrize("seed", range(3))
def test_clusters_far_apart_get_their_own_moments_and_are_drawn_so(seed):
    draw = torch.Generator().manual_seed(seed)
    clusters = [
        torch.randn(rows, 3, generator=draw) @ torch.randn(3, 3, generator=draw) + centre
        for rows, centre in ((100, -30), (300, 30))
    ]
    mixture, variance = Mixture(2, 3), torch.tensor([0.1, 0.2, 0.3])
    mixture.fit(torch.cat(clusters), variance)
    drawn = mixture.draw(torch.linspace(0, 1, 40_000), torch.randn(40_000, 3, generator=draw))
    assert mixture.shares.tolist() == pytest.approx([0.25, 0.75])
    for own, made, factor in zip(
        clusters, drawn.tensor_split([10_000]), mixture.factors, strict=True
    ):
        covariance = own.T.cov(correction=0) + variance.diag()
        torch.testing.assert_close(factor @ factor.T, covariance, atol=1e-3, rtol=1e-3)
        torch.testing.assert_close(made.mean(0), own.mean(0), atol=0.15, rtol=0)
        torch.testing.assert_close(made.T.cov(), covariance, atol=0.2, rtol=0.1)


@pytest.mark.parametrize("model_type", ["sentence_vae", "sivae"])
def test_a_run_saves_a_mixture_whose_samples_are_like_its_sentences(tmp_path, model_type):
    recipe = tiny_recipe(model_type, tmp_path, max_steps=150, epochs=150)
    recipe["model"] |= {"kl_weight": 0.0, "mixture_size": 4}
    train(recipe, tmp_path / "run", settings={"data.validation_share": 0})
    model, tokenizer = load_model(tmp_path / "run")
    samples = tokenizer.batch_decode(model.sample(60).sequences, skip_special_tokens=True)
    assert set(samples) == {"run .", "the dog runs .", "is it late ?", "it runs ."}
