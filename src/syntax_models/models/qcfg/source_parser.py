"""The neural PCFG that gives a distribution over binary trees of the source."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.source import PCFG
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.layers import ResidualMLP


class SourceParser(nn.Module):
    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        size, nonterminals = config.parser_hidden_size, config.parser_nonterminals
        self.symbols = nonterminals + config.parser_preterminals
        self.start = nn.Parameter(torch.empty(1, size))
        self.nonterminals = nn.Parameter(torch.empty(nonterminals, size))
        self.preterminals = nn.Parameter(torch.empty(config.parser_preterminals, size))
        self.root = nn.Sequential(ResidualMLP(size, 2), nn.Linear(size, nonterminals))
        self.rules = nn.Linear(size, self.symbols**2)
        self.words = nn.Sequential(ResidualMLP(size, 2), nn.Linear(size, config.source_vocab_size))

    def forward(self, sentences: list[tuple[int, ...]]) -> PCFG:
        """The grammar, with the word scores of sentences of two or more words."""
        scores = self.root(self.start), self.rules(self.nonterminals), self.words(self.preterminals)
        root, rules, words = (at_least_float32(score).log_softmax(1) for score in scores)
        ids = pad_sequence([torch.tensor(sentence) for sentence in sentences], batch_first=True)
        return PCFG(
            root[0],
            rules.view(-1, self.symbols, self.symbols),
            nn.functional.embedding(ids.to(words.device), words.T),
            np.array([len(sentence) for sentence in sentences]),
        )
