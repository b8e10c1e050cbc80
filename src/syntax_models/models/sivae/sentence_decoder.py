"""p(x | y, z_x). The model and its generation know a sentence decoder by this interface alone."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from syntax_models.models.common.sentences import Ids, lengths_of
from syntax_models.models.common.sentences.layers import DecoderState, last_state
from syntax_models.models.common.sentences.softmax import Candidates
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig


class SentenceContext(NamedTuple):
    """All that a sentence decoder may see, with one row for each sentence to score or write."""

    latent: Float[Tensor, "rows latent"]
    trees: Ids
    tree_states: Float[Tensor, "rows symbols hidden"]
    """The tree decoder's state before each symbol, and after the last."""
    source: Ids | None
    """The words that were encoded; None for a latent that no one sentence gave."""

    def summary(self) -> Float[Tensor, "rows context"]:
        """z_x beside the tree decoder's last state."""
        return torch.cat([self.latent, last_state(self.tree_states, lengths_of(self.trees) + 1)], 1)


class SentenceDecoder(nn.Module):
    """The paper's decoder, which sees z_x and the tree decoder's last state at every step."""

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__()
        self.words = config.word_decoder(config.latent_size + config.tree_hidden_size)

    @property
    def embedding(self) -> nn.Embedding:
        """The sentence encoder reads words through this too."""
        return self.words.embedding

    def forward(self, ids: Ids, context: SentenceContext) -> Float[Tensor, " rows"]:
        """Each row's log-probability, end token included."""
        return self.words(ids, context.summary())[0]

    def start(self, context: SentenceContext) -> DecoderState:
        return self.words.start(context.summary())

    def step(
        self, previous: Int[Tensor, " rows"], state: DecoderState
    ) -> tuple[Float[Tensor, "rows ids"], DecoderState]:
        return self.words.step(previous, state)

    def greedy_step(
        self, previous: Int[Tensor, " rows"], state: DecoderState
    ) -> tuple[Candidates, DecoderState]:
        """A short cut for `step`. A decoder that has none sets this to None."""
        return self.words.greedy_step(previous, state)
