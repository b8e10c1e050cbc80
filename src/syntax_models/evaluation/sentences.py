"""Scoring sentences with their trees, under a language model or a model with latents,
and how much those latents are used.

docs/sivae.md defines each figure.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.evaluation import Progress
from syntax_models.models.common.modeling import evaluating
from syntax_models.models.common.sentences import lengths_of
from syntax_models.models.common.sentences.latents import Latent
from syntax_models.models.common.sentences.modeling import VariationalModel
from syntax_models.models.common.tokenization.vocabulary import PAD, UNK
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.trees.linear import tree_symbols

Row = dict[str, list[int]]

# Bounds the memory of scoring, whatever the lengths and the number of samples.
WORDS_AT_ONCE = 2500
DEFAULT_SAMPLES = 32
# Burda et al. (2016): a unit is active if its posterior mean has more variance than this.
ACTIVE_VARIANCE = 0.01
# The estimate compares each sentence with every other, and cannot exceed the log of their number.
MAX_COMPARED = 2000
_ROWS_AT_ONCE = 50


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
    scores, _ = _score(model, tokenizer, sentences, samples, seed, progress, same_noise=True)
    return (-scores["importance_weighted_nll"]).tolist()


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
    scores, latents = _score(model, tokenizer, sentences, samples, seed, progress)
    means = {name: column.mean().item() for name, column in scores.items()}
    metrics: dict[str, float] = {"examples": len(sentences)}
    for name in ("reconstruction", "tree_reconstruction", "elbo", "importance_weighted"):
        if (nll := means.get(f"{name}_nll")) is not None:
            each = nll / (1 + means["symbols" if name == "tree_reconstruction" else "words"])
            metrics[f"{name}_nll"] = nll
            metrics[f"{name}_perplexity"] = math.inf if each > 700 else math.exp(each)
    metrics["perplexity"] = metrics["importance_weighted_perplexity"]
    metrics["kl"] = float(sum(means[f"{name}_kl"] for name in latents))
    metrics |= {"mutual_information": 0.0, "active_units": 0}
    for name, latent in latents.items():
        prefix = "" if name == "sentence" else f"{name}_"
        metrics[f"{name}_kl"] = means[f"{name}_kl"]
        metrics[f"{prefix}mutual_information"] = mutual_information(latent)
        metrics[f"{prefix}active_units"] = active_units(latent)
    return metrics | {name: int(scores[name].sum()) for name in ("words", "unknown_words")}


def _score(
    model: Any,
    tokenizer: Any,
    sentences: Sequence[Sentence],
    samples: int,
    seed: int,
    progress: Progress | None = None,
    same_noise: bool = False,
) -> tuple[dict[str, Tensor], dict[str, Latent]]:
    """For each sentence, in the order given: its figures, and one draw of its latents."""
    if samples < 1:
        raise InputError(f"the number of samples must be at least 1, not {samples}")
    check_lengths(model.config, sentences)
    rows = encode_sentences(tokenizer, sentences)
    variational = isinstance(model, VariationalModel)
    order: list[int] = []
    columns, latents = defaultdict(list), defaultdict(list)
    words_at_once = WORDS_AT_ONCE // samples if variational else WORDS_AT_ONCE
    with evaluating(model):
        for places, batch in sorted_batches(rows, model.device, words_at_once):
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

    def in_order(*parts: Tensor) -> Tensor:
        return torch.cat(parts)[back]

    scores = {name: in_order(*parts) for name, parts in columns.items()}
    return scores, {name: _mapped(in_order, *parts) for name, parts in latents.items()}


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
    first_draws = {
        name: _mapped(lambda tensor: tensor[:, 0].clone(), latent)
        for name, latent in inference.latents.items()
    }
    return values, first_draws


def _mapped(function: Callable[..., Tensor], *latents: Latent) -> Latent:
    """`function` of the latents' draws, and of each parameter of their posteriors."""
    parameters = {
        name: function(*(getattr(latent.posterior, name) for latent in latents))
        for name, value in vars(latents[0].posterior).items()
        if torch.is_tensor(value)
    }
    values = function(*(latent.value for latent in latents))
    return Latent(values, replace(latents[0].posterior, **parameters), None)


