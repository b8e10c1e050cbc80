"""Where symbols sit in a forest, and which nodes a rule constraint lets each node use."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Forest

# A path is a binary numeral: a 1, then 0 for each step left and 1 for each step right.
ITSELF, LEFT, RIGHT = 0b1, 0b10, 0b11
PATHS = 1 << 5  # Only the first four steps are told apart.


@dataclass(frozen=True)
class Edges:
    """An edge joins a node to one that its rules may use, as a left or right child."""

    parent: Int[np.ndarray, " edges"]
    child: Int[np.ndarray, " edges"]
    path: Int[np.ndarray, " edges"]
    slots: Int[np.ndarray, "edges roles"]
    # The start symbol's edges: from the rank of a root to a node.
    start: Int[np.ndarray, " starts"]
    start_child: Int[np.ndarray, " starts"]
    # Each node's row among the nodes that carry that kind of symbol, or -1.
    nonterminal_row: Int[np.ndarray, " nodes"]
    preterminal_row: Int[np.ndarray, " nodes"]


def find_edges(forest: Forest, config: QCFGConfig) -> Edges:
    is_leaf = np.array(forest.height) == 0
    if config.rule_constraint == "children":
        has_nonterminals = has_preterminals = np.ones_like(is_leaf)
        reach = [
            [(children[0], LEFT), (children[1], RIGHT)] if children else [(node, ITSELF)]
            for node, children in enumerate(forest.children)
        ]
        starts = [(rank, root) for root, rank in forest.roots.items()]
    else:
        has_nonterminals, has_preterminals = ~is_leaf, is_leaf
        has_nonterminals[list(forest.roots)] = True
        reach = _descendants(forest)
        # A one-word target comes from a preterminal, and those sit on the leaves.
        starts = [
            (rank, node)
            for root, rank in forest.roots.items()
            for node, _ in reach[root]
            if node == root or is_leaf[node]
        ]
    parents = np.flatnonzero(has_nonterminals).tolist()
    parent, child, path = np.array([(node, *edge) for node in parents for edge in reach[node]]).T
    slots = np.tile([0, 1], (len(parent), 1))
    if config.rule_constraint == "children":
        # Term 0 keeps the children's order, and term 1 swaps it.
        slots[path == LEFT, 1] = 3
        slots[path == RIGHT, 0] = 2
    start, start_child = np.array(starts).T
    rows = (np.where(has, np.cumsum(has) - 1, -1) for has in (has_nonterminals, has_preterminals))
    return Edges(parent, child, path, slots, start, start_child, *rows)


def _descendants(forest: Forest) -> list[list[tuple[int, int]]]:
    """Each node and all under it, with their paths."""
    reach: list[list[tuple[int, int]]] = []
    for node, children in enumerate(forest.children):
        reach.append([(node, ITSELF)])
        for step, child in enumerate(children or ()):
            reach[node] += [(below, _PREFIXED[step][path]) for below, path in reach[child]]
    return reach


def _prefixed(step: int, path: int) -> int:
    longer = path + ((1 + step) << (path.bit_length() - 1))
    return longer if longer < PATHS else longer >> 1


_PREFIXED = [{path: _prefixed(step, path) for path in range(1, PATHS)} for step in (0, 1)]
