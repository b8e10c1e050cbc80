"""The forms of one word, found from a treebank's spellings, tags and counts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

Tagged = Sequence[tuple[str, str]]
"""(tag, word) for each word of a sentence."""
TagCounts = Mapping[str, Counter[str]]

BASE_SHARE = 0.15
"""Of a verb's uses, under the base tag, for it to be a base form."""
RULE_SHARE = 0.015
"""Of the base forms, that a change of ending has to apply to."""
_LONGEST_ENDING = 4


def verb_stems(verbs: TagCounts, base_tag: str, irregular: str) -> dict[str, str]:
    """The base form of each inflected verb for which one is found.

    `irregular` lists those that no ending gives away, as in "go/went/gone take/took/taken".
    """
    bases = {verb for verb, tags in verbs.items() if tags[base_tag] >= BASE_SHARE * tags.total()}
    # A verb that is seldom under the base tag is still a base if other forms are made from it.
    bases |= set(_regular(verbs, {v for v, tags in verbs.items() if tags[base_tag]}).values())
    families = [family.split("/") for family in irregular.split()]
    listed = {form: base for base, *forms in families for form in forms if base in verbs}
    stems = _regular(verbs, (bases - listed.keys()) | set(listed.values()))
    return stems | {form: base for form, base in listed.items() if form in verbs}


def contractions(tags: Mapping[str, str]) -> dict[str, str]:
    """The full form of each word spelt with a mark: the first of its tag that has its letters.

    Bare marks of one tag, such as "." and "?", are forms of one word too. `tags` has the commonest
    word first.
    """
    stems = {}
    for short, tag in tags.items():
        letters = "".join(filter(str.isalpha, short))
        full = (word for word in tags if tags[word] == tag and _holds(word, letters))
        if letters != short and (stem := next(full, short)) != short:
            stems[short] = stem
    return stems


def _holds(word: str, letters: str) -> bool:
    if not letters:
        return not any(map(str.isalnum, word))
    rest = iter(word)
    return word.isalpha() and word[-1] == letters[-1] and all(letter in rest for letter in letters)


def _regular(verbs: TagCounts, bases: set[str]) -> dict[str, str]:
    """By the changes of ending that many verbs share."""
    options = defaultdict(list)
    by_start = defaultdict(list)
    for base in sorted(bases):
        by_start[base].append(base)
        by_start[base[:-1]].append(base)
    for verb in sorted(verbs.keys() - bases):
        for cut in range(max(2, len(verb) - _LONGEST_ENDING), len(verb)):
            start, ending = verb[:cut], verb[cut:]
            # A doubled letter is one rule, whichever letter it is.
            rule = f"={ending[1:]}" if ending[0] == start[-1] and ending[1:] else ending
            for base in by_start.get(start, ()):
                if base[cut:] != ending[0]:
                    options[verb].append(((base[cut:], rule), base))
    support = Counter(rule for found in options.values() for rule, _ in found)
    stems = {}
    for verb, found in options.items():
        weights = {
            base: support[rule] * verbs[base].total()
            for rule, base in found
            if support[rule] >= max(2, RULE_SHARE * len(bases))
        }
        if weights:
            stems[verb] = max(weights, key=weights.__getitem__)
    return stems
