"""How one side of a pair is cut into the words that a model sees, and put together again."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import regex

from syntax_models.trees.brackets import CLOSING, brackets_in

Side = Literal["source", "target"]
SIDES: tuple[Side, Side] = ("source", "target")
Kind = Literal["whitespace", "text", "characters"]

# Scripts that are written without spaces have a word for each character.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"
_WORD = regex.compile(rf"{_LETTER}+", regex.V1)
_MARK = regex.compile(r"[[\p{P}\p{S}]--_]\W*", regex.V1)
# A function with its bracket, `f(`, and a bracket with its label, `[SL:city`.
_SYMBOLS = [rf"{_LETTER}+\{bracket}" for bracket in CLOSING]
_SYMBOLS += [rf"\{bracket}{_LETTER}+(?:[:.\-]{_LETTER}+)*" for bracket in CLOSING]
_ATTACHED = regex.compile(r"""\w[[\p{Term}--[.:]]()\[\]{}"]|[(\[{"]\w|\w{4}\.$""", regex.V1)
# What a tokeniser leaves, and a person does not type: a mark by itself, `'s` and `n't`.
_DETACHED = regex.compile(r"\W+|'\w{1,2}|n't")
# Marks that are part of a value, as in `$5`, `c++` and `20%`, are never passed over.
_MEANINGFUL = regex.compile(r"[[\p{S}%‰#&@]--`]", regex.V1)
_NEGATIVE = regex.compile(r"\W*-\.?\d")
_ANY_WORD = "a"
# Below this share of the text, something is an accident of the data and not its convention.
RARE = 0.01
# Cutting further pays if it makes so much more of the text familiar, as with dates or Chinese.
RECURRING_PARTS = 0.3


@dataclass(frozen=True)
class Units:
    """A tokenizer has one for each side. Whatever counts words, or limits them, asks it.

    All but `kind` is learnt from training pairs, by `learn_units`.
    """

    kind: Kind = "whitespace"
    lowercase: bool = False
    """Training had no capitals, so there are none to read or to copy."""
    marks: str | None = None
    """Where training had few marks, the ones that matter. Others are passed over."""
    symbols: Sequence[str] = ()
    """Runs of words and marks that count as one word."""
    spaces: Mapping[str, bool] = field(default_factory=dict)
    """Whether a space comes between `left right`, after `left `, and before ` right`."""

    def split(self, text: str) -> list[str]:
        if self.kind == "whitespace":
            return text.split()
        return [word for _, word in self._pieces(text)]

    def count(self, text: str) -> int:
        return len(self.split(text))

    def join(self, words: Iterable[str], as_in: Mapping[tuple[str, str], str] | None = None) -> str:
        """`as_in` is a source's `gaps`: words that were copied together keep what was between."""
        if self.kind == "characters":
            return "".join(words)
        words, copied = list(words), as_in or {}
        if self.kind == "whitespace":  # Only a mark that was passed over, inside a word, returns.
            copied = {pair: gap for pair, gap in copied.items() if gap and " " not in gap}
        gaps = (copied.get(pair, self._gap(*pair)) for pair in pairwise(words))
        return "".join(gap + word for gap, word in zip(["", *gaps], words, strict=False))

    def gaps(self, text: str) -> dict[tuple[str, str], str]:
        """What stands between each two neighbouring words of a text."""
        return {(left, right): gap for (_, left), (gap, right) in pairwise(self._pieces(text))}

    def chunks(self, text: str) -> list[int]:
        """For each word, how many spaces come before it."""
        return list(accumulate(gap.count(" ") for gap, _ in self._pieces(text)))

    def spaced(self, text: str) -> str:
        """The words with spaces between, for metrics. Only equal texts give equal results."""
        if self.kind != "text":
            return " ".join(word.replace(" ", "␣") for word in self.split(text))
        return "".join((gap or " ‿") + word for gap, word in self._pieces(text)).removeprefix(" ‿")

    @cached_property
    def _cut(self) -> Callable[[str], list[str]]:
        symbols = rf"\L<symbols>(?:(?<!{_LETTER})|(?!{_LETTER}))|" if self.symbols else ""
        patterns = {"whitespace": r".+", "text": rf"{symbols}{_LETTER}+|\X", "characters": r"\X"}
        pattern = regex.compile(patterns[self.kind], regex.V1, True, symbols=self.symbols)
        return pattern.findall

    def _pieces(self, text: str) -> list[tuple[str, str]]:
        """Each word, after what lies between it and the word before."""
        pieces, gap = [], ""
        for place, chunk in enumerate((text.lower() if self.lowercase else text).split()):
            if place and self.kind == "characters":
                pieces.append(("", " "))
            elif place:
                gap += " "
            whole = self.kind == "text" and chunk.isascii() and chunk.isalnum()
            for word in [chunk] if whole else self._cut(chunk):
                if self._keeps(word, chunk):
                    pieces.append((gap, word))
                    gap = ""
                else:
                    gap += " " if brackets_in(word) else word
        return pieces or (replace(self, marks=None)._pieces(text) if gap else [])

    def _keeps(self, word: str, chunk: str) -> bool:
        if self.marks is None or word in self.marks or not is_mark(word):
            return True
        return bool(_NEGATIVE.match(chunk) if word == "-" else _MEANINGFUL.match(word))

    def _gap(self, left: str, right: str) -> str:
        votes = [self.spaces.get(key) for key in _spacing_keys(left, right)]
        return " " * (False not in votes if votes[0] is None else votes[0])


