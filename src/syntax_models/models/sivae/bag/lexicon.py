"""What the bag decoder knows of each word: its usual tag, its class and its other forms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import initialization as init

from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD, PAD, UNK
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.trees.penn import leaves

FUNCTION, PRONOUN, CONTENT, KEPT = range(4)
"""A word's class. A kept word is never dropped and never added."""

CLOSED_NOVELTY = 0.15
"""A tag is closed if words seen once are this much rarer under it than in all the text."""
AUXILIARY_SHARE = 0.15
"""Of a verb's uses, just before another verb or a negation, for it to be an auxiliary."""
AUXILIARY_FREQUENCY = 1.2e-3
FUNCTION_FREQUENCY = 5e-5
VERB_SHARE = 0.3
"""Of a word's uses, under a verb's tag, for it to have a verb's forms."""
BASE_SHARE = 0.15
"""Of a verb's uses, under the base tag, for it to be a base form."""
RULE_SHARE = 0.015
"""Of the base forms, that a change of ending has to apply to."""
_LONGEST_ENDING = 4
MOST_FORMS = 6

Tagged = Sequence[tuple[str, str]]
"""(tag, word) for each word of a sentence."""
TagCounts = Mapping[str, Counter[str]]


def learn_lexicon(trees: Iterable[str], tokenizer: Any, config: SIVAEConfig) -> str:
    """The config's `lexicon`: "tag,class,stem" in ids, for each word of the vocabulary."""
    spelt: dict[str, str] = {}
    sentences = []
    for tree in trees:
        tagged = leaves(tree)
        spelt.update((w, "".join(tokenizer.words(w))) for _, w in tagged if w not in spelt)
        sentences.append([(tag, spelt[word]) for tag, word in tagged])
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (tag, word), count in Counter(pair for row in sentences for pair in row).items():
        counts[word][tag] = count
    ids = tokenizer.get_vocab()
    known = sorted((w for w in counts if ids.get(w, UNK) >= FIRST_WORD), key=ids.__getitem__)
    tags = {word: max(sorted(counts[word]), key=counts[word].__getitem__) for word in known}

    verb_tags, negations = config.verb_tags.split(), set(tokenizer.words(config.negations))
    closed = _closed_tags(counts) - set(verb_tags)
    auxiliaries = _auxiliaries(sentences, verb_tags, negations)
    least = FUNCTION_FREQUENCY * sum(map(len, sentences))
    classes = dict.fromkeys(known, CONTENT)
    for word, tag in tags.items():
        if word in negations or tag in config.kept_tags.split():
            classes[word] = KEPT
        elif tag in config.pronoun_tags.split():
            classes[word] = PRONOUN
        elif (tag in closed and counts[word].total() >= least) or word in auxiliaries:
            classes[word] = FUNCTION

    stems = contractions({w: tags[w] for w in known if classes[w] == FUNCTION})
    stems |= contractions({w: tags[w] for w in known if w in negations})
    verbs = {}
    for word in known:
        uses = Counter({tag: counts[word][tag] for tag in verb_tags})
        if classes[word] == CONTENT and uses.total() >= VERB_SHARE * counts[word].total():
            verbs[word] = uses
    if verbs:
        stems |= verb_stems(verbs, verb_tags[0], config.irregular_verbs)

    tag_ids = {tag: tokenizer.encode_tree([f"({tag}"])[0] for tag in set(tags.values())}
    rows = [(PAD, KEPT, index) for index in range(tokenizer.vocab_size)]
    for word in known:
        rows[ids[word]] = tag_ids[tags[word]], classes[word], ids[stems.get(word, word)]
    return " ".join(",".join(map(str, row)) for row in rows)


def _closed_tags(counts: TagCounts) -> set[str]:
    uses, novel = Counter[str](), Counter[str]()
    for tags in counts.values():
        uses.update(tags)
        if tags.total() == 1:
            novel.update(tags)
    limit = CLOSED_NOVELTY * novel.total() / uses.total()
    return {tag for tag in uses if novel[tag] < limit * uses[tag]}


def _auxiliaries(
    sentences: Sequence[Tagged], verb_tags: Sequence[str], negations: set[str]
) -> set[str]:
    uses, helping = Counter[str](), Counter[str]()
    for sentence in sentences:
        for (tag, word), (next_tag, next_word) in pairwise(sentence):
            if tag in verb_tags:
                uses[word] += 1
                helping[word] += next_tag in verb_tags or next_word in negations
    least = AUXILIARY_FREQUENCY * sum(map(len, sentences))
    return {w for w, count in uses.items() if helping[w] >= AUXILIARY_SHARE * max(count, least)}


class Lexicon(nn.Module):
    """The config's `lexicon` as tables. An id past the vocabulary is an unknown word's."""

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__()
        self._rows, self.size = _read(config), config.vocab_size
        self.table = nn.Buffer(torch.zeros(self.size, 3).long(), persistent=False)
        self.others = nn.Buffer(torch.zeros(self.size, MOST_FORMS - 1).long(), persistent=False)

    def initialise(self) -> None:
        families = defaultdict(list)
        for word, (_, _, stem) in enumerate(self._rows):
            families[stem].append(word)
        others = [[PAD] * (MOST_FORMS - 1) for _ in self._rows]
        for family in families.values():
            for word in family[:MOST_FORMS]:
                forms = [form for form in family[:MOST_FORMS] if form != word]
                others[word][: len(forms)] = forms
        init.copy_(self.table, torch.tensor(self._rows))
        init.copy_(self.others, torch.tensor(others))

    def known(self, ids: Tensor) -> Tensor:
        return ids.masked_fill(ids >= self.size, UNK)

    def tags(self, ids: Tensor) -> Tensor:
        return self.table[self.known(ids), 0]

    def classes(self, ids: Tensor) -> Tensor:
        return self.table[self.known(ids), 1]

    def by_class(self, ids: Tensor, values: Mapping[int, float]) -> Tensor:
        ordered = [values[kind] for kind in range(KEPT + 1)]
        return torch.tensor(ordered, device=ids.device)[self.classes(ids)]

    def stems(self, ids: Tensor) -> Tensor:
        return self.table[self.known(ids), 2].where(ids < self.size, ids)

    def other_forms(self, ids: Tensor) -> Tensor:
        """With one more axis, padded on the right."""
        return self.others[self.known(ids)]


def _read(config: SIVAEConfig) -> list[tuple[int, ...]]:
    limits = config.tree_vocab_size, KEPT + 1, config.vocab_size
    try:
        rows = [tuple(map(int, row.split(","))) for row in (config.lexicon or "").split()]
        fits = all(0 <= n < limit for row in rows for n, limit in zip(row, limits, strict=True))
    except ValueError:
        rows, fits = [], False
    if not fits or len(rows) != config.vocab_size:
        raise InputError("a model with a bag needs the lexicon that learn_lexicon gives its words")
    return rows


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
