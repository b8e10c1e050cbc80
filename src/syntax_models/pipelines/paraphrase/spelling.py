"""Text as a person wrote it: cut into sentences for a model, and put together again.

Whatever must come out exactly as it went in is replaced by a stand-in, which reads like a name.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

Span = tuple[int, int]

_STAND_IN = re.compile(r"\b[Xx](\d+)\b")
# Slots, annotations, code, quotations and asides, and words with marks inside them.
_FIXED = re.compile(
    r"""\[[^\[\]\n]{0,200}\](?:\([^()\n]{0,200}\)|\{[^{}\n]{0,200}\})?
    | \$?\{+[^{}\n]{0,200}\}+ | <[^<>\n]{1,200}> | `[^`\n]{1,200}`
    | "[^"\n]{1,200}"(?!$) | \u201c[^\u201c\u201d\n]{1,200}\u201d(?!$)
    | (?<!\S)[^\s&@/_\\=#*|~^(]*+(?:[&@/_\\=#*|~^]|(?<=\w)\()\S*?(?=[.,:!?]*(?:\s|$))
    | \b[Xx]\d+\b""",
    re.VERBOSE,
)
_WORD = re.compile(r"\S+?(?=(?:'s)?[.,;:!?]*(?:\s|$))")
_MARKER = re.compile(r"\s*(?:(?:\d{1,3}[.)]|\(?[a-z\d]\)|[-*\u2022\u2013>#]+)\s+)*")
_GAP = re.compile(r"(?<=[.?!])[\"')\u201d]*(\s+)(?=[\"'(\u201c]?[A-Z\d])")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Co|Inc|Ltd|vs|etc|Gen|Col|Rev|Fig|[A-Z])|\.\w)\.$"
)
_FINAL_MARKS = ".?!"
_CURLY = "\u2019"


def stand_in(number: int) -> str:
    return f"X{number + 1}"


@dataclass(frozen=True)
class Sentence:
    before: str
    """What stays put in front of it, such as a space or a list's number."""
    written: str
    plain: str
    """As the model reads it."""
    kept: tuple[str, ...]

    def restored(self, output: str) -> str:
        """`output` in this sentence's own style, with the kept spans back."""
        if self.plain[-1] not in _FINAL_MARKS:
            output = output.rstrip(_FINAL_MARKS)
        if self.plain[0].islower():
            capitals = set(re.findall(r"\w+", self.plain))
            output = re.sub(r"\w+", lambda m: m[0] if m[0] in capitals else m[0].lower(), output)
        elif self.plain[0].isupper():
            output = output[:1].upper() + output[1:]
        if _CURLY in self.written and "'" not in self.written:
            output = output.replace("'", _CURLY)
        kept = dict(enumerate(self.kept, start=1))
        return _STAND_IN.sub(lambda match: kept.get(int(match[1]), match[0]), output)


@dataclass(frozen=True)
class Passage:
    sentences: tuple[Sentence, ...]
    after: str

    def __len__(self) -> int:
        return sum(len(each.plain) for each in self.sentences)

    def __str__(self) -> str:
        return self.joined([None] * len(self.sentences))

    def joined(self, outputs: Sequence[str | None]) -> str:
        """A sentence with no output stays as it was."""
        pairs = zip(self.sentences, outputs, strict=True)
        return (
            "".join(s.before + (s.restored(o) if o else s.written) for s, o in pairs) + self.after
        )


def read_passage(
    text: str, keep: Sequence[re.Pattern[str]], is_unknown: Callable[[str], bool]
) -> Passage:
    """`keep` matches more to be kept, and `is_unknown` finds words that the model cannot write."""
    asked = [
        match.span() for pattern in keep for match in pattern.finditer(text) if match[0].strip()
    ]
    sentences, done = [], 0
    for start, end in _sentence_spans(text, asked):
        written = text[start:end]
        plain = written.replace(_CURLY, "'")
        spans = [
            (max(a, start) - start, min(b, end) - start) for a, b in asked if a < end and b > start
        ]
        spans += [match.span() for match in _FIXED.finditer(plain)]
        spans += [match.span() for match in _WORD.finditer(plain) if is_unknown(match[0])]
        merged = _merged(spans, plain)
        for number, (first, last) in reversed(list(enumerate(merged))):
            plain = plain[:first] + stand_in(number) + plain[last:]
        kept = tuple(written[first:last] for first, last in merged)
        sentences.append(Sentence(text[done:start], written, " ".join(plain.split()), kept))
        done = end
    return Passage(tuple(sentences), text[done:])


def _sentence_spans(text: str, unbroken: Sequence[Span]) -> Iterator[Span]:
    for line in re.finditer(r"[^\r\n]+", text):
        marker = _MARKER.match(text, *line.span())
        start, end = marker.end() if marker else line.start(), line.start() + len(line[0].rstrip())
        whole = [*unbroken, *(match.span() for match in _FIXED.finditer(text, start, end))]
        for gap in _GAP.finditer(text, start, end):
            is_inside = any(first < gap.start(1) < last for first, last in whole)
            if not is_inside and not _ABBREVIATION.search(
                text, max(start, gap.start() - 6), gap.start()
            ):
                yield start, gap.start(1)
                start = gap.end()
        if start < end:
            yield start, end


def _merged(spans: Sequence[Span], text: str) -> list[Span]:
    """In order, grown to whole words, and joined where they touch."""
    merged: list[Span] = []
    for first, last in sorted(spans):
        first = next(n for n in count(first, -1) if n == 0 or not text[n - 1].isalnum())
        last = next(n for n in count(last) if n == len(text) or not text[n].isalnum())
        if merged and first <= merged[-1][1]:
            first, before = merged.pop()
            last = max(last, before)
        merged.append((first, last))
    return merged
