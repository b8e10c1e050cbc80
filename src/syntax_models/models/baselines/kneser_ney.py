"""An n-gram language model with interpolated modified Kneser-Ney smoothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from syntax_models.errors import InputError
from syntax_models.models.baselines.language_model import LanguageModel
from syntax_models.models.baselines.ngram_tables import Level, count_levels, word_probabilities
from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentence_generation import (
    Randomness,
    SentenceOutput,
    search,
)
from syntax_models.models.common.sequences import Ids, with_end
from syntax_models.models.common.special_ids import BOS, PAD

MAX_ORDER = 10


class KneserNeyConfig(SyntaxConfig):
    """`ngram_counts`, the size of each order's table, is set by counting and not by a recipe."""

    model_type = "kneser_ney"

    vocab_size: int = 32
    max_sentence_length: int = 250
    order: int = 5

    def __post_init__(self, **kwargs: Any) -> None:
        counts = kwargs.pop("ngram_counts", None)
        super().__post_init__(**kwargs)
        self.require_positive("max_sentence_length")
        if not 1 <= self.order <= MAX_ORDER:
            raise InputError(f"order must be from 1 to {MAX_ORDER}, not {self.order}")
        self.ngram_counts = counts or [self.vocab_size] + [0] * (self.order - 1)


class _Table(nn.Module):
    keys: Tensor

    def __init__(self, level: Level) -> None:
        super().__init__()
        self.register_buffer("keys", level.keys)
        self.shares = nn.Parameter(level.shares, requires_grad=False)
        self.backoffs = nn.Parameter(level.backoffs, requires_grad=False)

    def initialise(self) -> None:
        """Nothing is drawn at random: a model that has counted nothing is uniform."""


class KneserNeyModel(LanguageModel):
    """Counted in `observe_training_data`; a training step changes nothing."""

    config: KneserNeyConfig

    def __init__(self, config: KneserNeyConfig) -> None:
        super().__init__(config)
        sizes = config.ngram_counts
        self.tables = nn.ModuleList(
            _Table(Level(torch.arange(size), torch.zeros(size), torch.ones(contexts)))
            for size, contexts in zip(sizes, [1, *sizes], strict=False)
        )
        # Optimisers and distributed training refuse a model with nothing to differentiate.
        self.anchor = nn.Parameter(torch.zeros(1))
        self.post_init()

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        sentences = [example["input_ids"] for example in examples]
        levels = count_levels(sentences, self.config.vocab_size, self.config.order)
        self.tables = nn.ModuleList(map(_Table, levels)).to(self.device)
        self.config.ngram_counts = [len(level.keys) for level in levels]

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, labels: Ids | None = None
    ) -> LikelihoodOutput:
        """The loss, and log p of each row of `labels`, which default to `input_ids`."""
        given = (input_ids, attention_mask) if labels is None else (labels,)
        words = functional.pad(with_end(self.checked_words(*given)), (1, 0), value=BOS)
        each = self._probabilities(words).log().masked_fill(words == PAD, 0)
        scores = each[:, 1:].sum(1)
        return LikelihoodOutput(loss=0 * self.anchor.sum() - scores.mean(), log_likelihood=scores)

    def next_word_probabilities(self, prefix: Sequence[int]) -> Float[Tensor, " vocabulary"]:
        """The distribution of the word that follows a sentence's first words."""
        window = torch.tensor([BOS, *prefix, PAD][-self.config.order :], device=self.device)
        rows = window.repeat(self.config.vocab_size, 1)
        rows[:, -1] = torch.arange(self.config.vocab_size)
        return self._probabilities(rows)[:, -1]

    def _continue(
        self, prompts: Ids, settings: Any, randomness: Randomness, ranks: int = 1
    ) -> SentenceOutput:
        def step(previous: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
            # A search starts from BOS, which is no word of the sentence.
            so_far = torch.cat([state[0], previous.where(previous != BOS, PAD)[:, None]], 1)
            rows = [self.next_word_probabilities([*filter(None, row)]) for row in so_far.tolist()]
            return torch.stack(rows).log(), (so_far,)

        return SentenceOutput(*search(step, (prompts,), settings, randomness, ranks))

    def _probabilities(self, words: Int[Tensor, "batch length"]) -> Float[Tensor, "batch length"]:
        tables: Any = self.tables
        return word_probabilities([Level(t.keys, t.shares, t.backoffs) for t in tables], words)
