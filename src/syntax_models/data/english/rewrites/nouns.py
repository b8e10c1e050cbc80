"""Rewrites within a noun phrase."""

import re

from nltk import Tree

from syntax_models.data.english.rewrites.adverbials import is_time
from syntax_models.data.english.rewrites.clauses import (
    PEOPLE,
    RELATIONS,
    Rewrite,
    detached,
    head_of,
    inflected,
    is_name,
    is_plural,
    is_pronoun,
    labels,
    lemma,
    listed,
    lower,
    phrases,
    tags,
    text,
    words,
)

_ONE_OF_MANY = listed(
    """tributary member relative friend suburb student founder subsidiary district classmate
    colleague neighbor branch resident descendant supporter fan pupil cousin ward"""
)
_OWNERS = {"mine": "my", "yours": "your", "his": "his", "hers": "her", "ours": "our"}
_SITES = listed(
    """town village city mountain river lake station school municipality district suburb island
    community park airport church museum hotel university college settlement township county
    neighborhood commune stadium building castle temple hospital port valley peak place locality"""
)
# `This is a big mistake` is not `This mistake is big`.
_NO_TOPIC = listed("mistake deal surprise pity shame friend time one thing point way lie start day")


def possessive(tree: Tree) -> Rewrite | None:
    """`the capital of France` and `France's capital`."""
    for before, phrase, after in phrases(tree, "NP"):
        if phrase.height() < 4:
            continue
        if head_of(phrase)[0] not in RELATIONS or after[:1] in ([","], ["and"], ["of"], ["who"]):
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
            natural = len(owner) > 1 and head_of(phrase)[0] not in PEOPLE
            return Rewrite(words(before, "the", phrase[1:], "of", owner, after), natural)
    return None


def partitive(tree: Tree) -> Rewrite | None:
    """`a member of the club` as `one of the members of the club`."""
    for before, phrase, after in phrases(tree, "NP"):
        if not labels(phrase).startswith("NP PP") or lower(phrase[1])[0] != "of":
            continue
        (article, *kind), owner = words(phrase[0]), words(phrase[1:])
        if article in ("a", "an") and kind and kind[-1] in _ONE_OF_MANY and "and" not in kind:
            many = *kind[:-1], inflected(kind[-1], "NNS")
            if len(owner) == 2 and owner[1] in _OWNERS:
                return Rewrite(words(before, "one of", _OWNERS[owner[1]], many, after))
            return Rewrite(words(before, "one of the", many, owner, after))
    return None


def predicative(tree: Tree) -> Rewrite | None:
    """`This is a heavy box` as `This box is heavy`."""
    own = words(tree)
    if own[0] not in ("this", "that") or own[-2] in _NO_TOPIC or own[2] not in ("a", "an"):
        return None
    if (
        not re.fullmatch(r"DT VB[ZD] DT (RB )?JJ NN \.", " ".join(tags(tree)))
        or lemma(own[1]) != "be"
    ):
        return None
    return Rewrite(words(own[0], own[-2], detached(own[1]), own[3:-2], own[-1]))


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
    for before, phrase, after in phrases(tree, "NP"):
        is_site = phrase.height() == 3 and lower(phrase)[-1] in _SITES
        is_said = before[-1:] == ["is"] and lower(phrase)[0] in ("a", "an")
        if is_site and is_said and after[:1] in (["in"], ["on"], ["near"]):
            return Rewrite(words(before, phrase, "that is located", after), backwards=False)
    return None
