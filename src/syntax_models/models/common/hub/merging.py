"""Pushing a card again without erasing what was edited on the Hub.

A pushed card ends with a comment that holds a digest of each paragraph and metadata entry as it was
sent. That is the common ancestor in a three-way merge of the Hub's card with the new one.
"""

import hashlib
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import yaml

from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import TAG

_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)^---$", re.DOTALL | re.MULTILINE)
_RECORD = re.compile(r"^<!-- as pushed: ([0-9a-f ]*); ([0-9a-f ]*) -->$", re.MULTILINE)
# These describe one set of weights, so they go when the weights do.
_OF_THE_WEIGHTS = ("model-index", "widget")


class _Record(NamedTuple):
    entries: list[str]
    paragraphs: list[str]


class _Card:
    def __init__(self, text: str, origin: str) -> None:
        record = _RECORD.search(text)
        self.record = record and _Record(record[1].split(), record[2].split())
        text = _RECORD.sub("", text)
        front = _FRONT_MATTER.match(text)
        self.front_matter = front[0] if front else ""
        try:
            self.metadata = dict((front and yaml.safe_load(front[1])) or {})
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(f"{origin}: its metadata is not a valid YAML mapping") from None
        body = text.removeprefix(self.front_matter)
        self.paragraphs = [each.strip("\n") for each in body.split("\n\n") if each.strip()]
        self.digests = list(map(_digest, self.paragraphs))


def merged_card(new_text: str, hub_text: str | None, tags: Sequence[str] = ()) -> str:
    """The new card, with `tags` and with the edits that the Hub's card has had since its push."""
    new, hub = _Card(new_text, "the model's card"), _Card(hub_text or "", "the card on the Hub")
    base = hub.record or _guessed_record(new, hub)
    metadata = _merged_metadata(base.entries, new.metadata, hub.metadata)
    if every_tag := [tag for card in (new, hub) for tag in card.metadata.get("tags") or ()] + [
        *tags
    ]:
        metadata["tags"] = list(dict.fromkeys(every_tag))
    front_matter = new.front_matter
    if metadata != new.metadata:
        front_matter = f"---\n{yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)}---"
    # A card that was loaded from the Hub keeps its record, so that its edits stay edits.
    record = new.record or _Record(list(map(_digest, new.metadata.items())), new.digests)
    comment = f"<!-- as pushed: {' '.join(record.entries)}; {' '.join(record.paragraphs)} -->"
    parts = front_matter, *_merged_paragraphs(base.paragraphs, new, hub), comment
    return "\n\n".join(filter(None, parts)) + "\n"


def _digest(part: Any) -> str:
    return hashlib.sha256(json.dumps(part, sort_keys=True, default=str).encode()).hexdigest()[:6]


def _guessed_record(new: _Card, hub: _Card) -> _Record:
    """A person's own card is all edits. In one of ours, only plain additions can be told apart."""
    if TAG not in (hub.metadata.get("tags") or ()):
        return _Record([], [])
    blocks = SequenceMatcher(None, hub.digests, new.digests, autojunk=False).get_opcodes()
    if any(kind == "replace" for kind, *_ in blocks):
        warnings.warn(
            "the card on the Hub has no record of what was pushed, so its paragraphs that differ "
            "are replaced; any edits to those remain in the repository's history",
            stacklevel=2,
        )
    kept = [d for kind, i, j, *_ in blocks if kind != "delete" for d in hub.digests[i:j]]
    return _Record([], kept)


def _merged_metadata(base: list[str], new: dict[str, Any], hub: dict[str, Any]) -> dict[str, Any]:
    merged = dict(new)
    for key, value in hub.items():
        edited = _digest((key, value)) not in base
        changed = _digest((key, new.get(key))) not in base
        if key in _OF_THE_WEIGHTS:
            if edited and not changed:
                merged[key] = value
        elif key != "tags" and (edited or key not in new):
            if changed and new.get(key, value) != value:
                message = f"the card on the Hub keeps its own {key}, {value!r}; change it there"
                warnings.warn(message, stacklevel=2)
            merged[key] = value
    return merged


def _merged_paragraphs(base: list[str], *sides: _Card) -> list[str]:
    """What either side added, and what neither removed. If both rewrote one, both versions stay."""
    added: dict[int, list[str]] = defaultdict(list)
    unchanged: dict[int, list[str]] = defaultdict(list)
    for side in sides:
        blocks = SequenceMatcher(None, base, side.digests, autojunk=False).get_opcodes()
        for kind, start, _, first, last in blocks:
            own = side.paragraphs[first:last]
            if kind != "equal":
                own = [each for each in own if each not in added[start]]
                if own and added[start] and kind == "replace":
                    message = (
                        f"the card now has two versions of a part edited on the Hub: {own[0]!r:.60}"
                    )
                    warnings.warn(message, stacklevel=2)
                added[start] += own
                continue
            for place, paragraph in enumerate(own, start):
                unchanged[place].append(paragraph)
    merged = []
    for place in range(len(base) + 1):
        merged += added[place] + unchanged[place][:1] * (len(unchanged[place]) == len(sides))
    return merged
