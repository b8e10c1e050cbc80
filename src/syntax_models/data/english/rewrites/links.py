"""Rewrites that link two clauses in another way."""

import re

from nltk import Tree

from syntax_models.data.english.rewrites.clauses import (
    PEOPLE,
    SCOPED,
    STATES,
    Clause,
    Rewrite,
    Words,
    conjuncts,
    detached,
    has,
    head_of,
    inflected,
    is_name,
    is_person,
    is_pronoun,
    is_verb,
    labels,
    lemma,
    listed,
    lower,
    statement,
    subject_and_predicate,
    tags,
    text,
    without_commas,
    words,
)

_REPORTING = listed(
    "think guess suppose believe hope imagine assume hear suspect say know bet admit promise swear"
)
_STILL = listed("located situated based known found used named")
# Two things that last need not have come one after the other.
_LASTING = STATES - {"die", "become", "get"} | listed(
    "play work serve write teach sing dance direct produce use sit stand smile laugh hold talk"
)
_LIFE = listed("his her he she born died married lives lived graduated studied worked played")
_DONE = listed("released founded established built directed written produced published formed made")
_DESCRIBING = listed("located situated based founded established built released born formed opened")


def connective(tree: Tree) -> Rewrite | None:
    """`A, but B` and `Although A, B`; `A, so B` and `Because A, B`."""
    *parts, end = [child for child in tree if child.label() != ","] if tree.height() > 2 else [tree]
    if tree.label() != "S" or text(end) != ".":
        return None
    if len(parts) == 3 and labels(parts[::2]) == "S S" and text(parts[1]) in ("but", "so"):
        are_whole = all((own := subject_and_predicate(each)) and own[1] for each in parts[::2])
        is_apology = re.match(r"(i 'm sorry|i am sorry|excuse|not only)", text(parts[0]))
        is_purpose = text(parts[1]) == "so" and "," not in labels(tree)
        link = "although" if text(parts[1]) == "but" else "because"
        result = Rewrite(words(link, parts[0], ",", parts[2], end))
        return result if are_whole and not is_apology and not is_purpose else None
    link = {"although": "but", "though": "but", "because": "so"}.get(lower(tree)[0], "")
    if link and labels(parts) == "SBAR NP VP" and statement(parts[0][-1]):
        is_usual = lower(tree)[0] != "though"
        return Rewrite(words(parts[0][-1], ",", link, parts[1:], end), backwards=is_usual)
    return _despite(tree) or _because_so(tree)


def _despite(tree: Tree) -> Rewrite | None:
    """`He tried but failed` as `Despite trying, he failed`."""
    if not (found := _two_predicates(tree, "but")) or not is_verb(found[1][0]):
        return None
    subject, first, second, end = found
    if first[0].label() == "MD" or has(first, SCOPED | {"do", "did"}):
        return None
    doing = inflected(lemma(first[0]), "VBG"), first[1:]
    return Rewrite(words("despite", doing, ",", subject, second, end), backwards=False)


def _because_so(tree: Tree) -> Rewrite | None:
    """`It is so dark that I can't see` as `Because it is so dark, I can't see`."""
    own = words(tree)
    shape = re.match(r"((?:\S+ ){1,4}?VB[DZP] )RB (JJ|RB) (IN|DT) (PRP|NNP)", " ".join(tags(tree)))
    place = len(shape[1].split()) if shape else 0
    if not place or own[place : place + 3 : 2] != ["so", "that"] or "," in own:
        return None
    if own[place + 1] in listed("glad happy sorry sure proud afraid pleased sad worried excited"):
        return None  # The clause then gives the cause.
    return Rewrite(words("because", own[: place + 2], ",", own[place + 3 :]), backwards=False)


def _two_predicates(tree: Tree, link: str) -> tuple[Tree, Tree, Tree, Words] | None:
    """The subject, the two verb phrases that `link` joins, and the final mark."""
    parts = subject_and_predicate(tree)
    if not parts or parts[0] or parts[1] is None or len(parts[2]) > 1 or has(parts[1], SCOPED):
        return None
    found = conjuncts(parts[2][0])
    return (parts[1], found[0], found[2], parts[3]) if found and found[1] == link else None


def sequence(tree: Tree) -> Rewrite | None:
    """`She opened the door and left` as `After opening the door, she left`."""
    if not (found := _two_predicates(tree, "and")) or not is_person(found[0]):
        return None
    subject, first, second, end = found
    later = [word for word in words(second)[:1] if word not in ("then", "later")] + words(second)[
        1:
    ]
    is_told = first[0].label() == "VBD" and "VBD" in tags(second)[:2] and len(first) > 1
    if not is_told or has([first, later[:1]], SCOPED | {"also", "had"}) or not later:
        return None
    is_ordered = len(later) < len(words(second))
    verbs = {lemma(first[0]), lemma(later[0])}
    if lemma(first[0]) in ("be", "have") or not (is_ordered or verbs.isdisjoint(_LASTING)):
        return None
    if len(verbs) == 1 and not is_ordered:
        return None
    doing = inflected(lemma(first[0]), "VBG"), first[1:]
    return Rewrite(words("after", doing, ",", subject, later, end))


def addition(tree: Tree) -> Rewrite | None:
    """`He also sings` as `In addition, he sings`."""
    parts, own = subject_and_predicate(tree), words(tree)
    if not parts or parts[0] or parts[1] is None or "also" not in words(parts[2])[:2]:
        return None
    place = own.index("also", len(parts[1].leaves()))
    if has(own[place + 1 : place + 2], listed("known called")) or has(own[:place], SCOPED):
        return None
    return Rewrite(words("in addition ,", own[:place], own[place + 1 :]))


