"""An LSTM language model: SIVAE's sentence decoder with no latent and no tree."""

from typing import Any

import torch

from syntax_models.models.baselines.language_model import LanguageModel
from syntax_models.models.common.lstm_layers import DecoderState
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentence_config import SentenceConfig
from syntax_models.models.common.sentence_generation import (
    Randomness,
    SentenceOutput,
    search,
)
from syntax_models.models.common.sentence_model import evaluating
from syntax_models.models.common.sequences import Ids
from syntax_models.models.common.special_ids import BOS, PAD


class LSTMLanguageModelConfig(SentenceConfig):
    model_type = "lstm_language_model"


class LSTMLanguageModel(LanguageModel):
    """Inputless, it knows only how many words it has written."""

    config: LSTMLanguageModelConfig

    def __init__(self, config: LSTMLanguageModelConfig) -> None:
        super().__init__(config)
        self.decoder = config.word_decoder(context_size=0)
        self.post_init()

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, labels: Ids | None = None
    ) -> LikelihoodOutput:
        """The loss, and log p of each row of `labels`, which default to `input_ids`."""
        given = (input_ids, attention_mask) if labels is None else (labels,)
        scores, _ = self.decoder(self.checked_words(*given), self._no_context(len(input_ids)))
        return LikelihoodOutput(loss=-scores.mean(), log_likelihood=scores)

    def _continue(
        self, prompts: Ids, settings: Any, randomness: Randomness, ranks: int = 1
    ) -> SentenceOutput:
        def step(previous: torch.Tensor, state: DecoderState) -> tuple[torch.Tensor, DecoderState]:
            # A search starts from BOS; here the prompt's last word stands in its place.
            scores, advanced = self.decoder.step(
                state[0].where(previous == BOS, previous), state[1:]
            )
            return scores, (state[0], *advanced)

        with evaluating(self):
            state = self.decoder.start(self._no_context(len(prompts)))
            last = prompts.new_full((len(prompts),), BOS)
            for column in prompts.T:
                more, (_, advanced) = column != PAD, self.decoder.step(last, state)
                state = tuple(
                    new.where(more[:, None], old) for new, old in zip(advanced, state, strict=True)
                )
                last = column.where(more, last)
            return SentenceOutput(*search(step, (last, *state), settings, randomness, ranks))

    def _no_context(self, rows: int) -> torch.Tensor:
        return torch.zeros(rows, 0, device=self.device, dtype=self.dtype)
