"""Recipes as they were written: reading and layering files, with the line that gave each key.

Listing recipes needs only this module, so it imports nothing slow.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from syntax_models.data.text import read_lines
from syntax_models.errors import InputError
from syntax_models.validation import suggestion

SECTIONS = ("model", "tokenizer", "generation", "data")
AUTO = "auto"

_PACKAGE = Path(__file__).resolve().parents[2]
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?\d[\d_]{0,30}(?<!_)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Setting:
    value: Any
    origin: str
    """Where it was given, for messages: `file:line`, or a flag."""
    text: str | None = None
    """An unquoted value's spelling, so that a column named `007` stays text."""
    bundled: str | None = None
    """The bundled recipe that brought it, if the user did not write it herself."""


Settings = dict[str, Setting]


def read_settings(path: Path) -> Settings:
    """The settings in one YAML file."""
    text = "\n".join(line for _, line in read_lines(path))
    root = _compose(text, str(path))
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}:1: a recipe is a YAML file of `key: value` lines")
    return _flatten(root, path, prefix="")


def parse_assignment(assignment: str) -> tuple[str, Setting]:
    """The key and the setting in one `--set key=value`."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    origin = f"--set {key}"
    if not (key and equals):
        raise InputError(f"--set {assignment}: expected key=value, as in --set batch_size=8")
    if text.startswith(("[", "'", '"')):
        return key, _setting(_compose(text, origin), origin)
    return key, Setting(_plain_value(text), origin, text)


def as_settings(values: Mapping[str, Any], origin: str) -> Settings:
    """Settings from Python values, given as dotted keys or as one dictionary a section."""
    settings: Settings = {}
    for key, value in values.items():
        if key in SECTIONS and isinstance(value, Mapping):
            settings |= as_settings({f"{key}.{name}": item for name, item in value.items()}, origin)
        elif isinstance(value, Setting):
            settings[key] = value
        else:
            settings[key] = Setting(str(value) if isinstance(value, Path) else value, origin)
    return settings


def _compose(text: str, name: str) -> yaml.Node | None:
    try:
        return yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{name}:{line}: not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}:{line}: not valid YAML: {error.reason}") from None
    except RecursionError:
        raise InputError(f"{name}: not a recipe: its brackets are nested too deeply") from None


def _flatten(mapping: yaml.MappingNode, path: Path, prefix: str) -> Settings:
    settings: Settings = {}
    seen: dict[str, str] = {}
    for key_node, node in mapping.value:
        origin = f"{path}:{key_node.start_mark.line + 1}"
        if not isinstance(key_node, yaml.ScalarNode):
            raise InputError(f"{origin}: a key must be a name")
        key = prefix + key_node.value
        if key not in SECTIONS:
            found = {key: _setting(node, origin)}
        elif isinstance(node, yaml.MappingNode):
            found = _flatten(node, path, prefix=f"{key}.")
        elif node.value == "":
            found = {}
        else:
            raise InputError(f"{origin}: {key} is a section: put its keys under it, indented")
        places = {key: origin} | {name: setting.origin for name, setting in found.items()}
        for name, place in places.items():
            if name in seen:
                raise InputError(f"{place}: {name} is given twice; the first is at {seen[name]}")
        seen |= places
        settings |= found
    return settings


def _setting(node: yaml.Node | None, origin: str) -> Setting:
    if isinstance(node, yaml.ScalarNode):
        if node.style is None:
            return Setting(_plain_value(node.value), origin, node.value)
        return Setting(node.value, origin)
    if isinstance(node, yaml.SequenceNode):
        if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
            raise InputError(f"{origin}: a list in a recipe holds plain values only")
        return Setting([_setting(item, origin).value for item in node.value], origin)
    # No setting takes a mapping, but a misspelt section is better reported as an unknown key.
    return Setting({}, origin)


def _plain_value(text: str) -> Any:
    # PyYAML follows YAML 1.1, where 5e-4 is text, `no` is false and 010 is eight.
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    return float(text) if _NUMBER.fullmatch(text) else text


def bundled_recipes() -> dict[str, Path]:
    """The recipes that ship with the package, by name, such as `qcfg/pairs`."""
    folder = _PACKAGE / "recipes"
    if not folder.is_dir():  # A checkout keeps them beside src/.
        folder = _PACKAGE.parents[1] / "recipes"
    paths = {path.relative_to(folder).with_suffix(""): path for path in folder.rglob("*.yaml")}
    return {name.as_posix(): paths[name] for name in sorted(paths)}


def find_recipe(name: str | Path, folder: Path = Path(), origin: str = "") -> Path:
    """The file for a bundled name, or for a path that is relative to `folder`."""
    bundled = bundled_recipes()
    if str(name) in bundled:
        return bundled[str(name)]
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path
    prefix = f"{origin}: " if origin else ""
    hint = suggestion(str(name), bundled, "/") or "; `syntax-models recipes` lists them"
    raise InputError(f"{prefix}{str(name)!r} is neither a file nor a bundled recipe{hint}")


def with_bases(settings: Settings, folder: Path = Path(), seen: tuple[Path, ...] = ()) -> Settings:
    """`settings` laid over those of its `base`, and of that recipe's base in turn."""
    own = dict(settings)
    base = own.pop("base", None)
    if base is None:
        return own
    name = str(base.value) if base.text is None else base.text
    return recipe_settings(name, folder, base.origin, seen) | own


def recipe_settings(
    name: str | Path, folder: Path = Path(), origin: str = "", seen: tuple[Path, ...] = ()
) -> Settings:
    """All the settings of the recipe with this name or path, those of its bases included."""
    path = find_recipe(name, folder, origin)
    if path.resolve() in seen:
        raise InputError(f"{origin}: base leads back to {path}, which makes a loop")
    settings = with_bases(read_settings(path), path.parent, (*seen, path.resolve()))
    if str(name) in bundled_recipes():
        return {key: replace(setting, bundled=str(name)) for key, setting in settings.items()}
    return settings


def group_settings(group: str, general: str, given: Settings) -> Settings:
    """What the recipe `group` changes in `general`, but for the keys that `given` has elsewhere."""
    general_file = f"{find_recipe(general)}:"

    def is_general(setting: Setting | None) -> bool:
        return setting is None or setting.origin.startswith(general_file)

    return {
        key: setting
        for key, setting in recipe_settings(group).items()
        if key != "description" and not is_general(setting) and is_general(given.get(key))
    }
