"""Rewrites that say in another way what is possible, needed or denied."""

from nltk import Tree

from syntax_models.data.english.rewrites.clauses import (
    SCOPED,
    STATES,
    Rewrite,
    Words,
    as_object,
    finite,
    has,
    holds,
    in_full,
    inflected,
    is_person,
    is_verb,
    labels,
    lemma,
    listed,
    lower,
    statement,
    text,
    without_commas,
    words,
)

_NO_ABILITY = listed("be have help believe stand wait bear imagine care agree blame say tell thank")
_NO_DUTY = listed("be have admit say confess know wonder think feel")
_ANY = {"any": "no", "anything": "nothing", "anybody": "nobody", "anyone": "no one"}
_NO = {"no": "any", "nothing": "anything", "nobody": "anybody"}


def likely(tree: Tree) -> Rewrite | None:
    """`Tom is probably asleep` and `It's likely that Tom is asleep`."""
    if not (found := statement(tree)) or found[0].front:
        return None
    own = words(tree)
    place = own.index("probably") if "probably" in own else -1
    if 0 < place <= len(found[0].opening) and not has(own[:place], SCOPED):
        return Rewrite(words("it 's likely that", own[:place], own[place + 1 :]))
    return None


def possible(tree: Tree) -> Rewrite | None:
    """`Tom might come`, or `Maybe Tom will come`, as `It's possible that Tom will come`."""
    own = words(tree)
    if text(own[:2]) in ("can i", "can we") and own[-1] == "?" and len(own) > 4:
        is_plain = own[2] not in listed("help ask have be really ever") and not has(
            own, SCOPED | {",", "please"}
        )
        asked = "is it possible for", as_object(Tree("NP", own[1:2])), "to", own[2:]
        return Rewrite(words(asked)) if is_plain else None
    if not (found := statement(tree)) or has(found[1], SCOPED):
        return None
    clause, subject = found
    modal, *more = lower(clause.helpers) or [""]
    if text(without_commas(clause.front)) in ("maybe", "perhaps"):
        said = words(subject, clause.helpers, clause.verb)
        is_advice = modal in ("should", "could", "can", "'d") or "better" in more
        result = Rewrite(words("it 's possible that", said, clause.rest, clause.end))
        return None if is_advice else result
    is_leave = modal == "may" and (text(subject) in ("you", "i", "we") or clause.is_passive)
    if modal not in ("may", "might") or clause.front or is_leave or text(subject) == "there":
        return None
    if more == ["have"]:
        verbs = words(finite(clause.base, subject, past=True))
    elif more or clause.base in ("want", "as") or has(clause.rest, listed("if but well")):
        return None
    elif clause.base in ("be", "have", "know", "need") and not has(
        clause.rest, listed("able late")
    ):
        verbs = words(finite(clause.base, subject, past=False))
    else:
        verbs = words("will", clause.verb)
    return Rewrite(words("it 's possible that", subject, verbs, clause.rest, clause.end))


def necessary(tree: Tree) -> Rewrite | None:
    """`She has to pay` as `It's necessary for her to pay`, and the same with `no need`."""
    if not (found := statement(tree)) or not is_person(found[1]) or found[0].front:
        return None
    clause, subject = found
    helpers, doing = lower(clause.helpers), words(clause.rest)
    is_denied = len(helpers) == 2 and lemma(helpers[0]) == "do" and helpers[1] in ("n't", "not")
    if helpers == ["must"] and clause.base not in STATES:
        doing = words("to", clause.verb, doing)
    elif clause.base not in ("have", "need") or (helpers and not is_denied):
        return None
    if len(doing) < 2 or doing[0] != "to" or (doing[1] in _NO_DUTY and not is_denied):
        return None
    be = "was" if clause.is_past else "'s"
    frame = ("there", be, "no need") if is_denied else ("it", be, "necessary")
    return Rewrite(words(frame, "for", as_object(subject), doing, clause.end))


