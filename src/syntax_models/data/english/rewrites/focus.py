"""Rewrites that change what a statement puts first."""

import re

from lemminflect import getLemma
from nltk import Tree

from syntax_models.data.english.rewrites.adverbials import is_time
from syntax_models.data.english.rewrites.clauses import (
    SCOPED,
    THIRD_PERSON,
    Rewrite,
    as_object,
    as_subject,
    detached,
    finite,
    has,
    head_of,
    holds,
    inflected,
    is_name,
    is_plural,
    is_pronoun,
    labels,
    lemma,
    listed,
    lower,
    statement,
    subject_and_predicate,
    tags,
    text,
    words,
)

_WANTING = listed("want need like love hate prefer mean")
_GETTING = listed("buy own order choose eat drink bring wear write read build cook borrow find")
_PEOPLE = listed(
    """mother father brother sister son daughter wife husband friend friends parents teacher man
    woman boy girl children doctor police uncle aunt boss student students people"""
)
_RELATIONS = listed(
    """capital name son daughter father mother wife husband brother sister population president
    owner death history author founder leader mayor director captain manager title price cost size
    color height meaning purpose cause location address headquarters economy climate future roof"""
)
_PLACES = listed("in on under at near behind inside outside beside")


def cleft(tree: Tree) -> Rewrite | None:
    parts = subject_and_predicate(tree)
    if not parts or parts[0] or (subject := parts[1]) is None:
        return None
    _, _, middle, end = parts
    if has(subject, SCOPED | listed("all some someone somebody something there it this that one")):
        return None
    if "," in words(subject) or holds([subject], "S", "SBAR") or is_time(subject):
        return None
    is_person = tags(subject) == ["PRP"] or head_of(subject)[0] in _PEOPLE
    # A name may be a place's, and `that` suits both.
    link = (
        "who"
        if is_person or (is_name(subject) and has(middle, listed("his her he she")))
        else "that"
    )
    be, found = "was" if tags(middle[-1])[0] == "VBD" else "is", statement(tree)
    is_event = found is not None and found[0].base not in ("be", "have", "seem", "look")
    # Unasked, a cleft suits only something that a known person did.
    is_known = is_name(subject) or (is_person and not is_pronoun(subject))
    is_plain = not has(middle, SCOPED) and len(words(middle)) <= 12
    natural = is_event and is_known and is_plain and be == "was"
    return Rewrite(words("it", be, subject, link, detached(middle), end), natural)


def pseudocleft(tree: Tree) -> Rewrite | None:
    """`What I need is a rest`."""
    if not (found := statement(tree)) or found[0].front or found[0].is_passive:
        return None
    clause, subject = found
    if not clause.rest or has([subject, clause.rest], SCOPED) or "," in words(clause.rest):
        return None
    first, own, be = clause.rest[0], lower(clause.rest), "was" if clause.is_past else "is"
    is_question = first.label() == "SBAR" and tags(first)[0].startswith("W")
    if clause.base in ("know", "understand", "remember") and clause.is_negated and is_question:
        fits = len(clause.rest) == 1
    elif clause.base in _WANTING and not clause.is_negated:
        is_thing = first.label() == "NP" and not (is_pronoun(first) or is_name(first))
        is_thing = is_thing and head_of(first)[0] not in _PEOPLE and len(clause.rest) == 1
        fits = is_thing or (first.label() == "S" and own[0] == "to" and len(clause.rest) == 1)
    elif clause.base in _GETTING and not clause.is_negated and labels(clause.rest) == "NP":
        fits = own[0] in ("a", "an", "some") and head_of(first)[0] not in _PEOPLE
    else:
        return None
    is_hedged = has(clause.helpers, listed("may might must should will 'll just"))
    result = Rewrite(words("what", clause.opening, be, clause.rest, clause.end))
    return result if fits and not is_hedged else None


