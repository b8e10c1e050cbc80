"""The two source parsers, and the objective that trains them.

    objective = E_{s ~ p(s|x)} log p(y|s) + log p(x)

The grammar's gradient is exact for each sampled tree. The parser's is REINFORCE, on the
probability of the tree's brackets, which is summed over labels and so less noisy.
"""

from collections import defaultdict

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import initialization as init

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.source import PCFG, Tree
from syntax_models.charts.source.splits import Splits
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.layers import ResidualMLP

# The precedence parser looks its scores up in a table, so scaling them raises their learning rate.
GAIN = 5.0
# Learning faster at a span's ends favours the parse in which the outermost operator applies last.
EDGE_GAIN = 2.0
# A tree that cannot derive the target has no finite reward. It gets this many nats less than the
# worst tree that can.
FAILURE_PENALTY = 5.0


class SourceParser(nn.Module):
    """The paper's neural PCFG."""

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


class PrecedenceParser(nn.Module):
    """Learns how tightly each word binds, as an operator-precedence table does.

    A gap's scores are sums of numbers that belong to the words on its two sides. It does not model
    p(x), so it cannot learn to avoid the combinations that the training data happens to lack.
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


def mean_reward(rewards: Float[Tensor, "batch trees"]) -> Float[Tensor, " batch"]:
    """The mean over the trees that derive the target; -inf where none does."""
    derives: Bool[Tensor, "batch trees"] = ~rewards.isneginf()
    mean = rewards.masked_fill(~derives, 0.0).sum(1) / derives.sum(1).clamp(min=1)
    return mean.masked_fill(~derives.any(1), -torch.inf)


@torch.no_grad()
def advantages(rewards: Float[Tensor, "batch trees"]) -> Float[Tensor, "batch trees"]:
    """Each tree's reward less the mean of the others'."""
    failed = rewards.isneginf()
    worst = rewards.masked_fill(failed, torch.inf).amin(1, keepdim=True).nan_to_num(posinf=0.0)
    rewards = torch.where(failed, worst - FAILURE_PENALTY, rewards)
    trees = rewards.shape[1]
    return (rewards - rewards.mean(1, keepdim=True)) * trees / (trees - 1)


def parser_objective(
    parses: PCFG | Splits, samples: list[list[Tree]], rewards: Float[Tensor, "sentences trees"]
) -> Float[Tensor, ""]:
    """Σ log p(x), carrying the REINFORCE gradient too. Rewards past the samples' are baselines."""
    weights: dict[tuple[int, Tree], float] = defaultdict(float)
    for row, (trees, gains) in enumerate(zip(samples, advantages(rewards).tolist(), strict=True)):
        for tree, gain in zip(trees, gains, strict=False):
            weights[row, tree] += gain / len(trees)
    held = [key for key, weight in weights.items() if abs(weight) > 1e-6]
    sentences, joint = parses.inside(held)
    posteriors = joint - sentences[[row for row, _ in held]]
    surrogate = (posteriors * joint.new_tensor([weights[key] for key in held])).sum()
    return sentences.sum() + surrogate - surrogate.detach()
