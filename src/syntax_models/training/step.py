"""One optimisation step, its optimiser and its learning rate."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor

from syntax_models.charts.threads import flushing_subnormals
from syntax_models.training.recipe import Recipe
from syntax_models.training.runs.processes import Processes

# Of the learning rate. More would wipe out what pretrained parameters know.
PRETRAINED_SHARE = 0.02


@dataclass(frozen=True)
class StepResult:
    loss: float
    """The mean over the global batch."""
    underivable: int
    applied: bool
    """False if the loss or a gradient was not finite, so that the weights were left alone."""


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    # Autocast hands LSTMs to oneDNN in bfloat16 even on a CPU where oneDNN has no such kernel.
    onednn: Any = torch.backends.mkldnn
    was_enabled = onednn.enabled
    if onednn.is_available() and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        onednn.enabled = False
    try:
        with torch.autocast(device.type, torch.bfloat16):
            yield
    finally:
        onednn.enabled = was_enabled


def learning_rate_at(recipe: Recipe, step: int, total_steps: int) -> float:
    """The learning rate of a step, counted from 1."""
    scale = min(1.0, step / recipe.warmup_steps) if recipe.warmup_steps else 1.0
    if recipe.schedule == "decay_second_half":
        scale *= min(1.0, 2 * (total_steps - step + 1) / total_steps)
    return recipe.learning_rate * scale


class TrainingStep:
    """Forward, backward, clipping and update: `TrainingStep(model, recipe)(batch)`."""

    def __init__(self, model: Any, recipe: Recipe, accelerator: Accelerator | None = None) -> None:
        self._recipe = recipe
        self._accelerator = accelerator or Processes(model.device)
        self._replica = self._accelerator.prepare_model(model.train())
        self._groups = [list(group) for group in model.clipping_groups()]
        grouped = {parameter for group in self._groups for parameter in group}
        parameters = list(model.parameters())
        self._groups.append([parameter for parameter in parameters if parameter not in grouped])
        shared: dict[str, Any] = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay}
        slow = set(model.slow_parameters())
        groups = [
            {"params": own, "lr": recipe.learning_rate * share, "share": share}
            for is_slow, share in ((False, 1.0), (True, PRETRAINED_SHARE))
            if (own := [each for each in parameters if (each in slow) == is_slow])
        ]
        self.optimizer = (
            torch.optim.Adam(groups, betas=recipe.betas, fused=True, **shared)
            if recipe.optimizer == "adam"
            else torch.optim.SGD(groups, fused=True, **shared)
        )

    @flushing_subnormals()
    def __call__(
        self, batch: Mapping[str, Tensor], learning_rate: float | None = None, share: float = 1.0
    ) -> StepResult:
        """Learn from this process's part of a global batch, which is `share` of the whole."""
        accelerator, device = self._accelerator, self._accelerator.device
        # Not Accelerate's own setting, which is fixed for the process and covers validation too.
        with mixed_precision(device) if self._recipe.mixed_precision else nullcontext():
            output = self._replica(**{name: value.to(device) for name, value in batch.items()})
        # Gradients are averaged over the processes, whose parts may differ in size.
        accelerator.backward(output.loss * (share * accelerator.num_processes))

        underivable = output.log_likelihood.isneginf().sum() * (share > 0)
        totals = torch.stack([output.loss.detach().float() * share, underivable.float()])
        loss, underivable = accelerator.reduce(totals, "sum").tolist()
        applied = math.isfinite(loss) and self._clip_gradients()
        if applied:
            for group in self.optimizer.param_groups if learning_rate is not None else ():
                group["lr"] = learning_rate * group["share"]
            self.optimizer.step()
        self.optimizer.zero_grad()
        return StepResult(loss, int(underivable), applied)

    def _clip_gradients(self) -> bool:
        """Clip each group by itself. False if any gradient is not finite."""
        limit = self._recipe.max_grad_norm
        for group in self._groups:
            gradients = [parameter.grad for parameter in group if parameter.grad is not None]
            norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
            if not math.isfinite(norm):
                return False
            if limit is not None and norm > limit:
                torch.nn.utils.clip_grads_with_norm_(group, limit, norm, foreach=True)
        return True
