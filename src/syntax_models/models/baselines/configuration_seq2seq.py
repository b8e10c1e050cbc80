"""The settings of the sequence-to-sequence baselines; see docs/baselines.md."""

from typing import Any

from syntax_models.errors import InputError
from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.validation import Count, Probability


class Seq2SeqConfig(SyntaxConfig):
    source_vocab_size: int = 32
    target_vocab_size: int = 32
    max_source_length: Count = 100
    max_target_length: Count = 200

    hidden_size: Count = 256
    layers: Count = 1
    copy: bool = False
    marked_words: bool = False
    # Fitted on validation data when a run ends; see `Calibration`.
    calibration: list | None = None
    dropout: Probability = 0.0
    label_smoothing: Probability = 0.0


class LSTMSeq2SeqConfig(Seq2SeqConfig):
    model_type = "lstm_seq2seq"

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.hidden_size % 2:
            raise InputError(f"hidden_size must be even, for two directions: {self.hidden_size}")


class TransformerSeq2SeqConfig(Seq2SeqConfig):
    model_type = "transformer_seq2seq"

    layers: Count = 2
    attention_heads: Count = 4

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.hidden_size % self.attention_heads:
            raise InputError(
                f"hidden_size ({self.hidden_size}) must be a multiple of attention_heads "
                f"({self.attention_heads})"
            )


class PretrainedSeq2SeqConfig(SyntaxConfig):
    """The limits count words, as the other models' do, and not pieces."""

    model_type = "pretrained_seq2seq"

    pretrained_model: str = "google-t5/t5-small"
    max_source_length: Count = 100
    max_target_length: Count = 200
    calibration: list | None = None

    # These come from the pretrained model and its tokenizer.
    pretrained_revision: str | None = None
    pretrained_config: dict | None = None
    base_ids: dict | None = None
    target_vocab_size: int = 32
    hidden_size: Count = 512
    layers: Count = 6
