"""Loading a model and its tokenizer from a folder or the Hub, or saying clearly why not."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from syntax_models.errors import InputError
from syntax_models.models.common.hub import find_file, refusal
from syntax_models.models.common.hub.pretrained import hub_problem, is_cached

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def load_model(
    name_or_path: str | os.PathLike[str], revision: str | None = None
) -> tuple[Any, Any]:
    """The model, in evaluation mode, and its tokenizer. Never unpickles or runs a folder's code."""
    name = os.fspath(name_or_path)
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's version raises for "~nobody")
    if folder.exists():
        if not folder.is_dir():
            raise InputError(f"{name}: is a file; a model is a folder, such as `train` writes")
        if not (folder / "config.json").is_file():
            raise InputError(f"{name}: is not a model folder: it has no config.json")
        if revision is not None:
            raise InputError(f"{name}: is a folder, and only a model on the Hub has a revision")
        return _load(str(folder), None, local_files_only=True)
    # `runs/typo` has the form of a Hub id, but beside a folder `runs` it is a mistyped path.
    if not HUB_ID.fullmatch(name) or folder.parent.is_dir():
        raise InputError(f"{name}: no such model folder")
    problem = hub_problem(name, revision)
    if problem is None:
        warnings.warn(f"{name} is not a folder here; loading it from the Hub", stacklevel=2)
    elif not is_cached(name, revision):
        raise InputError(f"{name}: no such model folder, and {problem}")
    return _load(name, revision, local_files_only=problem is not None)


def _load(name: str, revision: str | None, *, local_files_only: bool) -> tuple[Any, Any]:
    where: dict[str, Any] = {"local_files_only": local_files_only, "revision": revision}
    options: dict[str, Any] = where | {"trust_remote_code": False}
    try:
        if find_file(name, "config.json", where) is None:
            raise InputError("it has no config.json; if it was pushed to a branch, give --revision")
        config = AutoConfig.from_pretrained(name, **options)
        if type(config).__module__.startswith("transformers."):
            raise InputError(f"it is a {config.model_type!r} model, not one of this package's")
        model = AutoModelForSeq2SeqLM.from_pretrained(name, config=config, **options)
        return model.eval(), AutoTokenizer.from_pretrained(name, **options)
    except Exception as error:  # Each library has its own errors for a damaged file.
        cause = " ".join(str(error).partition("\n\n")[0].split()) or type(error).__name__
        raise refusal(name, cause.removeprefix(str(refusal(name, "")))) from error
