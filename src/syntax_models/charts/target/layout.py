"""Which parts of a grammar each target in a batch needs.

An *item* is one target with one or more start nodes. Its *members* are the nodes that those can
reach. Trees that share a subtree share its part of the item's chart.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from syntax_models.charts.jit import inlined, kernel
from syntax_models.charts.target.grammar import Grammar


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
