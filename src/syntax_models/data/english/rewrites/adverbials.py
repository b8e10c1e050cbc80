"""Rewrites that move an adverbial phrase or clause."""

import re

from nltk import Tree

from syntax_models.data.english.rewrites.clauses import (
    SCOPED,
    THIRD_PERSON,
    Clause,
    Rewrite,
    detached,
    has,
    head_of,
    holds,
    is_name,
    labels,
    lemma,
    listed,
    lower,
    phrases,
    statement,
    subject_and_predicate,
    tags,
    text,
    without_commas,
    words,
)

_TIMES = listed(
    """yesterday today tomorrow tonight morning afternoon evening night noon midnight day days week
    weeks weekend weekends month months year years hour hours minutes century decade season spring
    summer autumn winter monday tuesday wednesday thursday friday saturday sunday mondays sundays
    january february march april may june july august september october november december o'clock
    a.m. p.m. christmas time times moment future past while childhood beginning bc ad"""
)
_CLOCK = re.compile(r"(1\d|20)\d\ds?|\d\d?:\d\d")
_WHEN = listed("in on at for since from between by around over until throughout")
_WHERE = listed("in at on near behind under across outside inside beside")
_ALWAYS = re.compile(
    r"(after|before|during|despite|unlike|because of|due to|according to|thanks to|instead of"
    r"|in spite of|as a result|in addition|as of|following|prior to) "
)
_ADVERBS = listed(
    """now then recently lately sometimes later today yesterday tomorrow suddenly finally
    eventually usually occasionally currently originally initially previously subsequently
    afterwards nowadays fortunately unfortunately apparently actually obviously gradually"""
)
_LINKS = re.compile(
    r"(if|when|because|although|though|while|before|after|since|unless|once|whenever"
    r"|as soon as|even if|even though|in order to|every time|now that) "
)
# After these verbs, `if` and `when` open an object.
_ASKING = listed(
    "know ask find wonder see check tell remember forget decide mind care doubt say show"
)
_SCENES = listed(
    """restaurant park kitchen school hotel party meeting way exam test library beach office garden
    station airport street store country town class dream concert church supermarket home work
    yard forest distance dark end middle episode film series book novel final election war"""
)
_STANCE = re.compile(
    r"(in my \w+|as far as i .*|in fact|for (example|instance)|of course|to be \w+|however"
    r"|to tell (you )?the truth|as (was )?expected|by the way|at first|at last|in general) "
)
_DAY = re.compile(
    r"(?<= )(yesterday|today|tomorrow|tonight|(yesterday|tomorrow|last|next|this|every) "
    r"(morning|afternoon|evening|night|day|week|weekend|month|year|summer|winter|\w+day))$"
)
_TAKES_TO = listed(
    """be have want need seem appear try ask tell wait look decide agree plan begin start continue
    expect hope call apply arrange turn set get go come use take refuse promise vote rely depend"""
)
_NEEDS_A_TIME = listed("be last date range set spend take live stay remain depend believe")
_NEEDS_A_PLACE = listed(
    """be put place keep leave set spend invest have include locate base bury live stay last look
    take name believe depend result involve interest arrive wait date range count call situate
    find lie stand sit remain get go come throw hit shoot kick stab kiss"""
)


def is_time(phrase: Tree) -> bool:
    if phrase.label() == "ADVP":
        return lower(phrase)[-1] in ("ago", "later") and len(phrase.leaves()) > 1
    if phrase.label() != "NP":
        return False
    head, own = head_of(phrase)[0], lower(phrase)
    is_date = has(phrase, _TIMES) and set(tags(phrase)) <= {"NNP", "CD", ",", "CC", "TO"}
    return head in _TIMES or is_date or all(_CLOCK.fullmatch(w) or w in ("and", "--") for w in own)


