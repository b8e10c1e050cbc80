"""Rewrites that move an adverbial phrase or clause, or link two clauses in another way."""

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
    is_pronoun,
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

_TIMES = listed(
    """yesterday today tomorrow tonight morning afternoon evening night noon midnight day days week
    weeks weekend weekends month months year years hour hours minutes century decade season spring
    summer autumn winter monday tuesday wednesday thursday friday saturday sunday mondays sundays
    january february march april may june july august september october november december o'clock
    a.m. p.m. christmas time times moment future past while childhood beginning"""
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
_NEEDS_A_TIME = listed("be last date range set spend take live stay remain depend believe")
_NEEDS_A_PLACE = listed(
    """be put place keep leave set spend invest have include locate base bury live stay last look
    take name believe depend result involve interest arrive wait date range count call situate
    find lie stand sit remain get go come throw hit shoot kick stab kiss"""
)
_REPORTING = listed("think guess suppose believe hope imagine assume hear suspect say know bet")
_STATES = listed("located situated based founded established built released born formed opened")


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
        return None if is_idiom else link != "for" and (others or clause.base != "bear")
    if (
        link == "from"
        and has(phrase, listed("to until"))
        and any(map(_CLOCK.fullmatch, own.split()))
    ):
        return True
    if link not in _WHERE or inner.label() != "NP" or clause.base in _NEEDS_A_PLACE:
        return None
    if is_name(inner):
        return link in ("in", "at") and labels(clause.rest[:1]) == "NP" and place > 0
    return False if lower(inner)[0] == "the" and not clause.is_negated else None


def fronted(tree: Tree) -> Rewrite | None:
    clause = Clause.of(tree)
    if not clause or clause.front:
        return None
    fits = {n: fit for n in range(len(clause.rest)) if (fit := _fit(clause, n)) is not None}
    if clause.subject is None:  # Before a command, only a clause sounds right.
        fits = {n: fit and clause.rest[n].label() == "SBAR" for n, fit in fits.items()}
    if not fits:
        return _fronted_from_within(clause)
    place = max(fits, key=lambda n: (fits[n], n))
    before, after = without_commas(clause.rest[:place]), clause.rest[place + 1 :]
    if holds(before, "S", "SBAR", "VP") and clause.rest[place].label() != "SBAR":
        return None  # The phrase may belong to that clause.
    if "SBAR" in labels(after) or (labels(after[:1]) in ("PP", "ADVP") and is_time(after[0][-1])):
        return None
    moved = words(clause.rest[place], ",", clause.opening, before, after, clause.end)
    return Rewrite(moved, fits[place])


def _fronted_from_within(clause: Clause) -> Rewrite | None:
    """An adverb before the verb, or a date that the parser has tied to a name."""
    if clause.subject is None:
        return None
    for adverb in clause.helpers:
        if text(adverb) in _ADVERBS and not clause.is_negated:
            others = [each for each in clause.helpers if each is not adverb]
            rest = clause.subject, others, clause.verb, clause.rest, clause.end
            return Rewrite(words(adverb, ",", rest))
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
        return None
    front, subject, middle, end = without_commas(parts[0]), *parts[1:]
    if len(front) != 1 or "CC" in labels(middle[-1]).split():
        return None
    phrase, own, main = front[0], text(front) + " ", words(subject or "", middle)
    if phrase.label() == "ADVP" and own.strip() in _ADVERBS - {"then"} and subject is not None:
        return _adverb_inside(phrase, tree)
    is_clause = phrase.label() == "SBAR" and bool(_LINKS.match(own))
    is_phrase = phrase.label() == "PP" and not re.match(r"(of|in fact|for ex|for ins|as a re)", own)
    if not (is_clause or is_phrase or is_time(phrase)) or has(phrase, listed("course")):
        return None
    is_loose = bool(re.match(r"if|although|though|unless|even|according|despite", own))
    if not is_loose and holds(middle, "S", "SBAR"):
        return None  # At the end, it would belong to the last clause.
    if has(middle, SCOPED) and own.startswith(("because", "for ", "due ")):
        return None
    moved, is_sound = words(phrase), "," not in words(middle)
    if subject is not None and has(main, THIRD_PERSON) and "NNP" in tags(phrase):
        # A pronoun cannot come before the name that it stands for, so the two change places.
        inner = statement(phrase[-1]) if is_clause else None
        if inner and text(subject) in ("he", "she") and is_name(inner[1]):
            moved = words(phrase[:-1], inner[0].front, subject, inner[0].predicate)
            main = words(inner[1], detached(middle))
        elif is_clause or "POS" in tags(phrase):
            is_sound = False
    comma = "," * bool(re.match(r"although|though|according", own))
    is_long = is_phrase and not (_ALWAYS.match(own) or is_time(phrase[-1]))
    return Rewrite(words(main, comma, moved, end), not is_long, is_sound)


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
    return None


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
    natural = len(words(rest)) <= 12 and (not clause.is_past or clause.base == "say")
    return Rewrite(words(rest[0][-1], ",", frame, clause.end), natural)


def participle(tree: Tree) -> Rewrite | None:
    """`He was born in Rome and died young` and `Born in Rome, he died young`."""
    parts = subject_and_predicate(tree)
    if not parts or (subject := parts[1]) is None or has(subject, SCOPED):
        return None
    front, _, middle, end = without_commas(parts[0]), *parts[1:]
    if labels(front) == "S" and lower(front)[0] in _STATES:
        is_state = lower(front)[0] in ("located", "situated", "based")
        be = ("are", "were") if head_of(subject)[1].endswith("S") else ("is", "was")
        return Rewrite(words(subject, be[not is_state], front, "and", detached(middle), end))
    if front or len(middle) > 1:
        return None
    halves = [child for child in middle[0] if child.label() != ","]
    if labels(halves) == "VP CC VP" and text(halves[1]) == "and" and lemma(halves[0][0]) == "be":
        is_finite = tags(halves[2])[0] in ("VBD", "VBZ", "VBP", "MD")
        if not is_finite or (
            lower(halves[2])[1:2] in (["by"], ["in"]) and lower(halves[0])[1:2] != ["born"]
        ):
            return None
        if labels(halves[0][1:]) == "VP" and tags(halves[0])[1] == "VBN":
            return Rewrite(words(halves[0][1:], ",", subject, halves[2], end))
        if labels(halves[0][1:]) == "NP" and not is_pronoun(subject):
            return Rewrite(words(subject, ",", halves[0][1:], ",", halves[2], end), backwards=False)
    return _participle_first(tree)


def _participle_first(tree: Tree) -> Rewrite | None:
    """`It is a film, made in Rome` as `Made in Rome, it is a film`."""
    clause = Clause.of(tree)
    if not clause or clause.base != "be" or labels(clause.rest) != "NP" or clause.helpers:
        return None
    *before, last = clause.rest[0]
    noun = without_commas(before)
    if (
        labels([*noun, last]) != "NP VP"
        or tags(last)[0] != "VBN"
        or lower(noun)[0] not in ("a", "an")
    ):
        return None
    is_apart = len(before) > 1 or (lower(last)[0] in _STATES and len(words(noun)) > 3)
    result = Rewrite(words(last, ",", clause.opening, noun, clause.end), backwards=False)
    return result if is_apart else None
