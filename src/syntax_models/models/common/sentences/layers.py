"""The LSTM encoder and decoder of the sentence models.

Each LSTM is one call on a padded batch, which a CPU runs as one fused kernel; packed sequences
would run step by step. Padding comes last in every row, so it reaches no state that is read.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization as init

from syntax_models.models.common.sentences import Ids, lengths_of, with_end
from syntax_models.models.common.sentences.softmax import Candidates, OutputLayer
from syntax_models.models.common.tokenization.vocabulary import BOS, PAD, UNK

EMBEDDING_STD = 0.3

States = Float[Tensor, "batch length hidden"]
DecoderState = tuple[Tensor, ...]
"""What decoding carries from step to step. Each tensor has one row a hypothesis."""


class Embedding(nn.Embedding):
    def initialise(self) -> None:
        init.normal_(self.weight, std=EMBEDDING_STD)


class LSTM(nn.LSTM):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True)

    def initialise(self) -> None:
        for name, parameter in self.named_parameters():
            if parameter.dim() > 1:
                init.xavier_uniform_(parameter)
            else:  # The forget gate, second of the four, starts open.
                gates = parameter.new_tensor([0, name.startswith("bias_ih"), 0, 0])
                init.copy_(parameter, gates.repeat_interleave(self.hidden_size))


def last_state(states: States, lengths: Int[Tensor, " batch"]) -> Float[Tensor, "batch hidden"]:
    return states[torch.arange(len(states), device=states.device), lengths - 1]


class SequenceEncoder(nn.Module):
    """A one-layer BiLSTM: the last state of each direction, side by side."""

    def __init__(self, embedding_size: int, hidden_size: int) -> None:
        super().__init__()
        self.forwards = LSTM(embedding_size, hidden_size)
        self.backwards = LSTM(embedding_size, hidden_size)

    def forward(self, ids: Ids, embedding: nn.Embedding) -> Float[Tensor, "batch both"]:
        ids = with_end(ids)  # So that an empty row has a state too.
        lengths = lengths_of(ids)
        places = torch.arange(ids.shape[1], device=ids.device)
        reversed_ids = ids.gather(1, (lengths[:, None] - 1 - places).clamp(min=0))
        ahead, behind = embedding(torch.stack([ids, reversed_ids]))
        states = self.forwards(ahead)[0], self.backwards(behind)[0]
        return torch.cat([last_state(direction, lengths) for direction in states], 1)


class SequenceDecoder(nn.Module):
    """A one-layer LSTM whose input at each step is the previous token and a fixed context."""

    def __init__(
        self,
        *,
        vocab_size: int,
        embedding_size: int,
        context_size: int,
        hidden_size: int,
        inputless: bool,
        word_dropout: float = 0.0,
        dropout: float = 0.0,
        shortlist_size: int | None = None,
    ) -> None:
        super().__init__()
        self.inputless, self.word_dropout = inputless, word_dropout
        self.embedding = Embedding(vocab_size, embedding_size)
        self.lstm = LSTM(embedding_size + context_size, hidden_size)
        self.dropout = nn.Dropout(dropout)
        self.output = OutputLayer(hidden_size, vocab_size, shortlist_size)

    def forward(
        self, ids: Ids, context: Float[Tensor, "batch context"]
    ) -> tuple[Float[Tensor, " batch"], States]:
        """Each row's log-probability, end token included, and the state before each token."""
        states, targets = self.read(ids, context), with_end(ids)
        real = (targets != PAD).flatten().nonzero().squeeze(1)
        chosen = self.dropout(states.flatten(0, 1).index_select(0, real))
        scores = self.output(chosen, targets.flatten()[real])
        return scores.new_zeros(len(ids)).index_add(0, real // targets.shape[1], scores), states

    def read(self, ids: Ids, context: Float[Tensor, "batch context"]) -> States:
        return self.lstm(self._inputs(functional.pad(ids, (1, 0), value=BOS), context))[0]

    def start(self, context: Float[Tensor, "batch context"]) -> DecoderState:
        zeros = context.new_zeros(len(context), self.lstm.hidden_size)
        return zeros, zeros, context

    def step(
        self, previous: Int[Tensor, " rows"], state: DecoderState
    ) -> tuple[Float[Tensor, "rows ids"], DecoderState]:
        """The next token's log-probabilities."""
        state = self._advance(previous, state)
        return self.output.log_probabilities(state[0]), state

    def greedy_step(
        self, previous: Int[Tensor, " rows"], state: DecoderState
    ) -> tuple[Candidates, DecoderState]:
        state = self._advance(previous, state)
        return self.output.candidates(state[0]), state

    def _advance(self, previous: Int[Tensor, " rows"], state: DecoderState) -> DecoderState:
        hidden, cell, context = state
        inputs = self._inputs(previous[:, None], context)[:, 0]
        # For one step, the fused call costs more to set up than it saves.
        hidden, cell = torch.lstm_cell(inputs, (hidden, cell), *self.lstm.all_weights[0])
        return hidden, cell, context

    def _inputs(self, previous: Ids, context: Float[Tensor, "batch context"]) -> Tensor:
        if self.inputless:
            previous = torch.full_like(previous, BOS)
        elif self.training and self.word_dropout:
            dropped = torch.rand(previous.shape, device=previous.device) < self.word_dropout
            previous = previous.masked_fill(dropped, UNK)
        repeated = context[:, None].expand(-1, previous.shape[1], -1)
        return torch.cat([self.dropout(self.embedding(previous)), repeated], 2)
