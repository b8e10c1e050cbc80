"""A factored target grammar, stored as blocks.

A symbol is a pair of a node and a state; a node's nonterminal states come before its preterminal
states. A *link* holds the weights from one node's nonterminals to all states of one child node,
for one *slot* of a rule:

    p(A → B C) = Σ_t left_t[A, B] · right_t[A, C]      slots 2t and 2t + 1
    p(A → B)   = unary[A, B]                           slot UNARY

Pairs of nodes with no link cost nothing. Many trees may share nodes in one grammar. A start
symbol is state 0 of a node that has unary links only.

Which parts of a grammar each target in a batch needs.

An *item* is one target with one or more start nodes. Its *members* are the nodes that those can
reach. Trees that share a subtree share its part of the item's chart.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.charts.backend import log_sum, log_sum_groups
from syntax_models.charts.jit import inlined, kernel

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


def lay_out(grammar: Grammar, starts: list[list[int]], lengths: list[int]) -> Layout:
    """The layout for targets of these lengths, each scored from each of its start nodes."""
    root_start = np.cumsum([0, *map(len, starts)])
    nodes = np.array([node for group in starts for node in group], dtype=np.int64)
    member_start, node, use_start, link, child, root = _reach(
        grammar.link_start, grammar.child, root_start, nodes
    )
    return Layout(
        lengths=np.array(lengths, dtype=np.int64),
        member_start=member_start,
        item=np.repeat(np.arange(len(starts)), np.diff(member_start)),
        node=node,
        use_start=use_start,
        link=link,
        child=child,
        slot=grammar.slot[link],
        root_start=root_start,
        root=root,
        terms=grammar.terms,
        phrases=np.zeros((0, 4), dtype=np.int64),
    )


@kernel
def _reach(
    link_start: np.ndarray, link_child: np.ndarray, root_start: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, ...]:
    count = len(link_start) - 1
    member_start, use_start = [0], [0]
    nodes, links, children = [0][:0], [0][:0], [0][:0]  # Empty, with a type that numba can see.
    roots = np.empty_like(starts)
    reached_by = np.full(count, -1)
    member = np.full(count, -1)
    for item in range(len(root_start) - 1):
        for root in range(root_start[item], root_start[item + 1]):
            reached_by[starts[root]] = item
        for node in range(count - 1, -1, -1):
            if reached_by[node] == item:
                for link in range(link_start[node], link_start[node + 1]):
                    reached_by[link_child[link]] = item
        for node in range(count):
            if reached_by[node] == item:
                member[node] = len(nodes)
                nodes.append(node)
                for link in range(link_start[node], link_start[node + 1]):
                    links.append(link)
                    children.append(member[link_child[link]])
                use_start.append(len(links))
        member_start.append(len(nodes))
        for root in range(root_start[item], root_start[item + 1]):
            roots[root] = member[starts[root]]
    return (
        np.array(member_start),
        np.array(nodes),
        np.array(use_start),
        np.array(links),
        np.array(children),
        roots,
    )


@inlined
def first_span(length: int, width: int) -> int:
    """Spans are numbered by width, then by start, so those of one width are adjacent."""
    return (width - 1) * (2 * length - width + 2) // 2