def likely(tree: Tree) -> Rewrite | None:
    """`Tom is probably asleep` and `It's likely that Tom is asleep`."""
    if not (found := statement(tree)) or found[0].front:
        return None
    own = words(tree)
    place = own.index("probably") if "probably" in own else -1
    if 0 < place <= len(found[0].opening) and not has(own[:place], SCOPED):
        return Rewrite(words("it 's likely that", own[:place], own[place + 1 :]))
    return None


def comparative(tree: Tree) -> Rewrite | None:
    """`Tom is taller than Sam` and `Sam isn't as tall as Tom`."""
    if not (found := statement(tree)) or found[0].base != "be" or found[0].helpers:
        return None
    clause, subject = found
    pairs = [pair for each in clause.rest for pair in each.pos()]
    own, kinds = [word for word, _ in pairs], " ".join(tag for _, tag in pairs)
    shape = re.fullmatch(r"(JJR|RBR JJ) IN ((DT |PRP\$ )?(JJ )?(NNP |NN )*(NNP|NNS?|PRP))", kinds)
    if not shape or has([subject, own], SCOPED | {"less", "better", "worse", "further"}):
        return None
    start = len(shape[1].split()) + 1
    other = Tree("NP", [Tree(tag, [word]) for word, tag in pairs[start:]])
    if own[start - 1] != "than" or own[-1] in listed("usual before ever mine yours his hers ours"):
        return None
    quality = own[1] if start == 3 else next(iter(getLemma(own[0], "ADJ")), own[0])
    verb = finite("be", other, clause.is_past)
    negated = words(verb, "not" if verb == "am" else "n't")
    sides = as_subject(other), negated, "as", quality, "as", as_object(subject)
    return Rewrite(words(clause.front, sides, clause.end))


def extraposed(tree: Tree) -> Rewrite | None:
    """`It is hard to learn French` and `Learning French is hard`."""
    own = words(tree)
    is_doing = tags(tree)[0] == "VBG" and tree.height() > 2 and labels(tree) == "S VP ."
    if is_doing and labels(tree[1]) in ("VBZ ADJP", "VBD ADJP") and len(tree[1].leaves()) <= 4:
        return Rewrite(words("it", tree[1], "to", lemma(own[0]), words(tree[0])[1:], own[-1]))
    if not (found := statement(tree)) or text(found[1]) != "it" or found[0].front:
        return None
    clause, _ = found
    rest, kinds = words(clause.rest), [tag for each in clause.rest for tag in tags(each)]
    if clause.base != "be" or "JJ" not in kinds[:3]:
        return None
    after = kinds.index("JJ") + 1
    if (
        kinds[after : after + 2] != ["TO", "VB"]
        or len(rest) < after + 3
        or set(kinds[: after - 1]) - {"RB"}
    ):
        return None
    has_gap = kinds[-1] in ("IN", "TO", "VB") or has(rest, listed("too likely sure able about"))
    if has_gap or "," in rest or rest[after + 1] == "say" or has(rest[after:], SCOPED):
        return None
    doing = inflected(rest[after + 1], "VBG"), rest[after + 2 :]
    verbs = detached([clause.helpers, clause.verb, rest[:after]])
    return Rewrite(words(doing, verbs, clause.end), len(rest) - after <= 8)


def existential(tree: Tree) -> Rewrite | None:
    """`There is a cat in the box` and `A cat is in the box`."""
    if not (found := statement(tree)) or found[0].base != "be" or found[0].helpers:
        return None
    clause, subject = found
    rest = clause.rest
    if text(subject) != "there":
        fits = (
            labels(rest) == "PP" and lower(rest)[0] in _PLACES and lower(subject)[0] in ("a", "an")
        )
        return (
            Rewrite(words(clause.front, "there", clause.verb, subject, rest, clause.end))
            if fits
            else None
        )
    rest = list(rest[0]) if labels(rest) == "NP" else rest
    if labels(rest) != "NP PP" or lower(rest[1])[0] not in _PLACES or has(rest, SCOPED):
        return None
    verb = finite("be", rest[0], clause.is_past)
    natural = tags(rest[0])[0] in ("DT", "CD") and lower(rest[1])[0] != "in"
    return Rewrite(words(clause.front, rest[0], verb, rest[1], clause.end), natural)


