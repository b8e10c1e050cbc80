"""What training data says of single words before any step: their translations and their syntax."""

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

COST = 12.0  # In nats.
MIN_PAIRS = 5  # Fewer could coincide by chance.


class LexiconPrior(nn.Module):
    """Words that occur in exactly the same pairs share a group number; the rest have 0."""

    source_groups: Tensor
    target_groups: Tensor

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.register_buffer(
            "source_groups", torch.zeros(config.source_vocab_size, dtype=torch.long)
        )
        self.register_buffer(
            "target_groups", torch.zeros(config.target_vocab_size, dtype=torch.long)
        )

    def observe(self, examples: Sequence[Mapping[str, Any]]) -> None:
        pairs = dict.fromkeys((tuple(e["input_ids"]), tuple(e["labels"])) for e in examples)
        sources, targets = (_words_by_places([pair[side] for pair in pairs]) for side in (0, 1))
        self.source_groups.zero_()
        self.target_groups.zero_()
        for group, (places, words) in enumerate(targets.items(), 1):
            if len(places) >= MIN_PAIRS and places in sources:
                self.source_groups[sources[places]] = group
                self.target_groups[[word for word in words if word < len(self.target_groups)]] = (
                    group
                )

    def forward(
        self, emissions: Float[Tensor, "rows emitters vocabulary"], words: Int[Tensor, " rows"]
    ) -> Float[Tensor, "rows emitters vocabulary"]:
        """What is paid goes to the unknown word, so the grammar cannot win it back."""
        pays = (self.target_groups != 0) & (self.target_groups != self.source_groups[words, None])
        paid = (emissions.exp() * pays[:, None]).sum(2, keepdim=True) * -math.expm1(-COST)
        tiny = torch.finfo(emissions.dtype).tiny
        unknown = emissions[:, :, UNK, None].logaddexp(paid.clamp(min=tiny).log())
        index = torch.tensor([UNK], device=emissions.device)
        return (emissions - COST * pays[:, None]).index_copy(2, index, unknown)


def _words_by_places(texts: list[tuple[int, ...]]) -> dict[tuple[int, ...], list[int]]:
    places = defaultdict(list)
    for place, text in enumerate(texts):
        for word in set(text) - {UNK}:
            places[word].append(place)
    words = defaultdict(list)
    for word, own in places.items():
        words[tuple(own)].append(word)
    return words


class BorrowedSyntax(nn.Module):
    """Such a word keeps its own translation, and is otherwise taken for another word: the
    commonest of those that occur both alone and among others.

    A mean of several words would not do, since each may use the grammar's states in its own way.
    """

    lenders: Tensor

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.register_buffer("lenders", torch.full((config.source_vocab_size,), PAD))

    def observe(self, examples: Sequence[Mapping[str, Any]]) -> None:
        sources = [example["input_ids"] for example in examples]
        alone = sorted({words[0] for words in sources if len(words) == 1})
        counts = Counter(word for words in sources if len(words) > 1 for word in words)
        self.lenders.fill_(PAD)
        if lenders := [word for word in alone if counts[word]]:
            borrowers = [word for word in alone if not counts[word]]
            self.lenders[borrowers] = max(lenders, key=counts.__getitem__)

    def forward(self, sources: list[Source]) -> list[Source]:
        lenders = self.lenders.tolist()
        return [
            replace(source, loans=tuple(lenders[word] or word for word in source.words))
            for source in sources
        ]
