"""One span grammar's network: scores for splitting the source, and for what each word writes.

A word's turn is a series of choices: stop, write a word of the vocabulary, or copy itself. Each
depends on the word in its context, on how much it has written, and on the target's `History`. The
target is known when a pair is scored, so this dependence costs the chart nothing.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import initialization as init

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.spans import SpanGrammar, Steps
from syntax_models.models.common.sentences.layers import Embedding
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD, UNK
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.tokenization_qcfg import TAG

STOP, WRITE, COPY = range(3)
COUNTS = 3  # A word knows whether it has written nothing, one word, or more.
SPAN_SIZE = 32
# Adam moves every weight equally fast, so a wide pretrained vector would drown a word's own. These
# scale the two; the second is divided by the root of the width.
WORD_GAIN, PRETRAINED_GAIN = 2.0, 1.6
# A swap costs so much, and more for each doubling of its span past a few words. Training starts
# from mostly unswapped trees, and a move learnt in short sources stays short in long ones.
SWAP_COST, DOUBLING_COST, FEW_WORDS = 2.0, 1.5, 4
# In training, the cost of stopping between a label and the copy after it. Without it, labels get
# tied to whatever word comes before a name, such as "by".
PARTING_COST = 3.0
# For writing as `<unk>` a word that could be copied, as a name that is needed twice has to be.
UNCOPIED_COST = 20.0
NEVER = -1e4  # Not -inf, which would put NaN in the gradient of a sum of two such terms.

Ids = Int[Tensor, "sources words"]


class Reading(NamedTuple):
    """Sources between a start and an end word, which write what no other word accounts for."""

    words: Ids
    lengths: list[int]
    shapes: Ids
    marks: Ids
    tags: Int[Tensor, "sources tags"]
    forbidden: Bool[Tensor, "sources start end 2 3"]
    vectors: Float[Tensor, "sources words 2 pretrained"] | None = None


class Targets(NamedTuple):
    """Each has one position more than it has words."""

    source: list[int]
    lengths: list[int]
    words: Int[Tensor, "targets positions"]
    copies: Bool[Tensor, "targets words positions"]
    history: Int[Tensor, "targets positions 2"]  # The state, and the head of the open bracket.


class Encoded(NamedTuple):
    grammar: SpanGrammar
    in_context: Float[Tensor, "sources words size"]
    actions: Float[Tensor, "sources words actions"]
    lexicon: Float[Tensor, "sources words vocabulary"]


class Choices(NamedTuple):
    """A written word's probability is a product: lexicon · by_history / total."""

    actions: Float[Tensor, "rows words positions counts 3"]  # Logarithms.
    lexicon: Float[Tensor, "rows words vocabulary"]
    by_history: Float[Tensor, "rows positions vocabulary"]
    total: Float[Tensor, "rows words positions"]


class _Zeroed(nn.Linear):
    def initialise(self) -> None:
        for parameter in self.parameters():
            init.zeros_(parameter)


class _Linear(nn.Linear):
    def initialise(self) -> None:
        for parameter in self.parameters():
            init.uniform_(parameter, -(self.in_features**-0.5), self.in_features**-0.5)


