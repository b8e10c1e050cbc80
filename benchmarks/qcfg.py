"""A whole training step, and generation, at the paper's SCAN size."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from benchmarks.timing import matmul_gflops, seconds
from syntax_models.data.named import load_split
from syntax_models.data.pairs import Pair
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.step import TrainingStep
from syntax_models.training.tasks.registry import TASKS

RUNS = 5


class Trainee:
    """A fresh model from a recipe, with the step that `train` takes."""

    def __init__(self, recipe_name: str, pairs: Sequence[Pair], **overrides: Any) -> None:
        self.recipe = recipe = load_recipe(recipe_name, overrides)
        self.task = task = TASKS[recipe.model["type"]]
        self.tokenizer = task.build_tokenizer(pairs, recipe)
        self.model = task.model_class(task.build_config(self.tokenizer, recipe))
        self.examples = task.encode(self.tokenizer, pairs)
        self.model.observe_training_data(self.examples)
        self._step = TrainingStep(self.model, recipe)

    def batch(self, size: int) -> dict[str, Any]:
        return self.task.collate(random.sample(self.examples, size))

    def examples_a_second(self, steps: int) -> float:
        """Over the first steps of training, when sampled trees differ most and cost most."""
        size = self.recipe.batch_size
        self._step(self.batch(size))
        start = time.perf_counter()
        for _ in range(steps):
            self._step(self.batch(size))
        return steps * size / (time.perf_counter() - start)


def step_report(name: str, fresh: Callable[[], Trainee], steps: int) -> tuple[str, Trainee]:
    """The median of several runs, each from a new model; and the last of those."""
    runs = []
    for _ in range(RUNS):
        trainee, before = fresh(), matmul_gflops()
        speed, gflops = trainee.examples_a_second(steps), (before + matmul_gflops()) / 2
        runs.append((speed / gflops, speed, gflops))
    ratio, speed, gflops = sorted(runs)[RUNS // 2]
    return (
        f"training step, {name}: {speed:.1f} examples a second at {gflops:.0f} GFLOP/s: "
        f"{ratio:.3f} for each GFLOP/s ({min(runs)[0]:.3f} to {max(runs)[0]:.3f} in {RUNS} runs)"
    ), trainee


def _generation_report(name: str, trainee: Trainee) -> Iterator[str]:
    model, batch = trainee.model.eval(), trainee.batch(32)
    for count in (10, 1000):
        taken = seconds(lambda count=count: model.generate(**batch, num_samples=count), 3)
        yield f"generation, {name}, {count:,} samples: {32 / taken:,.0f} sentences a second"


def run() -> Iterator[str]:
    pairs = load_split("scan-simple", "train") or []
    for name, recipe, steps, overrides in [
        ("paper's SCAN size", "qcfg/scan-simple-paper", 300, {}),
        ("the same in batches of 16", "qcfg/scan-simple-paper", 75, {"batch_size": 16}),
        ("default SCAN recipe", "qcfg/scan-simple", 300, {}),
    ]:
        report, trainee = step_report(name, partial(Trainee, recipe, pairs, **overrides), steps)
        yield report
        if not overrides:
            yield from _generation_report(name, trainee)
