"""A factored target grammar, stored as blocks.

A symbol is a pair of a node and a state; a node's nonterminal states come before its preterminal
states. A *link* holds the weights from one node's nonterminals to all states of one child node,
for one *slot* of a rule:

    p(A → B C) = Σ_t left_t[A, B] · right_t[A, C]      slots 2t and 2t + 1
    p(A → B)   = unary[A, B]                           slot UNARY

Pairs of nodes with no link cost nothing. Many trees may share nodes in one grammar. A start
symbol is state 0 of a node that has unary links only.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.charts.logspace import log_sum, log_sum_groups

UNARY = -1


@dataclass(frozen=True)
class Grammar:
    """Links sorted by parent. No child comes after its parent, and a unary rule that stays on
    its node leads to a preterminal."""

    weights: Float[Tensor, "links nonterminals states"]  # Logarithms; -inf forbids a rule.
    parent: Int[np.ndarray, " links"]
    child: Int[np.ndarray, " links"]
    slot: Int[np.ndarray, " links"]
    nodes: int

    @property
    def nonterminals(self) -> int:
        return self.weights.shape[1]

    @property
    def terms(self) -> int:
        return int(self.slot.max(initial=0)) // 2 + 1

    @property
    def link_start(self) -> Int[np.ndarray, " nodes+1"]:
        return np.searchsorted(self.parent, np.arange(self.nodes + 1))

    def normalised(self) -> "Grammar":
        """Treat the weights as scores, and take a softmax over each nonterminal's rules.

        With Z = Σ_t ΣL_t · ΣR_t + ΣU, each right factor is scaled to sum to 1, and each left
        factor to its term's share of Z. Cost: O(links · nonterminals · states).
        """
        slots = 2 * self.terms + 1  # The last is UNARY.
        group = torch.as_tensor(self.parent * slots + self.slot % slots, device=self.weights.device)
        sums = log_sum_groups(log_sum(self.weights, 2), group, self.nodes * slots)
        sums = sums.view(self.nodes, slots, -1)
        left, right, unary = sums[:, 0:-1:2], sums[:, 1:-1:2], sums[:, -1:]
        total = log_sum(torch.cat([left + right, unary], 1), 1)[:, None].nan_to_num(neginf=0.0)
        binary = torch.stack([right - total, -right.nan_to_num(neginf=0.0)], 2).flatten(1, 2)
        shift = torch.cat([binary, -total], 1).flatten(0, 1)
        return replace(self, weights=self.weights + shift.index_select(0, group)[:, :, None])
