"""From a decoder's states to the probabilities of the next token."""

from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from syntax_models.charts.backend import at_least_float32
from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD

CLUSTER_GROWTH = 4

Candidates = tuple[Float[Tensor, "rows kept"], Int[Tensor, "rows kept"]]
"""Log-probabilities and their ids: the special ids in their own columns, and the likeliest word."""


class _ChosenLogProbability(torch.autograd.Function):
    """Minus the cross-entropy, without the one-hot matrix and second exp of torch's backward."""

    @staticmethod
    def forward(
        ctx: Any, logits: Float[Tensor, "tokens ids"], targets: Int[Tensor, " tokens"]
    ) -> Float[Tensor, " tokens"]:
        logits = at_least_float32(logits)
        shares = logits.softmax(1)
        ctx.save_for_backward(shares, targets[:, None])
        # The target's share may underflow, but the largest cannot.
        log_total = logits.amax(1) - shares.amax(1).log()
        return logits.gather(1, targets[:, None])[:, 0] - log_total

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Float[Tensor, " tokens"]) -> tuple[Tensor, None]:
        shares, targets = ctx.saved_tensors
        return (shares * -grad[:, None]).scatter_add_(1, targets, grad[:, None]), None


class OutputLayer(nn.Module):
    """A softmax, or with a shortlist the adaptive softmax of Grave et al. (2017).

    Ids fall with frequency. The first `shortlist_size` are scored directly, and rarer ones through
    clusters that end at 4, 16, ... times that size. The probabilities sum to 1 either way.
    """

    def __init__(self, hidden_size: int, vocab_size: int, shortlist_size: int | None) -> None:
        super().__init__()
        cutoffs, size = [], shortlist_size or vocab_size
        while 2 * size <= vocab_size:
            cutoffs.append(size)
            size *= CLUSTER_GROWTH
        self.softmax: nn.Linear | nn.AdaptiveLogSoftmaxWithLoss = (
            nn.AdaptiveLogSoftmaxWithLoss(hidden_size, vocab_size, cutoffs, 1.0, head_bias=True)
            if cutoffs
            else nn.Linear(hidden_size, vocab_size)
        )

    def forward(
        self, states: Float[Tensor, "tokens hidden"], targets: Int[Tensor, " tokens"]
    ) -> Float[Tensor, " tokens"]:
        """The log-probability of each target."""
        softmax = self.softmax
        if isinstance(softmax, nn.Linear):
            return _ChosenLogProbability.apply(softmax(states), targets)
        cluster = torch.bucketize(targets, targets.new_tensor(softmax.cutoffs), right=True)
        in_head = targets.where(cluster == 0, softmax.shortlist_size + cluster - 1)
        scores = _ChosenLogProbability.apply(softmax.head(states), in_head)
        for number, layer in enumerate(softmax.tail):
            rows = (cluster == number + 1).nonzero()[:, 0]
            if len(rows):
                places = targets[rows] - softmax.cutoffs[number]
                within = _ChosenLogProbability.apply(layer(states.index_select(0, rows)), places)
                scores = scores.index_add(0, rows, within)
        return scores

    def log_probabilities(self, states: Float[Tensor, "rows hidden"]) -> Float[Tensor, "rows ids"]:
        if isinstance(self.softmax, nn.Linear):
            return self.softmax(states).log_softmax(1)
        return self.softmax.log_prob(states)

    def candidates(self, states: Float[Tensor, "rows hidden"]) -> Candidates:
        """All that greedy decoding needs. A cluster is opened only where it could hold the best."""
        softmax = self.softmax
        if isinstance(softmax, nn.Linear) or softmax.shortlist_size <= FIRST_WORD:
            scores = self.log_probabilities(states)
            return scores, torch.arange(scores.shape[1], device=states.device).expand_as(scores)
        head, size = softmax.head(states).log_softmax(1), softmax.shortlist_size
        best, word = head[:, FIRST_WORD:size].max(1)
        word += FIRST_WORD
        for number, cluster in enumerate(softmax.tail):
            rows = (head[:, size + number] > best).nonzero()[:, 0]
            if len(rows):
                score, place = cluster(states[rows]).log_softmax(1).max(1)
                score += head[rows, size + number]
                word[rows] = (place + softmax.cutoffs[number]).where(score > best[rows], word[rows])
                best[rows] = score.maximum(best[rows])
        special = torch.arange(FIRST_WORD, device=states.device).expand(len(states), -1)
        scores = torch.cat([head[:, :FIRST_WORD], best[:, None]], 1)
        return scores, torch.cat([special, word[:, None]], 1)
