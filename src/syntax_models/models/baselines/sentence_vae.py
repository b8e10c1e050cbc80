"""The sentence VAE of Bowman et al. (2016): SIVAE with no tree."""

from torch import nn

from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentences import Ids
from syntax_models.models.common.sentences.configuration import VariationalConfig
from syntax_models.models.common.sentences.generation import Search, SentenceOutput
from syntax_models.models.common.sentences.latents import Distribution, Vector
from syntax_models.models.common.sentences.layers import SequenceEncoder
from syntax_models.models.common.sentences.modeling import Inference, Noise, VariationalModel


class SentenceVAEConfig(VariationalConfig):
    model_type = "sentence_vae"


class SentenceVAE(VariationalModel):
    """`generate` reconstructs each sentence, or with a `latent_temperature` varies it."""

    config: SentenceVAEConfig

    def __init__(self, config: SentenceVAEConfig) -> None:
        super().__init__(config)
        self.sentence_encoder = SequenceEncoder(config.embedding_size, config.encoder_size)
        self.sentence_head = config.latent_head(2 * config.encoder_size, config.latent_size)
        self.decoder = config.word_decoder(config.message_size)
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.decoder.embedding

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
        latent, message = self.infer_sentence(words, noise)
        repeated = targets.repeat_interleave(noise.shape[1], 0)
        scores, _ = self.decoder(repeated, message.flatten(0, 1))
        return Inference({"sentence": latent}, {"sentence": scores.view(noise.shape[:2])})

    def _write(
        self, latents: list[Vector], words: Ids | None, trees: Ids | None, search: Search
    ) -> SentenceOutput:
        decoder, state = self.decoder, self.decoder.start(latents[0][:, 0])
        return SentenceOutput(*search.run(decoder.step, state, greedy_step=decoder.greedy_step))

    def sentence_posterior(self, words: Ids) -> Distribution:
        """q(z | x), shaped (batch, 1, latent)."""
        return self.sentence_head(self.sentence_encoder(words, self.decoder.embedding)[:, None])
