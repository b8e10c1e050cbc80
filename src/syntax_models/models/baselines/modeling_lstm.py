"""A BiLSTM encoder and an LSTM decoder with the global attention of Luong et al. (2015).

Attention's result is not fed back into the decoder, so that training runs each LSTM over a whole
batch in one call.
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from syntax_models.models.baselines.configuration_seq2seq import LSTMSeq2SeqConfig
from syntax_models.models.baselines.modeling_seq2seq import Mask, Memory, Rows, Seq2SeqModel, States
from syntax_models.models.common.sentences import Ids

Past = tuple[Float[Tensor, "layers batch hidden"], ...]


class LSTMSeq2SeqForConditionalGeneration(Seq2SeqModel):
    config: LSTMSeq2SeqConfig

    def __init__(self, config: LSTMSeq2SeqConfig) -> None:
        super().__init__(config)
        size, layers = config.hidden_size, config.layers
        self.source_words = nn.Embedding(config.source_vocab_size, size)
        self.target_words = nn.Embedding(config.target_vocab_size, size)
        self.forwards, self.backwards = (
            nn.ModuleList(nn.LSTM(size, size // 2, batch_first=True) for _ in range(layers))
            for _ in range(2)
        )
        self.bridge = nn.Linear(size, 2 * layers * size)
        between = config.dropout if layers > 1 else 0.0
        self.decoder = nn.LSTM(size, size, layers, batch_first=True, dropout=between)
        self.query = nn.Linear(size, size, bias=False)
        self.combine = nn.Linear(2 * size, size)
        self.dropout = nn.Dropout(config.dropout)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            # Xavier's scale shrinks with the vocabulary, which makes a large one slow to start.
            nn.init.normal_(module.weight, std=0.5)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Module:
        return self.source_words

    def embed_source(self, input_ids: Ids) -> States:
        return self.source_words(input_ids)

    def encode(self, embedded: States, present: Mask) -> States:
        # Packed sequences miss the CPU's fused kernel, so each row is reversed in place instead.
        places = torch.arange(present.shape[1], device=present.device)
        mirror = torch.where(present, present.sum(1, keepdim=True) - 1 - places, places)[:, :, None]
        states = embedded
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            states = self.dropout(states)
            behind = backwards(states.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
            states = torch.cat([forwards(states)[0], behind], 2)
        return states

    def decode(
        self, tokens: Ids, memory: Memory, past: Past | None, keep: bool
    ) -> tuple[States, Past | None]:
        inputs = self.dropout(self.target_words(tokens))
        states, past = self.decoder(inputs, past or self._start(memory))
        weights = memory.attention_logits(self.query(states)).softmax(2)
        context = weights.to(memory.states.dtype) @ memory.states
        return self.dropout(self.combine(torch.cat([states, context], 2)).tanh()), past

    def select_past(self, past: Past, rows: Rows) -> Past:
        return tuple(part.index_select(1, rows) for part in past)

    def _start(self, memory: Memory) -> Past:
        """The decoder's first state, from the last state of each of the encoder's directions."""
        forwards, backwards = memory.states.chunk(2, 2)
        last = forwards.take_along_dim(memory.present.sum(1)[:, None, None] - 1, 1)
        start = self.bridge(torch.cat([last[:, 0], backwards[:, 0]], 1))
        hidden, cell = start.unflatten(1, (2, self.config.layers, -1)).permute(1, 2, 0, 3)
        return hidden.tanh().contiguous(), cell.contiguous()
