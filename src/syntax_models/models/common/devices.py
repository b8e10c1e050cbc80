"""Where a model runs. Only the CPU is tested."""

from typing import Any

import torch

from syntax_models.errors import InputError

Device = str | int | torch.device


def checked_device(name: Device) -> torch.device:
    """The device, once a number has been there and back."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except Exception as error:  # Each backend has its own error for being absent.
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"cannot use the device {name!r}: {cause}") from None
    return device


def training_device(model_class: Any, asked: Device | None) -> torch.device:
    if asked is not None:
        return checked_device(asked)
    gains = torch.cuda.is_available() and not model_class.prefers_cpu
    return torch.device("cuda" if gains else "cpu")
