"""What `from_pretrained` refuses, where transformers would unpickle, guess or draw at random."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers.utils import (
    GENERATION_CONFIG_NAME,
    SAFE_WEIGHTS_INDEX_NAME,
    SAFE_WEIGHTS_NAME,
    cached_file,
)

from syntax_models.errors import InputError

_WHERE = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")


def download_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `from_pretrained`'s keywords that say where a checkpoint's files are."""
    return {name: given[name] for name in _WHERE if given.get(name) is not None}


def find_file(checkpoint: str, name: str, options: Mapping[str, Any]) -> Path | None:
    """A file of a folder or of a Hub repository; None if it has no such file."""
    path = cached_file(checkpoint, name, _raise_exceptions_for_missing_entries=False, **options)
    return None if path is None else Path(path)


def check_files(checkpoint: str, options: Mapping[str, Any], variant: str | None) -> None:
    """Before loading: without safetensors, transformers asks a service to convert a pickle."""
    names = [SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME]
    if variant is not None:
        names = [f"{Path(name).stem}.{variant}{Path(name).suffix}" for name in names]
    if not any(find_file(checkpoint, name, options) for name in names):
        raise refusal(checkpoint, f"it has no {names[0]}, and pickled weights are never read")
    # transformers takes a damaged generation config for a missing one.
    read_json(checkpoint, GENERATION_CONFIG_NAME, options)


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
    if mismatched := sorted(report["mismatched_keys"]):
        name, saved, wanted = mismatched[0]
        raise refusal(
            checkpoint,
            f"its weights do not match its config: {name} has shape {list(saved)}, "
            f"not {list(wanted)} ({len(mismatched)} differ in all)",
        )
    if unused := sorted(report["unexpected_keys"]):
        raise refusal(
            checkpoint,
            f"its weights do not match its config, which has no place for {unused[0]} "
            f"({len(unused)} left over in all)",
        )


def refusal(checkpoint: str, cause: str) -> InputError:
    return InputError(f"{checkpoint}: cannot load the model: {cause}")