def able(tree: Tree) -> Rewrite | None:
    """`He can't answer` as `He isn't able to answer`."""
    if not (found := statement(tree)) or found[0].base in _NO_ABILITY:
        return None
    clause, subject = found
    modal, *more = lower(clause.helpers) or [""]
    if not (is_person(subject) or has(subject, listed("nobody one"))) or text(subject) == "you":
        return None
    is_past = modal == "could" and bool(more) and not has(tree, listed("if would"))
    if more not in ([], ["n't"], ["not"]) or not (modal in ("can", "ca") or is_past):
        return None
    if not more and (text(subject) in ("we", "i") or has(tree, listed("if"))):
        return None  # That is more often an offer.
    be = finite("be", subject, is_past)
    verbs = _denied(be) if more else words(be)
    return Rewrite(
        words(clause.front, subject, verbs, "able to", clause.verb, clause.rest, clause.end)
    )


def negative(tree: Tree) -> Rewrite | None:
    """`has no money` and `doesn't have any money`; `no longer` and `not anymore`."""
    if not (found := statement(tree)):
        return None
    clause, subject = found
    verbs, rest = words(clause.auxiliaries, clause.verb), words(clause.rest)
    adverbs = text([each for each in clause.helpers if not is_verb(each)])
    if clause.base == "be" and not adverbs:
        count = 2 if text(rest[:2]) == "no longer" else int(has(rest[:1], listed("n't not")))
        adverbs, rest = text(rest[:count]), rest[count:]
    is_simple = not holds(clause.rest, "SBAR") and "," not in rest
    has_object = labels(clause.rest[:1]) == "NP" and clause.base != "be"
    first = rest[0] if rest and (has_object or text(subject) == "there") else ""
    verbs[0] = in_full(verbs[0], verbs[1:])
    if adverbs in ("n't", "not"):
        if len(verbs) > 1 and lemma(verbs[0]) == "do":
            verbs = words(finite(clause.base, subject, clause.is_past))
        place = int(len(verbs) > 1 or clause.base == "be")
        if first in _ANY and rest[1:2] != ["of"]:
            said = words(verbs, _ANY[first], rest[1:])
        elif rest[-1:] == ["anymore"] and is_simple and not has(rest, SCOPED):
            said = words(verbs[:place], "no longer", verbs[place:], rest[:-1])
        else:
            return None
        return Rewrite(words(clause.front, subject, said, clause.end))
    if len(verbs) == 1 and clause.base != "be":
        verbs = words(finite("do", subject, clause.is_past), clause.base)
    if adverbs == "no longer" and is_simple:
        rest = [*rest, "anymore"]
    elif not adverbs and first in _NO and not has(rest[1:2], listed("one less fewer use doubt")):
        rest = [_NO[first], *rest[1:]]
    else:
        return None
    return Rewrite(words(clause.front, subject, _denied(verbs[0]), verbs[1:], rest, clause.end))


def _denied(helper: str) -> Words:
    if helper in ("am", "may", "might", "shall"):
        return [helper, "not"]
    return [{"can": "ca", "will": "wo"}.get(helper, helper), "n't"]


def raised(tree: Tree) -> Rewrite | None:
    """`Tom seems to be ill` and `It seems that Tom is ill`."""
    if not (found := statement(tree)) or found[0].base not in ("seem", "appear"):
        return None
    clause, subject = found
    if clause.helpers or labels(clause.rest) != "S" or not text(clause.rest).startswith("to "):
        return None
    verb, *rest = words(clause.rest)[1:]
    if text(subject) == "there" or has(subject, SCOPED) or not rest or verb == "have":
        return None
    seems = inflected(clause.base, "VBD" if clause.is_past else "VBZ")
    verb = finite(verb, subject, clause.is_past)
    return Rewrite(words(clause.front, "it", seems, "that", subject, verb, rest, clause.end))
