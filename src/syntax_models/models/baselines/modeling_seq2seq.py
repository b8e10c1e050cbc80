"""What the sequence-to-sequence baselines share: scoring whole targets, and decoding."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from syntax_models.errors import InputError
from syntax_models.models.baselines.configuration_seq2seq import Seq2SeqConfig
from syntax_models.models.common.generation_arguments import beam_width
from syntax_models.models.common.modeling import GenerationOutput, LikelihoodOutput, SyntaxModel
from syntax_models.models.common.search import Hypothesis, beam_search
from syntax_models.models.common.sentences import Ids, keep_only, with_end
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD, UNK
from syntax_models.validation import Beams, Count

States = Float[Tensor, "batch steps hidden"]
Mask = Bool[Tensor, "batch length"]
Rows = Int[Tensor, " rows"]


class Memory(NamedTuple):
    """Encoded sources, padded on the right. `copy_ids` is all padding without copying."""

    states: Float[Tensor, "batch words hidden"]
    present: Bool[Tensor, "batch words"]
    copy_ids: Int[Tensor, "batch words"]

    def attention_logits(self, queries: States) -> Float[Tensor, "batch steps words"]:
        logits = queries @ self.states.transpose(1, 2)
        return logits.float().masked_fill(~self.present[:, None], -torch.inf)


class OutputLayer(nn.Module):
    """From a decoder's states to the next word, with the pointer-generator of See et al. (2017).

    p(w) = g · softmax(W h)[w] + (1 − g) · Σ_{i: source word i is w} attention(h)[i]
    """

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


@dataclass(frozen=True, kw_only=True)
class BeamSettings:
    num_beams: Beams = 5
    max_length: Count = 60
    rank_by: Literal["per_word", "total"] = "total"


class BeamSearchModel(SyntaxModel):
    """An encoder-decoder that writes one id at a time."""

    generation_settings = BeamSettings
    one_beam_is_greedy: ClassVar[bool] = False
    """Whether a lone beam ends only where the end is likeliest, and not at its best prefix."""

    @property
    def longest_output(self) -> float:
        return self.config.max_target_length

    def next_word(
        self, tokens: Rows, memory: Memory, past: Any
    ) -> tuple[Float[Tensor, "rows ids"], Any]:
        """Log-probabilities after `tokens`, and the `past` that a next call goes on from."""
        raise NotImplementedError

    def select_past(self, past: Any, rows: Rows) -> Any:
        raise NotImplementedError

    def _read(
        self, input_ids: Ids, mask: Ids | None, copy_ids: Ids | None, marks: Ids | None
    ) -> tuple[Memory, Bool[Tensor, " batch"]]:
        """The encoded sources, and which of them are empty."""
        raise NotImplementedError

    @torch.no_grad()
    def generate(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        copy_ids: Ids | None = None,
        marks: Ids | None = None,
        *,
        generation_config: GenerationConfig | None = None,
        num_return_sequences: int = 1,
        return_dict_in_generate: bool = False,
        **settings: Any,
    ) -> Int[Tensor, "results length"] | GenerationOutput:
        """The best targets that beam search finds, with no start or end token.

        Each source has `num_return_sequences` rows. One with no result is all padding, and
        scores -inf.
        """
        count = num_return_sequences
        chosen = self.resolve_generation(generation_config, settings)
        results: list[Hypothesis] = [((PAD,), -torch.inf)] * (len(input_ids) * count)
        if input_ids.numel():
            memory, empty = self._read(input_ids, attention_mask, copy_ids, marks)
            for row, found in enumerate(self._search(memory, chosen, count)):
                if not empty[row]:
                    results[row * count : row * count + len(found)] = found
        rows = [torch.tensor(words) for words, _ in results]
        sequences = pad_sequence(rows, True, PAD).to(input_ids.device) if rows else input_ids
        scores = torch.tensor([score for _, score in results], device=input_ids.device)
        return GenerationOutput(sequences, scores) if return_dict_in_generate else sequences

    def _search(self, memory: Memory, settings: BeamSettings, count: int) -> list[list[Hypothesis]]:
        past, owners = None, torch.arange(len(memory.states), device=memory.states.device)
        beams, length = beam_width(settings.num_beams, count), 0
        longest = int(min(settings.max_length, self.longest_output))

        def advance(parents: Rows, tokens: Rows) -> Float[Tensor, "rows ids"]:
            nonlocal memory, owners, past, length
            # Beams mostly change places within their source, which leaves the memory as it is.
            if not torch.equal(owners[parents], owners):
                memory = Memory(*(column.index_select(0, parents) for column in memory))
                owners = owners[parents]
            past = None if past is None else self.select_past(past, parents)
            scores, past = self.next_word(tokens, memory, past)
            if self.one_beam_is_greedy and beams == 1 and length < longest:
                scores[scores.argmax(1) != EOS, EOS] = -torch.inf
            length += 1
            return scores

        return beam_search(
            advance,
            len(memory.states),
            num_beams=beams,
            count=count,
            max_length=longest,
            rank_by=settings.rank_by,
            device=memory.states.device,
        )


class Seq2SeqModel(BeamSearchModel):
    """A subclass supplies the encoder and the decoder, and ends `__init__` with `post_init()`."""

    config: Seq2SeqConfig

    def __init__(self, config: Seq2SeqConfig) -> None:
        super().__init__(config)
        self.marks = nn.Embedding(2, config.hidden_size) if config.marked_words else None
        self.output = OutputLayer(config)

    def embed_source(self, input_ids: Ids) -> States:
        raise NotImplementedError

    def encode(self, embedded: States, present: Mask) -> States:
        raise NotImplementedError

    def decode(self, tokens: Ids, memory: Memory, past: Any, keep: bool) -> tuple[States, Any]:
        """The states after `tokens` and, with `keep`, the `past` that a next call goes on from."""
        raise NotImplementedError

    def next_word(
        self, tokens: Rows, memory: Memory, past: Any
    ) -> tuple[Float[Tensor, "rows ids"], Any]:
        states, past = self.decode(self._known(tokens[:, None]), memory, past, True)
        return self.output.next_word(states, memory), past

    def forward(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        labels: Ids | None = None,
        copy_ids: Ids | None = None,
        marks: Ids | None = None,
    ) -> LikelihoodOutput:
        """log p(target, then the end token | source). An empty source or target scores -inf."""
        if labels is None:
            raise InputError("this model scores whole targets: pass labels, or call generate()")
        memory, empty = self._read(input_ids, attention_mask, copy_ids, marks)
        written = labels > PAD
        self.config.check_length("target", written)
        labels = keep_only(labels, written)
        states, _ = self.decode(self._known(pad(labels, (1, 0), value=BOS)), memory, None, False)
        scores, uniform = self.output(states, memory, with_end(labels))
        impossible = empty | ~written.any(1) | scores.isneginf()
        smoothing = self.config.label_smoothing if self.training else 0.0
        objective = (1 - smoothing) * scores + smoothing * uniform
        return LikelihoodOutput(
            loss=-objective.masked_fill(impossible, 0.0).sum() / max(1, len(scores)),
            log_likelihood=scores.detach().masked_fill(impossible, -torch.inf),
        )

    def _read(
        self, input_ids: Ids, mask: Ids | None, copy_ids: Ids | None, marks: Ids | None
    ) -> tuple[Memory, Bool[Tensor, " batch"]]:
        if self.config.copy and copy_ids is None:
            raise InputError("this model copies words, so it needs the tokenizer's copy_ids")
        present = input_ids != PAD if mask is None else mask.bool()
        self.config.check_length("source", present)
        given = [torch.zeros_like(input_ids) if c is None else c for c in (copy_ids, marks)]
        columns = (keep_only(column, present) for column in (input_ids, *given))
        # An empty source gets one word of padding to attend to.
        input_ids, copy_ids, marks = (pad(c, (0, int(not present.any()))) for c in columns)
        lengths = present.sum(1, keepdim=True)
        present = torch.arange(input_ids.shape[1], device=input_ids.device) < lengths.clamp(min=1)
        embedded = self.embed_source(input_ids)
        if self.marks is not None:
            embedded = embedded + self.marks(marks)
        return Memory(self.encode(embedded, present), present, copy_ids), lengths[:, 0] == 0

    def _known(self, tokens: Ids) -> Ids:
        """A copied word that the vocabulary lacks is fed back as the unknown word."""
        return tokens.masked_fill(tokens >= self.config.target_vocab_size, UNK)
