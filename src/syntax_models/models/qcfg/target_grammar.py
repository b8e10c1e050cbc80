"""The grammar of a forest, which scores, aligns and samples targets, and its derivations."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from syntax_models.charts import target as chart
from syntax_models.charts.backend import at_least_float32, to_host
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD, UNK
from syntax_models.models.qcfg.forest import Forest, Words

# One target, and the roots of the trees to derive it from.
Query = tuple[Words, list[int]]


def word_log_probabilities(
    logits: Float[Tensor, "*rows vocabulary"],
) -> Float[Tensor, "*rows vocabulary"]:
    """A softmax over the target words, less the reserved ids that no target holds."""
    reserved = torch.tensor([PAD, BOS, EOS], device=logits.device)
    return at_least_float32(logits).index_fill_(-1, reserved, -torch.inf).log_softmax(-1)


def spread(scores: Tensor, present: Bool[np.ndarray, " rows"]) -> Tensor:
    """Scores for the present rows only, as scores for all rows."""
    if present.all():
        return scores
    index = torch.as_tensor(np.flatnonzero(present), device=scores.device)
    absent = scores.new_full((len(present), *scores.shape[1:]), -torch.inf)
    return absent.index_copy(0, index, scores)


@dataclass(frozen=True)
class TargetGrammar:
    forest: Forest
    grammar: chart.Grammar
    emissions: Float[Tensor, "rows emitters vocabulary"]
    emission_row: Int[np.ndarray, " nodes"]  # -1 where a node has no preterminals.
    copy: bool

    def score(self, queries: list[Query]) -> Float[Tensor, " roots"]:
        """log p(target | tree), summed over derivations, for each root of each query."""
        # Rounding can put a certain target just above probability 1.
        return chart.inside(self.grammar, *self.charts(queries)).clamp(max=0.0)

    def best_derivations(self, queries: list[Query]) -> list[list[chart.Step] | None]:
        return chart.viterbi(self.grammar, *self.charts(queries))

    def sample(
        self, roots: list[int], seeds: list[int], count: int, max_length: int
    ) -> list[list[Words]]:
        starts = [self.forest.start_of(root) for root in roots]
        return chart.sample(self.grammar, self._lexicon(), starts, seeds, count, max_length)

    def charts(
        self, queries: list[Query]
    ) -> tuple[Float[Tensor, "members length preterminals"], chart.Layout]:
        targets = [target for target, _ in queries]
        starts = [[self.forest.start_of(root) for root in roots] for _, roots in queries]
        layout = chart.lay_out(self.grammar, starts, [len(target) for target in targets])
        ids = np.full((len(targets), layout.lengths.max()), UNK)
        for row, target in enumerate(targets):
            ids[row, : len(target)] = target

        rows = np.pad(self.emission_row, (0, len(self.forest.roots)), constant_values=-1)
        members = rows[layout.node] >= 0
        nodes, ids = layout.node[members], ids[layout.item[members]]
        _, emitters, vocabulary = self.emissions.shape
        # An id past the vocabulary names a source word; without copying it is an unknown word.
        known = np.where(ids < vocabulary, ids, UNK)
        index = ((rows[nodes, None] * emitters + np.arange(emitters)) * vocabulary)[:, None]
        index = index + known[:, :, None]
        flat_index = torch.as_tensor(index.ravel(), device=self.emissions.device)
        scores = self.emissions.flatten().index_select(0, flat_index).view(index.shape)
        if self.copy:
            copied = np.where(self._leaf_copies()[nodes, None] == ids, 0.0, -np.inf)
            scores = torch.cat([scores, scores.new_tensor(copied)[:, :, None]], 2)
            layout = layout._replace(phrases=self._phrases(layout, targets))
        return spread(scores, members), layout

    def _leaf_copies(self) -> Int[np.ndarray, " nodes"]:
        """Each leaf's word as a target id; -1 for inner nodes."""
        copied, heights = self.forest.copied_words, enumerate(self.forest.height)
        return np.array([-1 if height else copied(node)[0] for node, height in heights])

    def _phrases(self, layout: chart.Layout, targets: list[Words]) -> Int[np.ndarray, "phrases 4"]:
        """Every place where a target repeats an inner node's words."""
        forest, state = self.forest, self.grammar.nonterminals - 1
        # As strings, with a character for each word, so that str.find does the search.
        texts = ["".join(map(chr, target)) for target in targets]
        phrases = {
            node: "".join(map(chr, forest.copied_words(node)))
            for node, height in enumerate(forest.height)
            if height
        }
        found = []
        for member, (item, node) in enumerate(
            zip(layout.item.tolist(), layout.node.tolist(), strict=True)
        ):
            start = texts[item].find(phrases[node]) if node in phrases else -1
            while start >= 0:
                found.append((member, start, start + len(phrases[node]), state))
                start = texts[item].find(phrases[node], start + 1)
        return np.array(found, dtype=np.int64).reshape(-1, 4)

    def _lexicon(self) -> chart.Lexicon:
        ranges = np.zeros((self.grammar.nodes, self.grammar.weights.shape[2], 2), dtype=np.int64)
        words: list[int] = []
        stand_in = np.full(len(self.forest), UNK)
        if self.copy:
            for node, height in enumerate(self.forest.height):
                phrase = self.forest.copied_words(node)
                state = self.grammar.nonterminals - 1 if height else -1
                ranges[node, state] = len(words), len(words) + len(phrase)
                words += phrase
            stand_in = np.maximum(stand_in, self._leaf_copies())
        cumulative = to_host(self.emissions.exp()).cumsum(2)
        phrase_words = np.array(words, dtype=np.int64)
        return chart.Lexicon(self.emission_row, cumulative, ranges, phrase_words, UNK, stand_in)


@dataclass(frozen=True)
class Constituent:
    """The target's words from `start` up to `end` come from `state` at source node `node`."""

    start: int
    end: int
    node: int
    state: int
    preterminal: bool
    copied: bool


@dataclass(frozen=True)
class Derivation:
    source: list[tuple[int, int]]
    """The source tree's spans, in post-order, with its leaves."""
    target: list[Constituent]
    """In pre-order. A unary chain repeats its span, and a copied phrase has no children."""
    induced: bool = False
    """Whether induced rules made it, and not the networks."""
