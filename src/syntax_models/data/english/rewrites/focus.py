"""Rewrites that change what a statement puts first."""

import re

from lemminflect import getLemma
from nltk import Tree

from syntax_models.data.english.rewrites.adverbials import is_time
from syntax_models.data.english.rewrites.clauses import (
    PEOPLE,
    RELATIONS,
    SCOPED,
    THIRD_PERSON,
    Clause,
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
    is_person,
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

_WANTING = listed("want need like love hate")
_GETTING = listed("buy own order choose eat drink bring wear write read build cook borrow find")
_TELLING = listed("say mean notice realize learn discover suggest forget hope demand find")
_DEEDS = listed(
    """ask borrow bring build buy call carry catch change check clean climb close cook cut draw
    drink drive eat give go grab hand help hide hire invite join jump kick kiss leave lend lock make
    move offer open order paint pay pick play pull push put quit read refuse return run save sell
    send show shut sign sit speak stand start steal stop study take talk teach tell throw try turn
    use visit wait walk wash watch work write accept apologize explain fix follow obey practice"""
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
    is_human = tags(subject) == ["PRP"] or head_of(subject)[0] in PEOPLE
    # A name may be a place's, and `that` suits both.
    link = (
        "who"
        if is_human or (is_name(subject) and has(middle, listed("his her he she")))
        else "that"
    )
    be, found = "was" if tags(middle[-1])[0] == "VBD" else "is", statement(tree)
    is_event = found is not None and found[0].base not in ("be", "have", "seem", "look")
    # Unasked, a cleft suits only something that a known person did.
    is_known = is_name(subject) or (is_human and not is_pronoun(subject))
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
    elif first.label() == "SBAR" and len(clause.rest) == 1 and not is_question:
        is_told = clause.base in (("know", "realize") if clause.is_negated else _TELLING)
        said = words("what", clause.opening, be, "that", first[-1], clause.end)
        fits = is_told and text(first[:-1]) in ("", "that") and is_person(subject)
        return Rewrite(said) if fits and (clause.is_past or not clause.helpers) else None
    elif clause.base in _WANTING and not clause.is_negated:
        is_thing = first.label() == "NP" and not (is_pronoun(first) or is_name(first))
        is_thing = is_thing and head_of(first)[0] not in PEOPLE
        is_thing = is_thing and all(
            has(words(more)[:1], listed("from to for")) for more in clause.rest[1:]
        )
        fits = is_thing or (first.label() == "S" and own[0] == "to" and len(clause.rest) == 1)
    elif text(clause.verb) == "looking" and own[:1] == ["for"] and len(own) > 2:
        said = words("what", clause.opening, "for", be, words(clause.rest)[1:], clause.end)
        return (
            Rewrite(said) if not clause.is_negated and own[1] not in ("my", "his", "her") else None
        )
    elif clause.base in _GETTING and not clause.is_negated and labels(clause.rest) == "NP":
        fits = own[0] in ("a", "an", "some") and head_of(first)[0] not in PEOPLE
    else:
        fits = False
    is_hedged = has(clause.helpers, listed("may might must should will 'll just"))
    result = Rewrite(words("what", clause.opening, be, clause.rest, clause.end))
    return result if fits and not is_hedged else _what_is_done(clause, subject)


def _what_is_done(clause: Clause, subject: Tree) -> Rewrite | None:
    """`What you should do is wait`."""
    helpers, verb, rest = words(clause.helpers), text(clause.verb), words(clause.rest)
    kinds = " ".join(lemma(each) for each in helpers)
    if kinds == "be" and verb == "going" and labels(clause.rest) == "S" and len(rest) > 2:
        helpers, (verb, *rest) = [*helpers, "going to", "do"], rest[1:]
    elif kinds == "be" and clause.verb.label() == "VBG" and verb != "going":
        helpers = [*helpers, "doing"]
    elif text(helpers) in ("should", "will", "'ll"):
        helpers = [*helpers, "do"]
    elif not helpers and clause.is_past:
        helpers, verb = ["did"], clause.base
    else:
        return None
    is_plain = "and" not in rest and not holds(clause.rest, "SBAR") and len(rest) <= 8
    if lemma(verb) not in _DEEDS or not is_person(subject) or not is_plain:
        return None
    be = "was" if clause.is_past else "is"
    natural = len(subject.leaves()) <= 2 and "CD" not in tags(Tree("VP", clause.rest))
    return Rewrite(words("what", subject, helpers, be, verb, rest, clause.end), natural)


def comparative(tree: Tree) -> Rewrite | None:
    """`Tom is taller than Sam` and `Sam isn't as tall as Tom`."""
    if not (found := statement(tree)) or found[0].base != "be" or found[0].helpers:
        return None
    clause, subject = found
    pairs = [pair for each in clause.rest for pair in each.pos()]
    own, kinds = [word for word, _ in pairs], " ".join(tag for _, tag in pairs)
    noun = r"((DT |PRP\$ )?(JJ )?(NNP |NN )*(NNP|NNS?|PRP))"
    if re.match(r"(n't|not) (as|so) \w+ as ", text(own)) and re.fullmatch(
        rf"(\S+ ){{4}}{noun}", kinds
    ):
        other = Tree("NP", [Tree(tag, [word]) for word, tag in pairs[4:]])
        more = inflected(own[2], "JJR") if len(own[2]) < 6 else f"more {own[2]}"
        sides = as_subject(other), finite("be", other, clause.is_past), more, "than"
        is_free = not has([subject, other], SCOPED | listed("his her its their before mine yours"))
        return (
            Rewrite(words(clause.front, sides, as_object(subject), clause.end)) if is_free else None
        )
    shape = re.fullmatch(rf"(JJR|RBR JJ) IN {noun}", kinds)
    if not shape or has([subject, own], SCOPED | {"less", "better", "worse", "further"}):
        return None
    start = len(shape[1].split()) + 1
    other = Tree("NP", [Tree(tag, [word]) for word, tag in pairs[start:]])
    if own[start - 1] != "than" or own[-1] in listed("usual before ever mine yours his hers ours"):
        return None
    quality = own[1] if start == 3 else next(iter(getLemma(own[0], "ADJ")), own[0])
    verb = finite("be", other, clause.is_past)
    negated = words(verb, "not" if verb == "am" else "n't")
    denial = as_subject(other), negated, "as", quality, "as", as_object(subject)
    return Rewrite(words(clause.front, denial, clause.end))


def extraposed(tree: Tree) -> Rewrite | None:
    """`It is hard to learn French` and `Learning French is hard`."""
    own = words(tree)
    is_doing = tags(tree)[0] == "VBG" and tree.height() > 2 and labels(tree) == "S VP ."
    if is_doing and labels(tree[1]) in ("VBZ ADJP", "VBD ADJP") and len(tree[1].leaves()) <= 3:
        return Rewrite(words("it", tree[1], "to", lemma(own[0]), words(tree[0])[1:], own[-1]))
    if not (found := statement(tree)) or text(found[1]) != "it" or found[0].front:
        return None
    clause, _ = found
    rest, kinds = words(clause.rest), [tag for each in clause.rest for tag in tags(each)]
    if clause.base != "be" or "JJ" not in kinds[:3]:
        return None
    after = kinds.index("JJ") + 1
    is_open = rest[after - 1] in listed("clear unclear known unknown certain uncertain")
    if is_open and has(rest[after : after + 1], listed("who what why when where how whether")):
        said = detached([clause.helpers, clause.verb, rest[:after]])
        return Rewrite(words(rest[after:], said, clause.end), len(rest) <= 10, backwards=False)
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
        is_unique = holds([role], "JJS", "RBS") or has(role, listed("favorite first main last"))
        is_unique = is_unique or (lower(role)[0] == "the" and len(role.leaves()) > 3)
        is_unique = is_unique or (head_of(role)[0] in RELATIONS and len(role) > 1)
        is_unique = is_unique and head_of(role)[0] not in listed("son daughter same nephew niece")
        is_definite = lower(role)[0] == "the" or "POS" in tags(role) or tags(role)[0] == "PRP$"
        is_simple = "," not in words(role) and not holds([role], "SBAR", "CC")
        is_simple = is_simple and not (role is other and has(role, THIRD_PERSON))
        is_thing = set(tags(name)) <= {"NNP", "NNPS", "CC", ",", "``", "''"} or (
            lower(name)[0] == "the" and name.height() == 3
        )
        if is_unique and is_definite and is_simple and is_thing and len(role.leaves()) <= 14:
            verb = finite("be", other, clause.is_past)
            return Rewrite(words(clause.front, other, verb, subject, clause.end))
    return None
