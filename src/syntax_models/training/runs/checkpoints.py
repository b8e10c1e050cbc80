"""All that a run needs to carry on, in one safetensors file, so that one rename commits it."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from syntax_models.errors import InputError

Weights = dict[str, Tensor]


@dataclass
class TrainingState:
    step: int = 0
    """Counted over all attempts."""
    attempt: int = 0
    steps_before_attempt: int = 0
    examples_before_attempt: int = 0
    attempt_best_rank: list[float] | None = None
    good_enough: bool = False
    """Whether the last validation reached the recipe's `good_enough`."""
    underivable: int = 0
    """Training examples with a log-likelihood of -inf, counted each time that one is seen."""
    skipped_steps: int = 0
    skipped_in_a_row: int = 0
    recent_losses: list[float] = field(default_factory=list)
    """Since the last line of the log."""
    best_step: int | None = None
    best_rank: list[float] | None = None
    validations_since_best: int = 0
    training_seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory_mb: float = 0.0
    log_bytes: int = 0


def copy_weights(model: torch.nn.Module) -> Weights:
    return {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in model.state_dict().items()
    }


def save_checkpoint(
    path: Path,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    best: Weights,
    state: TrainingState,
) -> None:
    parts = {"model": copy_weights(model), "best": best}
    parts |= {f"optimizer.{i}": values for i, values in optimizer.state_dict()["state"].items()}
    tensors = {
        f"{part}/{name}": tensor.contiguous()
        for part, values in parts.items()
        for name, tensor in values.items()
    }
    save_file(tensors, path, metadata={"state": json.dumps(asdict(state))})


def load_checkpoint(
    path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[Weights, TrainingState]:
    """Restore the model and the optimiser. Returns the best weights so far, and the state."""
    parts: dict[str, Weights] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as file:
            state = TrainingState(**json.loads(file.metadata()["state"]))
            for key in file.keys():  # noqa: SIM118 (not a dict)
                part, _, name = key.partition("/")
                # A copy, since the next checkpoint replaces the mapped file.
                parts[part][name] = file.get_tensor(key).clone()
        model.load_state_dict(parts.pop("model"))
        best = parts.pop("best", {})
        moments = {int(part.removeprefix("optimizer.")): values for part, values in parts.items()}
        saved: dict[str, Any] = optimizer.state_dict() | {"state": moments}
        optimizer.load_state_dict(saved)
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path}: cannot resume from this checkpoint ({cause}); start again with --overwrite"
        ) from None
    return best, state
