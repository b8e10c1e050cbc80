"""What each source word does to the syntax around it, kept apart from what it means."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import initialization as init

from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig


class SyntaxTable(nn.Module):
    """An embedding that starts at zero, so that a word does only what the data shows it to do.

    Training shows nothing of the syntax of a word that only occurs alone. With `borrow_syntax`,
    such a word takes the mean row of the words that occur both alone and among others.
    """

    borrows: Tensor
    lends: Tensor

    def __init__(self, config: QCFGConfig, size: int) -> None:
        super().__init__()
        self.borrowing = config.borrow_syntax
        self.weight = nn.Parameter(torch.empty(config.source_vocab_size, size))
        for name in ("borrows", "lends"):
            self.register_buffer(name, torch.zeros(config.source_vocab_size, dtype=torch.bool))

    def initialise(self) -> None:
        init.zeros_(self.weight)

    def observe(self, examples: Sequence[Mapping[str, Any]]) -> None:
        alone, among_others = torch.zeros_like(self.lends), torch.zeros_like(self.lends)
        sources = [example["input_ids"] for example in examples]
        alone[list({words[0] for words in sources if len(words) == 1})] = True
        among_others[list({word for words in sources if len(words) > 1 for word in words})] = True
        self.borrows.copy_(~among_others)
        self.lends.copy_(alone & among_others)

    def forward(self, words: Int[Tensor, "*shape"]) -> Float[Tensor, "*shape size"]:
        rows = nn.functional.embedding(words, self.weight)
        if not self.borrowing:
            return rows
        mean = self.weight[self.lends].sum(0) / self.lends.sum().clamp(min=1)
        return torch.where(self.borrows[words, None], mean, rows)
