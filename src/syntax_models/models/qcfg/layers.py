"""The networks and products behind the QCFG's scores, where most of a step's time goes.

The nodes that only REINFORCE's baseline trees use come last and get no gradient, so the backward
passes here skip the trailing rows whose gradient is zero.
"""

from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import initialization as init

# Torch gives float32 products to MKL, which is slow on AMD's AVX-512. oneDNN is not, but takes
# longer to start a product, so small ones stay with MKL.
HAS_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
ONEDNN_SIZE = 96


def weight_and_bias(layer: nn.Linear) -> tuple[Float[Tensor, "out in"], Float[Tensor, " out"]]:
    """Of the map that `layer` computes. Under an adapter such as LoRA, `.weight` is only a part."""
    if type(layer) is nn.Linear:
        return layer.weight, layer.bias
    size, like = layer.in_features, layer.weight
    images = layer(torch.eye(size + 1, size, dtype=like.dtype, device=like.device))
    return (images[:-1] - images[-1]).T, images[-1]  # The last input is the origin.


class ResidualMLP(nn.Module):
    """A linear layer, then blocks of x + ReLU(V ReLU(U x + c) + d)."""

    def __init__(self, size: int, blocks: int) -> None:
        super().__init__()
        self.first = nn.Linear(size, size)
        self.weights = nn.Parameter(torch.empty(2 * blocks, size, size))  # U, V, U, V, ...
        self.biases = nn.Parameter(torch.empty(2 * blocks, size))

    def initialise(self) -> None:
        bound = (3 / self.first.in_features) ** 0.5  # Xavier's, for each square matrix.
        init.uniform_(self.weights, -bound, bound)
        init.zeros_(self.biases)

    def forward(self, values: Float[Tensor, "rows size"]) -> Float[Tensor, "rows size"]:
        return self._blocks(self.first(values), [])

    def of_sums(
        self, *groups: tuple[Float[Tensor, "nodes size"], Float[Tensor, "states size"]]
    ) -> Float[Tensor, "rows size"]:
        """The network on node + state, for every pair in each group, node by node.

        All before the first ReLU is linear, so it is applied before the pairs are formed.
        """
        parts = [part for group in groups for part in group]
        weight, bias = weight_and_bias(self.first)
        mapped = nn.functional.linear(torch.cat(parts), weight)
        # Each pair gets half the bias from its node, and half from its state.
        mapped = mapped + bias.to(mapped.dtype) / 2
        return self._blocks(mapped, [len(part) for part in parts])

    def _blocks(self, values: Tensor, sizes: list[int]) -> Float[Tensor, "rows size"]:
        if not len(self.weights):
            return _pair_up(values, sizes)
        # Under autocast the first layer has chosen the precision.
        weights, biases = self.weights.to(values.dtype), self.biases.to(values.dtype)
        return _Blocks.apply(values, weights, biases, sizes)


