"""How much a sentence's latent says about its template, by a classifier trained afterwards."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.evaluation.sentences import check_lengths, sorted_batches, word_rows
from syntax_models.models.common.modeling import evaluating
from syntax_models.models.common.sentences.modeling import VariationalModel
from syntax_models.trees.linear import template_of

MIN_SENTENCES, MAX_SENTENCES = 20, 20_000
CLASSES = 32
HIDDEN_SIZE = 256
STEPS, BATCH_SIZE, CHECK_EVERY = 1500, 256, 25

Features = Float[Tensor, "rows size"]
Classes = Int[Tensor, " rows"]


def probe_templates(
    model: Any, tokenizer: Any, train: Sequence[Sentence], test: Sequence[Sentence], seed: int = 0
) -> dict[str, dict[str, float]]:
    """Figures on `test`, for a probe of a draw of z_x and for one of its posterior mean.

    The classes are the 31 commonest templates of `train`, and one for all the rest.
    """
    if not isinstance(model, VariationalModel):
        raise InputError(f"a {model.config.model_type} model has no latent to probe")
    if len(train) < MIN_SENTENCES:
        raise InputError(f"a probe needs {MIN_SENTENCES} trees to learn from, not {len(train)}")
    chosen = np.random.default_rng(seed).permutation(len(train))[:MAX_SENTENCES]
    sentences, split = [*(train[place] for place in chosen), *test], len(chosen)
    check_lengths(model.config, sentences)
    templates = [template_of(sentence.tree) for sentence in sentences]
    commonest = Counter(templates[:split]).most_common(CLASSES - 1)
    numbers = {template: number for number, (template, _) in enumerate(commonest, 1)}
    classes = torch.tensor([numbers.get(template, 0) for template in templates])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return {
            name: probe(features[:split], classes[:split], features[split:], classes[split:])
            for name, features in _latents(model, tokenizer, sentences).items()
        }


def _latents(model: Any, tokenizer: Any, sentences: Sequence[Sentence]) -> dict[str, Features]:
    draws, means = torch.empty(2, len(sentences), model.config.latent_size)
    with evaluating(model):
        for places, batch in sorted_batches(word_rows(tokenizer, sentences), model.device):
            posterior = model.sentence_posterior(batch["input_ids"])
            noise = torch.randn(posterior.mean.shape).to(posterior.mean)
            draws[places] = posterior.draw(noise)[:, 0].float().cpu()
            means[places] = posterior.mean[:, 0].float().cpu()
    return {"draw": draws, "mean": means}


@torch.enable_grad()
def probe(train: Features, known: Classes, test: Features, wanted: Classes) -> dict[str, float]:
    """Fit an MLP, stopped by a tenth of `train`, and score it on `test`.

    `information` is the cross-entropy of the classes' shares (`entropy`) less the MLP's, in nats:
    an estimate from below of the mutual information.
    """
    centre, scale = train.mean(0), train.std(0).clamp(min=1e-6)
    train, test = (train - centre) / scale, (test - centre) / scale
    shares = (known.bincount(minlength=CLASSES) + 0.5).log().log_softmax(0)
    network = nn.Sequential(
        nn.Linear(train.shape[1], HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, CLASSES)
    )
    for parameter in network[2].parameters():  # It starts by guessing the shares.
        nn.init.zeros_(parameter)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.003, fused=True)
    held, best, guesses = len(train) // 10, math.inf, shares.expand(len(test), -1)
    for step in range(STEPS + 1):
        if step % CHECK_EVERY == 0:
            with torch.no_grad():
                loss = functional.cross_entropy(network(train[:held]) + shares, known[:held])
                if loss < best:
                    best, guesses = loss.item(), network(test) + shares
        rows = torch.randint(held, len(train), (BATCH_SIZE,))
        optimizer.zero_grad()
        functional.cross_entropy(network(train[rows]) + shares, known[rows]).backward()
        optimizer.step()
    entropy = -shares[wanted].mean().item()
    return {
        "information": entropy - functional.cross_entropy(guesses, wanted).item(),
        "entropy": entropy,
        "accuracy": (guesses.argmax(1) == wanted).double().mean().item(),
        "majority_accuracy": (shares.argmax() == wanted).double().mean().item(),
    }
