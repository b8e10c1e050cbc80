"""Which examples and which noise each step gets: functions of the seed and the step alone.

So a resumed run, and every process of a distributed one, agree without any stored state.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe

# Sorting within pools of this many batches, not over the whole epoch, keeps batches varied.
POOL_BATCHES = 50
# `short_first` starts from this many of the shortest examples.
FIRST_POOL = 200
_ORDER, _NOISE, _TIES, _SHORT = range(4)


def seed_step(seed: int, step: int, attempt: int = 0) -> None:
    """Seed torch for a step. Steps count from 1; step 0 draws the initial weights."""
    value = int(np.random.SeedSequence([seed, _NOISE, step, attempt]).generate_state(1)[0])
    # `torch.manual_seed` records a stack trace for every absent device, which is slow.
    torch.default_generator.manual_seed(value)
    if torch.cuda.is_available():
        torch.cuda.manual_seed_all(value)


def shortest_first(encoded: Sequence[Mapping[str, Any]], seed: int, attempt: int) -> list[int]:
    """The indices of the distinct examples, by the length of their input and then at random."""
    distinct = {repr(dict(example)): index for index, example in enumerate(encoded)}
    shuffled = np.random.default_rng([seed, _TIES, 0, attempt]).permutation(list(distinct.values()))
    return sorted(shuffled.tolist(), key=lambda index: len(encoded[index]["input_ids"]))


class BatchPlan:
    """The global batch of every step of an attempt. Each epoch holds every example once.

    With `short_first`, the first steps keep their sizes but draw from the start of `shortest`.
    """

    def __init__(
        self, lengths: Sequence[int], recipe: Recipe, attempt: int = 0, shortest: Sequence[int] = ()
    ) -> None:
        self._lengths = np.asarray(lengths)
        self._recipe, self._attempt, self._shortest = recipe, attempt, shortest
        self._epoch, self._order = -1, np.arange(0)
        self.steps_per_epoch = math.ceil(len(lengths) / recipe.batch_size)

        limits = [recipe.max_steps, recipe.epochs and recipe.epochs * self.steps_per_epoch]
        if recipe.max_examples is not None:
            epochs, rest = divmod(recipe.max_examples, len(lengths))
            limits.append(epochs * self.steps_per_epoch + math.ceil(rest / recipe.batch_size))
        if not any(limits):
            raise InputError("the recipe never ends: set epochs, max_steps or max_examples")
        if recipe.attempts > 1 and not (recipe.epochs or recipe.max_examples):
            raise InputError(
                "attempts needs epochs or max_examples, to end each one: max_steps ends them all"
            )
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
        size = self.examples_seen(step) - self.examples_seen(step - 1)
        short_steps = round(self._recipe.short_first * self.total_steps)
        if step <= short_steps:
            return self._short_batch(step, size, progress=step / short_steps)
        epoch, position = divmod(step - 1, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffle(epoch)
        start = position * self._recipe.batch_size
        return self._order[start : start + size].tolist()

    def _short_batch(self, step: int, size: int, progress: float) -> list[int]:
        count = len(self._shortest)
        pool = min(count, max(FIRST_POOL, int(count * progress**2)))
        random = np.random.default_rng([self._recipe.seed, _SHORT, step, self._attempt])
        return [self._shortest[rank] for rank in random.choice(pool, size, replace=size > pool)]

    def _shuffle(self, epoch: int) -> np.ndarray:
        random = np.random.default_rng([self._recipe.seed, _ORDER, epoch, self._attempt])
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
