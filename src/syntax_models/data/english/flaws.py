"""Exact checks that a rewrite says what its source said. Each gives the first flaw that it finds.

They compare words. Who does what to whom is for a model to judge.
"""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import lru_cache

from syntax_models.data.english.meaning import NEGATIONS
from syntax_models.data.english.syntaxes import SYNTAXES, Syntax

# A rewrite moves a few phrases. One in more pieces than this has been scrambled.
MOST_PIECES = 7
UNCHANGED = "is the sentence unchanged"

_TOKEN = re.compile(r"\w+?(?=n't\b)|n't|'(?:s|m|re|ve|ll|d)\b|\w+(?:[.,:-]\w+)*|[^\w\s]")
_SPELT = re.compile(r"(\w+(?:[.,:]\d\w*)*)('s\b)?")
_STOP = re.compile(r"\w\.[ ,]")
_OBJECTS = "it", "they", "he", "she"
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
_MARKS = frozenset(",.?!")
_PAST, _PRESENT = frozenset(["was", "were", "did"]), frozenset(["am", "is", "are", "does"])
_CONTRACTED = re.findall(
    r"\S+",
    "isn't aren't wasn't weren't don't doesn't didn't hasn't haven't won't can't cannot I'm it's "
    "you're I'll I've I'd had",
)
_MODALS = frozenset(re.findall(r"\w+", "can could will would shall should may might must"))
_WH = frozenset(re.findall(r"\w+", "what when where why who whose which how"))
_PERSONS = frozenset(re.findall(r"\w+", "i you he she we they my your his our their"))
_CONTRACTING = re.compile(r"(?:he|she|it|that|there|here|let|what|who|where|when|why|how)", re.I)
_LIGHT = (
    _FREE | _MODALS | frozenset(re.findall(r"\w+", "a the to of it there have not please just"))
)


def _tokens(text: str) -> list[str]:
    return [_SAME.get(word, word) for word in _written(text)]


def _written(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("cannot", "can not").replace("let's", "let us"))


@lru_cache(1 << 14)
def _bases(word: str) -> frozenset[str]:
    from lemminflect import getAllLemmas, getAllLemmasOOV  # Slow to import.

    known = getAllLemmas(word) or getAllLemmasOOV(word, "VERB")
    return frozenset([word, *(base for bases in known.values() for base in bases)])


@lru_cache(1 << 14)
def _spellings(word: str, inflects: bool) -> frozenset[str]:
    from lemminflect import getAllInflections, getAllInflectionsOOV

    forms = {word.lower()}
    for base in _bases(word.lower()) if inflects else ():
        found = getAllInflections(base, "VERB") or getAllInflectionsOOV(base, "VERB")
        forms.update(form for own in found.values() for form in own)
    return frozenset([word, *forms, *map(str.capitalize, forms)])


def usable_words(source: str, name: str) -> list[frozenset[str]]:
    """The spellings of each word that a rewrite can have and pass `named_flaw`, and a few more."""
    syntax = SYNTAXES[name]
    small = [*_FREE, *_CONTRACTED, *_SAME, *_SAME.values(), *syntax.adds.split(), "(", ")"]
    small += _OBJECTS * _resumes(syntax, _tokens(source))
    own = own_words(source, syntax.inflects)
    return [*own, *[_spellings(word, False) for word in dict.fromkeys(small)] * 2]


def own_words(source: str, inflects: bool) -> list[frozenset[str]]:
    """The spellings of each of the source's words, in any form if it `inflects`."""
    return [_spellings(word, inflects) for word in re.findall(r"\w+", source)]


def named_flaw(source: str, output: str, name: str) -> str | None:
    """For a rewrite into a named syntax, which may change only the words that that calls for."""
    before, after, syntax = _tokens(source), _tokens(output), SYNTAXES[name]
    free = _FREE.union(_tokens(syntax.adds))
    if syntax.only_moves:
        before, after, free = _written(source), _written(output), _MARKS
    lost, added = (
        [word for word in (Counter(one) - Counter(other)).elements() if word not in free]
        for one, other in ((before, after), (after, before))
    )
    if _resumes(syntax, before) and (pronoun := next(filter(added.count, _OBJECTS), None)):
        added.remove(pronoun)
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
    if not syntax.shifts_tense and _tense_changed(before, after):
        return "has changed the tense"
    if "(" in free:
        source, output = (re.sub(r"\((born [^()]*)\)", r"\1", side) for side in (source, output))
    flaw = _spelling_flaw(source, output, name != "possessive") or _unchanged(before, after)
    return flaw or (None if _has_syntax(source, output, syntax) else f"is not {name}")


def _resumes(syntax: Syntax, source: list[str]) -> bool:
    return syntax.resumes and ("and" in source or "but" in source)


def _has_syntax(source: str, output: str, syntax: Syntax) -> bool:
    """The model gives some other rewrite where the one asked for is impossible."""
    before, after = (Counter(_tokens(side)) for side in (source, output))
    if "?" not in syntax.example + syntax.rewritten and before["?"] != after["?"]:
        return False
    if syntax.shows:
        one, other = (len(re.findall(syntax.shows, side.lower())) for side in (source, output))
        return other > one
    return not syntax.adds or any(before[word] != after[word] for word in _tokens(syntax.adds))


def _tense_changed(before: list[str], after: list[str]) -> bool:
    lost, added = Counter(before) - Counter(after), Counter(after) - Counter(before)
    return any(
        one & lost.keys() and other & added.keys() and not one & added.keys()
        for one, other in ((_PAST, _PRESENT), (_PRESENT, _PAST))
    )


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
    for one, other, change in (source, output, "lost"), (output, source, "added"):
        if same_words and (words_lost := lost_words(one, other)):
            return f"has {change} {words_lost[0]!r}"
    return _spelling_flaw(source, output, True) or _unchanged(before, after)


def lost_words(source: str, output: str) -> list[str]:
    """The source's content words that the output has in no form."""
    bases = frozenset().union(*map(_bases, _tokens(output)))
    return [word for word in _tokens(source) if word not in _LIGHT and not _bases(word) & bases]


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
    if source[-1:] in ".?!" and output[-1:].isalnum():
        return "has lost its final mark"
    if len(_STOP.findall(output)) > len(_STOP.findall(source)):
        return "has a full stop inside it"
    marks = (
        [m for m in re.findall(r"[^\w\s]", side) if m not in ",.?!'"] for side in (source, output)
    )
    return None if Counter(next(marks)) == Counter(next(marks)) else "has lost or added a mark"


def _unchanged(before: list[str], after: list[str]) -> str | None:
    one, other = ([word for word in side if word not in _MARKS] for side in (before, after))
    return UNCHANGED if one == other else None
