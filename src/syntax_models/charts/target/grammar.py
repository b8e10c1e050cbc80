"""A factored target grammar, stored as blocks, and the parts of it that each target needs.

A symbol is a pair of a node and a state; a node's nonterminal states come before its preterminal
states. A *link* holds the weights from one node's nonterminals to all states of one child node,
for one *slot* of a rule:

    p(A → B C) = Σ_t left_t[A, B] · right_t[A, C]      slots 2t and 2t + 1
    p(A → B)   = unary[A, B]                           slot UNARY

Pairs of nodes with no link cost nothing. Many trees may share nodes in one grammar. A start
symbol is state 0 of a node that has unary links only.

An *item* is one target with one or more start nodes. Its *members* are the nodes that those can
reach. Trees that share a subtree share its part of the item's chart.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from syntax_models.charts.backend import log_sum, log_sum_groups
from syntax_models.charts.jit import inlined, inner_loop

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


class Layout(NamedTuple):
    """Flat index arrays. Each `*_start` gives the range that belongs to an item or a member."""

    lengths: Int[np.ndarray, " items"]
    member_start: Int[np.ndarray, " items+1"]
    item: Int[np.ndarray, " members"]
    node: Int[np.ndarray, " members"]
    use_start: Int[np.ndarray, " members+1"]
    link: Int[np.ndarray, " uses"]  # A use is a link of a member's node.
    child: Int[np.ndarray, " uses"]  # As a member.
    slot: Int[np.ndarray, " uses"]
    root_start: Int[np.ndarray, " items+1"]
    root: Int[np.ndarray, " roots"]  # As a member.
    terms: int
    # Rows of (member, start, end, state), sorted: that symbol yields that span with probability 1.
    phrases: Int[np.ndarray, "phrases 4"]

    def costs(self) -> np.ndarray:
        return np.diff(self.use_start[self.member_start]) * self.lengths**2.0

    def of_item(self, item: int, grammar: Grammar) -> "Layout":
        """The layout of that item alone. Its members keep their order."""
        starts = self.node[self.root[self.item[self.root] == item]].tolist()
        phrases = self.phrases[self.item[self.phrases[:, 0]] == item]
        phrases[:, 0] -= self.member_start[item]
        return lay_out(grammar, [starts], [self.lengths[item]])._replace(phrases=phrases)


def lay_out(grammar: Grammar, starts: list[list[int]], lengths: list[int]) -> Layout:
    """The layout for targets of these lengths, each scored from each of its start nodes."""
    link_start, root_start = grammar.link_start, np.cumsum([0, *map(len, starts)])
    # A member's key is its flat index in an array of items by nodes.
    root_keys = [item * grammar.nodes + node for item, own in enumerate(starts) for node in own]
    reached = np.zeros((len(starts), grammar.nodes), dtype=bool)
    reached.flat[root_keys] = True
    _reach(link_start, grammar.child, reached)
    keys = np.flatnonzero(reached)
    item, node = np.divmod(keys, grammar.nodes)
    use_start = np.append(0, np.diff(link_start)[node].cumsum())
    link, child = np.empty((2, use_start[-1]), dtype=np.int64)
    _list_uses(link_start, grammar.child, node, np.empty_like(link_start), link, child)
    return Layout(
        lengths=np.array(lengths, dtype=np.int64),
        member_start=np.searchsorted(item, np.arange(len(starts) + 1)),
        item=item,
        node=node,
        use_start=use_start,
        link=link,
        child=child,
        slot=grammar.slot[link],
        root_start=root_start,
        root=np.searchsorted(keys, root_keys),
        terms=grammar.terms,
        phrases=np.zeros((0, 4), dtype=np.int64),
    )


@inner_loop
def _reach(
    link_start: np.ndarray, link_child: np.ndarray, reached: Bool[np.ndarray, "items nodes"]
) -> None:
    """Mark every node under a marked one."""
    for item in range(len(reached)):
        for node in range(reached.shape[1] - 1, -1, -1):
            if reached[item, node]:
                for link in range(link_start[node], link_start[node + 1]):
                    reached[item, link_child[link]] = True


@inner_loop
def _list_uses(
    link_start: np.ndarray,
    link_child: np.ndarray,
    nodes: Int[np.ndarray, " members"],
    member_of: Int[np.ndarray, " nodes"],
    links: Int[np.ndarray, " uses"],
    children: Int[np.ndarray, " uses"],
) -> None:
    """Write `links` and `children`. A node's latest member is in the same item as its parent."""
    use = 0
    for member in range(len(nodes)):
        member_of[nodes[member]] = member
        for link in range(link_start[nodes[member]], link_start[nodes[member] + 1]):
            links[use], children[use] = link, member_of[link_child[link]]
            use += 1


@inlined
def first_span(length: int, width: int) -> int:
    """Spans are numbered by width, then by start, so those of one width are adjacent."""
    return (width - 1) * (2 * length - width + 2) // 2


@inner_loop
def count_up_to(ascending: np.ndarray, bound: float) -> int:
    """`np.searchsorted(..., side="right")`, which takes ten times as long to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if ascending[middle] > bound else (middle + 1, high)
    return low