class PairUnits(NamedTuple):
    source: Units = Units()
    target: Units = Units()

    def of(self, side: Side) -> Units:
        return getattr(self, side)


_TEXT = Units("text")


def is_mark(word: str) -> bool:
    return not word[0].isalnum() and _MARK.fullmatch(word) is not None


def share_seen_once(counts: Counter[str]) -> float:
    """The Good-Turing estimate of how often a new word comes."""
    return sum(count == 1 for count in counts.values()) / max(1, counts.total())


def choose_kind(texts: Sequence[str], side: Side, sources: Sequence[str] = ()) -> tuple[Kind, str]:
    """The units that suit one side of the training pairs, and the reason.

    Targets that come with their `sources` are cut so that names can be copied from those.
    """
    distinct = list(dict.fromkeys(texts))
    chunks = [chunk for text in distinct for chunk in text.split()]
    pieces = Counter(_TEXT.split(" ".join(chunks)))
    new = share_seen_once(pieces)
    # A few targets that each recur are labels, and not spellings.
    open_set = len(distinct) >= 30 and (side == "source" or len(distinct) > 0.3 * len(texts))
    if open_set and new > 0.5 and len(chunks) <= 1.5 * len(distinct):
        return "characters", f"the {side}s are single words, {new:.0%} of them seen once"
    if sum(len(_ATTACHED.findall(text)) for text in distinct) > RARE * len(chunks):
        return "text", f"marks in the {side}s touch their words"
    if open_set and share_seen_once(Counter(chunks)) > new + RECURRING_PARTS:
        return "text", f"what lies between the {side}s' spaces is made of parts that recur"
    if side == "target":
        if _copy_compounds(sources, texts) and choose_kind(sources, "source")[0] == "text":
            return "text", "the targets copy names that have marks in them"
        return "whitespace", "the targets are already split into tokens"
    detached = sum(_DETACHED.fullmatch(chunk) is not None for chunk in chunks)
    if detached > RARE * len(chunks) and pieces.total() > (1 + 2 * RARE) * len(chunks):
        return "whitespace", "the sources are already split into tokens"
    return "text", "the sources are plain words, and new ones may come with capitals and marks"


def learn_units(kinds: Sequence[Kind], sources: Sequence[str], targets: Sequence[str]) -> PairUnits:
    source, target = map(Units, kinds)
    if source.kind != "whitespace":
        capitals = sum(text != text.lower() for text in sources)
        source = replace(source, lowercase=bool(sources) and capitals == 0)
    if source.kind == "text" and sources:
        as_typed, lowered = _copied_capitals(sources, targets)
        lowercase = source.lowercase or lowered > as_typed == 0
        source = replace(source, lowercase=lowercase, marks=_marks_that_matter(sources, targets))
    if target.kind == "text":
        target = replace(target, symbols=_symbols(targets))
        target = replace(target, spaces=_spaces(target, source, sources, targets))
    return PairUnits(source, target)


