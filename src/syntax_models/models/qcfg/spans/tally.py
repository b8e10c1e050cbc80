"""How often each symbol should be in the target, judged from the source as a whole.

The experts write word by word, so they can overlook what a sentence asks for in words that training
lacks. A ridge regression goes from the encoder's vectors to the counts. A candidate costs half its
squared Mahalanobis distance from them, under the errors that leaving each pair out gives.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import pad

from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.qcfg.forest import Source, Words

# The penalty, as a share of a source's mean squared length; and a variance added to each count's.
RIDGE, LEAST_VARIANCE = 0.03, 0.02


def summaries(
    sources: Sequence[Source], vectors: Float[Tensor, "sources words 2 size"] | None
) -> Float[Tensor, "sources size"]:
    """The most of each number over a source's words in context, which a longer source keeps."""
    assert vectors is not None
    rows = zip(vectors, sources, strict=True)
    return torch.stack([own[1 : len(source.words) + 1, 1].amax(0) for own, source in rows])


class Tally(nn.Module):
    weights: Tensor
    precision: Tensor

    def __init__(self, size: int, symbols: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(size + 1, symbols))  # The bias is last.
        self.register_buffer("precision", torch.zeros(symbols, symbols))

    def fit(self, sources: Float[Tensor, "pairs size"], targets: Sequence[Words]) -> None:
        """Cost: O(pairs · size² + size³)."""
        inputs, counts = sources.cpu().double(), self._counts(targets).double()
        centre, usual = inputs.mean(0), counts.mean(0)
        inputs, counts = inputs - centre, counts - usual
        penalty = RIDGE * inputs.square().sum(1).mean() + 1e-9
        solved = torch.linalg.solve(inputs.T @ inputs + penalty * torch.eye(len(centre)), inputs.T)
        weights, leverage = solved @ counts, (inputs * solved.T).sum(1, keepdim=True)
        errors = (counts - inputs @ weights) / (1 - leverage)
        spread = errors.T @ errors / len(errors) + LEAST_VARIANCE * torch.eye(len(usual))
        self.weights.copy_(torch.cat([weights, (usual - centre @ weights)[None]]))
        self.precision.copy_(spread.inverse())

    def costs(
        self, sources: Float[Tensor, "pairs size"], targets: Sequence[Words]
    ) -> Float[Tensor, " pairs"]:
        expected = pad(sources.float(), (0, 1), value=1.0) @ self.weights.float()
        errors = self._counts(targets).to(expected) - expected
        return (errors @ self.precision.float() * errors).sum(1) / 2

    def _counts(self, targets: Sequence[Words]) -> Int[Tensor, "pairs symbols"]:
        """A run of other words, such as a name, counts as one `<unk>`."""
        symbols, rows = len(self.precision), []
        for target in targets:
            own = [word if word < symbols else UNK for word in target]
            kept = [w for before, w in zip([0, *own], own, strict=False) if not before == w == UNK]
            rows.append(torch.tensor(kept, dtype=torch.long).bincount(minlength=symbols))
        return torch.stack(rows)
