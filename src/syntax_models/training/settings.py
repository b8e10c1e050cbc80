"""Settings as they were written: dotted keys, with the file and line that each came from."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from syntax_models.data.text import read_lines
from syntax_models.errors import InputError

SECTIONS = ("model", "tokenizer", "generation", "data")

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


def suggestion(name: str, known: Iterable[str], separator: str = ".") -> str:
    """`; did you mean ...?`, or nothing. A right name in the wrong section is nearest of all."""
    names = list(known)
    last = name.rpartition(separator)[2]
    nearest = [other for other in names if other.rpartition(separator)[2] == last]
    nearest = nearest or difflib.get_close_matches(name, names, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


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
