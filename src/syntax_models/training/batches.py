"""Which examples and which noise each step gets: functions of the seed and the step alone.

So a resumed run, and every process of a distributed one, agree without any stored state.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe

# Sorting within pools of this many batches, not over the whole epoch, keeps batches varied.
POOL_BATCHES = 50
_ORDER, _NOISE = 0, 1


def seed_step(seed: int, step: int) -> None:
    """Seed torch for a step. Steps count from 1; step 0 draws the initial weights."""
    value = int(np.random.SeedSequence([seed, _NOISE, step]).generate_state(1)[0])
    # `torch.manual_seed` records a stack trace for every absent device, which is slow.
    torch.default_generator.manual_seed(value)
    if torch.cuda.is_available():
        torch.cuda.manual_seed_all(value)


class BatchPlan:
    """The global batch of every step of a run. Each epoch holds every example once."""

    def __init__(self, lengths: Sequence[int], recipe: Recipe) -> None:
        self._lengths = np.asarray(lengths)
        self._recipe = recipe
        self._epoch, self._order = -1, np.arange(0)
        self.steps_per_epoch = math.ceil(len(lengths) / recipe.batch_size)

        limits = [recipe.max_steps, recipe.epochs and recipe.epochs * self.steps_per_epoch]
        if recipe.max_examples is not None:
            epochs, rest = divmod(recipe.max_examples, len(lengths))
            limits.append(epochs * self.steps_per_epoch + math.ceil(rest / recipe.batch_size))
        if not any(limits):
            raise InputError("the recipe never ends: set epochs, max_steps or max_examples")
        self.total_steps = min(limit for limit in limits if limit)

    def examples_seen(self, step: int) -> int:
        """How many examples the steps up to and including `step` hold."""
        epochs, batches = divmod(step, self.steps_per_epoch)
        seen = epochs * len(self._lengths) + batches * self._recipe.batch_size
        return min(seen, self._recipe.max_examples or seen)

    def epoch(self, step: int) -> float:
        return self.examples_seen(step) / len(self._lengths)

    def batch(self, step: int) -> list[int]:
        """The indices of a step's examples."""
        epoch, position = divmod(step - 1, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffle(epoch)
        start = position * self._recipe.batch_size
        size = self.examples_seen(step) - self.examples_seen(step - 1)
        return self._order[start : start + size].tolist()

    def _shuffle(self, epoch: int) -> np.ndarray:
        random = np.random.default_rng([self._recipe.seed, _ORDER, epoch])
        order = random.permutation(len(self._lengths))
        size = self._recipe.batch_size
        if self._recipe.group_by_length and len(order) > size:
            whole = order[: len(order) // size * size]  # A view: the short batch stays last.
            pools = np.arange(len(whole)) // (POOL_BATCHES * size)
            by_length = whole[np.lexsort((self._lengths[whole], pools))]
            whole[:] = random.permutation(by_length.reshape(-1, size)).ravel()
        return order


def process_share(batch: list[int], process: int, processes: int) -> tuple[list[int], float]:
    """One process's part of a global batch, and the fraction of the batch that it is.

    A process with no part of its own gets an example that counts for nothing, since every process
    has to join in the backward pass.
    """
    part = batch[process::processes]
    return part or batch[:1], len(part) / len(batch)