def _pair_up(parts: Float[Tensor, "parts size"], sizes: list[int]) -> Float[Tensor, "rows size"]:
    """`sizes` counts the nodes, then the states, of each group. With none, rows stay single."""
    if not sizes:
        return parts
    pieces = parts.split(sizes)
    sums = [
        (nodes[:, None] + states).flatten(0, 1)
        for nodes, states in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    return torch.cat(sums) if len(sums) > 1 else sums[0]


def _pair_up_gradient(
    grad: Float[Tensor, "rows size"], sizes: list[int]
) -> Float[Tensor, "parts size"]:
    if not sizes:
        return grad
    shapes = list(zip(sizes[::2], sizes[1::2], strict=True))
    groups = zip(grad.split([nodes * states for nodes, states in shapes]), shapes, strict=True)
    return torch.cat(
        [rows.unflatten(0, shape).sum(dim) for rows, shape in groups for dim in (1, 0)]
    )


def _live_rows(grad: Tensor) -> int:
    """The rows up to the last that is not all zero."""
    live = grad.flatten(1).abs().sum(1).nonzero()
    return int(live[-1]) + 1 if len(live) else 0


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """left @ right or, with a bias, ReLU(left @ right + bias)."""
    is_large = min(*left.shape, right.shape[1]) >= ONEDNN_SIZE
    if HAS_ONEDNN and is_large and left.is_cpu and left.dtype == right.dtype == torch.float32:
        after = "none" if bias is None else "relu"
        return torch.ops.mkldnn._linear_pointwise(left, right.T, bias, after, [], "")
    return left @ right if bias is None else torch.addmm(bias, left, right).relu_()


class _Blocks(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, parts: Tensor, weights: Tensor, biases: Tensor, sizes: list[int]
    ) -> Tensor:
        kept, values = [], _pair_up(parts, sizes)
        for inner in range(0, len(weights), 2):
            if inner:
                hidden = _product(values, weights[inner], biases[inner])
            else:
                hidden = torch.addmm(biases[0], parts, weights[0], beta=0.5 if sizes else 1)
                hidden = _pair_up(hidden, sizes).relu_()
            update = _product(hidden, weights[inner + 1], biases[inner + 1])
            kept += [values if inner else parts, hidden, update] * any(ctx.needs_input_grad)
            values = values + update
        ctx.save_for_backward(weights, *kept)
        ctx.sizes = sizes
        return values

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weights, *kept = ctx.saved_tensors
        rows = _live_rows(grad)
        value_grads = grad.clone(memory_format=torch.contiguous_format)
        weight_grads, bias_grads = torch.empty_like(weights), weights.new_empty(weights.shape[:2])
        grad = value_grads[:rows]
        for inner in range(len(weights) - 2, -1, -2):
            values, hidden, update = (kept.pop(-place) for place in (3, 2, 1))
            outer_grad = torch.ops.aten.threshold_backward(grad, update[:rows], 0)
            inner_grad = torch.ops.aten.threshold_backward(
                _product(outer_grad, weights[inner + 1].T), hidden[:rows], 0
            )
            torch.mm(hidden[:rows].T, outer_grad, out=weight_grads[inner + 1])
            torch.sum(outer_grad, 0, out=bias_grads[inner + 1])
            torch.sum(inner_grad, 0, out=bias_grads[inner])
            if not inner:
                inner_grad = nn.functional.pad(inner_grad, (0, 0, 0, len(hidden) - rows))
                inner_grad, grad = (
                    _pair_up_gradient(g, ctx.sizes) for g in (inner_grad, value_grads)
                )
            torch.mm(values[: len(grad)].T, inner_grad, out=weight_grads[inner])
            grad += _product(inner_grad, weights[inner].T)
        return grad, weight_grads, bias_grads, None


class EdgeProducts(torch.autograd.Function):
    """parents[parent] @ (children[child] + paths[path])ᵀ for each edge.

    Autograd's own backward pass would transpose and copy the gathered rows, at twice the cost.
    """

    @staticmethod
    def forward(
        ctx: Any,
        parents: Float[Tensor, "nodes nonterminals size"],
        children: Float[Tensor, "others columns size"],
        paths: Float[Tensor, "paths columns size"] | None,
        index: Int[Tensor, "3 edges"],
    ) -> Float[Tensor, "edges nonterminals columns"]:
        above, below = parents.index_select(0, index[0]), children.index_select(0, index[1])
        if paths is not None:
            below += paths.index_select(0, index[2])
        ctx.save_for_backward(above, below, index)
        ctx.sizes = len(parents), len(children), 0 if paths is None else len(paths)
        return above @ below.mT

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        above, below, index = ctx.saved_tensors
        live = _live_rows(grad)
        grad = grad[:live].contiguous()
        to_parents, to_children = grad @ below[:live], grad.mT @ above[:live]
        sums = (
            rows.new_zeros(size, *rows.shape[1:]).index_add_(0, own[:live], rows) if size else None
            for rows, size, own in zip(
                (to_parents, to_children, to_children), ctx.sizes, index, strict=True
            )
        )
        return *sums, None
