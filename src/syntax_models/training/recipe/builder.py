"""Turns written settings into a checked `Recipe`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_type_hints

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.files import (
    SECTIONS,
    Settings,
    as_settings,
    recipe_settings,
    suggestion,
    with_bases,
)
from syntax_models.training.recipe.types import checked
from syntax_models.training.tasks import Task
from syntax_models.training.tasks.registry import TASKS

RecipeSource = str | Path | Mapping[str, Any]


def gather_settings(recipe: RecipeSource, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The settings of a bundled name, a YAML path or a dictionary, with `overrides` on top."""
    if isinstance(recipe, Mapping):
        settings = with_bases(as_settings(recipe, "recipe"))
    else:
        settings = recipe_settings(recipe)
    settings |= as_settings(overrides or {}, "settings")
    name = "recipe" if isinstance(recipe, Mapping) else recipe
    if "model.type" not in settings:
        _refuse_unknown(settings, [*_own_keys(), "model.type"], only_top_level=True)
        raise InputError(f"{name}: no model.type is given; it is one of: {', '.join(TASKS)}")
    return settings


def task_of(settings: Settings) -> Task:
    names: Any = Literal[tuple(TASKS)]
    return TASKS[checked("model.type", settings["model.type"], names)]


def automatic_keys(settings: Settings) -> list[str]:
    """The keys that were left for the task to pick from the data."""
    keys = task_of(settings).choosers
    return [key for key in keys if key in settings and settings[key].value == "auto"]


def build_recipe(settings: Settings) -> Recipe:
    """Check every key and value. Keys that are still `auto` keep their defaults."""
    task = task_of(settings)
    types = known_keys(task)
    _refuse_unknown(settings, list(types))
    automatic = automatic_keys(settings)
    values: dict[str, dict[str, Any]] = {section: {} for section in ("", *SECTIONS)}
    for key, setting in settings.items():
        if key not in automatic:
            section, _, name = key.rpartition(".")
            values[section][name] = checked(key, setting, types[key])
    try:
        recipe = Recipe(
            **values[""],
            model=values["model"],
            tokenizer=task.tokenizer_settings(**values["tokenizer"]),
            generation=values["generation"],
            data=task.data_settings(**values["data"]),
        )
        recipe = task.with_defaults(recipe)
    except ValueError as error:
        raise InputError(_locate(str(error), settings)) from None
    if recipe.data.name is not None and recipe.data.name not in task.datasets:
        hint = suggestion(recipe.data.name, task.datasets) or f"; known: {', '.join(task.datasets)}"
        origin = settings["data.name"].origin
        raise InputError(f"{origin}: no data set is named {recipe.data.name!r}{hint}")
    return recipe


def load_recipe(recipe: RecipeSource, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read and check a recipe, without reading its data."""
    return build_recipe(gather_settings(recipe, overrides))


def known_keys(task: Task) -> dict[str, Any]:
    """Every dotted key that a recipe for this task may hold, with its type."""
    sections = {
        "model": {"type": str} | task.model_fields(),
        "tokenizer": get_type_hints(task.tokenizer_settings, include_extras=True),
        "generation": task.generation_fields(),
        "data": get_type_hints(task.data_settings, include_extras=True),
    }
    keys = _own_keys() | {"validation_metric": Literal[task.validation_metrics]}
    for section, types in sections.items():
        keys |= {f"{section}.{name}": annotation for name, annotation in types.items()}
    return keys


def _own_keys() -> dict[str, Any]:
    types = get_type_hints(Recipe, include_extras=True)
    return {key: annotation for key, annotation in types.items() if key not in SECTIONS}


def _refuse_unknown(settings: Settings, known: list[str], only_top_level: bool = False) -> None:
    for key, setting in settings.items():
        if key in SECTIONS:
            raise InputError(f"{setting.origin}: {key} is a section: name a key, as {key}.KEY")
        if key not in known and not (only_top_level and "." in key):
            hint = suggestion(key, [*known, *SECTIONS, "base"]) if key != "base" else ""
            raise InputError(f"{setting.origin}: unknown key {key!r}{hint}")


def _locate(message: str, settings: Settings) -> str:
    """Prefix a complaint with the place of the first setting that it names."""
    for word in re.findall(r"\w+", message):
        for section in SECTIONS:
            if setting := settings.get(f"{section}.{word}"):
                return f"{setting.origin}: {message}"
    return f"{settings['model.type'].origin}: {message}"
