"""Rules under which a node's output is an arrangement of its children's outputs.

A rule may use the node's own later states, or a child's state 0. The other states are private, so
a parent cannot tell a child how it is being used, and a phrase means the same wherever it stands.
A word has a second public state, for operators that emit two things, such as a pair of brackets.
"""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from transformers import initialization as init

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.target import UNARY, Grammar
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Forest
from syntax_models.models.qcfg.target_grammar import TargetGrammar, word_log_probabilities

ROLES = np.array([0, 1, UNARY])  # The slots of a left, a right and an only child.
PUBLIC = 2  # The most states of a child that its parent's rules can use.
# Training starts from the simplest reading: a word emits one word, through its first state.
ONE_WORD_BONUS, SECOND_STATE_COST = 3.0, 2.0
# Emission scores are looked up in a table, so scaling them raises their learning rate.
EMISSION_GAIN = 10.0


class CompositionalRules(nn.Module):
    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.count, self.states = config.nonterminals, config.nonterminals + config.preterminals
        size, outputs = config.hidden_size, len(ROLES) * self.count * (self.states + 2 * PUBLIC)
        self.scores = nn.Sequential(
            nn.Linear(size, 4 * size), nn.ReLU(), nn.Linear(4 * size, outputs)
        )
        # For each source word: scores that its preterminals share, then each one's own.
        shape = config.source_vocab_size, 1 + config.preterminals, config.target_vocab_size
        self.words = nn.Parameter(torch.empty(shape))

    def initialise(self) -> None:
        init.normal_(self.words, std=0.5 / EMISSION_GAIN)

    def forward(self, nodes: Float[Tensor, "nodes size"], forest: Forest) -> TargetGrammar:
        words = forest.leaf_words()
        is_leaf = words != PAD
        logits = EMISSION_GAIN * self.words[torch.as_tensor(words[is_leaf], device=nodes.device)]
        emissions = word_log_probabilities(logits[:, :1] + logits[:, 1:])
        rows = np.where(is_leaf, np.cumsum(is_leaf) - 1, -1)
        return TargetGrammar(forest, self._grammar(nodes, forest, is_leaf), emissions, rows, False)

    def _grammar(self, nodes: Tensor, forest: Forest, is_leaf: np.ndarray) -> Grammar:
        scores = at_least_float32(self.scores(nodes)).view(len(nodes), len(ROLES), self.count, -1)
        # A word that was only seen alone has an untrained second state, which copies its first.
        only_alone = torch.as_tensor(forest.leaf_words() != forest.leaf_words(syntax=True))
        second = only_alone[:, None, None, None] & (torch.arange(self.count) == 1)[:, None]
        scores = torch.where(second.to(nodes.device), scores[:, :, :1], scores)
        own, *children = scores.split([self.states, PUBLIC, PUBLIC], 3)
        blocks = [own, *(nn.functional.pad(part, (0, self.states - PUBLIC)) for part in children)]
        # Candidate links are [node, itself or its left or right child, role].
        below = np.array([(node, *(pair or (-1, -1))) for node, pair in enumerate(forest.children)])
        exists = np.repeat((below >= 0)[:, :, None], len(ROLES), 2)
        exists[~is_leaf, 0, -1] = False
        parent, place, role = np.nonzero(exists)
        child = below[parent, place]
        kind = (2 * (place > 0) + is_leaf[child]) * len(ROLES) + role
        links, kinds = (
            torch.as_tensor(a, device=nodes.device) for a in (np.flatnonzero(exists), kind)
        )
        weights = torch.stack(blocks, 1).flatten(0, 2).index_select(0, links)
        weights = weights + weights.new_tensor(self._offsets()).flatten(0, 1).index_select(0, kinds)

        roots = np.array(list(forest.roots))
        starts = weights.new_full((len(roots), self.count, self.states), -torch.inf)
        starts[:, 0, 0] = 0.0
        return Grammar(
            torch.cat([weights, starts]),
            parent=np.concatenate([parent, len(forest) + np.arange(len(roots))]),
            child=np.concatenate([child, roots]),
            slot=np.concatenate([ROLES[role], np.full_like(roots, UNARY)]),
            nodes=len(forest) + len(roots),
        ).normalised()

    def _offsets(self) -> Float[np.ndarray, "4 roles nonterminals states"]:
        """What is added to each kind of link's scores; -inf forbids a rule."""
        offsets = np.full((4, len(ROLES), self.count, self.states), -np.inf)
        within_inner, within_leaf, to_inner, to_leaf = offsets
        later = np.triu_indices(self.count, 1)
        within_inner[:2, *later] = within_leaf[:2, *later] = 0.0
        within_leaf[:, :, :PUBLIC] = -np.inf
        within_leaf[:2, :, self.count :], within_leaf[2, :, self.count :] = 0.0, ONE_WORD_BONUS
        to_inner[..., 0] = to_leaf[..., 0] = 0.0
        to_leaf[..., 1] = -SECOND_STATE_COST
        return offsets
