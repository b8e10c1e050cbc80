"""The base of the neural sentence models, and of those among them that have latents."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from jaxtyping import Float
from torch import Tensor
from transformers import GenerationConfig

from syntax_models.errors import InputError
from syntax_models.models.common.modeling import LikelihoodOutput, SyntaxModel, evaluating
from syntax_models.models.common.sentences import Ids, generation, tidy
from syntax_models.models.common.sentences.generation import Randomness, Search, SentenceOutput
from syntax_models.models.common.sentences.latents import Distribution, Latent, LatentHead, Vector
from syntax_models.models.common.tokenization.vocabulary import UNK

Noise = Float[Tensor, "batch samples noise"]


class SentenceModel(SyntaxModel):
    generation_settings: ClassVar[type[Any]] = generation.SentenceGenerationSettings

    def fixed_vocabulary(self) -> str | None:
        if getattr(self.config, "bag", False):
            return "its lexicon was learnt with it"
        if getattr(self.config, "shortlist_size", None):
            return "its softmax groups the words by frequency (shortlist_size)"
        return None

    def generate(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        *,
        generation_config: GenerationConfig | None = None,
        num_return_sequences: int = 1,
        return_dict_in_generate: bool = False,
        **given: Any,
    ) -> Ids | SentenceOutput:
        """A language model's next words for each row, or a VAE's reconstruction of it.

        SIVAE rewrites each sentence in the syntax of `tree_ids`, or else of a z_y from the prior.
        """
        settings = self.resolve_generation(generation_config, given)
        words = self.checked_words(input_ids, attention_mask)
        trees = self._given_trees(tree_ids, len(words))
        search = self.search_for(words, settings, num_return_sequences)
        trees = None if trees is None else trees.repeat_interleave(search.draws, 0)
        with evaluating(self):
            output = self._generate(words.repeat_interleave(search.draws, 0), trees, search)
        return output if return_dict_in_generate else output["sequences"]

    def _generate(self, words: Ids, trees: Ids | None, search: Search) -> SentenceOutput:
        raise NotImplementedError

    def _given_trees(self, tree_ids: Ids | None, rows: int) -> Ids | None:
        if tree_ids is not None:
            raise InputError(f"{type(self).__name__} reads no trees, so it takes no tree_ids")
        return None

    def checked_words(self, ids: Ids, attention_mask: Ids | None = None) -> Ids:
        ids, limit = tidy(ids, attention_mask), self.config.max_sentence_length
        if ids.shape[1] > limit:
            raise InputError(
                f"a sentence has {ids.shape[1]:,} words, over the limit of {limit:,} "
                "(max_sentence_length)"
            )
        return ids

    def search_for(self, words: Ids, settings: Any, count: int = 1) -> Search:
        """For `count` results of each row, whose random numbers depend on its words alone."""
        draws, ranks = generation.draws_and_ranks(settings, count)
        keys = ([draw, *filter(None, row)] for row in words.tolist() for draw in range(draws))
        randomness = Randomness(settings.seed, keys, next(self.parameters()))
        return Search(settings, randomness, draws, ranks)

    def numbered_search(self, count: int, given: dict[str, Any]) -> Search:
        """For `count` results that have no input each."""
        generation.check_count("the number of samples", count)
        settings = self.resolve_generation(given.pop("generation_config", None), given)
        keys = ([row] for row in range(count))
        randomness = Randomness(settings.seed, keys, next(self.parameters()))
        return Search(settings, randomness, bans_unknown=getattr(settings, "avoid_unknown", False))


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
    generation_settings: ClassVar[type[Any]] = generation.LatentGenerationSettings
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

    def sample(self, count: int, **given: Any) -> SentenceOutput:
        """Sentences from the prior, with their trees if the model has any."""
        search = self.numbered_search(count, given)
        with evaluating(self):
            return self._generate(None, None, search)

    def interpolate(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        tree_ids: Ids | None = None,
        *,
        steps: int = 5,
        **given: Any,
    ) -> SentenceOutput:
        """`steps` sentences along a line between the latents of two, both ends included."""
        words = self.checked_words(input_ids, attention_mask)
        if len(words) != 2:
            raise InputError(f"an interpolation is between 2 sentences, not {len(words)}")
        generation.check_count("steps", steps, least=2)
        search, trees = self.numbered_search(steps, given), self._given_trees(tree_ids, 2)
        search = replace(search, bans_unknown=search.bans_unknown and UNK not in words)
        with evaluating(self):
            ends = self._latents(words, trees, self.search_for(words, search.settings))
            path = [self.sentence_head.path(each, steps) for each in ends]
            # A point between two means is no sentence's mean, so it is read as a noisy draw.
            along = torch.linspace(0, 1, steps).to(path[0])[:, None, None]
            path[0] = self.message(path[0][..., : self.config.latent_size], 6 * along * (1 - along))
            return self._write_path(path, words, trees, search)

    def _generate(self, words: Ids | None, trees: Ids | None, search: Search) -> SentenceOutput:
        return self._write(self._latents(words, trees, search), words, trees, search)

    def _latents(self, words: Ids | None, trees: Ids | None, search: Search) -> list[Vector]:
        """z_x's message, then any other latent: from the posterior or, with no input, the prior."""
        settings = search.settings
        noise = search.randomness.normal(self.config.latent_size)[:, None]
        if words is None:
            drawn = self.sentence_head.standard_prior().draw(noise, settings.prior_temperature)
            return [self.message(drawn, 1.0)]
        level = settings.latent_temperature or 0
        return [self.message(self.sentence_posterior(words).draw(noise, level), level)]

    def infer_sentence(self, words: Ids, noise: Noise) -> tuple[Latent, Vector]:
        """Draws of z_x, and their messages. In training, each row has its own level of noise."""
        posterior = self.sentence_posterior(words)
        level: Tensor | float = 1.0
        if self.training and self.config.varies_noise:
            level = noise.new_empty(len(noise), 1, 1).uniform_(self.config.least_noise, 1)
        drawn = posterior.draw(noise, level)
        latent = Latent(drawn, posterior, self.sentence_head.standard_prior())
        return latent, self.message(drawn, level)

    def message(self, z_x: Vector, level: Tensor | float) -> Vector:
        """What the decoders get: z_x and, with `least_noise`, how far to trust it."""
        if not self.config.varies_noise:
            return z_x
        levels = (torch.zeros_like(z_x[..., :1]) + level).clamp(self.config.least_noise, 1)
        return torch.cat([z_x, 4 * levels - 2], -1)  # On about the scale of z_x's own units.

    def _write_path(
        self, path: list[Vector], words: Ids, trees: Ids | None, search: Search
    ) -> SentenceOutput:
        """`words` and `trees` are those of the path's two ends."""
        return self._write(path, None, None, search)

    def _write(
        self, latents: list[Vector], words: Ids | None, trees: Ids | None, search: Search
    ) -> SentenceOutput:
        raise NotImplementedError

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