def extend_units(units: PairUnits, sources: Sequence[str], targets: Sequence[str]) -> PairUnits:
    """Units that also know the marks, capitals, symbols and spacing that matter in these pairs."""
    source, target = units
    if source.kind == "text" and _copied_capitals(sources, targets)[0]:
        source = replace(source, lowercase=False)
    if source.marks is not None:
        inner = {word for text in sources for word in _TEXT.split(text)[:-1] if is_mark(word)}
        source = replace(source, marks=source.marks + "".join(sorted(inner - {*source.marks})))
    if target.kind == "text":
        symbols, rest = list(target.symbols), list(targets)
        for pattern in (regex.compile(each, regex.V1) for each in _SYMBOLS):
            if any(map(pattern.fullmatch, target.symbols)):
                symbols += sorted({each for text in rest for each in pattern.findall(text)})
                rest = [pattern.sub(" ", text) for text in rest]
        target = replace(target, symbols=list(dict.fromkeys(symbols)))
        spaces = _spaces(target, source, sources, targets) | dict(target.spaces)
        target = replace(target, spaces=spaces)
    return PairUnits(source, target)


def _copy_compounds(sources: Sequence[str], targets: Sequence[str]) -> bool:
    copying = sum(
        any(chunk in source and _TEXT.count(chunk) > 1 for chunk in target.split())
        for source, target in zip(sources, targets, strict=False)
    )
    return copying > RARE * len(targets)


def _copied_capitals(sources: Sequence[str], targets: Sequence[str]) -> tuple[int, int]:
    """How many source words with capitals are in their target as typed, and in lower case."""
    as_typed = lowered = 0
    for source, target in zip(sources, targets, strict=False):
        if source != source.lower():
            written = set(_TEXT.split(target))
            for word in (word for word in _TEXT.split(source) if word != word.lower()):
                as_typed += word in written
                lowered += word.lower() in written
    return as_typed, lowered


def _marks_that_matter(sources: Sequence[str], targets: Sequence[str]) -> str | None:
    """Not those that only end sources, unless a target has them or depends on them."""
    rows = [_TEXT.split(text) for text in sources]
    inner = [word for words in rows for word in words[:-1] if is_mark(word)]
    if len(inner) > RARE * sum(map(len, rows)):
        return None
    kept, written = set(inner), set("".join(targets))
    first: dict[tuple[str, ...], tuple[str, str]] = {}
    for words, target in zip(rows, targets, strict=False):
        end = words.pop() if words and is_mark(words[-1]) else ""
        other_end, other_target = first.setdefault(tuple(words), (end, target))
        if end in written or (end != other_end and target != other_target):
            kept |= {end, other_end}
    return "".join(sorted(kept))


def _symbols(targets: Sequence[str]) -> list[str]:
    """Brackets take the word beside them where those words are few: labels, and not names."""
    symbols: list[str] = []
    for pattern in _SYMBOLS:
        counts = Counter(
            each for text in targets for each in regex.findall(pattern, text, regex.V1)
        )
        if counts and sum(count == 1 for count in counts.values()) <= 0.05 * counts.total():
            symbols += sorted(counts)
            targets = [regex.sub(pattern, " ", text, flags=regex.V1) for text in targets]
    return symbols


def _spaces(
    units: Units, source_units: Units, sources: Sequence[str], targets: Sequence[str]
) -> dict[str, bool]:
    votes: Counter[str] = Counter()
    for source, target in zip(sources, targets, strict=False):
        copied = source_units.gaps(source) if source_units.kind == "text" else {}
        for pair, gap in units.gaps(target).items():
            if pair not in copied:
                votes.update(dict.fromkeys(_spacing_keys(*pair), 1 if gap else -1))
    return {key: votes[key] >= 0 for key in sorted(votes) if key}


def _spacing_keys(*pair: str) -> tuple[str, str, str]:
    """Words are all alike, and only marks have habits of their own."""
    left, right = (_ANY_WORD if _WORD.fullmatch(w) else w for w in pair)
    return f"{left} {right}", f"{left} " * (left != _ANY_WORD), f" {right}" * (right != _ANY_WORD)
