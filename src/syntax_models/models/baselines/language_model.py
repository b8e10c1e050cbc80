"""The base of the language models, and the LSTM one: SIVAE's sentence decoder with no latent."""

from typing import Any

import torch

from syntax_models.models.common.modeling import LikelihoodOutput, evaluating
from syntax_models.models.common.sentences import Ids
from syntax_models.models.common.sentences.configuration import SentenceConfig
from syntax_models.models.common.sentences.generation import Search, SentenceOutput
from syntax_models.models.common.sentences.layers import DecoderState
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.models.common.tokenization.vocabulary import BOS, PAD


class LanguageModel(SentenceModel):
    """`generate` continues each row of `input_ids`, which may be empty, and gives the new words."""

    def sample(self, count: int, **given: Any) -> SentenceOutput:
        """Sentences drawn word by word: with no latent, nothing else would make them differ."""
        search = self.numbered_search(count, given | {"do_sample": True})
        prompts = torch.zeros(count, 0, dtype=torch.long, device=self.device)
        with evaluating(self):
            return self._generate(prompts, None, search)


class LSTMLanguageModelConfig(SentenceConfig):
    model_type = "lstm_language_model"


class LSTMLanguageModel(LanguageModel):
    """Inputless, it knows only how many words it has written."""

    config: LSTMLanguageModelConfig

    def __init__(self, config: LSTMLanguageModelConfig) -> None:
        super().__init__(config)
        self.decoder = config.word_decoder(context_size=0)
        self.post_init()

    def get_input_embeddings(self) -> torch.nn.Module:
        return self.decoder.embedding

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, labels: Ids | None = None
    ) -> LikelihoodOutput:
        """The loss, and log p of each row of `labels`, which default to `input_ids`."""
        given = (input_ids, attention_mask) if labels is None else (labels,)
        scores, _ = self.decoder(self.checked_words(*given), self._no_context(len(input_ids)))
        return LikelihoodOutput(loss=-scores.mean(), log_likelihood=scores)

    def _generate(self, words: Ids, trees: Ids | None, search: Search) -> SentenceOutput:
        def step(previous: torch.Tensor, state: DecoderState) -> tuple[torch.Tensor, DecoderState]:
            # A search starts from BOS; here the prompt's last word stands in its place.
            previous = state[0].where(previous == BOS, previous)
            scores, advanced = self.decoder.step(previous, state[1:])
            return scores, (state[0], *advanced)

        state = self.decoder.start(self._no_context(len(words)))
        last = words.new_full((len(words),), BOS)
        for column in words.T:
            more, (_, advanced) = column != PAD, self.decoder.step(last, state)
            pairs = zip(advanced, state, strict=True)
            state = tuple(new.where(more[:, None], old) for new, old in pairs)
            last = column.where(more, last)
        return SentenceOutput(*search.run(step, (last, *state)))

    def _no_context(self, rows: int) -> torch.Tensor:
        return torch.zeros(rows, 0, device=self.device, dtype=self.dtype)