def _fit(clause: Clause, place: int) -> bool | None:
    """Whether a phrase after the verb is natural in front; None if it cannot go there."""
    phrase, own = clause.rest[place], text(clause.rest[place]) + " "
    label, others = phrase.label(), len(without_commas(clause.rest)) > 1
    if has(phrase, SCOPED - {"every", "even"}) and label != "SBAR":
        return None
    if label == "SBAR" and _LINKS.match(own):
        is_object = own.startswith(("if", "when")) and (
            clause.base in _ASKING or has(clause.rest[:place], listed("sure certain clear idea"))
        )
        is_scoped = clause.is_negated and own.startswith("because")
        return None if is_object or is_scoped or (clause.base == "be" and not others) else True
    if label == "S" and own.startswith("to ") and place and clause.base not in _TAKES_TO:
        is_purpose = clause.rest[place - 1].label() in ("PP", "ADVP") and not clause.is_negated
        return True if is_purpose and not clause.is_passive else None
    if own in ("at first ", "at last "):
        return True
    if clause.base in _NEEDS_A_TIME and not others:
        return None
    if label == "ADVP" and own.strip() in _ADVERBS:
        return True
    if is_time(phrase):
        starts = own.split()[0] in listed("last next this every yesterday today tomorrow tonight")
        return (others or clause.base != "bear") if starts or label == "ADVP" else None
    if label != "PP":
        return None
    if _ALWAYS.match(own):
        return None if clause.is_negated or clause.base in ("look", "name", "run") else True
    link, inner = own.split()[0], phrase[-1]
    if link in _WHEN and inner.label() == "NP" and is_time(inner):
        is_span = link in ("for", "until", "by") or own.startswith(("in a ", "since"))
        if is_span and (clause.is_negated or not others):
            return None
        is_idiom = text(inner) == "time" or clause.base in ("set", "schedule", "date", "last")
        is_long = link != "for" or not has(inner, listed("tomorrow today tonight next this"))
        return None if is_idiom else is_long and (others or clause.base != "bear")
    if (
        link == "from"
        and has(phrase, listed("to until"))
        and any(map(_CLOCK.fullmatch, own.split()))
    ):
        return True
    is_scene = link in _WHERE and inner.label() == "NP" and head_of(inner)[0] in _SCENES
    is_free = text(clause.subject or "") == "there" or clause.base not in _NEEDS_A_PLACE
    if is_scene and is_free and place and not has(inner, THIRD_PERSON) and len(own.split()) <= 5:
        return True
    if link not in _WHERE or inner.label() != "NP" or clause.base in _NEEDS_A_PLACE:
        return None
    if is_name(inner):
        return link in ("in", "at") and labels(clause.rest[:1]) == "NP" and place > 0
    return False if lower(inner)[0] == "the" and not clause.is_negated else None


def fronted(tree: Tree) -> Rewrite | None:
    clause = Clause.of(tree)
    if not clause or clause.front:
        return _adverb_first(tree)
    fits = {n: fit for n in range(len(clause.rest)) if (fit := _fit(clause, n)) is not None}
    if clause.subject is None:  # Before a command, only a clause sounds right.
        fits = {n: fit and clause.rest[n].label() == "SBAR" for n, fit in fits.items()}
    if not fits:
        return _adverb_first(tree) or _fronted_from_within(clause)
    place = max(fits, key=lambda n: (fits[n], n))
    before, after = without_commas(clause.rest[:place]), clause.rest[place + 1 :]
    if holds(before, "S", "SBAR", "VP") and clause.rest[place].label() != "SBAR":
        return None  # The phrase may belong to that clause.
    if "SBAR" in labels(after) or (labels(after[:1]) in ("PP", "ADVP") and is_time(after[0][-1])):
        return None
    moved = words(clause.rest[place], ",", clause.opening, before, after, clause.end)
    return Rewrite(moved, fits[place])


