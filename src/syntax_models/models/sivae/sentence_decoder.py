"""p(x | y, z_x): the interface by which the model knows a sentence decoder, and the paper's one."""

from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from syntax_models.errors import InputError
from syntax_models.models.common.sentences import Ids, lengths_of
from syntax_models.models.common.sentences.generation import Search, Written
from syntax_models.models.common.sentences.layers import last_state
from syntax_models.models.sivae.configuration_sivae import BAG_WEIGHTS, SIVAEConfig


class SentenceContext(NamedTuple):
    """All that a sentence decoder may see, with one row for each sentence to score or write."""

    latent: Float[Tensor, "rows latent"]
    trees: Ids
    tree_states: Float[Tensor, "rows symbols hidden"]
    """The tree decoder's state before each symbol, and after the last."""
    source: Ids | None
    """The words that were encoded; None for a latent that no one sentence gave."""
    full_trees: Ids | None = None
    """When scoring: the trees as they were given, before any cut to their templates."""

    def summary(self) -> Float[Tensor, "rows context"]:
        """z_x beside the tree decoder's last state."""
        return torch.cat([self.latent, last_state(self.tree_states, lengths_of(self.trees) + 1)], 1)


class BaseSentenceDecoder(nn.Module):
    """`forward(ids, context)` gives each row's log-probability, end token included."""

    embedding: nn.Embedding
    """The sentence encoder reads words through this too."""
    copies = False
    """Whether the words come from the source, so that the latents carry next to nothing."""

    def write(self, context: SentenceContext, search: Search) -> Written:
        raise NotImplementedError

    def extra_loss(self, words: Ids, trees: Ids) -> Tensor | float:
        return 0.0

    def blend(self, ends: Ids, steps: int) -> Ids | None:
        """A source for each step of an interpolation, if the decoder copies."""
        return None

    def read(self, words: Ids) -> Any:
        raise InputError("only a model with a bag can read a sentence's template")

    def look_up(self, words: Ids) -> tuple[Tensor, Tensor, Tensor]:
        raise InputError("only a model with a bag has a lexicon")


class SentenceDecoder(BaseSentenceDecoder):
    """The paper's decoder, which sees z_x and the tree decoder's last state at every step."""

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__()
        self.words = config.word_decoder(config.message_size + config.tree_hidden_size)

    @property
    def embedding(self) -> nn.Embedding:  # type: ignore[override]
        return self.words.embedding

    def forward(self, ids: Ids, context: SentenceContext) -> Float[Tensor, " rows"]:
        return self.words(ids, context.summary())[0]

    def write(self, context: SentenceContext, search: Search) -> Written:
        settings, state = search.settings, self.words.start(context.summary())
        if settings.min_score is not None or any(getattr(settings, name) for name in BAG_WEIGHTS):
            raise InputError(f"{', '.join(BAG_WEIGHTS)} and min_score need a model with a bag")
        return search.run(self.words.step, state, greedy_step=self.words.greedy_step)
