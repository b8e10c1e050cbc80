"""Scoring sentences with their trees, under a language model or a model with latents,
and how much those latents are used.

docs/sivae.md defines each figure.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.evaluation import Progress
from syntax_models.evaluation.sentence_batches import (
    WORDS_AT_ONCE,
    check_lengths,
    encode_sentences,
    sorted_batches,
)
from syntax_models.models.common.sentences import lengths_of
from syntax_models.models.common.sentences.latents import Latent
from syntax_models.models.common.sentences.modeling import VariationalModel, evaluating
from syntax_models.models.common.tokenization.vocabulary import UNK

DEFAULT_SAMPLES = 32
# Burda et al. (2016): a unit is active if its posterior mean has more variance than this.
ACTIVE_VARIANCE = 0.01
# The estimate compares each sentence with every other, and cannot exceed the log of their number.
MAX_COMPARED = 2000
_ROWS_AT_ONCE = 50


@dataclass
class SentenceScores:
    columns: dict[str, Tensor]
    """A value for each sentence, in the order given."""
    latents: dict[str, Latent]
    """One draw for each sentence, in that order too."""


def log_probabilities(
    model: Any,
    tokenizer: Any,
    sentences: Sequence[Sentence],
    *,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[float]:
    """log p(x), or for SIVAE log p(x, y) with each sentence's own tree.

    With latents it is the importance-weighted bound. All sentences get the same noise, so a score
    depends on its sentence alone, and most of the noise cancels when two are compared.
    """
    if not sentences:
        return []
    scores = score_sentences(model, tokenizer, sentences, samples, seed, progress, same_noise=True)
    return (-scores.columns["importance_weighted_nll"]).tolist()


def evaluate_sentences(
    model: Any,
    tokenizer: Any,
    sentences: Sequence[Sentence],
    *,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, float]:
    """Negative log-likelihoods and KL in nats a sentence, and perplexities a word or symbol."""
    if not sentences:
        raise InputError("there are no sentences to evaluate")
    scores = score_sentences(model, tokenizer, sentences, samples, seed, progress)
    means = {name: column.mean().item() for name, column in scores.columns.items()}
    metrics: dict[str, float] = {"examples": len(sentences)}
    for name in ("reconstruction", "tree_reconstruction", "elbo", "importance_weighted"):
        if (nll := means.get(f"{name}_nll")) is not None:
            each = nll / (1 + means["symbols" if name == "tree_reconstruction" else "words"])
            metrics[f"{name}_nll"] = nll
            metrics[f"{name}_perplexity"] = math.inf if each > 700 else math.exp(each)
    metrics["perplexity"] = metrics["importance_weighted_perplexity"]
    metrics["kl"] = float(sum(means[f"{name}_kl"] for name in scores.latents))
    metrics |= {"mutual_information": 0.0, "active_units": 0}
    for name, latent in scores.latents.items():
        prefix = "" if name == "sentence" else f"{name}_"
        metrics[f"{name}_kl"] = means[f"{name}_kl"]
        metrics[f"{prefix}mutual_information"] = mutual_information(latent)
        metrics[f"{prefix}active_units"] = active_units(latent)
    return metrics | {name: int(scores.columns[name].sum()) for name in ("words", "unknown_words")}


def score_sentences(
    model: Any,
    tokenizer: Any,
    sentences: Sequence[Sentence],
    samples: int,
    seed: int,
    progress: Progress | None = None,
    same_noise: bool = False,
) -> SentenceScores:
    if samples < 1:
        raise InputError(f"the number of samples must be at least 1, not {samples}")
    check_lengths(model.config, sentences)
    rows = encode_sentences(tokenizer, sentences)
    variational = isinstance(model, VariationalModel)
    order: list[int] = []
    columns, latents = defaultdict(list), defaultdict(list)
    with evaluating(model):
        for places, batch in sorted_batches(rows, samples if variational else 1, model.device):
            drawn: dict[str, Latent] = {}
            if variational:
                streams = [0 if same_noise else place for place in places]
                values, drawn = _bounds(model, batch, _noise(model, streams, samples, seed))
            else:
                names = ("reconstruction_nll", "elbo_nll", "importance_weighted_nll")
                values = dict.fromkeys(names, -model(**batch).log_likelihood)
            values["words"] = lengths_of(batch["input_ids"])
            values["unknown_words"] = (batch["input_ids"] == UNK).sum(1)
            if "tree_ids" in batch:
                values["symbols"] = lengths_of(model.checked_trees(batch["tree_ids"]))
            for name, value in values.items():
                columns[name].append(value.cpu().double())
            for name, latent in drawn.items():
                latents[name].append(latent)
            order += places
            if progress:
                progress(len(order) / len(rows))
    back = torch.tensor(order).argsort()
    return SentenceScores(
        {name: torch.cat(parts)[back] for name, parts in columns.items()},
        {name: joined(parts, back) for name, parts in latents.items()},
    )


def _noise(model: Any, streams: list[int], samples: int, seed: int) -> Tensor:
    """A row's noise depends on its stream and the seed, and never on the batch."""
    shape = samples, model.noise_size
    rows = [np.random.default_rng([seed, stream]).standard_normal(shape) for stream in streams]
    return torch.from_numpy(np.stack(rows)).to(model.device, model.dtype)


def _bounds(
    model: Any, batch: dict[str, Tensor], noise: Tensor
) -> tuple[dict[str, Tensor], dict[str, Latent]]:
    draws = defaultdict(list)
    for part in noise.split(max(1, WORDS_AT_ONCE // (1 + batch["input_ids"].numel())), 1):
        inference = model.infer(**batch, noise=part)
        draws["weights"].append(inference.log_weights())
        draws["elbo_nll"].append(-inference.elbo())
        for name, latent in inference.latents.items():
            prefix = "" if name == "sentence" else f"{name}_"
            draws[f"{prefix}reconstruction_nll"].append(-inference.log_likelihoods[name])
            draws[f"{name}_kl"].append(latent.kl().sum(2))
    weights = torch.cat(draws.pop("weights"), 1)
    values = {name: torch.cat(parts, 1).mean(1) for name, parts in draws.items()}
    values["importance_weighted_nll"] = math.log(weights.shape[1]) - weights.logsumexp(1)
    return values, {name: first_draw(z) for name, z in inference.latents.items()}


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
