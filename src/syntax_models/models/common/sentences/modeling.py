"""The base of the neural sentence models, and of those among them that have latents."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from jaxtyping import Float
from torch import Tensor

from syntax_models.errors import InputError
from syntax_models.models.common.modeling import LikelihoodOutput, SyntaxModel
from syntax_models.models.common.sentences import Ids, tidy
from syntax_models.models.common.sentences.generation import (
    LatentGenerationSettings,
    Randomness,
    SentenceGenerationSettings,
    check_count,
)
from syntax_models.models.common.sentences.latents import Distribution, Latent, LatentHead, Vector

Noise = Float[Tensor, "batch samples noise"]


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """No dropout and no gradients; afterwards the model is in the mode it was in."""
    was_training = model.training
    try:
        with torch.no_grad():
            model.eval()
            yield
    finally:
        model.train(was_training)


class SentenceModel(SyntaxModel):
    generation_settings: ClassVar[type[Any]] = SentenceGenerationSettings

    def checked_words(self, ids: Ids, attention_mask: Ids | None = None) -> Ids:
        ids, limit = tidy(ids, attention_mask), self.config.max_sentence_length
        if ids.shape[1] > limit:
            raise InputError(
                f"a sentence has {ids.shape[1]:,} words, over the limit of {limit:,} "
                "(max_sentence_length)"
            )
        return ids

    def randomness(self, settings: Any, keys: Iterable[Sequence[int]]) -> Randomness:
        return Randomness(settings.seed, keys, next(self.parameters()))

    def numbered_rows(self, count: int, given: dict[str, Any]) -> tuple[Any, Randomness]:
        """The settings and the random numbers for `count` results that have no input each."""
        check_count("the number of samples", count)
        settings = self.resolve_generation(given.pop("generation_config", None), given)
        return settings, self.randomness(settings, ([row] for row in range(count)))


@dataclass
class Inference:
    """Draws of the latents for a batch, and what each decoder scores under each draw.

    Both are by name: "sentence", and for SIVAE also "tree".
    """

    latents: dict[str, Latent]
    log_likelihoods: dict[str, Float[Tensor, "batch samples"]]

    def reconstruction(self) -> Float[Tensor, "batch samples"]:
        return torch.stack(list(self.log_likelihoods.values())).sum(0)

    def elbo(self) -> Float[Tensor, "batch samples"]:
        return self.reconstruction() - sum(each.kl().sum(2) for each in self.latents.values())

    def log_weights(self) -> Float[Tensor, "batch samples"]:
        """log p(x, y, z) - log q(z | x, y)."""
        return self.reconstruction() + sum(each.log_ratio() for each in self.latents.values())


class VariationalModel(SentenceModel):
    generation_settings: ClassVar[type[Any]] = LatentGenerationSettings
    sentence_head: LatentHead
    _progress = 1.0

    @property
    def noise_size(self) -> int:
        """How many normal numbers one draw of all the latents takes."""
        return self.config.latent_size

    def infer(self, *args: Any, **kwargs: Any) -> Inference:
        """Takes `forward`'s tensors and `noise`: one draw for each sample in it."""
        raise NotImplementedError

    def sentence_posterior(self, words: Ids) -> Distribution:
        """q(z_x | x), shaped (batch, 1, latent)."""
        raise NotImplementedError

    def sentence_latent(
        self, words: Ids | None, temperature: float, randomness: Randomness
    ) -> Vector:
        """A draw of z_x for each row, from its posterior or, with no words, from the prior."""
        noise = randomness.normal(self.config.latent_size)[:, None]
        if words is None:
            return self.sentence_head.standard_prior().draw(noise, temperature)
        return self.sentence_posterior(words).draw(noise, temperature)

    def path_settings(
        self, words: Ids, steps: int, given: dict[str, Any]
    ) -> tuple[Any, Randomness]:
        if len(words) != 2:
            raise InputError(f"an interpolation is between 2 sentences, not {len(words)}")
        check_count("steps", steps, least=2)
        return self.numbered_rows(steps, given)

    def set_training_progress(self, fraction: float) -> None:
        self._progress = fraction

    def kl_weight(self) -> float:
        """Rises in a line from 0 over the first `kl_warmup` of the run, then stays."""
        warmup = self.config.kl_warmup
        return self.config.kl_weight * (min(1.0, self._progress / warmup) if warmup else 1.0)

    def noise_for(self, rows: int) -> Noise:
        """Fresh noise in training. Otherwise one fixed draw, so that a score is repeatable."""
        if self.training:
            return torch.randn(rows, 1, self.noise_size).to(self.device, self.dtype)
        fixed = torch.randn(self.noise_size, generator=torch.Generator().manual_seed(0))
        return fixed.to(self.device, self.dtype).expand(rows, 1, -1)

    def objective(self, inference: Inference, penalty: Tensor | float = 0.0) -> LikelihoodOutput:
        """The loss, in nats a sentence, and each row's ELBO. Outside training, loss is -ELBO."""
        elbo = inference.elbo().mean(1)
        if not self.training:
            return LikelihoodOutput(loss=-elbo.mean(), log_likelihood=elbo)
        by_dimension = torch.cat([each.kl().mean((0, 1)) for each in inference.latents.values()])
        kl = by_dimension.clamp(min=self.config.free_bits).sum()
        loss = self.kl_weight() * kl - inference.reconstruction().mean() + penalty
        return LikelihoodOutput(loss=loss, log_likelihood=elbo)
