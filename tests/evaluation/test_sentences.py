import math

import pytest
import torch

from syntax_models import InputError
from syntax_models.evaluation import probe
from syntax_models.evaluation import sentences as latent_use
from syntax_models.evaluation.sentences import evaluate_sentences, log_probabilities
from syntax_models.models.common.sentences.latents import Gaussian, Latent
from syntax_models.models.sivae.sentence_decoder import SentenceContext
from tests.sentence_models import KINDS, SENTENCES, tiny


def integrated(model, batch):
    """log p(x, y), summed over a grid of both latents with no use of the encoders."""
    if model.config.latent == "gaussian":
        points = torch.linspace(-7, 7, 71)[:, None]
        cell = 0.2**2
    else:
        angles = torch.arange(60) * 2 * math.pi / 60
        points = math.sqrt(2) * torch.stack([angles.cos(), angles.sin()], 1)
        cell = 1 / 60**2
    z_x, z_y = points.repeat_interleave(len(points), 0), points.repeat(len(points), 1)
    words, trees = (batch[name].expand(len(z_x), -1) for name in ("input_ids", "tree_ids"))
    tree_scores, states = model.tree_decoder(trees, z_y)
    scores = model.sentence_decoder(words, SentenceContext(z_x, trees, states, None))
    prior = model.sentence_head.standard_prior().log_density(z_x)
    prior = prior + model.tree_prior(z_x).log_density(z_y)
    return (scores + tree_scores + prior).logsumexp(0).item() + math.log(cell)


@pytest.mark.parametrize(
    ("kind", "size"), [("conditional", 1), ("independent", 1), ("spherical", 2)]
)
@torch.no_grad()
def test_the_importance_weighted_bound_meets_numerical_integration(kind, size):
    sentence = SENTENCES[2:3]
    model, tokenizer, batch = tiny(
        kind, sentence, latent_size=size, tree_latent_size=size, concentration=1
    )
    if size == 1:  # A posterior well off the prior, so that the weights matter.
        for head in model.sentence_head, model.tree_head:
            head.linear.bias += torch.tensor([0.7, 0.4])
    exact = -integrated(model, batch)
    metrics = evaluate_sentences(model, tokenizer, sentence, samples=30_000)
    assert metrics["importance_weighted_nll"] == pytest.approx(exact, abs=0.06)
    assert metrics["elbo_nll"] > exact + 0.4


@pytest.mark.parametrize("kind", ["vae", "conditional", "independent"])
def test_posteriors_equal_to_the_prior_and_uniform_decoders(kind):
    model, tokenizer, _ = tiny(kind)
    for parameter in model.parameters():
        parameter.data.zero_()
    metrics = evaluate_sentences(model, tokenizer, SENTENCES)
    assert (metrics["kl"], metrics["active_units"]) == (0, 0)
    assert metrics["mutual_information"] == pytest.approx(0, abs=1e-5)
    assert metrics["reconstruction_perplexity"] == pytest.approx(tokenizer.vocab_size)
    if kind == "vae":
        assert metrics["importance_weighted_perplexity"] == pytest.approx(tokenizer.vocab_size)
    else:
        assert metrics["tree_reconstruction_perplexity"] == pytest.approx(tokenizer.tree_vocab_size)


def test_the_figures_add_up():
    metrics = evaluate_sentences(*tiny("conditional")[:2], SENTENCES)
    assert metrics["kl"] == pytest.approx(metrics["sentence_kl"] + metrics["tree_kl"])
    parts = metrics["reconstruction_nll"] + metrics["tree_reconstruction_nll"] + metrics["kl"]
    assert metrics["elbo_nll"] == pytest.approx(parts)
    assert metrics["elbo_perplexity"] == pytest.approx(math.exp(4 * parts / (15 + 4)), rel=1e-5)
    assert (metrics["examples"], metrics["words"], metrics["unknown_words"]) == (4, 15, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_log_probability_depends_on_its_sentence_alone(kind):
    model, tokenizer, _ = tiny(kind)
    alone = [log_probabilities(model, tokenizer, [sentence])[0] for sentence in SENTENCES[1:]]
    assert log_probabilities(model, tokenizer, SENTENCES[1:]) == pytest.approx(alone, abs=1e-4)
    assert log_probabilities(model, tokenizer, []) == []


def test_mutual_information_and_active_units_of_a_known_channel():
    torch.manual_seed(0)
    mean = torch.randn(3000, 3) * torch.tensor([2.0, 0.2, 0.05])
    posterior = Gaussian(mean, torch.zeros_like(mean))
    latent = Latent(posterior.draw(torch.randn_like(mean)), posterior, None)
    expected = sum(math.log1p(std**2) / 2 for std in (2, 0.2, 0.05))
    assert latent_use.mutual_information(latent) == pytest.approx(expected, abs=0.06)
    assert latent_use.active_units(latent) == 2


@pytest.mark.parametrize(("gap", "information"), [(0, 0), (10, math.log(2))])
def test_the_probe_finds_the_information_that_is_there(gap, information, monkeypatch):
    monkeypatch.setattr(probe, "STEPS", 100)
    torch.manual_seed(0)
    classes = torch.arange(3000) % 2
    features = torch.randn(3000, 4) + gap * classes[:, None]
    found = probe.probe(features[:2500], classes[:2500], features[2500:], classes[2500:])
    assert found["information"] == pytest.approx(information, abs=0.02)
    assert found["accuracy"] == pytest.approx(1 if gap else 0.5, abs=0.06)


def test_a_sentence_past_the_limit_is_refused():
    model, tokenizer, _ = tiny("vae", max_sentence_length=5)
    with pytest.raises(InputError, match="6 words, over the limit of 5"):
        evaluate_sentences(model, tokenizer, SENTENCES)
