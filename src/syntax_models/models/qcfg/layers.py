"""The residual network behind every score of the QCFG."""

from jaxtyping import Float
from torch import Tensor, nn


class ResidualMLP(nn.Module):
    """A linear layer, then blocks of x + ReLU(V ReLU(U x + c) + d)."""

    def __init__(self, size: int, blocks: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.first = nn.Linear(size, size)
        self.inner = nn.ModuleList(nn.Linear(size, size) for _ in range(blocks))
        self.outer = nn.ModuleList(nn.Linear(size, size) for _ in range(blocks))
        self.dropout = dropout

    def forward(self, values: Float[Tensor, "*rows size"]) -> Float[Tensor, "*rows size"]:
        shape = values.shape
        if self.training and self.dropout:
            values = nn.functional.dropout(values, self.dropout)
        values = self.first(values.reshape(-1, shape[-1]))
        for inner, outer in zip(self.inner, self.outer, strict=True):
            values = values + outer(inner(values).relu_()).relu_()
        return values.view(shape)