def inverted(tree: Tree) -> Rewrite | None:
    """`Paris is the capital of France` and `The capital of France is Paris`."""
    if not (found := statement(tree)) or found[0].base != "be" or found[0].helpers:
        return None
    clause, subject = found
    if labels(clause.rest) != "NP" or is_pronoun(subject) or has([subject, clause.rest], SCOPED):
        return None
    other = clause.rest[0]
    for name, role in (subject, other), (other, subject):
        is_unique = holds([role], "JJS", "RBS") or has(role, listed("favorite first main"))
        is_unique = is_unique or (
            head_of(role)[0] in _RELATIONS - {"son", "daughter"} and len(role) > 1
        )
        is_definite = lower(role)[0] == "the" or "POS" in tags(role) or tags(role)[0] == "PRP$"
        is_simple = "," not in words(role) and not has(role, THIRD_PERSON | {"and"})
        is_thing = is_name(name) or (lower(name)[0] == "the" and name.height() == 3)
        if is_unique and is_definite and is_simple and is_thing and len(role.leaves()) <= 12:
            verb = finite("be", other, clause.is_past)
            return Rewrite(words(clause.front, other, verb, subject, clause.end))
    return None


def possessive(tree: Tree) -> Rewrite | None:
    """`the capital of France` and `France's capital`."""
    own = words(tree)
    for position in tree.treepositions():
        phrase = tree[position]
        if isinstance(phrase, str) or phrase.label() != "NP" or phrase.height() < 4:
            continue
        start = sum(
            len(tree[position[:n]][k].leaves()) for n, p in enumerate(position) for k in range(p)
        )
        before, after = own[:start], own[start + len(phrase.leaves()) :]
        if head_of(phrase)[0] not in _RELATIONS or after[:1] in ([","], ["and"], ["of"], ["who"]):
            continue
        if labels(phrase) == "NP PP" and lower(phrase)[0] == "the" and labels(phrase[1]) == "IN NP":
            owner, link = phrase[1][1], text(phrase[1][0])
            is_definite = is_name(owner) or lower(owner)[0] in ("the", "this", "my", "your")
            is_short = owner.height() == 3 and len(owner) <= 3 and "CC" not in tags(owner)
            if link == "of" and is_definite and is_short and not is_pronoun(owner):
                mark = "'" if is_plural(owner) and lower(owner)[-1].endswith("s") else "'s"
                return Rewrite(words(before, owner, mark, words(phrase[0])[1:], after))
        elif tags(phrase[0])[-1] == "POS" and tags(phrase)[-1] == "NN" and not is_time(phrase[0]):
            owner = words(phrase[0])[:-1]
            natural = len(owner) > 1 and head_of(phrase)[0] not in _PEOPLE
            return Rewrite(words(before, "the", phrase[1:], "of", owner, after), natural)
    return None


def relative(tree: Tree) -> Rewrite | None:
    """`a film that was made in Rome` and `a film made in Rome`."""
    own, kinds = words(tree), tags(tree)
    for place in range(1, len(own) - 4):
        is_link = own[place] in ("who", "which", "that") and kinds[place].startswith("W")
        if is_link and lemma(own[place + 1]) == "be" and kinds[place - 1].startswith(("NN", ",")):
            is_appositive = own[place - 1] == "," and own[place + 2] in ("a", "an")
            is_reducible = kinds[place + 2] in ("VBN", "VBG") and kinds[place + 3] in ("IN", "TO")
            if is_appositive or is_reducible:
                return Rewrite(own[:place] + own[place + 2 :])
    return None
