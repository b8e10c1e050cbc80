"""The sentence VAE of Bowman et al. (2016): SIVAE with no tree."""

from syntax_models.models.common.latents import Distribution, Latent
from syntax_models.models.common.lstm_layers import SequenceEncoder
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentence_config import VariationalConfig
from syntax_models.models.common.sentence_model import Inference, Noise, VariationalModel
from syntax_models.models.common.sequences import Ids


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

    def sentence_posterior(self, words: Ids) -> Distribution:
        """q(z | x), shaped (batch, 1, latent)."""
        return self.sentence_head(self.sentence_encoder(words, self.decoder.embedding)[:, None])
