"""What a recipe takes from the trained model that `init_from` names."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from syntax_models.errors import InputError
from syntax_models.training.recipe.builder import Draft, known_keys
from syntax_models.training.recipe.files import AUTO, Setting, Settings, as_settings
from syntax_models.training.splits import Splits
from syntax_models.training.tasks import Choice
from syntax_models.training.tasks.registry import TASKS
from syntax_models.validation import checked

# The weights do not depend on keys that start like these, so the user may change them.
_FREE = ("model.dropout", "model.max_", "tokenizer.joint", "generation.")
_LENGTH_KEYS = ("epochs", "max_steps", "max_examples")
# Recipes are sized for learning a language from nothing, which is far too long for a few pairs.
MOST_PASSES = 100


def inherit(given: Settings, model: Any, tokenizer: Any) -> Settings:
    """`given` under the model's own settings. One of the user's that conflicts is refused."""
    config, origin = model.config, f"the model {given['init_from'].value}"
    task = TASKS[config.model_type]
    types = known_keys(task)
    sections = {
        "model": {"type": config.model_type} | {n: getattr(config, n) for n in task.model_fields()},
        "tokenizer": {n: v for n, v in tokenizer.settings().items() if f"tokenizer.{n}" in types},
        "generation": asdict(model.resolve_generation(None, {})),
    }
    theirs = as_settings(sections, origin)
    settings = {key: each for key, each in given.items() if key in types or not each.bundled}
    for key, setting in theirs.items():
        own = settings.get(key)
        if own is None or own.bundled or own.value == AUTO:
            settings[key] = setting
        elif not key.startswith(_FREE):
            value = checked(f"{own.origin}: {key}", own.value, types[key], own.text)
            if json.dumps(value) != json.dumps(setting.value):
                raise InputError(
                    f"{own.origin}: {key} is {json.dumps(value)}, but {origin} has "
                    f"{json.dumps(setting.value)}, which training cannot change; leave the key out"
                )
    if (kind := settings.get("data.kind")) and task.groups is None:
        del settings["data.kind"]
    elif kind and kind.value == AUTO:
        settings["data.kind"] = Setting(_kind(sections["model"]), origin)
    return settings


def _kind(model: Mapping[str, Any]) -> str:
    """The group of settings that trains such a grammar."""
    if model["parser"] == "spans":
        return "open"
    if model["rule_constraint"] == "compositional":
        return "closed"
    return "rewriting" if model["copy"] else "translation"


def fit_to_new_data(draft: Draft, given: Settings, splits: Splits) -> None:
    """Shorten a planned run, and make room for longer outputs, unless the user has set these."""
    recipe, train = draft.recipe, splits.examples["train"]
    own = {key for key, each in given.items() if not each.bundled and each.value != AUTO}
    choices = {}
    if "attempts" not in own and recipe.attempts > 1:
        choices["attempts"] = Choice(1, "every attempt would start from the same weights")
    most = MOST_PASSES * len(train)
    if not own.intersection(_LENGTH_KEYS) and (recipe.max_examples or 0) > most:
        choices["max_examples"] = Choice(most, f"{MOST_PASSES} passes, for a trained model")
    if "generation.max_length" not in own and "generation.max_length" in draft.task.choosers:
        needed = draft.task.choosers["generation.max_length"](train, [], recipe)
        if needed.value > recipe.generation["max_length"]:
            choices["generation.max_length"] = needed
    draft.lay({key: Setting(choice.value, "init_from") for key, choice in choices.items()})
    draft.choices |= choices