class _Window(nn.Module):
    """A word with its two neighbours, which reads the same in a sentence of any length."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.linear = _Linear(3 * size, size)

    def forward(self, words: Tensor, lengths: Int[Tensor, " sources"]) -> Tensor:
        present = torch.arange(words.shape[1], device=words.device) < lengths[:, None]
        words = pad(words * present[..., None], (0, 0, 1, 1))
        return self.linear(torch.cat([words[:, :-2], words[:, 1:-1], words[:, 2:]], 2)).tanh()


class _LSTM(nn.LSTM):
    def initialise(self) -> None:
        for parameter in self.parameters():
            init.uniform_(parameter, -(self.hidden_size**-0.5), self.hidden_size**-0.5)


class _Sentence(nn.Module):
    """A BiLSTM. Each direction is one call on a padded batch, which is faster than packing."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.forwards = _LSTM(size, size // 2, batch_first=True)
        self.backwards = _LSTM(size, size - size // 2, batch_first=True)

    def forward(self, words: Tensor, lengths: Int[Tensor, " sources"]) -> Tensor:
        places = torch.arange(words.shape[1], device=words.device)
        mirrored = (lengths[:, None] - 1 - places).clamp(min=0)[..., None].expand_as(words)
        behind = self.backwards(words.gather(1, mirrored))[0]
        return torch.cat(
            [self.forwards(words)[0], behind.gather(1, mirrored[..., : behind.shape[2]])], 2
        )


class Expert(nn.Module):
    def __init__(
        self,
        config: QCFGConfig,
        sizes: tuple[int, int],
        context: Literal["window", "sentence"],
        pretrained_size: int = 0,
    ) -> None:
        """`sizes` are those of the vocabularies that it reads and writes."""
        super().__init__()
        size, (reads, self.writes) = config.hidden_size, sizes
        self.dropout = config.dropout
        self.words, self.shapes = Embedding(reads, size), Embedding(TAG + 1, size)
        self.marks = Embedding(2, size) if config.marked_words else None
        self.pretrained = nn.ModuleList(
            _Linear(pretrained_size, size) for _ in range(2 * bool(pretrained_size))
        )
        self.context = _Window(size) if context == "window" else _Sentence(size)
        self.span_parts, self.splits = _Linear(size, 5 * SPAN_SIZE), _Zeroed(SPAN_SIZE, 6)
        self.states, self.heads = Embedding(2 * self.writes, size), Embedding(self.writes, size)
        self.in_context = _Linear(2 * size, size)
        self.alone = _Linear(size, 3 * COUNTS + self.writes)
        self.actions = _Zeroed(size, 3 * COUNTS)
        self.by_context, self.by_history = _Zeroed(size, self.writes), _Zeroed(size, self.writes)

    def forward(self, reading: Reading, tolerance: float) -> Encoded:
        alone = WORD_GAIN * self.words(reading.words)
        tags = (self.words(reading.tags) * (reading.tags != PAD)[..., None]).sum(1, keepdim=True)
        extra = self.shapes(reading.shapes) + tags / 2
        if self.marks is not None:
            extra = extra + self.marks(reading.marks)
        if reading.vectors is not None:
            static, contextual = self._drop(reading.vectors.to(alone.dtype)).unbind(2)
            gain = PRETRAINED_GAIN * static.shape[2] ** -0.5
            alone = alone + gain * self.pretrained[0](static)
            extra = extra + gain * self.pretrained[1](contextual)
        lengths = torch.tensor(reading.lengths, device=alone.device)
        states = self._drop(self.context(self._drop(alone + extra), lengths) + (alone + extra) / 2)
        alone = self._drop(alone)
        scores = self._split_scores(states).masked_fill(reading.forbidden, -torch.inf)
        grammar = SpanGrammar(scores, reading.lengths, tolerance=tolerance)
        in_context = self.in_context(torch.cat([alone, states], 2))
        actions, lexicon = self.alone(alone).split([3 * COUNTS, self.writes], 2)
        return Encoded(
            grammar, in_context, actions, _softmax(lexicon + self.by_context(in_context))
        )

    def choices(
        self, encoded: Encoded, sources: Sequence[int], history: Int[Tensor, "rows positions 2"]
    ) -> Choices:
        """Being a product, the choice of a word costs O(n·m·V) for n, m and V words, in all."""
        index = torch.as_tensor(sources, device=history.device)
        words, alone, lexicon = (part.index_select(0, index) for part in encoded[1:])
        past = self._drop(self.states(history[..., 0]) + self.heads(history[..., 1]), 0.5)
        scores = self.actions((words[:, :, None] + past[:, None]).relu_()) + alone[:, :, None]
        # A softmax is slow over a short last axis.
        scores = at_least_float32(scores).unflatten(3, (COUNTS, 3)).movedim(4, 0).contiguous()
        by_history = _softmax(self.by_history(past))
        total = at_least_float32(lexicon @ by_history.mT)
        return Choices(scores.log_softmax(0).movedim(0, 4), lexicon, by_history, total)

    def score(self, encoded: Encoded, targets: Targets) -> Float[Tensor, " targets"]:
        """log p(target | source), summed over all trees."""
        write, stop = self.chances(encoded, targets)
        return encoded.grammar.inside(write, stop, targets.source, targets.lengths)

    def chances(self, encoded: Encoded, targets: Targets) -> tuple[Steps, Steps]:
        """For each source word: of writing the target's word at each position, and of stopping."""
        actions, lexicon, by_history, total = self.choices(encoded, targets.source, targets.history)
        chosen = lexicon.gather(2, targets.words[:, None].expand_as(total))
        chosen = chosen * by_history.gather(2, targets.words[..., None]).mT
        only_copied = ((targets.words == UNK) & targets.copies.any(1))[:, None, :, None]
        written = (chosen / total).log()[..., None] - UNCOPIED_COST * only_copied
        copied = actions[..., COPY] + NEVER * ~targets.copies[..., None]
        write, stop = torch.logaddexp(actions[..., WRITE] + written, copied), actions[..., STOP]
        if self.training:
            after_label = (targets.history[:, None, :, :1] % 2 == 0) & only_copied
            stop = stop - after_label * stop.new_tensor([0] + [PARTING_COST] * (COUNTS - 1))
        return write, stop

    def _split_scores(self, states: Tensor) -> Float[Tensor, "sources start end 2 3"]:
        """From a span's first and last words, its two neighbours, and its mean."""
        first, last, before, after, inner = pad(self.span_parts(states), (0, 0, 1, 1)).chunk(5, 2)
        gaps = torch.arange(states.shape[1] + 1, device=states.device)
        sums, widths = inner[:, :-1].cumsum(1), (gaps - gaps[:, None]).clamp(min=1)[..., None]
        ends = (first[:, 1:] + before[:, :-1])[:, :, None] + (last[:, :-1] + after[:, 1:])[:, None]
        spans = ends + (sums[:, None] - sums[:, :, None]) / widths
        scores = at_least_float32(self.splits(spans.tanh())).unflatten(3, (2, 3))
        cost = SWAP_COST + DOUBLING_COST * (widths / FEW_WORDS).log2().clamp(min=0)
        return scores - cost[..., None] * scores.new_tensor([[0, 0, 0], [1, 0, 0]])

    def _drop(self, values: Tensor, share: float = 1.0) -> Tensor:
        """Dropout from one random byte a value, which is several times faster than torch's."""
        dropped = min(round(256 * self.dropout * share), 255)
        if not self.training or not dropped:
            return values
        noise = values.new_empty(values.numel() // 8 + 1, dtype=torch.long).random_(-(2**63), None)
        kept = noise.view(torch.uint8)[: values.numel()].view(values.shape) >= dropped
        return values * (kept * (256 / (256 - dropped))).to(values.dtype)


def _softmax(scores: Tensor) -> Tensor:
    """With a floor, so that a product of two is still a normal float32."""
    return at_least_float32(scores).softmax(-1) + 1e-15


def read(
    rows: Sequence[Sequence[Sequence[int]]],
    tags: Sequence[Sequence[int]],
    spans: Sequence[Sequence[tuple[int, int]] | None],
    device: torch.device,
) -> Reading:
    """`rows` has each source's words, shapes and marks, and `spans` those of its tree, if given."""
    lengths = [len(words) + 2 for words, _, _ in rows]
    words = padded([(BOS, *row[0], EOS) for row in rows], device)
    shapes, marks = (padded([(PAD, *row[part], PAD) for row in rows], device) for part in (1, 2))
    gaps = torch.arange(max(lengths) + 1)
    start, end, last = gaps[:, None], gaps, torch.tensor(lengths)[:, None, None]
    # The start word is split off first and the end word next, and neither moves.
    forbidden = torch.zeros(len(rows), len(gaps), len(gaps), 2, 3, dtype=torch.bool)
    forbidden[..., 0, 1] = (start == 0) & (end > 1)
    forbidden[..., 0, 2] = (end == last) & (start > 1) & (start < last - 1)
    forbidden[..., 1, 1:] = ((start == 0) | (end == last))[..., None]
    for row, own in enumerate(spans):
        if own is not None:
            outside_tree = (start > 0) & (end < lengths[row])
            for first, after in own:
                outside_tree[first + 1, after + 1] = False
            forbidden[row, ..., 0] |= outside_tree[..., None]
    return Reading(words, lengths, shapes, marks, padded(tags, device), forbidden.to(device))


def padded(rows: Sequence[Sequence[int]], device: torch.device, filler: int = PAD) -> Tensor:
    width = max(map(len, rows))
    filled = [[*row, *[filler] * (width - len(row))] for row in rows]
    return torch.tensor(filled, dtype=torch.long, device=device)
