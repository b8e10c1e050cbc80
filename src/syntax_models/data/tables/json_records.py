"""JSON Lines, and the JSON that people save in its place: an array, or one object around it all."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from syntax_models.data.tables.headers import ROLE_NAMES, name_key
from syntax_models.data.text import Line, TextFile

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

Cells = tuple[int, dict[str, Any]]  # With their line number.

_ENCODER = json.JSONEncoder(ensure_ascii=False)
_MOST_BLANK_LINES = 100
_KEY_OF_A_LIST = re.compile(r'"\s*:\s*(?=\[)')
_BETWEEN_VALUES = re.compile(r"[\s,]*")


class Number(float):
    """A JSON number that remembers its spelling, so that 1.50 as text is not 1.5."""

    text: str

    def __new__(cls, text: str) -> "Number":
        number = super().__new__(cls, text)
        number.text = text
        return number


def as_written(value: Any, plain: Callable[[Any], str] = _ENCODER.encode) -> str:
    """JSON in which each `Number` has its own spelling. `plain` writes the other scalars."""
    if isinstance(value, dict):
        members = (f"{plain(key)}: {as_written(each, plain)}" for key, each in value.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(as_written(each, plain) for each in value)}]"
    return value.text if isinstance(value, Number) else plain(value)


def _object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(items)
    if len(record) < len(items):
        raise ValueError("an object has the same key twice")
    return record


_DECODER = json.JSONDecoder(parse_float=Number, object_pairs_hook=_object)


def is_record(file: TextFile, text: str) -> bool:
    """Whether a line is one whole example: an object, or (in JSON Lines) a list of strings."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    if isinstance(value, list) and file.suffix != ".json":
        return bool(value) and isinstance(value[0], str)
    return isinstance(value, dict)


def json_records(file: TextFile, lines: Iterable[Line], names: Sequence[str]) -> Iterator[Cells]:
    """Stream (line number, cells). A blank line gives no cells; a list's are numbered from 1."""
    texts = _texts(file, iter(lines))
    head = list(islice(texts, _MOST_BLANK_LINES))
    whole = [line for line in head if line[1].strip()]
    if len(whole) == 1 and len(head) < _MOST_BLANK_LINES:
        records = _values(file, *whole[0])
        first = list(islice(records, 2))
        if len(first) == 1 and (rows := _unwrapped(file, whole[0], first[0][1], names)):
            yield from rows
            return
    for number, text in chain(head, texts):
        yield from _values(file, number, text) if text.strip() else [(number, {})]


def _texts(file: TextFile, lines: Iterator[Line]) -> Iterator[Line]:
    """Each line of JSON Lines, or else the whole document without its outer square brackets."""
    streaming = False
    for number, text in lines:
        if text.strip() and not (streaming := streaming or is_record(file, text)):
            text = "\n".join(chain([text], (rest for _, rest in lines))).strip()
            text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        yield number, text


def _unwrapped(
    file: TextFile, document: Line, value: dict[str, Any], names: Sequence[str]
) -> list[Cells]:
    """The rows inside a file's only object, as libraries save tables. Empty if it is an example."""
    number, text = document
    if rows := _by_column(value) if file.suffix == ".json" else []:
        return [(number, row) for row in rows]
    wanted = {*map(name_key, names), *chain(*ROLE_NAMES.values())}

    def has_sentence(record: Any) -> bool:
        cells = flatten(record) if isinstance(record, dict) else {}
        return any(name_key(key) in wanted and isinstance(cells[key], str) for key in cells)

    lists = [key for key, each in value.items() if _are(each, list) and _are(each[0], dict | list)]
    if any(has_sentence(value[key][0]) for key in lists):
        lists = [key for key in lists if has_sentence(value[key][0])]
    elif has_sentence(value) or not lists or file.suffix != ".json":
        return []
    if len(lists) > 1:
        keys = " and ".join(map(repr, lists))
        raise file.error(number, f"{keys} each hold rows. Save each in a file of its own.")
    if len(value) > 1:
        file.note(number, f"the rows under {lists[0]!r} are read, and not the other keys.")
    # The list is found again in the text, for its rows' line numbers.
    for key in _KEY_OF_A_LIST.finditer(text):
        with suppress(ValueError):
            found, end = _DECODER.raw_decode(text, key.end())
            if found == value[lists[0]]:
                number += text.count("\n", 0, key.end())
                return list(_values(file, number, text[key.end() + 1 : end - 1]))
    return []


def _by_column(value: dict[str, Any]) -> list[dict[str, Any]]:
    """From `Dataset.to_dict`, and from pandas' `to_json` by default or with `orient="split"`."""
    if value.keys() - {"index"} == {"columns", "data"} and _are(value["columns"], list):
        names, rows = [*map(str, value["columns"])], value["data"]
    else:
        names = list(value)
        columns = [
            [*each.values()] if _are(each, dict) and all(map(str.isdecimal, each)) else each
            for each in value.values()
        ]
        if not all(_are(each, list) and len(each) == len(columns[0]) for each in columns):
            return []
        if not any(isinstance(each[0], str) for each in columns):
            return []
        rows = [list(row) for row in zip(*columns, strict=True)]
    if not (_are(rows, list) and all(_are(row, list) and len(row) == len(names) for row in rows)):
        return []
    return [dict(zip(names, row, strict=True)) for row in rows]


def _are(values: Any, kind: Any) -> bool:
    """Whether this is a collection of that kind, and not an empty one."""
    return isinstance(values, kind) and bool(values)


def _values(file: TextFile, number: int, text: str) -> Iterator[Cells]:
    start = end = 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        number += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
            as_written(value).encode()
        except json.JSONDecodeError as error:
            line = number + text.count("\n", start, error.pos)
            raise file.error(line, f"not valid JSON ({error.msg}: column {error.colno}).") from None
        except UnicodeError:
            raise file.error(number, "a \\u escape gives only half of a character.") from None
        except (ValueError, RecursionError) as error:
            raise file.error(number, f"not usable JSON ({error}).") from None
        if isinstance(value, list):
            value = {str(place): cell for place, cell in enumerate(value, 1)}
        if not isinstance(value, dict):
            raise file.error(number, 'expected an object, such as {"source": "a", "target": "b"}.')
        yield number, value


def flatten(cells: dict[str, Any]) -> dict[str, Any]:
    """Name what is one level down as `outer.inner`, as in {"translation": {"en": ...}}."""
    flat = {}
    for name, value in cells.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            flat[name] = value
    return flat
