"""JSON Lines, and the JSON that people save in its place: one array, or indented objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from syntax_models.data.text import Line, TextFile

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_BETWEEN_VALUES = re.compile(r"[\s,]*")


class Number(float):
    """A JSON number that remembers its spelling, so that 1.50 as text is not 1.5."""

    text: str

    def __new__(cls, text: str) -> "Number":
        number = super().__new__(cls, text)
        number.text = text
        return number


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


def json_records(file: TextFile, lines: Iterable[Line]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream (line number, cells). A blank line gives no cells; a list's are numbered from 1."""
    lines = iter(lines)
    streaming = False
    for number, text in lines:
        if not text.strip():
            yield number, {}
        elif streaming := streaming or is_record(file, text):
            yield from _values(file, number, text)
        else:
            document = "\n".join(chain([text], (rest for _, rest in lines))).strip()
            if document.startswith("[") and document.endswith("]"):
                document = document[1:-1]
            yield from _values(file, number, document)


def _values(file: TextFile, number: int, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    start = end = 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        number += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
            json.dumps(value, ensure_ascii=False).encode()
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
