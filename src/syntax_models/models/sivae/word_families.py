"""The forms of one word, found from a treebank's spellings, tags and counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

Tagged = Sequence[tuple[str, str]]
"""(tag, word) for each word of a sentence."""
TagCounts = Mapping[str, Counter[str]]

BASE_SHARE = 0.15
"""Of a verb's uses, under the base tag, for it to be a base form."""
RULE_SHARE = 0.015
"""Of the base forms, that a change of ending has to apply to."""
GAP_SHARE = 0.04
"""A family with less of its uses under a tag lacks that form."""
LEAST_COSINE = 0.1
LEAST_LIKENESS = 0.82
SPELLING_WEIGHT = 0.6
_LONGEST_ENDING = 4
_LEAST_USES = 4


def verb_stems(verbs: TagCounts, base_tag: str, sentences: Iterable[Tagged]) -> dict[str, str]:
    """The base form of each inflected verb for which one is found."""
    bases = {verb for verb, tags in verbs.items() if tags[base_tag] >= BASE_SHARE * tags.total()}
    # A verb that is seldom under the base tag is still a base if other forms are made from it.
    bases |= set(_regular(verbs, {v for v, tags in verbs.items() if tags[base_tag]}).values())
    stems = _regular(verbs, bases)
    return stems | _irregular(verbs, bases, stems, sentences)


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


def _irregular(
    verbs: TagCounts, bases: set[str], stems: Mapping[str, str], sentences: Iterable[Tagged]
) -> dict[str, str]:
    """A form left over fills a gap in the family most like it, in what follows and in spelling."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for verb, tags in verbs.items():
        uses[stems.get(verb, verb)].update(tags)
    common = sorted(verb for verb, tags in uses.items() if tags.total() >= _LEAST_USES)
    contexts = _contexts(sentences, {verb: stems.get(verb, verb) for verb in verbs})
    claims = []
    for verb in (verb for verb in common if verb not in bases):
        tag, own = uses[verb].most_common(1)[0][0], contexts[verb]
        for base in bases.intersection(common):
            total = uses[base].total()
            if uses[base][tag] < GAP_SHARE * total and 4 * total > uses[verb].total():
                other = contexts[base]
                likeness = sum(own[word] * other[word] for word in own.keys() & other.keys())
                if likeness > LEAST_COSINE:
                    spelling = SequenceMatcher(None, verb, base).ratio() + (verb[0] == base[0]) / 2
                    claims.append((likeness + SPELLING_WEIGHT * spelling, verb, base, tag))
    found, filled = {}, set()
    for likeness, verb, base, tag in sorted(claims, reverse=True):
        if likeness > LEAST_LIKENESS and verb not in found and (base, tag) not in filled:
            found[verb] = base
            filled.add((base, tag))
    return found


def _contexts(sentences: Iterable[Tagged], heads: Mapping[str, str]) -> dict[str, dict[str, float]]:
    """For each family, a unit vector over the two words that follow, weighted by their rarity."""
    counts: dict[str, Counter[str]] = {head: Counter() for head in heads.values()}
    for sentence in sentences:
        for place, (_, word) in enumerate(sentence):
            if word in heads:
                counts[heads[word]].update(after for _, after in sentence[place + 1 : place + 3])
    spread = Counter(word for after in counts.values() for word in after)
    vectors = {}
    for head, after in counts.items():
        weights = {w: math.sqrt(n) * math.log(len(counts) / spread[w]) for w, n in after.items()}
        norm = math.hypot(*weights.values()) or 1
        vectors[head] = {word: weight / norm for word, weight in weights.items()}
    return vectors