def _is_indefinite(phrase: Tree | list[Tree]) -> bool:
    return has(words(phrase)[:1], listed("a an"))


def apposition(tree: Tree) -> Rewrite | None:
    """`Sam is a sailor who served in Cuba` as `Sam, a sailor, served in Cuba`."""
    if (found := _two_predicates(tree, "and")) and not is_pronoun(found[0]):
        subject, first, second, end = found
        if lemma(first[0]) == "be" and labels(first[1:]) == "NP":
            return Rewrite(words(subject, ",", first[1:], ",", second, end))
        is_human = head_of(subject)[0] in PEOPLE or (
            is_name(subject) and has([first, second], _LIFE)
        )
        is_thing = lower(subject)[0] == "the" or lemma(first[0]) == "be"
        is_shared = len(first.leaves()) < 4 or has(words(second)[:1], listed("then later also"))
        if (is_human or is_thing) and not is_shared and "," not in words(subject):
            return Rewrite(
                words(subject, ",", "who" if is_human else "which", first, ",", second, end)
            )
    parts = subject_and_predicate(tree)
    if not parts or parts[0] or parts[1] is None or is_pronoun(parts[1]):
        return None
    subject, middle, end = parts[1], parts[2], parts[3]
    if labels(subject) == "NP , NP ," and is_name(subject[0]) and _is_indefinite(subject[2]):
        return Rewrite(words(subject[2], ",", subject[0], middle, end))
    clause = Clause.of(tree)
    if not clause or clause.base != "be" or clause.helpers or labels(clause.rest) != "NP":
        return None
    *before, last = clause.rest[0]
    noun, said = without_commas(before), words(last)
    if not _is_indefinite(noun) or "NNP" not in tags(subject):
        return None
    if last.label() == "SBAR" and said[0] in ("who", "which", "that") and labels(last[-1]) == "VP":
        said = detached(said[1:])
    elif last.label() == "VP" and said[0] in _STILL | _DONE:
        said = words("is" if said[0] in _STILL and not clause.is_past else "was", said)
    else:
        return None
    return Rewrite(words(subject, ",", noun, ",", said, end))


def reporting(tree: Tree) -> Rewrite | None:
    """`I think it's late` and `It's late, I think`."""
    if not (found := statement(tree)) or found[0].front or found[0].helpers:
        return None
    clause, subject = found
    rest, frame = clause.rest, clause.opening
    if clause.base == "be" and re.match(r"(sure|afraid) ", text(rest)) and text(subject) == "i":
        first, *rest = rest[0] if len(rest) == 1 else rest
        frame += words(first)
    elif clause.base not in _REPORTING or (text(subject) != "i" and clause.base != "say"):
        return None
    if labels(rest) != "SBAR" or text(rest[0][:-1]) not in ("", "that") or has(subject, SCOPED):
        return None
    inner = subject_and_predicate(rest[0][-1])
    if not inner or inner[1] is None or "," in words(rest):
        return None
    if lower(rest)[0] == "that" and tags(inner[1]) == ["NN"]:
        return None  # It may be `that shirt`.
    natural = len(words(rest)) <= 12 and (not clause.is_past or clause.base == "say")
    return Rewrite(words(rest[0][-1], ",", frame, clause.end), natural)


def participle(tree: Tree) -> Rewrite | None:
    """`He was born in Rome and died young` and `Born in Rome, he died young`."""
    parts = subject_and_predicate(tree)
    if not parts or (subject := parts[1]) is None or has(subject, SCOPED):
        return None
    front, _, middle, end = without_commas(parts[0]), *parts[1:]
    if labels(front) == "S" and lower(front)[0] in _DESCRIBING:
        is_state = lower(front)[0] in ("located", "situated", "based")
        be = ("are", "were") if head_of(subject)[1].endswith("S") else ("is", "was")
        return Rewrite(words(subject, be[not is_state], front, "and", detached(middle), end))
    if (found := _two_predicates(tree, "and")) and lemma(found[1][0]) == "be":
        _, first, second, _ = found
        is_shared = lower(second)[1:2] in (["by"], ["in"]) and lower(first)[1:2] != ["born"]
        if labels(first[1:]) == "VP" and tags(first)[1] == "VBN" and not is_shared:
            return Rewrite(words(first[1:], ",", subject, second, end))
    born = r"((?:[A-Z]\S* )+)-LRB- (born (?:(?!-[LR]RB-)\S+ )+)-RRB- ((?:is|was) .*)"
    if (aside := re.fullmatch(born, " ".join(words(tree)))) and re.search(r"\d{4}", aside[2]):
        return Rewrite(words(aside[2], ",", aside[1], aside[3]), backwards=False)
    return _participle_first(tree)


def _participle_first(tree: Tree) -> Rewrite | None:
    """`It is a film, made in Rome` as `Made in Rome, it is a film`."""
    clause = Clause.of(tree)
    if not clause or clause.base != "be" or labels(clause.rest) != "NP" or clause.helpers:
        return None
    *before, last = clause.rest[0]
    noun = without_commas(before)
    if labels([*noun, last]) != "NP VP" or tags(last)[0] != "VBN" or not _is_indefinite(noun):
        return None
    is_apart = len(before) > 1 or (lower(last)[0] in _DESCRIBING and len(words(noun)) > 3)
    result = Rewrite(words(last, ",", clause.opening, noun, clause.end), backwards=False)
    return result if is_apart else None
