"""The training objective, E_{s ~ p(s|x)} log p(y|s) + log p(x).

The grammar's gradient is exact for each sampled tree. The parser's is REINFORCE, on the
probability of the tree's brackets, which is summed over labels and so less noisy.
"""

from collections import defaultdict

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from syntax_models.charts.source import PCFG, Tree
from syntax_models.charts.source.splits import Splits

# A tree that cannot derive the target has no finite reward. It gets this much less than the
# worst tree that can.
FAILURE_PENALTY = 5.0


def mean_reward(rewards: Float[Tensor, "batch trees"]) -> Float[Tensor, " batch"]:
    """The mean over the trees that derive the target; -inf where none does."""
    derives: Bool[Tensor, "batch trees"] = ~rewards.isneginf()
    mean = rewards.masked_fill(~derives, 0.0).sum(1) / derives.sum(1).clamp(min=1)
    return mean.masked_fill(~derives.any(1), -torch.inf)


@torch.no_grad()
def advantages(rewards: Float[Tensor, "batch trees"]) -> Float[Tensor, "batch trees"]:
    """Each tree's reward less the mean of the others'."""
    failed = rewards.isneginf()
    worst = rewards.masked_fill(failed, torch.inf).amin(1, keepdim=True).nan_to_num(posinf=0.0)
    rewards = torch.where(failed, worst - FAILURE_PENALTY, rewards)
    trees = rewards.shape[1]
    return (rewards - rewards.mean(1, keepdim=True)) * trees / (trees - 1)


def parser_objective(
    parses: PCFG | Splits, samples: list[list[Tree]], rewards: Float[Tensor, "sentences trees"]
) -> Float[Tensor, ""]:
    """Σ log p(x), carrying the REINFORCE gradient too. Rewards past the samples' are baselines."""
    weights: dict[tuple[int, Tree], float] = defaultdict(float)
    for row, (trees, gains) in enumerate(zip(samples, advantages(rewards).tolist(), strict=True)):
        for tree, gain in zip(trees, gains, strict=False):
            weights[row, tree] += gain / len(trees)
    held = [key for key, weight in weights.items() if abs(weight) > 1e-6]
    sentences, joint = parses.inside(held)
    posteriors = joint - sentences[[row for row, _ in held]]
    surrogate = (posteriors * joint.new_tensor([weights[key] for key in held])).sum()
    return sentences.sum() + surrogate - surrogate.detach()
