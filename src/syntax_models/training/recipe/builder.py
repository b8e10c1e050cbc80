"""A recipe's one pass: layer what was written, validate it, then choose the `auto` keys.

`Draft.plan` shows the order. Each value is validated once, as it is laid in, whether it comes from
a file, a flag, a group of settings, a chooser or a saved run.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe, files
from syntax_models.training.recipe.choosers import EARLY_KEYS, GROUP_KEYS
from syntax_models.training.recipe.files import AUTO, SECTIONS, Setting, Settings, as_settings
from syntax_models.training.splits import Splits, divide_splits, read_splits
from syntax_models.training.tasks import Choice, Task
from syntax_models.training.tasks.registry import TASKS
from syntax_models.validation import checked, field_types, suggestion

RecipeSource = str | Path | Mapping[str, Any]

_TOP_LEVEL = {key: kind for key, kind in field_types(Recipe).items() if key not in SECTIONS}


class SettingsConflict(InputError):
    """Keys that are each valid, but do not go together."""


def gather_settings(recipe: RecipeSource, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The settings of a bundled name, a YAML path or a dictionary, with `overrides` on top."""
    if isinstance(recipe, Mapping):
        name, settings = "recipe", files.with_bases(as_settings(recipe, "recipe"))
    else:
        name, settings = str(recipe), files.recipe_settings(recipe)
    settings |= as_settings(overrides or {}, "settings")
    if "model.type" not in settings:
        top_level = {key: setting for key, setting in settings.items() if "." not in key}
        _refuse_unknown(top_level, [*_TOP_LEVEL, "model.type"])
        raise InputError(f"{name}: no model.type is given; it is one of: {', '.join(TASKS)}")
    return settings


def load_recipe(recipe: RecipeSource, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read and check a recipe, without its data. Keys that are `auto` have their defaults."""
    draft = Draft(gather_settings(recipe, overrides))
    draft.check()
    return draft.recipe


def task_of(settings: Settings) -> Task:
    return TASKS[_value("model.type", settings["model.type"], Literal[tuple(TASKS)])]


def known_keys(task: Task) -> dict[str, Any]:
    """Every dotted key that a recipe for this task may hold, with its type."""
    return _TOP_LEVEL | task.key_types()


class Draft:
    """A recipe whose keys are each valid, and where an `auto` key has its default until chosen."""

    def __init__(self, given: Settings) -> None:
        self.task = task = task_of(given)
        self.types = known_keys(task)
        self.settings: Settings = {}
        self.choices: dict[str, Choice] = {}
        # From a run that is being resumed: what it went on to choose, and why.
        self.saved: Settings = {}
        self.saved_choices: dict[str, Choice] = {}
        self.recipe = Recipe(tokenizer=task.tokenizer_settings(), data=task.data_settings())
        self.lay(given)
        self.recipe = self.divided_by = task.with_defaults(self.recipe)

    def plan(self, datasets: Mapping[str, Any], data_dir: Path | None) -> Splits:
        """Read the data and settle the recipe. `divided_by` keeps the limits that the data met."""
        if not any(self.is_auto(key) or key in GROUP_KEYS for key in self.settings):
            self.check()  # Now, since reading can take a while.
        splits = read_splits(self.task, self.recipe, datasets, data_dir)
        self.choose(splits, early=True)
        self.divided_by = self.recipe
        divide_splits(self.task, self.recipe, splits)
        self.lay(self.saved)
        self.choose(splits, early=False)
        self.choices |= self.saved_choices
        self.check()
        return splits

    def lay(self, settings: Settings) -> None:
        """Validate `settings`, and put them over the recipe."""
        _refuse_unknown(settings, list(self.types))
        self.settings |= settings
        values: dict[str, dict[str, Any]] = {section: {} for section in ("", *SECTIONS)}
        for key, setting in settings.items():
            if not self.is_auto(key):
                section, _, name = key.rpartition(".")
                values[section][name] = _value(key, setting, self.types[key])
        wanted, known = values["data"].get("name"), self.task.datasets
        if wanted is not None and wanted not in known:
            hint = suggestion(wanted, known) or f"; known: {', '.join(known)}"
            origin = settings["data.name"].origin
            raise InputError(f"{origin}: no data set is named {wanted!r}{hint}")
        try:
            self.recipe = replace(
                self.recipe,
                **values[""],
                model=self.recipe.model | values["model"],
                tokenizer=replace(self.recipe.tokenizer, **values["tokenizer"]),
                generation=self.recipe.generation | values["generation"],
                data=replace(self.recipe.data, **values["data"]),
            )
        except ValueError as error:
            raise self._located(error) from None

    def is_auto(self, key: str) -> bool:
        setting = self.settings.get(key)
        return key in self.task.choosers and setting is not None and setting.value == AUTO

    def choose(self, splits: Splits, early: bool) -> None:
        """Settle the `EARLY_KEYS`, or the others. Each chooser sees the choices before it."""
        train, validation = splits.examples["train"], splits.examples["validation"]
        for key, chooser in self.task.choosers.items():
            if (key in EARLY_KEYS) != early or key not in self.settings:
                continue
            if self.is_auto(key):
                self.choices[key] = choice = chooser(train, validation, self.recipe)
                self.lay({key: Setting(choice.value, self.settings[key].origin)})
            if key in GROUP_KEYS and self.settings[key].value is not None:
                self._lay_group(key)

    def check(self) -> None:
        """Check the rules between keys, which a group or a choice may be needed to meet."""
        try:
            self.task.check(self.recipe)
        except ValueError as error:
            raise self._located(error) from None

    def _lay_group(self, key: str) -> None:
        setting, general = self.settings[key], self.task.groups
        if general is None:
            raise InputError(f"{setting.origin}: this model has no settings for each {key}")
        name = f"{general}-{setting.value}"
        group = files.group_settings(name, general, self.settings)
        group.pop(key, None)
        self.lay(group)
        listed = ", ".join(f"{key}={json.dumps(each.value)}" for key, each in group.items())
        reason = self.choices[key].reason if key in self.choices else "as given"
        supplied = f"{name} gives {listed or 'nothing that is not already set'}"
        self.choices[key] = Choice(setting.value, f"{reason}. {supplied}")

    def _located(self, error: ValueError) -> SettingsConflict:
        """The complaint, after the place of the first setting that it names."""
        words = re.findall(r"\w+", str(error))
        keys = [*(f"{section}.{word}" for word in words for section in SECTIONS), "model.type"]
        setting = next(self.settings[key] for key in keys if key in self.settings)
        return SettingsConflict(f"{setting.origin}: {error}")


def _value(key: str, setting: Setting, annotation: Any) -> Any:
    value = setting.value
    if isinstance(value, float) and value.is_integer():  # Such as `max_examples: 2.5e4`.
        value = int(value)
    return checked(f"{setting.origin}: {key}", value, annotation, setting.text)


def _refuse_unknown(settings: Settings, known: Sequence[str]) -> None:
    for key, setting in settings.items():
        if key in SECTIONS:
            raise InputError(f"{setting.origin}: {key} is a section: name a key, as {key}.KEY")
        if key not in known:
            hint = suggestion(key, [*known, *SECTIONS, "base"]) if key != "base" else ""
            raise InputError(f"{setting.origin}: unknown key {key!r}{hint}")
