"""Exact checks that a rewrite says what its source said. Each gives the first flaw that it finds.

They compare words. Who does what to whom is for a model to judge.
"""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import lru_cache

from syntax_models.data.english.meaning import NEGATIONS
from syntax_models.data.english.syntaxes import SYNTAXES

# A rewrite moves a few phrases. One in more pieces than this has been scrambled.
MOST_PIECES = 5

_TOKEN = re.compile(r"\w+?(?=n't\b)|n't|'(?:s|m|re|ve|ll|d)\b|\w+(?:[.,:-]\w+)*|[^\w\s]")
_SPELT = re.compile(r"(\w+(?:[.,:]\d\w*)*)('s\b)?")
_SAME = {"n't": "not", "ca": "can", "wo": "will", "'ll": "will", "'ve": "have", "'d": "would"}
_SAME |= {
    "me": "i",
    "him": "he",
    "her": "she",
    "us": "we",
    "them": "they",
    "has": "have",
    "an": "a",
}
_FREE = frozenset(
    re.findall(r"\S+", ", . ? ! that be am is are was were been being 's 'm 're do does did done")
)
_MODALS = frozenset(re.findall(r"\w+", "can could will would shall should may might must"))
_WH = frozenset(re.findall(r"\w+", "what when where why who whose which how"))
_PERSONS = frozenset(re.findall(r"\w+", "i you he she we they my your his our their"))
_CONTRACTING = re.compile(r"(?:he|she|it|that|there|here|let|what|who|where|when|why|how)", re.I)
_LIGHT = (
    _FREE | _MODALS | frozenset(re.findall(r"\w+", "a the to of it there have not please just"))
)


def _tokens(text: str) -> list[str]:
    own = _TOKEN.findall(text.lower().replace("cannot", "can not").replace("let's", "let us"))
    return [_SAME.get(word, word) for word in own]


@lru_cache(1 << 14)
def _bases(word: str) -> frozenset[str]:
    from lemminflect import getAllLemmas, getAllLemmasOOV  # Slow to import.

    known = getAllLemmas(word) or getAllLemmasOOV(word, "VERB")
    return frozenset([word, *(base for bases in known.values() for base in bases)])


def named_flaw(source: str, output: str, name: str) -> str | None:
    """For a rewrite into a named syntax, which may change only the words that that calls for."""
    before, after, syntax = _tokens(source), _tokens(output), SYNTAXES[name]
    free = _FREE.union(_tokens(syntax.adds))
    lost, added = (
        [word for word in (Counter(one) - Counter(other)).elements() if word not in free]
        for one, other in ((before, after), (after, before))
    )
    is_inflected = len(lost) == len(added) <= 1 + ("and" in before) and all(
        _bases(one) & _bases(other) for one, other in zip(lost, added, strict=True)
    )
    if len(lost) == 1 and not added and _bases(lost[0]) & free & set(after):
        is_inflected = True
    if (lost or added) and not (syntax.inflects and is_inflected):
        return f"has lost {lost[0]!r}" if lost else f"has added {added[0]!r}"
    if not syntax.negates and _negations(before) != _negations(after):
        return "has changed a negation"
    one, other = ([word for word in side if word not in free] for side in (before, after))
    if _pieces(one, other) > MOST_PIECES:
        return "has scrambled the words"
    if "(" in free:
        source, output = (re.sub(r"\((born [^()]*)\)", r"\1", side) for side in (source, output))
    return _spelling_flaw(source, output, name != "possessive") or _unchanged(before, after)


def loose_flaw(source: str, output: str, same_words: bool) -> str | None:
    """For any other rewrite. With `same_words`, only the small ones are free."""
    before, after = _tokens(source), _tokens(output)
    if _negations(before) != _negations(after):
        return "has changed a negation"
    for kind, words in ("modal", _MODALS), ("question word", _WH), ("person", _PERSONS):
        if words.intersection(before) != words.intersection(after):
            return f"has changed a {kind}"
    if ("?" in before) != ("?" in after):
        return "has changed whether it asks"
    for one, other, change in (before, after, "lost"), (after, before, "added"):
        bases = frozenset().union(*map(_bases, other))
        for word in one:
            if same_words and word not in _LIGHT and not _bases(word) & bases:
                return f"has {change} {word!r}"
    return _spelling_flaw(source, output, True) or _unchanged(before, after)


def _negations(words: list[str]) -> int:
    return sum(word in NEGATIONS for word in words)


def _pieces(before: list[str], after: list[str]) -> int:
    """How many runs of `before` it takes to write `after`, longest first."""
    rest, pieces = list[object](before), 0
    wanted = list[object](after)
    while (match := SequenceMatcher(None, rest, wanted, autojunk=False).find_longest_match()).size:
        rest[match.a : match.a + match.size] = [0]
        wanted[match.b : match.b + match.size] = [1]
        pieces += 1
    return pieces


def _spelling_flaw(source: str, output: str, keeps_owners: bool) -> str | None:
    """Names and numbers are written just as they were."""
    written = {word for word, _ in _SPELT.findall(output)}
    for match in _SPELT.finditer(source):
        word = match[1]
        is_fixed = not word.islower() and word != "I" and (match.start() > 0 or not word.istitle())
        if is_fixed and word not in written:
            return f"has respelt {word!r}"
        is_owner = match[2] and keeps_owners and not _CONTRACTING.fullmatch(word)
        if is_owner and match[0].lower() not in output.lower():
            return f"has respelt {match[0]!r}"
    marks = (
        [m for m in re.findall(r"[^\w\s]", side) if m not in ",.?!'"] for side in (source, output)
    )
    return None if Counter(next(marks)) == Counter(next(marks)) else "has lost or added a mark"


def _unchanged(before: list[str], after: list[str]) -> str | None:
    one, other = ([word for word in side if word not in ",.?!"] for side in (before, after))
    return "is the sentence unchanged" if one == other else None
