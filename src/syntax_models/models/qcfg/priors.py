"""Two priors over single words, counted from the training data before the first step."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from syntax_models.models.common.tokenization.vocabulary import PAD, UNK
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Source

COST = 12.0  # The penalty for emitting another word's translation, in nats.
MIN_PAIRS = 5  # In fewer pairs, two words could co-occur by chance.


class LexiconPrior(nn.Module):
    """Penalises a source word for emitting another's translation (Akyürek and Andreas, 2021).

    Source and target words that occur in exactly the same pairs are taken for translations, and
    share a group number; the rest have 0. Without the prior, an operator that is only ever seen
    with one argument learns to emit that argument's translation itself.
    """

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.source_groups = nn.Buffer(torch.full((config.source_vocab_size,), 0))
        self.target_groups = nn.Buffer(torch.full((config.target_vocab_size,), 0))

    def observe(self, examples: Sequence[Mapping[str, Any]]) -> None:
        pairs = dict.fromkeys((tuple(e["input_ids"]), tuple(e["labels"])) for e in examples)
        sources, targets = (
            _words_by_occurrences([pair[side] for pair in pairs]) for side in (0, 1)
        )
        self.source_groups.zero_()
        self.target_groups.zero_()
        for group, (rows, words) in enumerate(targets.items(), 1):
            if len(rows) >= MIN_PAIRS and rows in sources:
                known = [word for word in words if word < len(self.target_groups)]
                self.source_groups[sources[rows]] = self.target_groups[known] = group

    def observe_more(self, examples: Sequence[Mapping[str, Any]], old: QCFGConfig) -> None:
        """Keep the old groups that these pairs bear out, and add those of new words alone."""
        sources, targets = self.source_groups.clone(), self.target_groups.clone()
        for example in examples:
            words = targets.new_tensor([w for w in example["labels"] if w < len(targets)])
            targets[words[~torch.isin(targets[words], sources[example["input_ids"]])]] = 0
        self.observe(examples)
        # A few pairs can tie an old word to anything.
        self.source_groups[: old.source_vocab_size] = 0
        self.target_groups[: old.target_vocab_size] = 0
        self.target_groups[~torch.isin(self.target_groups, self.source_groups)] = 0
        last = sources.max()
        for groups, kept in (self.source_groups, sources), (self.target_groups, targets):
            groups.copy_(torch.where(groups > 0, groups + last, kept))

    def forward(
        self, emissions: Float[Tensor, "rows emitters vocabulary"], words: Int[Tensor, " rows"]
    ) -> Float[Tensor, "rows emitters vocabulary"]:
        """The penalised mass moves to `<unk>`, so that renormalising cannot undo the penalty."""
        groups = self.target_groups
        penalised = ((groups != 0) & (groups != self.source_groups[words, None]))[:, None]
        removed = (emissions.exp() * penalised).sum(2, keepdim=True) * -math.expm1(-COST)
        tiny = torch.finfo(emissions.dtype).tiny
        unknown = emissions[:, :, UNK, None].logaddexp(removed.clamp(min=tiny).log())
        index = torch.tensor([UNK], device=emissions.device)
        return (emissions - COST * penalised).index_copy(2, index, unknown)


def _words_by_occurrences(texts: list[tuple[int, ...]]) -> dict[tuple[int, ...], list[int]]:
    """The words that occur in exactly the same texts, keyed by those texts' indices."""
    rows = defaultdict(list)
    for row, text in enumerate(texts):
        for word in set(text) - {UNK}:
            rows[word].append(row)
    words = defaultdict(list)
    for word, own in rows.items():
        words[tuple(own)].append(word)
    return words


class BorrowedSyntax(nn.Module):
    """Gives a word that training shows only alone the syntax of a substitute.

    The word keeps its own translation. Its substitute is the commonest of the words that occur
    both alone and among others. A mean of several words would not do, since each may use the
    grammar's states in its own way.
    """

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        # Each word's substitute, or PAD. Checkpoints store it under this name.
        self.lenders = nn.Buffer(torch.full((config.source_vocab_size,), PAD))

    def observe(self, examples: Sequence[Mapping[str, Any]]) -> None:
        sources = [example["input_ids"] for example in examples]
        alone = sorted({words[0] for words in sources if len(words) == 1})
        counts = Counter(word for words in sources if len(words) > 1 for word in words)
        self.lenders.fill_(PAD)
        if candidates := [word for word in alone if counts[word]]:
            only_alone = [word for word in alone if not counts[word]]
            self.lenders[only_alone] = max(candidates, key=counts.__getitem__)

    def forward(self, sources: list[Source]) -> list[Source]:
        substitutes = self.lenders.tolist()
        return [
            replace(source, loans=tuple(substitutes[word] or word for word in source.words))
            for source in sources
        ]