def _adverb_first(tree: Tree) -> Rewrite | None:
    """One that stands among the first verbs."""
    parts = subject_and_predicate(tree)
    if not parts or parts[0] or parts[1] is None:
        return None
    said = words(parts[2])
    place = int(lemma(said[0]) in ("be", "have", "will", "can") and len(said) > 2)
    if said[place] not in _ADVERBS or has([parts[1], said[:3]], SCOPED):
        return None
    return Rewrite(words(said.pop(place), ",", parts[1], said, parts[3]))


def _fronted_from_within(clause: Clause) -> Rewrite | None:
    """A time or a place that the parser has tied to the last noun, or to an infinitive."""
    if clause.subject is None:
        return None
    rest = words(clause.rest)
    is_meant = clause.base in ("go", "have", "need", "want", "like") and not clause.is_past
    is_near = not holds(clause.rest, "SBAR") and (is_meant or not holds(clause.rest, "VP"))
    if (day := _DAY.search(text(rest))) and is_near and "," not in rest:
        count = len(day[0].split())
        if tags(Tree("VP", clause.rest))[-count - 1] not in ("IN", "TO", "DT", "CC"):
            return Rewrite(words(rest[-count:], ",", clause.opening, rest[:-count], clause.end))
    if text(clause.subject) == "there" and labels(clause.rest) == "NP" and is_near:
        *thing, place = clause.rest[0]
        if thing and place.label() == "PP" and lower(place)[0] in _WHERE:
            is_free = not has(place, SCOPED | THIRD_PERSON) and not has(thing, listed("point use"))
            return (
                Rewrite(words(place, ",", clause.opening, thing, clause.end)) if is_free else None
            )
    node = clause.rest[-1] if clause.rest and clause.base != "be" else None
    while node is not None and node.label() in ("PP", "NP") and node.height() > 3:
        last = node[-1]
        is_date = last.label() == "PP" and lower(last)[0] in ("in", "on") and is_time(last[-1])
        if is_date and len(node) == 2 and tags(node[0])[-1] == "NNP" and not is_time(node[0]):
            kept = words(clause.rest)[: -len(last.leaves())]
            return Rewrite(words(last, ",", clause.opening, kept, clause.end))
        node = last
    return None


def plain(tree: Tree) -> Rewrite | None:
    if not (parts := subject_and_predicate(tree)):
        return _question_first(tree)
    front, subject, middle, end = without_commas(parts[0]), *parts[1:]
    if len(front) != 1:
        return None
    phrase, own, main = front[0], text(front) + " ", words(subject or "", middle)
    if _STANCE.fullmatch(own) and not holds(middle, "SBAR", "CC"):
        return Rewrite(words(main, "," * (own[:3] != "at "), phrase, end))
    if phrase.label() == "ADVP" and own.strip() in _ADVERBS - {"then"} and subject is not None:
        return _adverb_inside(phrase, tree)
    is_clause = phrase.label() == "SBAR" and bool(_LINKS.match(own))
    is_phrase = phrase.label() == "PP" and not re.match(r"(of|in fact|for ex|for ins|as a re)", own)
    if not (is_clause or is_phrase or is_time(phrase)) or has(phrase, listed("course")):
        return None
    is_loose = bool(re.match(r"if|although|though|unless|even|according|despite", own))
    if "CC" in labels(middle[-1]).split() or (not is_loose and holds(middle, "S", "SBAR")):
        # At the end, it would belong to the last clause.
        is_date = is_time(phrase) or (is_phrase and is_time(phrase[-1]))
        count = len(words(subject or "", middle[:-1])) + _first_clause_length(middle[-1])
        fits = is_date and count < len(main) and not has(main[:count], SCOPED)
        return Rewrite(words(main[:count], phrase, main[count:], end)) if fits else None
    if has(middle, SCOPED) and own.startswith(("because", "for ", "due ")):
        return None
    moved, is_sound = words(phrase), "," not in words(middle)
    if subject is not None and has(main, THIRD_PERSON) and "NNP" in tags(phrase):
        # A pronoun cannot come before the name that it stands for, so the two change places.
        inner = statement(phrase[-1]) if is_clause else None
        is_same = text(subject) in ("he", "she") or (
            text(subject) == "it" and "VBN" in tags(middle[-1])[:2]
        )
        if inner and is_same and tags(inner[1])[-1] == "NNP" and inner[1].height() == 3:
            moved = words(phrase[:-1], inner[0].front, subject, inner[0].predicate)
            main = words(inner[1], detached(middle))
        elif is_clause or "POS" in tags(phrase):
            is_sound = False
    comma = "," * bool(re.match(r"although|though|according", own))
    is_long = is_phrase and not (_ALWAYS.match(own) or is_time(phrase[-1]))
    return Rewrite(words(main, comma, moved, end), not is_long, is_sound)


