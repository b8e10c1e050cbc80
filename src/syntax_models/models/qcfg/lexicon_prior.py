"""A prior on word translations, after Akyürek and Andreas (2021).

If a source word and a target word always and only occur together in training, other source words
pay to emit that target word. Otherwise an operator that is only ever seen with one argument learns
to emit that argument's translation itself.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from syntax_models.models.common.special_ids import UNK
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig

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
