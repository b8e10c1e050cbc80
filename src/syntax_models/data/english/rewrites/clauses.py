"""The parts of a parsed English clause, and the word forms that moving them calls for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from lemminflect import getInflection, getLemma
from nltk import Tree

Words = list[str]
Part: TypeAlias = Tree | str | Iterable["Part"]


class Rewrite(NamedTuple):
    words: Words
    natural: bool = True
    """Whether to offer it unasked. `The cake was eaten by me` is right, and is not natural."""
    forwards: bool = True
    """Whether it is sound enough to be learnt as a target."""
    backwards: bool = True
    """Whether the opposite syntax should give the parsed sentence back."""


@cache
def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUBJECT_FORMS = {"me": "I", "him": "he", "her": "she", "us": "we", "them": "they"}
OBJECT_FORMS = {subject.lower(): form for form, subject in SUBJECT_FORMS.items()}
THIRD_PERSON = listed("he him his she her hers it its they them their theirs")
NEGATIVE = listed("not n't no never nobody nothing none neither nor hardly scarcely seldom rarely")
# Moving a phrase past one of these can change what it ranges over.
SCOPED = NEGATIVE | listed(
    "any anyone anybody anything every everyone everybody everything each few only either even"
)
PEOPLE = listed(
    """mother father brother sister son daughter wife husband friend friends parents teacher man
    woman boy girl children doctor police uncle aunt boss student students people"""
)
RELATIONS = listed(
    """capital name son daughter father mother wife husband brother sister population president
    owner death history author founder leader mayor director captain manager title price cost size
    color height meaning purpose cause location address headquarters economy climate future roof
    privacy policy goal aim origin value length width weight age status balance chairman director
    producer members residents inhabitants success failure arrival marriage career birthplace
    nephew niece grandson successor voice smell taste results score plot soundtrack lyrics"""
)
# Verbs for what one does not do at will.
STATES = listed(
    """be have know like love hate want need seem appear look feel sound believe understand remember
    forget see hear think mean own belong become remain stay live die lose miss fail happen get"""
)
_PLURALS = listed("we us they them you these those people some many both several")
_FULL_FORMS = {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "ca": "can", "wo": "will"}


def words(*parts: Part) -> Words:
    found: Words = []
    for part in parts:
        if isinstance(part, str):
            found += part.split()
        else:
            found += part.leaves() if isinstance(part, Tree) else words(*part)
    return found


def lower(*parts: Part) -> Words:
    return [word.lower() for word in words(*parts)]


def text(*parts: Part) -> str:
    return " ".join(lower(*parts))


def has(part: Part, kinds: frozenset[str]) -> bool:
    return not kinds.isdisjoint(lower(part))


def labels(nodes: Iterable[Tree]) -> str:
    return " ".join(node.label() for node in nodes)


def tags(node: Tree) -> list[str]:
    return [tag for _, tag in node.pos()]


def holds(nodes: Iterable[Tree], *wanted: str) -> bool:
    return any(each.label() in wanted for node in nodes for each in node.subtrees())


def is_verb(node: Tree) -> bool:
    return node.label().startswith(("VB", "MD"))


def is_pronoun(phrase: Tree) -> bool:
    return tags(phrase) in (["PRP"], ["DT"], ["EX"])


def is_name(phrase: Tree) -> bool:
    return all(tag.startswith("NNP") for tag in tags(phrase))


def is_person(phrase: Tree) -> bool:
    """A name is taken for a person's."""
    is_personal = tags(phrase) == ["PRP"] and text(phrase) != "it"
    return is_personal or is_name(phrase) or head_of(phrase)[0] in PEOPLE


def phrases(tree: Tree, label: str) -> Iterator[tuple[Words, Tree, Words]]:
    """Each phrase with this label, outer ones first, between the words before and after it."""
    own, place = words(tree), 0
    for position in tree.treepositions():
        if isinstance(node := tree[position], str):
            place += 1
        elif node.label() == label:
            yield own[:place], node, own[place + len(node.leaves()) :]


def head_of(phrase: Tree) -> tuple[str, str]:
    """A noun phrase's head word, in lower case, and its tag."""
    while phrase[0].label() == "NP" and phrase[0][-1].label() != "POS":
        phrase = phrase[0]
    own = [child for child in phrase if isinstance(child[0], str)]
    nouns = [child for child in own if child.label().startswith("NN")]
    word, tag = (nouns or own or [phrase])[-1].pos()[-1]
    return word.lower(), tag


def is_plural(phrase: Tree) -> bool:
    word, tag = head_of(phrase)
    joined = any(text(child) == "and" for child in phrase)
    return joined or tag.endswith("S") or word in _PLURALS


def lemma(verb: Tree | str) -> str:
    return _lemma(_FULL_FORMS.get(text(verb), text(verb)))


@lru_cache(1 << 14)
def _lemma(word: str) -> str:
    return {"'s": "be", "'d": "would"}.get(word) or next(iter(getLemma(word, "VERB")), word)


@lru_cache(1 << 14)
def inflected(base: str, tag: str) -> str:
    return next(iter(getInflection(base, tag)), base)


