"""What `from_pretrained` refuses, where transformers would unpickle, guess or draw at random."""

import json
import threading
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from transformers.utils import (
    GENERATION_CONFIG_NAME,
    SAFE_WEIGHTS_INDEX_NAME,
    SAFE_WEIGHTS_NAME,
    cached_file,
)

from syntax_models.errors import InputError

Shapes = dict[str, list[int]]

_MISMATCH = "its weights do not match its config"
_WHERE = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")


def download_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `from_pretrained`'s keywords that say where a checkpoint's files are."""
    return {name: given[name] for name in _WHERE if given.get(name) is not None}


def find_file(checkpoint: str, name: str, options: Mapping[str, Any]) -> Path | None:
    """A file of a folder or of a Hub repository; None if it has no such file."""
    path = cached_file(checkpoint, name, _raise_exceptions_for_missing_entries=False, **options)
    return None if path is None else Path(path)


def check_files(checkpoint: str, options: Mapping[str, Any], variant: str | None) -> Shapes:
    """The shapes in the weights' headers.

    Without safetensors, transformers would ask a service to convert a pickle.
    """
    single, index = SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME
    if variant is not None:
        single, index = (f"{Path(n).stem}.{variant}{Path(n).suffix}" for n in (single, index))
    names = {single}
    if not find_file(checkpoint, single, options) and (
        shards := read_json(checkpoint, index, options)
    ):
        names = set(shards["weight_map"].values())
    shapes: Shapes = {}
    for name in names:
        if (path := find_file(checkpoint, name, options)) is None:
            raise refusal(checkpoint, f"it has no {name}, and pickled weights are never read")
        with safe_open(path, "pt") as file:
            shapes |= {key: file.get_slice(key).get_shape() for key in file.keys()}  # noqa: SIM118
    # transformers takes a damaged generation config for a missing one.
    read_json(checkpoint, GENERATION_CONFIG_NAME, options)
    return shapes


def check_shapes(checkpoint: str, saved: Shapes, build: Callable[[], nn.Module]) -> None:
    """Before loading, which would allocate whatever the config asks for and compare afterwards."""
    thread, made = threading.get_ident(), count()

    def stop_runaway(*_: Any) -> None:
        # Even with no storage, a million layers would take minutes. The slack is for tied weights.
        if threading.get_ident() == thread and next(made) > 2 * len(saved) + 100:
            raise refusal(checkpoint, f"{_MISMATCH}, which asks for far more layers")

    try:
        with register_module_parameter_registration_hook(stop_runaway), torch.device("meta"):
            wanted = {name: list(each.shape) for name, each in build().state_dict().items()}
    except (RuntimeError, TypeError) as error:  # A size too large for torch to count.
        cause = str(error).partition("\n")[0]
        raise refusal(checkpoint, f"no model can be built from its config ({cause})") from None
    if differing := sorted(name for name in saved if wanted.get(name, saved[name]) != saved[name]):
        name = differing[0]
        raise refusal(
            checkpoint,
            f"{_MISMATCH}: {name} has shape {saved[name]}, not {wanted[name]} "
            f"({len(differing)} differ in all)",
        )


def read_json(checkpoint: str, name: str, options: Mapping[str, Any]) -> Any:
    """None if the checkpoint has no such file."""
    path = find_file(checkpoint, name, options)
    try:
        return path and json.loads(path.read_bytes())
    except ValueError:
        raise refusal(checkpoint, f"its {name} is damaged") from None


def check_report(checkpoint: str, report: Mapping[str, Any]) -> None:
    """After loading: every weight came from the file, and the file has no other."""
    if missing := sorted(report["missing_keys"]):
        raise refusal(checkpoint, f"its weights lack {missing[0]} ({len(missing)} missing in all)")
    if unused := sorted(report["unexpected_keys"]):
        raise refusal(
            checkpoint,
            f"{_MISMATCH}, which has no place for {unused[0]} ({len(unused)} left over in all)",
        )


def refusal(checkpoint: str, cause: str) -> InputError:
    return InputError(f"{checkpoint}: cannot load the model: {cause}")
