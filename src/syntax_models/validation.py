"""The one validator, for recipes, model configs and generation settings.

A setting's annotation says what it may be: a plain type, a `Literal`, a tuple, a union, or a number
`Annotated` with an `Interval`. pydantic checks the value, and this module words the refusal.
"""

import difflib
import functools
import inspect
import math
from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from annotated_types import Interval

from syntax_models.errors import InputError

Count = Annotated[int, Interval(ge=1)]
Natural = Annotated[int, Interval(ge=0)]
Positive = Annotated[float, Interval(gt=0)]
NotNegative = Annotated[float, Interval(ge=0)]
Probability = Annotated[float, Interval(ge=0, le=1)]
GenerationSeed = Annotated[int, Interval(ge=0, lt=2**63)]

# For each input. At these limits, a sentence takes a small model a few seconds.
MAX_RESULTS, MAX_BEAMS, MAX_SAMPLES = 10_000, 1000, 100_000
Results = Annotated[int, Interval(ge=1, le=MAX_RESULTS)]
Beams = Annotated[int, Interval(ge=1, le=MAX_BEAMS)]
Samples = Annotated[int, Interval(ge=1, le=MAX_SAMPLES)]

_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_BOUNDS = {"gt": "above", "ge": "of at least", "lt": "under", "le": "at most"}


def field_types(owner: type) -> dict[str, Any]:
    """The annotated fields of a dataclass or a config, but for those of transformers' own bases."""
    types: dict[str, Any] = {}
    for base in reversed(owner.__mro__):
        if not base.__module__.startswith("transformers."):
            types |= inspect.get_annotations(base, eval_str=True)
    return types


def checked(name: str, value: Any, annotation: Any, spelling: str | None = None) -> Any:
    """`value` as the annotated type. Failing that, its `spelling`, so that `007` can stay text."""
    readings = [value, tuple(value)] if isinstance(value, list) else [value]
    if isinstance(value, Integral) and not isinstance(value, bool):  # NumPy's integers too.
        readings = [int(value)]
    for reading in readings + ([spelling] if spelling and value is not None else []):
        with suppress(ValueError):
            return _adapter(annotation, exact=True).validate_python(reading)
    raise _refusal(name, value, annotation, spelling)


def check_range(name: str, value: Any, annotation: Any) -> None:
    """Check only bounds and `Literal` words: saved configs may hold `copy=1`, or a limit of inf."""
    try:
        number = float(value) if isinstance(value, Real) else value
        _adapter(annotation, exact=False).validate_python(number)
    except ValueError:
        raise _refusal(name, value, annotation) from None


def suggestion(name: str, known: Iterable[str], separator: str = ".") -> str:
    """`; did you mean ...?`, or nothing. A right name in the wrong section is nearest of all."""
    names = list(known)
    last = name.rpartition(separator)[2]
    nearest = [other for other in names if other.rpartition(separator)[2] == last]
    nearest = nearest or difflib.get_close_matches(name, names, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


@functools.cache
def _adapter(annotation: Any, exact: bool) -> Any:
    from pydantic import ConfigDict, TypeAdapter  # Slow, and listing recipes does without it.

    config = ConfigDict(strict=True, allow_inf_nan=not exact, arbitrary_types_allowed=True)
    return TypeAdapter(annotation if exact else _range_of(annotation), config=config)


def _range_of(annotation: Any) -> Any:
    kind, arguments = get_origin(annotation), get_args(annotation)
    if kind is Annotated:
        finite = Interval(lt=math.inf) if arguments[0] is float else Interval()
        return Annotated[float, finite, arguments[1]]
    if kind in (Union, UnionType):
        return Union[tuple(map(_range_of, arguments))]  # noqa: UP007 (not an annotation)
    return annotation if kind is Literal or annotation is NoneType else Any


def _refusal(name: str, value: Any, annotation: Any, spelling: str | None = None) -> InputError:
    given = "a section" if isinstance(value, dict) else spelling or repr(value)
    words = get_args(annotation) if get_origin(annotation) is Literal else ()
    hint = suggestion(str(value), map(str, words))
    return InputError(f"{name} must be {_describe(annotation)}, not {given}{hint}")


def _describe(annotation: Any) -> str:
    kind, arguments = get_origin(annotation), get_args(annotation)
    if kind is Annotated:
        bounds = {key: at for key in _BOUNDS if (at := getattr(arguments[1], key)) is not None}
        words = " and ".join(f"{_BOUNDS[key]} {at:,}" for key, at in bounds.items())
        if bounds.keys() == {"ge", "le"}:
            words = f"from {bounds['ge']:,} to {bounds['le']:,}"
        return f"{_describe(arguments[0])} {words}"
    if kind in (Union, UnionType):
        return ", or ".join(map(_describe, arguments))
    if kind is Literal:
        return " or ".join(map(str, arguments))
    if kind is tuple:
        size = "" if ... in arguments else f" of {len(arguments)}"
        return f"a list{size} in brackets, each {_describe(arguments[0])}"
    return "null" if annotation is NoneType else _NAMES.get(annotation, str(annotation))
