"""The span grammar's inside pass in plain torch, on logarithms, for any device and any range."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from syntax_models.charts.backend import log_sum
from syntax_models.charts.spans.compiled import LEFT, PARENT, RIGHT

Matrices = Float[Tensor, "spans positions positions"]


def _leaves(write: Tensor, stop: Tensor) -> Matrices:
    """Each word writes from a row's position up to a column's, and then stops."""
    _, positions, counts = write.shape
    column = torch.arange(positions, device=write.device)
    length = column - column[:, None]
    count = length.clamp(0, counts - 1)
    steps = write[:, column, count].masked_fill(length < 0, 0.0)
    # A running sum would turn -inf into NaN in the gradient, so those are counted apart.
    blocked = steps.isneginf()
    written = steps.masked_fill(blocked, 0.0)
    total = written.cumsum(2) - written + stop[:, column, count]
    return total.masked_fill((length < 0) | (blocked.cumsum(2) > blocked), -torch.inf)


def _product(first: Matrices, second: Matrices) -> Matrices:
    return log_sum(first[..., None] + second[:, None], 2)


def _whole(scores: Tensor, leaves: Matrices) -> Float[Tensor, "positions positions"]:
    widths = [leaves]
    for width in range(2, len(leaves) + 1):
        start = torch.arange(len(leaves) - width + 1, device=leaves.device)
        end, terms = start + width, []
        for size in range(1, width):
            split = start + size
            parts = widths[size - 1][: len(start)], widths[width - size - 1][size:]
            rule = scores[start, end, :, PARENT] + scores[start, split, :, LEFT]
            rule = rule + scores[split, end, :, RIGHT]
            for order, pair in enumerate((parts, parts[::-1])):
                # The sum's terms are far larger than the chart, so they are not kept.
                product = checkpoint(_product, *pair, use_reentrant=False)
                terms.append(rule[:, order, None, None] + product)
        widths.append(log_sum(torch.stack(terms), 0))
    return widths[-1][0]


def inside(
    scores: Float[Tensor, "start end 2 3"],
    write: Float[Tensor, "words positions counts"],
    stop: Float[Tensor, "words positions counts"],
) -> Float[Tensor, ""]:
    """log p(target | source) for one pair, with no entry dropped."""
    every_tree = _whole(scores, scores.new_zeros(len(write), 1, 1))[0, 0]
    return _whole(scores, _leaves(write, stop))[0, -1] - every_tree
