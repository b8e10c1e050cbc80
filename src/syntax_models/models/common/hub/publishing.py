"""Sending a model, its tokenizer and its card to the Hub, in one commit."""

import filecmp
import json
import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo, CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import validate_repo_id
from transformers.utils import SAFE_WEIGHTS_NAME

from syntax_models.errors import InputError
from syntax_models.models.common.hub import find_file
from syntax_models.models.common.hub.cards import CARD, bare_card, for_repository, warn_of_cautions
from syntax_models.models.common.hub.merging import merged_card

Token = str | bool | None

_SIGN_IN = "run `hf auth login`, or set HF_TOKEN, with a token that may write"
# Where the tokenizer was loaded from, which it would otherwise save.
_LOCAL_KEYS = re.compile(r"is_local|local_files_only|name_or_path|\w+_file")


def export(model: Any, tokenizer: Any, folder: Path) -> None:
    """Save what loading needs and nothing more, so that no log or optimiser state can follow."""
    model.save_pretrained(folder)
    if tokenizer is not None:
        tokenizer.save_pretrained(folder)
        path = folder / "tokenizer_config.json"
        saved = json.loads(path.read_bytes())
        kept = {key: value for key, value in saved.items() if not _LOCAL_KEYS.fullmatch(key)}
        path.write_text(json.dumps(kept, indent=2) + "\n", encoding="utf-8")


def check_destination(repo_id: str, token: Token = None) -> None:
    """Refuse what is sure to fail, without asking the Hub."""
    try:
        validate_repo_id(repo_id)
    except ValueError:
        raise InputError(f"{repo_id!r} is not a repository id, such as your-name/model") from None
    if not isinstance(token, str) and get_token() is None:
        raise InputError(f"cannot push to {repo_id}: there is no Hub token; {_SIGN_IN}")


def publish(
    model: Any,
    tokenizer: Any,
    repo_id: str,
    *,
    private: bool | None = None,
    revision: str | None = None,
    token: Token = None,
    tags: list[str] | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    create_pr: bool = False,
) -> CommitInfo:
    """Create the repository and the branch if need be, and commit."""
    check_destination(repo_id, token)
    api = HfApi(token=token)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export(model, tokenizer, folder)
        card = _card_of(model, folder / SAFE_WEIGHTS_NAME)
        warn_of_cautions(card or "")
        try:
            repo = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
            # `private` applies only to a repository that the call creates.
            if private and not api.model_info(repo).private:
                raise InputError(
                    f"{repo} exists and is public, so nothing was sent; "
                    "make it private in its settings, or choose another name"
                )
            branch = None if revision is None or revision.startswith("refs/pr/") else revision
            if branch is not None:
                api.create_branch(repo, branch=branch, exist_ok=True)
            on_hub = _card_on_hub(api, repo, revision)
            if card is None and on_hub is not None:
                warnings.warn(f"{repo} keeps its card, written for other weights", stacklevel=2)
            else:
                text = for_repository(card or bare_card(model), repo, branch)
                (folder / CARD).write_text(merged_card(text, on_hub, tags or ()), encoding="utf-8")
            return api.create_commit(
                repo,
                [CommitOperationAdd(file.name, file) for file in sorted(folder.iterdir())],
                commit_message=commit_message or f"Upload {type(model).__name__}",
                commit_description=commit_description,
                revision=revision,
                create_pr=create_pr,
            )
        except InputError:
            raise
        except Exception as error:  # The HTTP client's errors share no base with the Hub's.
            raise InputError(f"cannot push to {repo_id}: {_cause(error)}") from error


def _card_of(model: Any, weights: Path) -> str | None:
    """The card that came with the model, unless its weights have changed since."""
    if not model.name_or_path:
        return None
    try:
        old, card = (
            find_file(model.name_or_path, name, model.download_options)
            for name in (SAFE_WEIGHTS_NAME, CARD)
        )
    except OSError:  # The folder has gone.
        return None
    if old is None or card is None or not filecmp.cmp(old, weights, shallow=False):
        return None
    try:
        return card.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{card}: the card is not UTF-8 text; save it as UTF-8") from None


def _card_on_hub(api: HfApi, repo: str, revision: str | None) -> str | None:
    if not api.file_exists(repo, CARD, revision=revision):
        return None
    with TemporaryDirectory() as cache:
        path = api.hf_hub_download(repo, CARD, revision=revision, cache_dir=cache)
        return Path(path).read_text(encoding="utf-8-sig")


def _cause(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and error.__cause__ is not None:  # A failed upload.
        return _cause(error.__cause__)
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    said = " ".join(str(getattr(error, "server_message", None) or error).split())
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403):
            return f"the Hub refused the token ({said}); {_SIGN_IN}"
        return f"the Hub answered {status} ({said})"
    if type(error).__module__.startswith(("httpx", "httpcore")):
        return f"the connection to the Hub failed ({said or type(error).__name__}); try again"
    return said or type(error).__name__
