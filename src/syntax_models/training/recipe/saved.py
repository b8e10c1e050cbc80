"""A run goes on under the recipe that it saved, whatever the bundled recipes and choosers now say.

Only what the user gives is taken from the present command, and a change to that is refused.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from syntax_models.errors import InputError
from syntax_models.training.recipe import HUB_KEYS, Recipe
from syntax_models.training.recipe.builder import Draft, known_keys, task_of
from syntax_models.training.recipe.choosers import GROUP_KEYS
from syntax_models.training.recipe.files import Settings, as_settings
from syntax_models.training.runs import RUN
from syntax_models.training.tasks import Choice

# What `run.json` holds.
Run = Mapping[str, Any]

# These leave the weights as they are. What `data:` decides is compared through the examples.
_FREE = ("description", "license", "checkpoint_every", "log_every", "log_with", "data", *HUB_KEYS)
# Where the data is and where the results go: never taken from a saved run.
_PLACES = (
    "data.name",
    "data.dataset",
    "data.dataset_config",
    "data.dataset_revision",
    "log_with",
    *HUB_KEYS,
)
# Keys whose default is not what happened before they existed.
_BEFORE = {"data.respell": False}
_DAMAGED = "is damaged; start again with --overwrite"


@dataclass(frozen=True)
class History:
    """How a run came by its settings. An older `run.json` has none of this."""

    bundled: str | None
    """The bundled recipe that the command named, or that the user's own recipe extends."""
    own_keys: list[str]
    chosen: dict[str, Choice]
    before_choosing: dict[str, Any]
    """For the keys that changed after the data was divided, the values that divided it."""

    @classmethod
    def of(cls, given: Settings, draft: Draft) -> "History":
        before, after = _flat(draft.divided_by), _flat(draft.recipe)
        return cls(
            _bundled(given),
            [key for key, setting in given.items() if setting.bundled is None],
            draft.choices,
            {key: value for key, value in before.items() if value != after[key]},
        )


def follow(draft: Draft, run: Run, folder: Path) -> str:
    """Give a fresh draft the settings of `run`, and list those that its own recipe differs on."""
    given, now, origin = dict(draft.settings), _flat(draft.recipe), str(folder / RUN)
    saved, complete = as_settings(run["recipe"], origin), _with_defaults(run, origin)
    automatic = [key for key in given if draft.is_auto(key)]
    own = [key for key, setting in given.items() if setting.bundled is None]
    fixed = {key: now[key] for key in ("model.type", *own) if key not in automatic}
    _refuse(_changes(complete, fixed), folder)
    # Without a history, the command is taken to be the one that started the run.
    reason = "as the run saved it"
    chosen = {key: Choice(complete[key], reason) for key in automatic if key in saved}
    history = History(_bundled(given), [], chosen, {key: now[key] for key in automatic})
    if "history" in run:
        try:
            history = TypeAdapter(History).validate_python(run["history"])
        except ValueError:
            raise InputError(f"{origin}: {_DAMAGED}") from None
    same_recipe = history.bundled == _bundled(given)

    def is_kept(key: str) -> bool:
        if key in own:
            return key in automatic and (key in history.chosen or key not in saved)
        if key in _PLACES or key.endswith("_file"):
            return False
        # A key that the user has since left out falls back to the recipe, and is then compared.
        return key not in saved or (same_recipe and key not in history.own_keys)

    kept = {key: value for key, value in complete.items() if is_kept(key)}
    before = {key: history.before_choosing.get(key, value) for key, value in kept.items()}
    draft.lay(as_settings(before, origin))
    draft.saved, draft.saved_choices = as_settings(kept, origin), history.chosen
    changed = [key for key in kept if before[key] != now[key] and key not in automatic]
    return ", ".join(f"{key}={json.dumps(kept[key])}" for key in changed if key != "description")


def check_unchanged(earlier: Run, run: Run, folder: Path) -> None:
    _refuse(differences(earlier, run, folder), folder)


def differences(earlier: Run, run: Run, folder: Path) -> list[str]:
    """What would give `run` other weights than `earlier`."""
    changes = _changes(*(_with_defaults(each, str(folder / RUN)) for each in (earlier, run)))
    return changes + [
        f"the {split} data has changed"
        for split, fingerprint in run["data"].items()
        if earlier["data"].get(split) != fingerprint
    ]


def reseeded(run: Run, seed: int) -> Run:
    return {**run, "recipe": run["recipe"] | {"seed": seed}}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} was {json.dumps(old[key])} and is now {json.dumps(new[key])}"
        for key in old
        if key in GROUP_KEYS or key.partition(".")[0] not in _FREE
        if key in new and old[key] != new[key]
    ]


def _refuse(changes: list[str], folder: Path) -> None:
    if changes:
        raise InputError(
            f"{folder}: cannot resume the run in this folder: {'; '.join(changes)}. "
            "Undo that, choose another --output-dir, or start again with --overwrite"
        )


def _with_defaults(run: Run, origin: str) -> dict[str, Any]:
    """A run's settings. The keys that its release lacked take their defaults."""
    saved = as_settings(run["recipe"], origin)
    if "model.type" not in saved:
        raise InputError(f"{origin}: {_DAMAGED}")
    known, saved = known_keys(task_of(saved)), as_settings(_BEFORE, origin) | saved
    return _flat(Draft({key: each for key, each in saved.items() if key in known}).recipe)


def _flat(recipe: Recipe) -> dict[str, Any]:
    return {key: setting.value for key, setting in as_settings(recipe.to_dict(), "").items()}


def _bundled(given: Settings) -> str | None:
    return next((setting.bundled for setting in given.values() if setting.bundled), None)
