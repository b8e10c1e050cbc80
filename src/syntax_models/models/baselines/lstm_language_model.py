"""An LSTM language model: SIVAE's sentence decoder with no latent and no tree."""

import torch

from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentence_config import SentenceConfig
from syntax_models.models.common.sentence_model import SentenceModel
from syntax_models.models.common.sequences import Ids


class LSTMLanguageModelConfig(SentenceConfig):
    model_type = "lstm_language_model"


class LSTMLanguageModel(SentenceModel):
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

    def _no_context(self, rows: int) -> torch.Tensor:
        return torch.zeros(rows, 0, device=self.device, dtype=self.dtype)
