"""The target grammar's rule probabilities, from the vectors of the source nodes.

A symbol A[α] is embedded as e = u_A + h_α, and a rule A → B C scores f1(e_A) · (f2(e_B) + f3(e_C)).
The score is a sum over the two children, so it is computed for each child alone, and only along
the edges that the constraint allows.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.target import UNARY, Grammar
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Forest
from syntax_models.models.qcfg.layers import EdgeProducts, ResidualMLP
from syntax_models.models.qcfg.target_grammar import TargetGrammar, spread, word_log_probabilities

# A path is a binary numeral: a 1, then 0 for each step left and 1 for each step right.
ITSELF, LEFT, RIGHT = 0b1, 0b10, 0b11
PATHS = 1 << 5  # Only the first four steps are told apart.
ROLES = 2  # A left and a right child.

# The symbols of one kind: each is the sum of a node's vector and a state's.
Symbols = tuple[Float[Tensor, "nodes size"], Float[Tensor, "states size"]]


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
    # For nonterminals, then preterminals: each node's row among those that carry any, or -1.
    rows: list[Int[np.ndarray, " nodes"]]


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
    rows = [np.where(has, np.cumsum(has) - 1, -1) for has in (has_nonterminals, has_preterminals)]
    return Edges(parent, child, path, slots, start, start_child, rows)


def _descendants(forest: Forest) -> list[list[tuple[int, int]]]:
    """Each node and all under it, with their paths."""
    reach: list[list[tuple[int, int]]] = []
    for node, children in enumerate(forest.children):
        reach.append([(node, ITSELF)])
        for step, child in enumerate(children or ()):
            reach[node] += [(below, _prefixed(step, path)) for below, path in reach[child]]
    return reach


@cache
def _prefixed(step: int, path: int) -> int:
    """The path that takes `step` first."""
    longer = path + ((1 + step) << (path.bit_length() - 1))
    return longer if longer < PATHS else longer >> 1


def _rows(table: Tensor, index: Int[np.ndarray, " rows"]) -> Tensor:
    return table.index_select(0, torch.as_tensor(index, device=table.device))


class Rules(nn.Module):
    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.config = config
        size = config.hidden_size
        counts = config.nonterminals, config.preterminals

        def mlp() -> ResidualMLP:
            return ResidualMLP(size, config.residual_blocks)

        # Each list has an entry for nonterminals, then one for preterminals.
        self.states = nn.ParameterList(torch.empty(count, size) for count in counts)
        self.node_networks = nn.ModuleList(mlp() for _ in counts)
        self.paths = nn.ParameterList(
            torch.empty(PATHS, count * ROLES * size) for count in counts if config.path_scores
        )
        self.dropout = nn.Dropout(config.dropout)
        self.start = nn.Linear(size, 1, bias=False)
        self.as_parent = mlp()
        self.as_child: Any = nn.ModuleList(mlp() for _ in range(ROLES))
        self.as_emitter = mlp()
        self.words = nn.Linear(size, config.target_vocab_size)

    def forward(self, nodes: Float[Tensor, "nodes size"], forest: Forest) -> TargetGrammar:
        edges = find_edges(forest, self.config)
        symbols = [
            (self.dropout(net(_rows(nodes, np.flatnonzero(row >= 0)))), states)
            for net, row, states in zip(self.node_networks, edges.rows, self.states, strict=True)
        ]
        forbidden = torch.as_tensor(self._forbidden(forest, edges), device=nodes.device)
        scores = torch.cat([self._rule_scores(symbols, edges), self._start_scores(symbols, edges)])
        grammar = Grammar(
            at_least_float32(scores).masked_fill(forbidden, -torch.inf),
            parent=np.concatenate([edges.parent.repeat(ROLES), len(forest) + edges.start]),
            child=np.concatenate([edges.child.repeat(ROLES), edges.start_child]),
            slot=np.concatenate([edges.slots.ravel(), np.full_like(edges.start, UNARY)]),
            nodes=len(forest) + len(forest.roots),
        ).normalised()
        (emitting, states), copy = symbols[1], self.config.copy
        emitters = self.as_emitter.of_sums((emitting, states[:-1] if copy else states))
        words = word_log_probabilities(self.words(self.dropout(emitters)))
        emissions = words.unflatten(0, (len(emitting), -1))
        return TargetGrammar(forest, grammar, emissions, edges.rows[1], copy)

    def _rule_scores(
        self, symbols: list[Symbols], edges: Edges
    ) -> Float[Tensor, "links nonterminals states"]:
        parents = self.as_parent.of_sums(symbols[0]).unflatten(0, (len(symbols[0][0]), -1))
        if self.config.scaled_scores:
            parents = parents * self.config.hidden_size**-0.5
        # Preterminals go first, so that the rows of baseline trees stay last.
        children = torch.stack([network.of_sums(*symbols[::-1]) for network in self.as_child], 1)
        sizes = [len(nodes) * len(states) for nodes, states in symbols[::-1]]
        scores = []
        for kind, vectors in enumerate(children.split(sizes)[::-1]):
            row = edges.rows[kind][edges.child]
            present = row >= 0
            index = np.stack([edges.rows[0][edges.parent], row, edges.path])[:, present]
            shape = len(symbols[kind][1]) * ROLES, parents.shape[2]
            paths = self.paths[kind].view(-1, *shape).to(parents.dtype) if self.paths else None
            on_device = torch.as_tensor(index, device=parents.device)
            products = EdgeProducts.apply(parents, vectors.view(-1, *shape), paths, on_device)
            scores.append(spread(products, present))
        return torch.cat(scores, 2).unflatten(2, (-1, ROLES)).permute(0, 3, 1, 2).flatten(0, 1)

    def _start_scores(
        self, symbols: list[Symbols], edges: Edges
    ) -> Float[Tensor, "starts nonterminals states"]:
        scores = []
        for (nodes, states), row in zip(symbols, edges.rows, strict=True):
            row = row[edges.start_child]
            pairs = _rows(self.start(nodes), row[row >= 0]) + self.start(states).T
            scores.append(spread(pairs, row >= 0))
        unused = (0, 0, 0, self.config.nonterminals - 1)
        return nn.functional.pad(torch.cat(scores, 1)[:, None], unused, value=-torch.inf)

    def _forbidden(
        self, forest: Forest, edges: Edges
    ) -> Bool[np.ndarray, "links nonterminals states"]:
        count = self.config.nonterminals
        shape = count, count + self.config.preterminals
        rules = np.zeros((len(edges.parent), ROLES, *shape), dtype=bool)
        starts = np.zeros((len(edges.start), *shape), dtype=bool)
        if self.config.copy:
            # The last state of each kind copies: a phrase at an inner node, a word at a leaf.
            is_leaf = np.array(forest.height) == 0
            rules[:, :, count - 1] = True
            for links, child in (rules, edges.child), (starts, edges.start_child):
                links[is_leaf[child], ..., count - 1] = True
                links[~is_leaf[child], ..., -1] = True
        return np.concatenate([rules.reshape(-1, *shape), starts])
