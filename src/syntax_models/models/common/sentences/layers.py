"""The LSTM encoder and decoder of the sentence models, and the decoder's softmax.

Each LSTM is one call on a padded batch, which a CPU runs as one fused kernel; packed sequences
would run step by step. Padding comes last in every row, so it reaches no state that is read.
"""

from itertools import pairwise
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization as init

from syntax_models.charts.backend import at_least_float32
from syntax_models.models.common.sentences import Ids, lengths_of, with_end
from syntax_models.models.common.tokenization.vocabulary import BOS, FIRST_WORD, PAD, UNK

EMBEDDING_STD = 0.3
CLUSTER_GROWTH = 4

Adaptive = nn.AdaptiveLogSoftmaxWithLoss
States = Float[Tensor, "batch length hidden"]
DecoderState = tuple[Tensor, ...]
"""What decoding carries from step to step. Each tensor has one row a hypothesis."""
Candidates = tuple[Float[Tensor, "rows kept"], Int[Tensor, "rows kept"]]
"""Log-probabilities and their ids: the special ids in their own columns, and the likeliest word."""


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
        shared_embeddings: bool = False,
    ) -> None:
        super().__init__()
        self.inputless, self.word_dropout = inputless, word_dropout
        self.embedding = Embedding(vocab_size, embedding_size)
        self.lstm = LSTM(embedding_size + context_size, hidden_size)
        self.dropout = nn.Dropout(dropout)
        shared = self.embedding if shared_embeddings else None
        self.output = OutputLayer(hidden_size, vocab_size, shortlist_size, shared)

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


class _ChosenLogProbability(torch.autograd.Function):
    """Minus the cross-entropy, without the one-hot matrix and second exp of torch's backward."""

    @staticmethod
    def forward(
        ctx: Any, logits: Float[Tensor, "tokens ids"], targets: Int[Tensor, " tokens"]
    ) -> Float[Tensor, " tokens"]:
        logits = at_least_float32(logits)
        shares = logits.softmax(1)
        ctx.save_for_backward(shares, targets[:, None])
        # The target's share may underflow, but the largest cannot.
        log_total = logits.amax(1) - shares.amax(1).log()
        return logits.gather(1, targets[:, None])[:, 0] - log_total

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Float[Tensor, " tokens"]) -> tuple[Tensor, None]:
        shares, targets = ctx.saved_tensors
        return (shares * -grad[:, None]).scatter_add_(1, targets, grad[:, None]), None


class _EmbeddingScores(nn.Module):
    """A linear layer whose weights are some words' embeddings, and then vectors of its own."""

    def __init__(self, embedding: nn.Embedding, start: int, stop: int, others: int = 0) -> None:
        super().__init__()
        self._embedding = [embedding]  # In a list, so that its weights are not saved twice.
        self.start, self.stop = start, stop
        self.others = nn.Parameter(torch.empty(others, embedding.embedding_dim)) if others else None
        self.bias = nn.Parameter(torch.empty(stop - start + others))

    def initialise(self) -> None:
        """By Zipf's law, since ids fall with frequency."""
        ranks = torch.arange(self.start, self.stop).to(self.bias)
        init.copy_(self.bias, functional.pad(-ranks.log1p(), (0, len(self.bias) - len(ranks))))
        if self.others is not None:
            init.zeros_(self.others)

    def forward(self, states: Float[Tensor, "rows size"]) -> Float[Tensor, "rows ids"]:
        weights = self._embedding[0](torch.arange(self.start, self.stop, device=states.device))
        if self.others is not None:
            weights = torch.cat([weights, self.others])
        return functional.linear(states, weights, self.bias)


class OutputLayer(nn.Module):
    """A softmax, or with a shortlist the adaptive softmax of Grave et al. (2017).

    Ids fall with frequency. The first `shortlist_size` are scored directly, and rarer ones through
    clusters that end at 4, 16, ... times that size. The probabilities sum to 1 either way.
    With an `embedding`, a word is scored by its row there (Press and Wolf, 2017).
    """

    def __init__(
        self,
        hidden_size: int,
        vocab_size: int,
        shortlist_size: int | None,
        embedding: nn.Embedding | None = None,
    ) -> None:
        super().__init__()
        cutoffs, size = [], shortlist_size or vocab_size
        while 2 * size <= vocab_size:
            cutoffs.append(size)
            size *= CLUSTER_GROWTH
        self.projection: nn.Module = nn.Identity()
        self.softmax: Any = (
            Adaptive(hidden_size, vocab_size, cutoffs, 1.0, head_bias=True)
            if cutoffs
            else nn.Linear(hidden_size, vocab_size)
        )
        if embedding is None:
            return
        self.projection = nn.Linear(hidden_size, embedding.embedding_dim)
        ends = [*cutoffs, vocab_size]
        head = _EmbeddingScores(embedding, 0, ends[0], len(cutoffs))
        if cutoffs:
            tail = nn.ModuleList(_EmbeddingScores(embedding, *span) for span in pairwise(ends))
            self.softmax.head, self.softmax.tail = head, tail
        else:
            self.softmax = head

    def forward(
        self, states: Float[Tensor, "tokens hidden"], targets: Int[Tensor, " tokens"]
    ) -> Float[Tensor, " tokens"]:
        """The log-probability of each target."""
        softmax, states = self.softmax, self.projection(states)
        if not isinstance(softmax, Adaptive):
            return _ChosenLogProbability.apply(softmax(states), targets)
        cluster = torch.bucketize(targets, targets.new_tensor(softmax.cutoffs), right=True)
        in_head = targets.where(cluster == 0, softmax.shortlist_size + cluster - 1)
        scores = _ChosenLogProbability.apply(softmax.head(states), in_head)
        for number, layer in enumerate(softmax.tail):
            rows = (cluster == number + 1).nonzero()[:, 0]
            if len(rows):
                places = targets[rows] - softmax.cutoffs[number]
                within = _ChosenLogProbability.apply(layer(states.index_select(0, rows)), places)
                scores = scores.index_add(0, rows, within)
        return scores

    def log_probabilities(self, states: Float[Tensor, "rows hidden"]) -> Float[Tensor, "rows ids"]:
        states = self.projection(states)
        if not isinstance(self.softmax, Adaptive):
            return self.softmax(states).log_softmax(1)
        return self.softmax.log_prob(states)

    def candidates(self, states: Float[Tensor, "rows hidden"]) -> Candidates:
        """All that greedy decoding needs. A cluster is opened only where it could hold the best."""
        softmax = self.softmax
        if not isinstance(softmax, Adaptive) or softmax.shortlist_size <= FIRST_WORD:
            return all_candidates(self.log_probabilities(states))
        states = self.projection(states)
        head, size = softmax.head(states).log_softmax(1), softmax.shortlist_size
        best, word = head[:, FIRST_WORD:size].max(1)
        word += FIRST_WORD
        for number, cluster in enumerate(softmax.tail):
            rows = (head[:, size + number] > best).nonzero()[:, 0]
            if len(rows):
                score, place = cluster(states[rows]).log_softmax(1).max(1)
                score += head[rows, size + number]
                word[rows] = (place + softmax.cutoffs[number]).where(score > best[rows], word[rows])
                best[rows] = score.maximum(best[rows])
        special = torch.arange(FIRST_WORD, device=states.device).expand(len(states), -1)
        scores = torch.cat([head[:, :FIRST_WORD], best[:, None]], 1)
        return scores, torch.cat([special, word[:, None]], 1)


def all_candidates(scores: Float[Tensor, "rows ids"]) -> Candidates:
    return scores, torch.arange(scores.shape[1], device=scores.device).expand_as(scores)