def active_units(latent: Latent) -> int:
    return int((latent.posterior.mean.var(0, correction=0) > ACTIVE_VARIANCE).sum())


def mutual_information(latent: Latent) -> float:
    """The mean of log q(z | x) - log mean_x' q(z | x'), over one draw of z for each x."""
    stride = math.ceil(len(latent.value) / MAX_COMPARED)
    values, posterior, _ = _mapped(lambda tensor: tensor[::stride], latent)
    pooled = [
        posterior.log_density(part[:, None]).logsumexp(1) for part in values.split(_ROWS_AT_ONCE)
    ]
    ratios = posterior.log_density(values) - torch.cat(pooled)
    return ratios.cpu().double().mean().item() + math.log(len(values))


def word_rows(tokenizer: Any, sentences: Sequence[Sentence]) -> list[Row]:
    texts = [tokenizer.join(sentence.words) for sentence in sentences]
    return [{"input_ids": ids} for ids in tokenizer(texts)["input_ids"]]


def encode_sentences(tokenizer: Any, sentences: Sequence[Sentence]) -> list[Row]:
    """Unpadded `input_ids` and, for a model that reads trees, `tree_ids`."""
    rows = word_rows(tokenizer, sentences)
    if isinstance(tokenizer, SIVAETokenizer):
        for row, sentence in zip(rows, sentences, strict=True):
            row["tree_ids"] = tokenizer.encode_tree(tree_symbols(sentence.tree))
    return rows


def length_key(row: Mapping[str, Sequence[int]]) -> int:
    """Sorts by words and then by symbols, so that neither needs much padding."""
    return (len(row["input_ids"]) << 20) + len(row.get("tree_ids", ()))


def collate_sentences(rows: Sequence[Row]) -> dict[str, Tensor]:
    tensors = {}
    for name in rows[0]:
        width = max(len(row[name]) for row in rows)
        padded = [row[name] + [PAD] * (width - len(row[name])) for row in rows]
        tensors[name] = torch.tensor(padded, dtype=torch.long)
    return {"attention_mask": (tensors["input_ids"] != PAD).long()} | tensors


def sorted_batches(
    rows: Sequence[Row], device: torch.device, words_at_once: int = WORDS_AT_ONCE
) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """The places of each batch's rows, and its tensors, longest first."""
    order = sorted(range(len(rows)), key=lambda place: -length_key(rows[place]))
    start = 0
    while start < len(order):
        longest = len(rows[order[start]]["input_ids"]) + 1
        places = order[start : start + max(1, words_at_once // longest)]
        batch = collate_sentences([rows[place] for place in places])
        yield places, {name: tensor.to(device) for name, tensor in batch.items()}
        start += len(places)


def check_lengths(config: Any, sentences: Sequence[Sentence]) -> None:
    for sentence in sentences:
        if complaint := too_long(config, sentence):
            raise InputError(complaint)


def too_long(config: Any, sentence: Sentence) -> str | None:
    """Where a sentence is and which of the model's limits it passes, if it does."""
    # Brackets give a quick upper bound; ROOT is a symbol only over several children.
    symbols = 2 * sentence.tree.count("(")
    if symbols > getattr(config, "max_tree_length", symbols):
        symbols = len(tree_symbols(sentence.tree))
    sizes = {
        "max_sentence_length": ("sentence", len(sentence.words), "words"),
        "max_tree_length": ("tree", symbols, "symbols"),
    }
    for name, (what, size, unit) in sizes.items():
        if size > (limit := getattr(config, name, size)):
            place = f"{sentence.origin}: " if sentence.origin else ""
            return (
                f"{place}the {what} has {size:,} {unit}, over the limit of {limit:,} (model.{name})"
            )
    return None
