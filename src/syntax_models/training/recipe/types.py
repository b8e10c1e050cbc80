"""Checks a setting against a type annotation, and says in words what was expected."""

import difflib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from syntax_models.errors import InputError


@dataclass(frozen=True)
class Setting:
    value: Any
    origin: str
    """Where it was given, for messages: `file:line`, or a flag."""
    text: str | None = None
    """An unquoted value's spelling, so that a column named `007` stays text."""


def suggestion(name: str, known: Iterable[str], separator: str = ".") -> str:
    """`; did you mean ...?`, or nothing. A right name in the wrong section is nearest of all."""
    names = list(known)
    last = name.rpartition(separator)[2]
    nearest = [other for other in names if other.rpartition(separator)[2] == last]
    nearest = nearest or difflib.get_close_matches(name, names, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    NoneType: "null",
}
_MISFIT = object()


@dataclass(frozen=True)
class Range:
    """Bounds on a number, for use in `Annotated`: from `low` up to, but not including, `high`."""

    low: float
    high: float = math.inf
    above_low: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low <= value < self.high and not (self.above_low and value == self.low)

    def __str__(self) -> str:
        low = f"above {self.low}" if self.above_low else f"of at least {self.low}"
        return low if self.high == math.inf else f"{low} and under {self.high}"


def checked(key: str, setting: Setting, annotation: Any) -> Any:
    """The setting's value as the annotated type, or an error that names where it was given."""
    value = _convert(setting.value, annotation)
    if value is _MISFIT and setting.text and setting.value is not None:
        value = _convert(setting.text, annotation)
    if value is not _MISFIT:
        return value
    given = "a section" if isinstance(setting.value, dict) else setting.text or repr(setting.value)
    hint = ""
    if get_origin(annotation) is Literal:
        hint = suggestion(str(setting.value), map(str, get_args(annotation)))
    raise InputError(f"{setting.origin}: {key} must be {_describe(annotation)}, not {given}{hint}")


def _convert(value: Any, annotation: Any) -> Any:
    kind, arguments = get_origin(annotation), get_args(annotation)
    if kind is Annotated:
        value = _convert(value, arguments[0])
        return value if value is not _MISFIT and value in arguments[1] else _MISFIT
    if kind in (Union, UnionType):
        attempts = (_convert(value, member) for member in arguments)
        return next((attempt for attempt in attempts if attempt is not _MISFIT), _MISFIT)
    if kind is Literal:
        return value if value in arguments else _MISFIT
    if kind in (list, tuple) and isinstance(value, list | tuple):
        types = arguments[:1] * len(value) if kind is list or ... in arguments else arguments
        items = [_convert(item, member) for item, member in zip(value, types, strict=False)]
        return kind(items) if len(types) == len(value) and _MISFIT not in items else _MISFIT
    if annotation in (int, float) and isinstance(value, int | float):
        fits = not isinstance(value, bool) and math.isfinite(value) and annotation(value) == value
        return annotation(value) if fits else _MISFIT
    return value if type(value) is annotation else _MISFIT


def _describe(annotation: Any) -> str:
    kind, arguments = get_origin(annotation), get_args(annotation)
    if kind is Annotated:
        return f"{_describe(arguments[0])} {arguments[1]}"
    if kind in (Union, UnionType):
        return ", or ".join(map(_describe, arguments))
    if kind is Literal:
        return " or ".join(map(str, arguments))
    if kind in (list, tuple):
        size = "" if kind is list or ... in arguments else f" of {len(arguments)}"
        return f"a list{size} in brackets, each {_describe(arguments[0])}"
    return _NAMES.get(annotation, str(annotation))
