"""Other people's models, which ours name by id and revision and do not copy."""

from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, is_offline_mode, try_to_load_from_cache
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError
from transformers.utils import CONFIG_NAME

from syntax_models.errors import InputError
from syntax_models.models.common.hub import find_file

HUB_TIMEOUT_SECONDS = 5


def hub_problem(repo_id: str, revision: str | None = None) -> str | None:
    """Ask once and briefly: `from_pretrained` would retry an unreachable Hub for a long time."""
    if is_offline_mode():
        return "the Hub was not asked (HF_HUB_OFFLINE is set)"
    try:
        HfApi().model_info(repo_id, revision=revision, timeout=HUB_TIMEOUT_SECONDS)
    except RevisionNotFoundError:
        return f"on the Hub it has no branch, tag or commit {revision!r}"
    except (RepositoryNotFoundError, ValueError):
        return "the Hub has no such model (a private one needs `hf auth login`)"
    except Exception as error:  # The HTTP client's errors share no base with the Hub's.
        return f"the Hub could not be reached ({type(error).__name__})"
    return None


def is_cached(repo_id: str, revision: str | None = None) -> bool:
    with suppress(ValueError):  # It is no Hub id.
        return isinstance(try_to_load_from_cache(repo_id, CONFIG_NAME, revision=revision), str)
    return False


def pin(name: str) -> tuple[str, str | None]:
    """A folder's full path, or a Hub id with the commit that the cache or the Hub has for it."""
    if (folder := Path(name)).is_dir():
        return str(folder.resolve()), None
    cached = is_cached(name)
    if problem := None if cached else hub_problem(name):
        raise InputError(f"cannot load the pretrained model {name}: no such folder, and {problem}")
    if (path := find_file(name, CONFIG_NAME, {"local_files_only": cached})) is None:
        raise InputError(f"{name}: is not a transformers model: it has no {CONFIG_NAME}")
    return name, path.parent.name


def load(auto_class: Any, name: str, revision: str | None, **options: Any) -> Any:
    """From the cache if it is there, so that a pinned model needs no network twice."""

    def whole(**where: bool) -> Any:
        part = auto_class.from_pretrained(
            name, revision=revision, trust_remote_code=False, **where, **options
        )
        # Given only a model's config, a tokenizer still loads, and reads every word as unknown.
        if hasattr(part, "get_vocab") and len(part) <= len(part.all_special_tokens) + 1:
            raise OSError("it has no tokenizer files")
        return part

    try:
        return whole(local_files_only=True)
    except Exception as error:  # Each library has its own errors for a missing file.
        cause = str(error) if Path(name).is_dir() else hub_problem(name)
    if cause is None:
        try:
            return whole()
        except Exception as error:
            cause = str(error)
    cause = " ".join(cause.partition("\n\n")[0].split())
    advice = "" if Path(name).is_absolute() else ". Once fetched, it is cached for later runs"
    raise InputError(f"cannot load the pretrained model {name}: {cause.rstrip('.')}{advice}")


def cache_name(network: type[Any]) -> str:
    """What a library decoder calls its cache, as keyword and as output. It changed within 5.x."""
    return "cache" if "cache" in signature(network.forward).parameters else "past_key_values"
