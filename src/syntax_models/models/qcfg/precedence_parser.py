"""A source parser that learns how tightly each word binds, as an operator-precedence table."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import initialization as init

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.source.splits import Splits
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig

# These numbers are scores, with no network after them to amplify a step.
GAIN = 5.0
# Learning faster at a span's ends favours the reading in which the outermost operator applies last.
EDGE_GAIN = 2.0


class PrecedenceParser(nn.Module):
    """A gap's scores are sums of numbers that belong to the words on its two sides.

    It has no model of the sources, so it cannot learn which combinations the training data
    happens to lack.
    """

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(config.source_vocab_size, 6))

    def initialise(self) -> None:
        init.zeros_(self.table)

    def forward(self, sentences: list[tuple[int, ...]]) -> Splits:
        ids = pad_sequence([torch.tensor(sentence) for sentence in sentences], batch_first=True)
        words = GAIN * at_least_float32(
            nn.functional.embedding(ids.to(self.table.device), self.table)
        )
        base, edge, slope = words.unflatten(2, (3, 2)).unbind(2)
        gaps = [
            base[:, :-1, 0] + base[:, 1:, 1],
            EDGE_GAIN * edge[:, :-1, 0],
            EDGE_GAIN * edge[:, 1:, 1],
            slope[:, :-1, 0] + slope[:, 1:, 1],
        ]
        lengths = np.array([len(sentence) for sentence in sentences])
        return Splits(nn.functional.pad(torch.stack(gaps, 1), (1, 0)), lengths)
