"""The span grammar: every source tree is summed over, and several experts vote.

Each expert is a whole grammar, trained by itself on the exact log p(target | source). Candidates
come from their mixture, and are ranked by

    mean log p(target | source) + reverse_weight · log p(source | target)
        − habit_weight · costs − tally_weight · miscount

The reverse grammar finds outputs that leave part of the source out. `Habits` has the costs, and
`Tally` the miscount.
"""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from syntax_models.charts.spans import Node
from syntax_models.models.common.modeling import evaluating
from syntax_models.models.common.search import beam_search
from syntax_models.models.common.tokenization.vocabulary import PAD, UNK
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Source, Words
from syntax_models.models.qcfg.generation_qcfg import QCFGGenerationSettings, agreement
from syntax_models.models.qcfg.spans.expert import Encoded, Expert, Reading, Targets, padded, read
from syntax_models.models.qcfg.spans.pretrained import BATCH_SIZE, PretrainedEncoder
from syntax_models.models.qcfg.spans.recombination import Recombined, recombine
from syntax_models.models.qcfg.spans.search import Decoder
from syntax_models.models.qcfg.spans.shape import SYMBOLS, Habits, Reader
from syntax_models.models.qcfg.spans.tally import Tally, summaries
from syntax_models.models.qcfg.target_grammar import Constituent, Derivation
from syntax_models.models.qcfg.tokenization_qcfg import BRACKET

# A word seen n times is read as `<unk>` with probability RARITY / (RARITY + n) in training.
RARITY = 0.5
# What the chart may leave out of a sum: gradients and rankings need less than reported scores.
ROUGH, EXACT = 1e-2, 1e-6
# In nats: how far behind the best a hypothesis is still followed, and a candidate still ranked.
SEARCH_MARGIN, RANKING_MARGIN = 8.0, 5.0
# Only pairs with a log-probability above minus this are aligned well enough to recombine.
UNDERSTOOD = 3.0
# The log-odds of being right, from those of a candidate's share and of its probability, its cost,
# and 1. One logistic regression on held-out pairs of four tasks gave these, and suits them all.
BELIEF_WEIGHTS = (0.26, 0.32, -0.34, 0.22)
# Bounds the memory of scoring: the most numbers in one tensor.
NUMBERS_AT_ONCE = 20_000_000


class Candidate(NamedTuple):
    words: Words
    score: float
    """The experts' mean log p(target | source)."""
    reverse: float
    cost: float
    miscount: float


