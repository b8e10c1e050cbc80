"""The target grammar's rule probabilities, from the vectors of the source nodes.

A symbol A[α] is embedded as e = u_A + h_α, and a rule A → B C scores f1(e_A) · (f2(e_B) + f3(e_C)).
The score is a sum over the two children, so it is computed for each child alone, and only along
the edges that the constraint allows.
"""

from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.target import UNARY, Grammar
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.edges import PATHS, Edges, find_edges
from syntax_models.models.qcfg.forest import Forest
from syntax_models.models.qcfg.layers import EdgeProducts, ResidualMLP
from syntax_models.models.qcfg.target_grammar import TargetGrammar, word_log_probabilities

ROLES = 2  # A left and a right child.


def _rows(table: Tensor, index: Int[np.ndarray, " rows"]) -> Tensor:
    return table.index_select(0, torch.as_tensor(index, device=table.device))


def _spread(scores: Tensor, present: Bool[np.ndarray, " rows"]) -> Tensor:
    """Scores for the present rows only, as scores for all rows."""
    if present.all():
        return scores
    index = torch.as_tensor(np.flatnonzero(present), device=scores.device)
    return scores.new_full((len(present), *scores.shape[1:]), -torch.inf).index_copy(
        0, index, scores
    )


# The symbols of one kind: each is the sum of a node's vector and a state's.
Symbols = tuple[Float[Tensor, "nodes size"], Float[Tensor, "states size"]]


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
        rows = edges.nonterminal_row, edges.preterminal_row
        symbols = [
            (self.dropout(network(_rows(nodes, np.flatnonzero(row >= 0)))), states)
            for network, row, states in zip(self.node_networks, rows, self.states, strict=True)
        ]
        forbidden = torch.as_tensor(self._forbidden(forest, edges), device=nodes.device)
        scores = torch.cat([self._rule_scores(symbols, edges), self._start_scores(symbols, edges)])
        grammar = Grammar(
            at_least_float32(scores).masked_fill(forbidden, -torch.inf),
            parent=np.concatenate([edges.parent.repeat(ROLES), len(forest) + edges.start]),
            child=np.concatenate([edges.child.repeat(ROLES), edges.start_child]),
            slot=np.concatenate([edges.slots.ravel(), np.full_like(edges.start, UNARY)]),
            nodes=len(forest) + len(forest.roots),
        )
        emissions = self._emissions(*symbols[1])
        return TargetGrammar(forest, grammar.normalised(), emissions, rows[1], self.config.copy)

    def _emissions(
        self, nodes: Tensor, states: Tensor
    ) -> Float[Tensor, "rows emitters vocabulary"]:
        emitters = self.as_emitter.of_sums((nodes, states[:-1] if self.config.copy else states))
        return word_log_probabilities(self.words(self.dropout(emitters))).unflatten(
            0, (len(nodes), -1)
        )

    def _rule_scores(
        self, symbols: list[Symbols], edges: Edges
    ) -> Float[Tensor, "links nonterminals states"]:
        parents = self.as_parent.of_sums(symbols[0]).unflatten(0, (len(symbols[0][0]), -1))
        if self.config.scaled_scores:
            parents = parents * self.config.hidden_size**-0.5
        # Preterminals go first, so that the rows of baseline trees stay last.
        children = torch.stack([network.of_sums(*symbols[::-1]) for network in self.as_child], 1)
        sizes = [len(nodes) * len(states) for nodes, states in symbols[::-1]]
        rows, scores = (edges.nonterminal_row, edges.preterminal_row), []
        for kind, vectors in enumerate(children.split(sizes)[::-1]):
            row = rows[kind][edges.child]
            present = row >= 0
            index = np.stack([edges.nonterminal_row[edges.parent], row, edges.path])[:, present]
            shape = len(symbols[kind][1]) * ROLES, parents.shape[2]
            paths = self.paths[kind].view(-1, *shape).to(parents.dtype) if self.paths else None
            products = EdgeProducts.apply(
                parents,
                vectors.view(-1, *shape),
                paths,
                torch.as_tensor(index, device=parents.device),
            )
            scores.append(_spread(products, present))
        return torch.cat(scores, 2).unflatten(2, (-1, ROLES)).permute(0, 3, 1, 2).flatten(0, 1)

    def _start_scores(
        self, symbols: list[Symbols], edges: Edges
    ) -> Float[Tensor, "starts nonterminals states"]:
        rows, scores = (edges.nonterminal_row, edges.preterminal_row), []
        for (nodes, states), row in zip(symbols, rows, strict=True):
            row = row[edges.start_child]
            pairs = _rows(self.start(nodes), row[row >= 0]) + self.start(states).T
            scores.append(_spread(pairs, row >= 0))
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
