"""The settings that the LSTM language model, the plain VAE and SIVAE share; see docs/sivae.md."""

from typing import Annotated, Any, Literal

from annotated_types import Interval

from syntax_models.errors import InputError
from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.models.common.sentences.latents import LatentHead
from syntax_models.models.common.sentences.layers import SequenceDecoder
from syntax_models.validation import Count, NotNegative, Probability


class SentenceConfig(SyntaxConfig):
    vocab_size: int = 32
    max_sentence_length: Count = 250
    embedding_size: Count = 300
    hidden_size: Count = 600
    shortlist_size: Count | None = None
    shared_embeddings: bool = False
    inputless: bool = False
    word_dropout: Probability = 0.0
    dropout: Probability = 0.0

    def word_decoder(self, context_size: int) -> SequenceDecoder:
        return SequenceDecoder(
            vocab_size=self.vocab_size,
            embedding_size=self.embedding_size,
            context_size=context_size,
            hidden_size=self.hidden_size,
            inputless=self.inputless,
            word_dropout=self.word_dropout,
            dropout=self.dropout,
            shortlist_size=self.shortlist_size,
            shared_embeddings=self.shared_embeddings,
        )


class VariationalConfig(SentenceConfig):
    encoder_size: Count = 600
    latent_size: Count = 150
    latent: Literal["gaussian", "von_mises_fisher"] = "gaussian"
    concentration: NotNegative = 50.0
    kl_weight: NotNegative = 0.8
    kl_warmup: Probability = 0.4
    free_bits: NotNegative = 0.0
    least_noise: Annotated[float, Interval(gt=0, le=1)] = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check_latent_size("latent_size")
        if self.varies_noise and self.latent != "gaussian":
            raise InputError("least_noise needs latent: gaussian")

    @property
    def varies_noise(self) -> bool:
        return self.least_noise < 1

    @property
    def message_size(self) -> int:
        """Of what the decoders get: z_x and, if that varies, its level of noise."""
        return self.latent_size + self.varies_noise

    def check_latent_size(self, name: str) -> None:
        if self.latent == "von_mises_fisher" and getattr(self, name) < 2:
            raise InputError(f"{name} must be at least 2 for a von Mises-Fisher distribution")

    def latent_head(self, input_size: int, size: int) -> LatentHead:
        spherical = self.latent == "von_mises_fisher"
        return LatentHead(input_size, size, self.concentration if spherical else None)