def _first_clause_length(phrase: Tree) -> int:
    """A verb phrase's words up to its second clause, or all of them if there is no clean cut."""
    whole, count = len(phrase.leaves()), 0
    for place, child in enumerate(phrase):
        is_cut = child.label() in ("SBAR", "CC", ",") or (child.label() == "S" and place > 1)
        if is_cut and place:
            is_object = child.label() == "S" and phrase[place - 1].label() != "PP"
            is_bare = child.label() == "SBAR" and len(child) == 1
            return (
                whole if is_object or is_bare or (count == 1 and child.label() != "SBAR") else count
            )
        if holds([child], "S", "SBAR"):
            inner = _first_clause_length(child) if child.label() == "VP" else whole
            return count + inner if inner < len(child.leaves()) else whole
        count += len(child.leaves())
    return whole


def _question_first(tree: Tree) -> Rewrite | None:
    """`If I go, do I need a visa?` as `Do I need a visa if I go?`."""
    own = words(tree)
    if own.count(",") != 1 or not re.match(r"(if|when|before|after) (i|you|we|my) ", text(own)):
        return None
    place = own.index(",")
    asks = re.match(r"(wh\w+|how|do|does|can|will|would|should|is|could) ", text(own[place + 1 :]))
    return (
        Rewrite(words(own[place + 1 : -1], own[:place], "?")) if asks and own[-1] in ".?" else None
    )


def reordered(tree: Tree) -> Rewrite | None:
    """A date changes places with the place beside it, or starts the second of two verb phrases."""
    for before, phrase, after in phrases(tree, "VP"):
        dates = [
            n
            for n, child in enumerate(phrase)
            if child.label() == "PP" and lower(child)[0] in ("in", "on") and is_time(child[-1])
        ]
        if len(dates) != 1 or has(phrase, SCOPED):
            continue
        place, others = dates[0], [each for n, each in enumerate(phrase) if n != dates[0]]
        if before[-1:] == ["and"] and phrase[0].label() == "VBD" and len(others) > 1:
            return Rewrite(words(before, phrase[place], others, after), backwards=False)
        for other in place - 1, place + 1:
            beside = phrase[other : other + 1]
            is_site = labels(beside) == "PP" and lower(beside)[0] in ("in", "at")
            if is_site and is_name(beside[0][-1]):
                start = min(place, other)
                swapped = phrase[:start], phrase[start + 1], phrase[start], phrase[start + 2 :]
                return Rewrite(words(before, swapped, after))
    return None


def _adverb_inside(adverb: Tree, tree: Tree) -> Rewrite | None:
    if not (found := statement(tree)) or found[0].is_negated:
        return None
    clause, subject = found
    verbs = words(clause.helpers, clause.verb)
    if text(adverb) in ("today", "yesterday", "tomorrow", "now", "nowadays", "lately"):
        is_simple = not holds(clause.rest, "S", "SBAR")
        return Rewrite(words(subject, verbs, clause.rest, adverb, clause.end), forwards=is_simple)
    place = int(bool(clause.auxiliaries) or clause.base == "be")
    return Rewrite(words(subject, verbs[:place], adverb, verbs[place:], clause.rest, clause.end))