class SpanModel(nn.Module):
    counts: Tensor

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.config = config
        sizes = config.source_vocab_size, config.target_vocab_size
        self.encoder = PretrainedEncoder(config) if config.pretrained_encoder else None
        contexts: Any = ("sentence", "window") if config.context == "mixed" else (config.context,)
        self.experts: Any = nn.ModuleList(
            Expert(config, sizes, context, self.encoder.size if self.encoder else 0)
            for context in islice(cycle(contexts), config.experts)
        )
        reversed_sizes = sizes[1], min(sizes[0], SYMBOLS)
        self.reverse = Expert(config, reversed_sizes, "sentence") if config.reverse_expert else None
        self.habits = Habits(Reader(sizes[1], config.brackets or (), config.long_history))
        symbols = self.habits.size
        self.tally = Tally(self.encoder.size, symbols) if self.encoder and config.tally else None
        self.register_buffer("counts", torch.zeros(sizes[0], dtype=torch.long))

    def observe(self, sources: Sequence[Source], targets: Sequence[Words]) -> None:
        is_new = not self.counts.any()
        counts = Counter(word for source in sources for word in source.words)
        self.counts[list(counts)] += self.counts.new_tensor(list(counts.values()))
        self.habits.observe(targets)
        if self.encoder is not None:
            self.encoder.keep([source.pieces for source in sources], self.counts.device)
        if self.tally is not None and is_new:
            parts = (sources[i : i + BATCH_SIZE] for i in range(0, len(sources), BATCH_SIZE))
            self.tally.fit(torch.cat([summaries(p, self._vectors(p)) for p in parts]), targets)
        elif self.tally is not None:
            # Its own pairs are gone, and it would hold the new ones to the old counts.
            self.tally.precision.zero_()

    def forward(
        self, sources: Sequence[Source], targets: Sequence[Words]
    ) -> tuple[Float[Tensor, " pairs"], Float[Tensor, ""] | float]:
        """The experts' mean log p(target | source), and the rest of the training objective."""
        given, vectors = len(sources), self._vectors(sources)
        if self.training and (extra := self._recombined(sources, targets, vectors)):
            if vectors is not None:
                # Each word keeps the vectors from its own sentence, which saves the encoder's time.
                places = [
                    [(row, n) for n in range(len(s.words) + 2)] for row, s in enumerate(sources)
                ]
                places += [each.origins for each in extra]
                index = [[row * vectors.shape[1] + n for row, n in own] for own in places]
                vectors = vectors.flatten(0, 1)[padded(index, vectors.device)]
            sources = [*sources, *(each.source for each in extra)]
            targets = [*targets, *(each.target for each in extra)]
        encodings = self._encode(sources, ROUGH if self.training else EXACT, vectors)
        scores = self._score(encodings, sources, list(range(len(sources))), targets)
        means = scores[:, :given].mean(0)
        if not self.training:
            return means, 0.0
        # Each expert gets the gradient that it would have alone.
        every = torch.cat([scores.flatten(), -means, self._score_reversed(sources, targets)])
        return means, every.masked_fill(every.isinf(), 0.0).sum()

    def candidates(
        self, sources: Sequence[Source], settings: QCFGGenerationSettings, count: int
    ) -> list[list[Candidate]]:
        vectors, device = self._vectors(sources), self.counts.device
        encodings = self._encode(sources, EXACT, vectors)
        size, beams = self.config.target_vocab_size, max(settings.num_beams, count)
        # A bracket that training never had could not be known to balance.
        copies = [
            [PAD if shape == BRACKET and word >= size else word for word, shape in row]
            for row in (zip(source.copies, source.shapes, strict=True) for source in sources)
        ]
        decoder = Decoder(
            self.experts,
            encodings,
            padded([(PAD, *row, PAD) for row in copies], device),
            self.habits,
            settings.habit_weight,
            settings.num_samples,
            [source.seed(settings.seed) for source in sources],
        )
        found = beam_search(
            decoder,
            len(sources),
            num_beams=beams,
            count=beams,
            max_length=settings.max_length,
            rank_by="total",
            device=device,
            margin=SEARCH_MARGIN * (1 if count == 1 else 4),
        )
        kept = [
            (row, words)
            for row, best in enumerate(found)
            for rank, (words, score) in enumerate(best)
            if rank < count or score > best[0][1] - RANKING_MARGIN
        ]
        candidates: list[list[Candidate]] = [[] for _ in sources]
        if kept:
            rows, targets = map(list, zip(*kept, strict=True))
            scores = self._score(encodings, sources, rows, targets).mean(0)
            reverse = self._score_reversed([sources[row] for row in rows], targets)
            miscounts = torch.zeros_like(scores)
            if self.tally is not None:
                miscounts = self.tally.costs(summaries(sources, vectors)[rows], targets)
            columns = scores, reverse, self.habits.costs(targets), miscounts
            table = torch.stack([column.to(scores) for column in columns])
            for row, words, values in zip(rows, targets, table.T.tolist(), strict=True):
                candidates[row].append(Candidate(words, *values))
        return candidates

    def derivations(
        self, sources: Sequence[Source], targets: Sequence[Words]
    ) -> list[Derivation | None]:
        """Each pair's best derivation, under the expert that finds the pair likeliest."""
        rows, encodings = list(range(len(sources))), self._encode(sources, ROUGH)
        best = self._score(encodings, sources, rows, targets).argmax(0).tolist()
        found = []
        for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
            expert, encoded = self.experts[best[row]], encodings[best[row]]
            write, stop = expert.chances(encoded, self._targets(sources, [row], [target]))
            nodes = encoded.grammar.best_derivation(row, write[0], stop[0])
            found.append(None if nodes is None else _derivation(nodes, source, target))
        return found

    def _recombined(
        self, sources: Sequence[Source], targets: Sequence[Words], vectors: Tensor | None
    ) -> list[Recombined]:
        count = round(self.config.recombination * len(sources))
        if not count:
            return []
        draw, rows = random.Random(int(torch.randint(2**31, ()))), list(range(len(sources)))
        expert = draw.choice(self.experts)
        with evaluating(expert):
            encoded = expert(self._reading(sources, vectors), ROUGH)
            write, stop = expert.chances(encoded, self._targets(sources, rows, targets))
        with torch.enable_grad():
            scores = encoded.grammar.inside(
                write.requires_grad_(), stop, rows, [*map(len, targets)]
            )
            (uses,) = torch.autograd.grad(scores.nan_to_num(neginf=0.0).sum(), write)
        likeliest = uses.sum(3).argmax(1).cpu().numpy()
        writers = {
            row: likeliest[row, : len(targets[row])]
            for row, score in enumerate(scores.tolist())
            if score > -UNDERSTOOD and not sources[row].tree
        }
        return recombine(sources, targets, writers, self.habits, count, draw)

    def _vectors(self, sources: Sequence[Source]) -> Tensor | None:
        if self.encoder is None:
            return None
        return self.encoder([source.pieces for source in sources], self.counts.device)

    def _encode(
        self, sources: Sequence[Source], tolerance: float, vectors: Tensor | None = None
    ) -> list[Encoded]:
        reading = self._reading(sources, self._vectors(sources) if vectors is None else vectors)
        return [expert(self._with_noise(reading), tolerance) for expert in self.experts]

    def _reading(self, sources: Sequence[Source], vectors: Tensor | None) -> Reading:
        device = self.counts.device
        reading = read(
            [(source.words, source.shapes, source.marks) for source in sources],
            [source.tags for source in sources],
            [
                (source.tree and [(start, end) for start, _, end in source.tree]) or None
                for source in sources
            ],
            device,
        )
        return reading._replace(vectors=vectors)

    def _with_noise(self, reading: Reading) -> Reading:
        if not self.training:
            return reading
        counts = self.counts[reading.words]
        hidden = (counts > 0) & (
            torch.rand(counts.shape, device=counts.device) * (RARITY + counts) < RARITY
        )
        return reading._replace(words=reading.words.masked_fill(hidden, UNK))

    def _score(
        self,
        encodings: Sequence[Encoded],
        sources: Sequence[Source],
        rows: list[int],
        targets: Sequence[Words],
    ) -> Float[Tensor, "experts targets"]:
        words, positions = encodings[0].in_context.shape[1], max(map(len, targets)) + 1
        each = words * positions * self.config.hidden_size
        each += (words + positions) * self.config.target_vocab_size
        size, scores = max(1, NUMBERS_AT_ONCE // each), []
        for start in range(0, len(rows), size):
            part = self._targets(sources, rows[start : start + size], targets[start : start + size])
            pairs = zip(self.experts, encodings, strict=True)
            scores.append(torch.stack([expert.score(own, part) for expert, own in pairs]))
        return torch.cat(scores, 1)

    def _targets(
        self, sources: Sequence[Source], rows: list[int], targets: Sequence[Words]
    ) -> Targets:
        copies = padded([(PAD, *source.copies, PAD) for source in sources], self.counts.device)
        return _as_targets(self.habits.reader, rows, targets, targets, copies[rows])

    def _score_reversed(
        self, sources: Sequence[Source], targets: Sequence[Words]
    ) -> Float[Tensor, " pairs"]:
        """log p(source | target), where only the commonest source words are told apart."""
        device, size = self.counts.device, self.config.target_vocab_size
        if self.reverse is None:
            return torch.zeros(len(sources), device=device)
        known = [[word if word < size else UNK for word in target] for target in targets]
        rows = [(words, [PAD] * len(words), [PAD] * len(words)) for words in known]
        # Tags are source words, which this expert writes and does not read.
        reading = read(rows, [()] * len(rows), [None] * len(rows), device)
        written = [
            tuple(
                UNK if copy >= size and copy in target else word
                for word, copy in zip(source.words, source.copies, strict=True)
            )
            for source, target in zip(sources, targets, strict=True)
        ]
        spelt = [source.copies for source in sources]
        copies = padded([(PAD, *target, PAD) for target in targets], device)
        reader, numbers = Reader(self.reverse.writes), list(range(len(rows)))
        pairs = _as_targets(reader, numbers, written, spelt, copies)
        return self.reverse.score(self.reverse(reading, ROUGH), pairs)


def _as_targets(
    reader: Reader,
    rows: list[int],
    targets: Sequence[Words],
    spelt: Sequence[Words],
    copies: Tensor,
) -> Targets:
    """A word can be copied where its id in `spelt` is among `copies`."""
    words, spellings = (
        padded([(*row, PAD) for row in side], copies.device) for side in (targets, spelt)
    )
    histories = [reader.histories(target) for target in targets]
    states = padded([[each.state for each in row] for row in histories], copies.device)
    heads = padded([[each.heads[-1] for each in row] for row in histories], copies.device)
    return Targets(
        rows,
        [len(target) for target in targets],
        words.masked_fill(words >= reader.size, UNK),
        (copies[:, :, None] == spellings[:, None]) & (copies > UNK)[:, :, None],
        torch.stack([states, heads], 2),
    )


def _derivation(nodes: list[Node], source: Source, target: Words) -> Derivation:
    words = len(source.words)
    inner = [(n.start - 1, n.end - 1) for n in nodes if n.start > 0 and n.end <= words + 1]
    spans = sorted(inner, key=lambda span: (span[1], -span[0]))
    index, root = {span: rank for rank, span in enumerate(spans)}, len(spans) - 1
    parts = [Constituent(0, len(target), root, 0, False, False)]
    for start, end, first, last in nodes:
        # What the start and end words write belongs to the whole source.
        node = index.get((start - 1, end - 1), root)
        if first < last and node != root and (end > start + 1 or last > first + 1):
            parts.append(Constituent(first, last, node, 0, False, False))
        own = source.copies[start - 1] if 0 < start <= words else PAD
        for place in range(first, last) if end == start + 1 else ():
            parts.append(Constituent(place, place + 1, node, 0, True, target[place] == own))
    return Derivation(spans, parts)


def ranked(
    candidates: Sequence[Candidate], settings: QCFGGenerationSettings
) -> list[tuple[Words, float, float]]:
    """Each with its score and the belief that it is right; the best first."""
    if not candidates:
        return []
    _, *columns = zip(*candidates, strict=True)
    scores, reverse, costs, miscounts = torch.tensor(columns, dtype=torch.float64)
    totals = scores + settings.reverse_weight * reverse - settings.habit_weight * costs
    totals -= settings.tally_weight * miscounts
    shares = totals.softmax(0)
    keys = totals.tolist()
    if settings.rank_by == "per_word":
        keys = [total / len(each.words) for total, each in zip(keys, candidates, strict=True)]
    elif settings.rank_by == "consensus":
        gains = agreement(dict(zip((c.words for c in candidates), shares.tolist(), strict=True)))
        keys = [gains[each.words] for each in candidates]
    evidence = shares.logit(1e-4), scores.exp().logit(1e-4), costs, torch.ones_like(costs)
    beliefs = (costs.new_tensor(BELIEF_WEIGHTS) @ torch.stack(evidence)).sigmoid().tolist()
    order = sorted(range(len(keys)), key=lambda place: -keys[place])
    return [(candidates[place].words, candidates[place].score, beliefs[place]) for place in order]
