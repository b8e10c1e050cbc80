"""The settings that the LSTM language model, the plain VAE and SIVAE share; see docs/sivae.md."""

import math
from typing import Any, Literal

from syntax_models.errors import InputError
from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.models.common.sentences.latents import LatentHead
from syntax_models.models.common.sentences.layers import SequenceDecoder


class SentenceConfig(SyntaxConfig):
    vocab_size: int = 32
    max_sentence_length: int = 250
    embedding_size: int = 300
    hidden_size: int = 600
    shortlist_size: int | None = None
    inputless: bool = False
    word_dropout: float = 0.0
    dropout: float = 0.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.require_positive("max_sentence_length", "embedding_size", "hidden_size")
        self.require_fraction("word_dropout", "dropout")
        if self.shortlist_size is not None:
            self.require_positive("shortlist_size")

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
        )


class VariationalConfig(SentenceConfig):
    encoder_size: int = 600
    latent_size: int = 150
    latent: Literal["gaussian", "von_mises_fisher"] = "gaussian"
    concentration: float = 50.0
    kl_weight: float = 0.8
    kl_warmup: float = 0.4
    free_bits: float = 0.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.require_positive("encoder_size")
        self.require_fraction("kl_warmup")
        self.require_choice("latent", "gaussian", "von_mises_fisher")
        self.require_not_negative("concentration", "kl_weight", "free_bits")
        self.require_latent_size("latent_size")

    def require_choice(self, name: str, *choices: str) -> None:
        if getattr(self, name) not in choices:
            raise InputError(f"{name} is {' or '.join(choices)}, not {getattr(self, name)!r}")

    def require_not_negative(self, *names: str) -> None:
        for name in names:
            if not 0 <= getattr(self, name) < math.inf:
                raise InputError(f"{name} must be 0 or more, not {getattr(self, name)}")

    def require_latent_size(self, name: str) -> None:
        self.require_positive(name)
        if self.latent == "von_mises_fisher" and getattr(self, name) < 2:
            raise InputError(f"{name} must be at least 2 for a von Mises-Fisher distribution")

    def latent_head(self, input_size: int, size: int) -> LatentHead:
        spherical = self.latent == "von_mises_fisher"
        return LatentHead(input_size, size, self.concentration if spherical else None)
