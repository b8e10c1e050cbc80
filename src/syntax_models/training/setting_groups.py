"""A whole group of settings for each kind of data, kept as bundled recipes.

The groups of the recipe `family/name` are the recipes `family/name-KIND`. A group's settings
replace those of `family/name` itself, and give way to any that were written elsewhere.
"""

import json
from typing import Any

from syntax_models.training.recipe_files import find_recipe, recipe_settings
from syntax_models.training.settings import Setting, Settings

KIND = "data.kind"


def with_group(given: Settings, general: str, kind: str) -> tuple[Settings, dict[str, Any]]:
    """`given` with the group of `kind` laid in, and the values that the group supplied."""
    own_file = f"{find_recipe(general)}:"

    def is_general(setting: Setting | None) -> bool:
        return setting is None or setting.origin.startswith(own_file)

    group = {
        key: setting
        for key, setting in recipe_settings(f"{general}-{kind}").items()
        if key not in ("description", KIND) and not is_general(setting)
        if is_general(given.get(key))
    }
    settings = given | group | {KIND: Setting(kind, given[KIND].origin)}
    return settings, {key: setting.value for key, setting in group.items()}


def describe_group(name: str, values: dict[str, Any]) -> str:
    listed = ", ".join(f"{key}={json.dumps(value)}" for key, value in values.items())
    return f"{name} gives {listed or 'nothing that is not already set'}"
