"""What the language models share: with no latent, they continue a prompt or start from nothing."""

from typing import Any

import torch
from transformers import GenerationConfig

from syntax_models.models.common.sentence_generation import (
    Randomness,
    SentenceOutput,
    draw_keys,
    draws_and_ranks,
)
from syntax_models.models.common.sentence_model import SentenceModel
from syntax_models.models.common.sequences import Ids


class LanguageModel(SentenceModel):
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
        """Continue each row of `input_ids`, which may be empty. Returns only the new words."""
        settings = self.resolve_generation(generation_config, given)
        draws, ranks = draws_and_ranks(settings, num_return_sequences)
        prompts = self.checked_words(input_ids, attention_mask)
        randomness = self.randomness(settings, draw_keys(prompts, draws))
        output = self._continue(prompts.repeat_interleave(draws, 0), settings, randomness, ranks)
        return output if return_dict_in_generate else output["sequences"]

    def sample(self, count: int, **given: Any) -> SentenceOutput:
        """Sentences drawn word by word: with no latent, nothing else would make them differ."""
        settings, randomness = self.numbered_rows(count, given | {"do_sample": True})
        prompts = torch.zeros(count, 0, dtype=torch.long, device=self.device)
        return self._continue(prompts, settings, randomness)

    def _continue(
        self, prompts: Ids, settings: Any, randomness: Randomness, ranks: int = 1
    ) -> SentenceOutput:
        raise NotImplementedError
