"""From a decoder's states to the next word, with the pointer-generator of See et al. (2017).

p(w) = g · softmax(W h)[w] + (1 − g) · Σ_{i: source word i is w} attention(h)[i]
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from syntax_models.models.baselines.configuration_seq2seq import Seq2SeqConfig
from syntax_models.models.common.special_ids import BOS, EOS, PAD

States = Float[Tensor, "batch steps hidden"]


class Memory(NamedTuple):
    """Encoded sources, padded on the right. `copy_ids` is all padding without copying."""

    states: Float[Tensor, "batch words hidden"]
    present: Bool[Tensor, "batch words"]
    copy_ids: Int[Tensor, "batch words"]

    def select(self, rows: Int[Tensor, " rows"]) -> "Memory":
        return Memory(*(column.index_select(0, rows) for column in self))

    def attention_logits(self, queries: States) -> Float[Tensor, "batch steps words"]:
        logits = queries @ self.states.transpose(1, 2)
        return logits.float().masked_fill(~self.present[:, None], -torch.inf)


class OutputLayer(nn.Module):
    def __init__(self, config: Seq2SeqConfig) -> None:
        super().__init__()
        self.words = nn.Linear(config.hidden_size, config.target_vocab_size)
        self.copy = config.copy
        if self.copy:
            self.query = nn.Linear(config.hidden_size, config.hidden_size)
            self.gate = nn.Linear(config.hidden_size, 1)

    def forward(
        self, states: States, memory: Memory, labels: Int[Tensor, "batch steps"]
    ) -> tuple[Float[Tensor, " batch"], Float[Tensor, " batch"]]:
        """Each row's log-probability of its labels, and of a uniform choice of words instead."""
        real = labels != PAD  # The vocabulary's softmax is the dear part, so padding skips it.
        wanted, words = labels[real], self._word_scores(states[real])
        size = words.shape[1]
        scores = words.gather(1, wanted.clamp(max=size - 1)[:, None])
        scores = scores.masked_fill(wanted[:, None] >= size, -torch.inf)
        if self.copy:
            generate, point = self._pointer(states, memory)
            point = point.masked_fill(memory.copy_ids[:, None] != labels[:, :, None], -torch.inf)
            scores = torch.cat([scores + generate[real], point[real]], 1).logsumexp(1)
        zeros = words.new_zeros(labels.shape)
        uniform = words[:, EOS:].mean(1)
        return zeros.masked_scatter(real, scores).sum(1), zeros.masked_scatter(real, uniform).sum(1)

    def next_word(self, states: States, memory: Memory) -> Float[Tensor, "batch ids"]:
        """Log-probabilities after one step, over the vocabulary and then the sources' places."""
        words = self._word_scores(states[:, 0])
        if not self.copy:
            return words
        generate, point = self._pointer(states, memory)
        mixture = pad((words + generate[:, 0]).exp(), (0, point.shape[2]))
        return mixture.scatter_add_(1, memory.copy_ids, point[:, 0].exp()).log_()

    def _word_scores(self, states: Float[Tensor, "steps hidden"]) -> Float[Tensor, "steps ids"]:
        logits = self.words(states).float()
        never = logits.new_zeros(logits.shape[1])
        never[[PAD, BOS]] = -torch.inf
        return (logits + never).log_softmax(1)

    def _pointer(
        self, states: States, memory: Memory
    ) -> tuple[Float[Tensor, "batch steps 1"], Float[Tensor, "batch steps words"]]:
        gate = self.gate(states).float()
        queries = self.query(states) * states.shape[2] ** -0.5
        return logsigmoid(gate), logsigmoid(-gate) + memory.attention_logits(queries).log_softmax(2)
