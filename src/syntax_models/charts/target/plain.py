"""The inside pass in plain torch, on logarithms, for any device. Autograd gives the outside."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad
from torch.utils.checkpoint import checkpoint

from syntax_models.charts.backend import log_sum, log_sum_groups
from syntax_models.charts.target.grammar import UNARY, Layout


class _Projection:
    """Applies the unary links, or the binary ones, to the values of one width."""

    def __init__(self, weights: Tensor, layout: Layout, unary: bool, best: bool) -> None:
        members = len(layout.node)
        parent = np.repeat(np.arange(members), np.diff(layout.use_start))
        chosen = (layout.slot == UNARY) == unary
        self.slots = 1 if unary else 2 * layout.terms
        self.parent, self.child = parent[chosen], layout.child[chosen]
        self.group = self.parent * self.slots + layout.slot[chosen] % self.slots
        self.weights, self.best = weights[layout.link[chosen]], best

    def __call__(
        self, values: Float[Tensor, "members starts states"]
    ) -> Float[Tensor, "members slots starts nonterminals"]:
        # The sum's terms are a factor of `states` larger than the chart, so they are not kept.
        sums = checkpoint(self._sum, self.weights, values[self.child], use_reentrant=False)
        group = torch.as_tensor(self.group, device=values.device)
        grouped = log_sum_groups(sums, group, len(values) * self.slots, self.best)
        return grouped.unflatten(0, (len(values), self.slots))

    def _sum(self, weights: Tensor, below: Tensor) -> Tensor:
        return log_sum(weights[:, None] + below[:, :, None], 3, self.best)

    def longest_chain(self) -> int:
        depth: dict[int, int] = {}
        for parent, child in zip(self.parent.tolist(), self.child.tolist(), strict=True):
            depth[parent] = max(depth.get(parent, 0), depth.get(child, 0) + 1)
        return max(depth.values(), default=0)


def fill(
    weights: Float[Tensor, "links nonterminals states"],
    words: Float[Tensor, "members length preterminals"],
    layout: Layout,
    best: bool = False,
) -> list[Float[Tensor, "members starts states"]]:
    """The chart, one tensor for each width; with `best`, of the best derivation."""
    (members, length, preterminals), nonterminals = words.shape, weights.shape[1]
    binary, unary = (_Projection(weights, layout, kind, best) for kind in (False, True))
    chain = unary.longest_chain()
    member, start, end, state = layout.phrases.T
    chart: list[Tensor] = []
    factors: list[Tensor] = []
    for width in range(1, length + 1):
        starts = length - width + 1
        seeds = words.new_full((members, 1, starts, nonterminals), -torch.inf)
        here = end - start == width
        seeds[member[here], 0, start[here], state[here]] = 0.0
        splits = [
            factors[split - 1][:, 0::2, :starts] + factors[width - split - 1][:, 1::2, split:]
            for split in range(1, width)
        ]
        direct = log_sum(torch.cat([seeds, *splits], 1), 1, best)
        emitted = words if width == 1 else torch.full_like(words[:, :starts], -torch.inf)
        values = direct = torch.cat([direct, emitted], 2)
        for _ in range(chain):
            lifted = pad(unary(values)[:, 0], (0, preterminals), value=-torch.inf)
            values = log_sum(torch.stack([direct, lifted]), 0, best)
        chart.append(values)
        factors.append(binary(values))
    return chart


def inside(weights: Tensor, words: Tensor, layout: Layout) -> Float[Tensor, " roots"]:
    whole = torch.stack([values[:, 0, 0] for values in fill(weights, words, layout)], 1)
    return whole[layout.root, layout.lengths[layout.item[layout.root]] - 1]
