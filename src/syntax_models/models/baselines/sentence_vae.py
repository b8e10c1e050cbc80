"""The sentence VAE of Bowman et al. (2016): SIVAE with no tree."""

from typing import Any

from transformers import GenerationConfig

from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentences import Ids
from syntax_models.models.common.sentences.configuration import VariationalConfig
from syntax_models.models.common.sentences.generation import (
    Randomness,
    SentenceOutput,
    draw_keys,
    draws_and_ranks,
    search,
)
from syntax_models.models.common.sentences.latents import Distribution, Latent, Vector
from syntax_models.models.common.sentences.layers import SequenceEncoder
from syntax_models.models.common.sentences.modeling import (
    Inference,
    Noise,
    VariationalModel,
    evaluating,
)


class SentenceVAEConfig(VariationalConfig):
    model_type = "sentence_vae"


class SentenceVAE(VariationalModel):
    config: SentenceVAEConfig

    def __init__(self, config: SentenceVAEConfig) -> None:
        super().__init__(config)
        self.sentence_encoder = SequenceEncoder(config.embedding_size, config.encoder_size)
        self.sentence_head = config.latent_head(2 * config.encoder_size, config.latent_size)
        self.decoder = config.word_decoder(config.latent_size)
        self.post_init()

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, labels: Ids | None = None
    ) -> LikelihoodOutput:
        """The loss, and each row's ELBO from one draw. `labels` default to `input_ids`."""
        noise = self.noise_for(len(input_ids))
        return self.objective(self.infer(input_ids, attention_mask, labels, noise=noise))

    def infer(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        labels: Ids | None = None,
        *,
        noise: Noise,
    ) -> Inference:
        words = self.checked_words(input_ids, attention_mask)
        targets = words if labels is None else self.checked_words(labels)
        posterior = self.sentence_posterior(words)
        latent = Latent(posterior.draw(noise), posterior, self.sentence_head.standard_prior())
        repeated = targets.repeat_interleave(noise.shape[1], 0)
        scores, _ = self.decoder(repeated, latent.value.flatten(0, 1))
        return Inference({"sentence": latent}, {"sentence": scores.view(noise.shape[:2])})

    def generate(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        *,
        generation_config: GenerationConfig | None = None,
        num_return_sequences: int = 1,
        return_dict_in_generate: bool = False,
        **given: Any,
    ) -> Ids | SentenceOutput:
        """Reconstruct each sentence, or with a `latent_temperature` vary it."""
        settings = self.resolve_generation(generation_config, given)
        draws, ranks = draws_and_ranks(settings, num_return_sequences)
        words = self.checked_words(input_ids, attention_mask)
        randomness = self.randomness(settings, draw_keys(words, draws))
        words = words.repeat_interleave(draws, 0)
        with evaluating(self):
            latent = self.sentence_latent(words, settings.latent_temperature or 0, randomness)
            output = self._write(latent, settings, randomness, ranks)
        return output if return_dict_in_generate else output["sequences"]

    def sample(self, count: int, **given: Any) -> SentenceOutput:
        """Sentences from the prior."""
        settings, randomness = self.numbered_rows(count, given)
        with evaluating(self):
            latent = self.sentence_latent(None, settings.prior_temperature, randomness)
            return self._write(latent, settings, randomness)

    def interpolate(
        self, input_ids: Ids, attention_mask: Ids | None = None, *, steps: int = 5, **given: Any
    ) -> SentenceOutput:
        """`steps` sentences along a line between the latents of two, both ends included."""
        words = self.checked_words(input_ids, attention_mask)
        settings, randomness = self.path_settings(words, steps, given)
        with evaluating(self):
            at_ends = self.randomness(settings, draw_keys(words, 1))
            ends = self.sentence_latent(words, settings.latent_temperature or 0, at_ends)
            return self._write(self.sentence_head.path(ends, steps), settings, randomness)

    def _write(
        self, latent: Vector, settings: Any, randomness: Randomness, ranks: int = 1
    ) -> SentenceOutput:
        state = self.decoder.start(latent[:, 0])
        step, greedy = self.decoder.step, self.decoder.greedy_step
        return SentenceOutput(*search(step, state, settings, randomness, ranks, greedy_step=greedy))

    def sentence_posterior(self, words: Ids) -> Distribution:
        """q(z | x), shaped (batch, 1, latent)."""
        return self.sentence_head(self.sentence_encoder(words, self.decoder.embedding)[:, None])
