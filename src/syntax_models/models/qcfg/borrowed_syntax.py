"""Syntax for words that training only ever shows alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from syntax_models.models.common.special_ids import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.sources import Source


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