def finite(base: str, subject: Tree, past: bool) -> str:
    is_first = text(subject) in ("i", "me")
    if base == "be" and past:
        return "were" if is_plural(subject) else "was"
    if base == "be":
        return "am" if is_first else "are" if is_plural(subject) else "is"
    if past:
        return inflected(base, "VBD")
    return base if is_first or is_plural(subject) else inflected(base, "VBZ")


def in_full(verb: str, after: Sequence[str]) -> str:
    """A contracted verb that loses its host. What comes `after` tells `is` from `has`."""
    verb, following = verb.lower(), after[0].lower() if after else ""
    if verb == "'s":
        return "has" if following in ("been", "got", "had") else "is"
    if verb == "'d":
        return "had" if following in ("been", "better", "had") else "would"
    return verb if following == "n't" else _FULL_FORMS.get(verb, verb)


def detached(part: Part) -> Words:
    """Words that start with a verb, fit to follow any subject."""
    first, *rest = words(part)
    return [in_full(first, rest), *rest] if first.startswith("'") else [first, *rest]


def as_subject(phrase: Tree) -> Words:
    return words(SUBJECT_FORMS.get(text(phrase), phrase))


def as_object(phrase: Tree) -> Words:
    return words(OBJECT_FORMS.get(text(phrase), phrase))


def without_commas(nodes: Sequence[Tree]) -> list[Tree]:
    """Those at either end."""
    kept = [place for place, node in enumerate(nodes) if node.label() != ","]
    return list(nodes[kept[0] : kept[-1] + 1]) if kept else []


@dataclass(frozen=True)
class Clause:
    """`front subject helpers verb rest end`. A command has no subject."""

    front: list[Tree]
    subject: Tree | None
    helpers: list[Tree]
    """The auxiliaries, and the adverbs among them."""
    verb: Tree
    rest: list[Tree]
    end: Words

    @classmethod
    def of(cls, node: Tree) -> "Clause | None":
        """None unless `node` is one clause with one main verb."""
        parts = subject_and_predicate(node)
        if parts is None:
            return None
        front, subject, middle, end = parts
        helpers, phrase = list(middle[:-1]), middle[-1]
        rest: list[Tree] = []
        while True:
            place = next((n for n, child in enumerate(phrase) if is_verb(child)), None)
            if place is None or "CC" in labels(phrase).split():
                return None
            after = list(phrase[place + 1 :])
            lead = next((n for n, c in enumerate(after) if c.label() not in ("RB", "ADVP")), None)
            helps = phrase[place].label() == "MD" or lemma(phrase[place]) in ("be", "have", "do")
            if not (helps and lead is not None and after[lead].label() == "VP"):
                helpers += phrase[:place]
                return cls(front, subject, helpers, phrase[place], after + rest, end)
            helpers += phrase[: place + 1 + lead]
            phrase, rest = after[lead], after[lead + 1 :] + rest

    @property
    def auxiliaries(self) -> list[Tree]:
        return list(filter(is_verb, self.helpers))

    @property
    def base(self) -> str:
        return lemma(self.verb)

    @property
    def is_past(self) -> bool:
        return [*self.auxiliaries, self.verb][0].label() == "VBD"

    @property
    def is_negated(self) -> bool:
        after = self.rest[:1] if labels(self.rest[:1]) in ("RB", "ADVP") else []
        return has([self.subject or "", self.helpers, after], NEGATIVE)

    @property
    def is_passive(self) -> bool:
        last = self.auxiliaries[-1:]
        return bool(last) and lemma(last[0]) == "be" and self.verb.label() in ("VBN", "VBD")

    @property
    def opening(self) -> Words:
        """Up to and including the main verb."""
        return words(self.front, self.subject or "", self.helpers, self.verb)

    @property
    def predicate(self) -> Words:
        return detached([self.helpers, self.verb, self.rest])


def subject_and_predicate(node: Tree) -> tuple[list[Tree], Tree | None, list[Tree], Words] | None:
    """What comes before the subject, the subject, the verb phrase with its adverbs, and the end."""
    children = list(node) if node.label() == "S" else []
    end = words(children.pop()) if children and children[-1].label() == "." else []
    if not children or children[-1].label() != "VP" or end == ["?"] or "CC" in labels(children[1:]):
        return None
    start = len(children) - 1
    while start and children[start - 1].label() in ("ADVP", "RB"):
        start -= 1
    if start and children[start - 1].label() == "NP":
        return children[: start - 1], children[start - 1], children[start:], end
    is_command = next((tag for tag in tags(children[-1]) if tag != "RB"), "") == "VB"
    return (children[:start], None, children[start:], end) if is_command else None


def conjuncts(phrase: Tree) -> tuple[Tree, str, Tree] | None:
    """Two finite verb phrases, and the word that joins them."""
    parts = [child for child in phrase if child.label() != ","]
    if labels(parts) == "VP CC ADVP VP":
        parts[2:] = [Tree("VP", [parts[2], *parts[3]])]
    if labels(parts) != "VP CC VP":
        return None
    verb = next((tag for tag in tags(parts[2]) if tag != "RB"), "")
    return (parts[0], text(parts[1]), parts[2]) if verb in ("VBD", "VBZ", "VBP", "MD") else None


def statement(node: Tree) -> tuple[Clause, Tree] | None:
    """A clause that has a subject, and that subject."""
    clause = Clause.of(node)
    return (clause, clause.subject) if clause and clause.subject else None
