"""Rewrites that give a verb's arguments other places."""

from nltk import Tree

from syntax_models.data.english.rewrites.adverbials import is_time
from syntax_models.data.english.rewrites.clauses import (
    SCOPED,
    Clause,
    Rewrite,
    Words,
    as_object,
    as_subject,
    finite,
    has,
    head_of,
    holds,
    in_full,
    inflected,
    is_name,
    is_pronoun,
    is_verb,
    labels,
    lemma,
    listed,
    lower,
    statement,
    tags,
    text,
    words,
)

_NO_PASSIVE = listed(
    """be have get become cost weigh resemble lack fit suit mean wish last seem look feel sound
    remain stay turn go come walk run fly travel live sleep wait measure equal total number marry
    let matter arrive return fall die happen smell taste appear prove grow rank span say
    star"""
)
_AWKWARD_PASSIVE = listed(
    """want like need know do take make meet leave enter reach join try speak enjoy hate love miss
    lose keep attend visit play spend wear hear see understand remember forget study learn tell
    ask call serve begin start finish contain include receive feature hold give pay think believe"""
)
_BOUND = listed(
    """my your his her its our their myself yourself himself herself itself ourselves themselves
    yourselves other own"""
)
_NO_AGENT = listed(
    """car bus train plane air sea mail email phone hand chance accident mistake far way name birth
    law nature default means then now itself heart profession road rail boat point vote percent"""
)
_TO_VERBS = listed("give send show lend hand offer sell teach bring pass owe mail award loan")
_FOR_VERBS = listed("buy bake cook build knit fetch pour")
_IDIOMS = listed(
    """call hand break ride lift try chance look hug kiss ring idea second minute moment time
    headache lesson birth way rise thought trouble smile shot favor"""
)
_PARTICLES = listed("on off up down back away")


def passive(tree: Tree) -> Rewrite | None:
    if not (found := statement(tree)):
        return None
    clause, subject = found
    particle = clause.rest[:1] if labels(clause.rest[:1]) == "PRT" else []
    rest = clause.rest[len(particle) :]
    if labels(rest[:1]) != "NP" or clause.is_passive or clause.base in _NO_PASSIVE:
        return None
    thing, *rest = rest
    if (
        has([subject, thing], SCOPED)
        or has(thing, _BOUND - (listed("my your our") if not is_pronoun(subject) else set()))
        or text(subject) in ("it", "there")
        or is_time(thing)
        or (labels(rest[:1]) == "NP" and not is_time(rest[0]))
        or labels(rest[:1]) in ("S", "SBAR", "ADJP", "VP")
        or "," in words(thing)
        or (is_pronoun(thing) and is_pronoun(subject) and clause.base in _AWKWARD_PASSIVE)
    ):
        return None
    helpers = _passive_helpers(clause, thing)
    if helpers is None:
        return None
    # A phrase that the verb selects stays beside it, and the agent comes before the others.
    near = rest[:1] if labels(rest[:1]) == "PRT" or text(rest[:1]).startswith("to ") else []
    verb = inflected(clause.base, "VBN")
    agent = "by", as_object(subject)
    result = words(clause.front, as_subject(thing), helpers, verb, particle, near, agent)
    natural = not is_pronoun(subject) and clause.base not in _AWKWARD_PASSIVE
    natural = natural and len(thing.leaves()) <= 9 and not holds([thing], "S", "SBAR", "VP")
    return Rewrite(words(result, rest[len(near) :], clause.end), natural)


def _passive_helpers(clause: Clause, subject: Tree) -> Words | None:
    kinds = " ".join("md" if v.label() == "MD" else lemma(v) for v in clause.auxiliaries)
    be = finite("be", subject, clause.is_past)
    if not kinds:
        return words(be, clause.helpers)
    place = next(n for n, each in enumerate(clause.helpers) if is_verb(each))
    before, (first, *after) = clause.helpers[:place], words(clause.helpers[place:])
    if kinds == "be" and clause.verb.label() == "VBG":
        return _negatable(words(before, be, after, "being"))
    if kinds == "do" and after:
        return _negatable(words(before, be, after))
    if kinds == "have":
        return words(before, finite("have", subject, clause.is_past), after, "been")
    if kinds in ("md", "md have") and clause.verb.label() == ("VB" if kinds == "md" else "VBN"):
        return words(before, in_full(first, after), after, "be" if kinds == "md" else "been")
    return None


def _negatable(helpers: Words) -> Words:
    return " ".join(helpers).replace("am n't", "am not").split()


def active(tree: Tree) -> Rewrite | None:
    if not (found := statement(tree)) or not found[0].is_passive:
        return None
    clause, subject = found
    phrases = [
        each for each in clause.rest if labels(each[-1:] if each.height() > 2 else []) == "NP"
    ]
    agents = [each for each in phrases if each.label() == "PP" and lower(each)[0] == "by"]
    if len(agents) != 1 or labels(clause.rest[:1]) == "NP" or clause.base == "bear":
        return None
    agent, rest = agents[0][-1], [each for each in clause.rest if each is not agents[0]]
    word, tag = head_of(agent)
    if word in _NO_AGENT or tag == "CD" or is_time(agent) or has([subject, agent], SCOPED):
        return None
    if has(agent, _BOUND - listed("my your our")) or text(subject) == "there":
        return None
    kinds = " ".join("md" if v.label() == "MD" else lemma(v) for v in clause.auxiliaries)
    last = max(n for n, each in enumerate(clause.helpers) if is_verb(each))
    first, *between = words(clause.helpers[:last]) or [""]
    adverbs, past, base = words(clause.helpers[last + 1 :]), clause.is_past, clause.base
    if kinds == "be" and has(adverbs[:1], listed("not n't")):
        verbs = words(first, between, finite("do", agent, past), adverbs, base)
    elif kinds == "be":
        verbs = words(first, between, adverbs, finite(base, agent, past))
    elif not is_verb(clause.helpers[0]):
        return None
    elif kinds == "md be":
        verbs = words(in_full(first, between), between, adverbs, base)
    elif text(clause.auxiliaries[-1]) == "been":
        opening = in_full(first, between) if kinds[:2] == "md" else finite("have", agent, past)
        verbs = words(opening, between, adverbs, inflected(base, "VBN"))
    elif kinds == "be be":
        verbs = words(finite("be", agent, past), between, adverbs, inflected(base, "VBG"))
    else:
        return None
    is_heavy = "," in words(agent) or holds([agent], "S", "SBAR", "VP")
    # A participle that is set apart spoke of the old subject.
    is_loose = "," in labels(rest) and holds(rest, "S", "VP")
    is_sound = not (is_heavy or is_loose or "S" in labels(clause.front).split())
    result = words(clause.front, as_subject(agent), verbs, as_object(subject), rest, clause.end)
    return Rewrite(result, forwards=is_sound)


def dative(tree: Tree) -> Rewrite | None:
    clause = Clause.of(tree)
    if not clause or clause.is_passive or clause.base not in _TO_VERBS | _FOR_VERBS:
        return None
    link, pair = "to" if clause.base in _TO_VERBS else "for", clause.rest[:2]
    if labels(pair) == "NP NP":
        receiver, thing = pair
        moved = words(thing, link, receiver)
    elif labels(pair) == "NP PP" and labels(pair[1]) in ("TO NP", "IN NP"):
        thing, receiver = pair[0], pair[1][1]
        is_person = tags(receiver) == ["PRP"] or tags(receiver)[0] == "PRP$"
        is_person = is_person or (is_name(receiver) and clause.base not in ("send", "bring"))
        if text(pair[1][0]) != link or not is_person or is_pronoun(thing):
            return None
        moved = words(receiver, thing)
    else:
        return None
    if head_of(thing)[0] in _IDIOMS or is_time(thing) or holds(pair, "S", "SBAR"):
        return None
    if has(pair, SCOPED) or has(words(clause.rest[2:])[:1], listed("back that which who")):
        return None
    natural = max(len(each.leaves()) for each in (thing, receiver)) <= 4
    return Rewrite(words(clause.opening, moved, clause.rest[2:], clause.end), natural)


def particle(tree: Tree) -> Rewrite | None:
    clause = Clause.of(tree)
    if (
        not clause
        or clause.base == "have"
        or labels(pair := clause.rest[:2]) not in ("PRT NP", "NP PRT")
    ):
        return None
    thing, small = sorted(pair, key=Tree.label)
    if (
        is_pronoun(thing)
        or is_time(thing)
        or len(thing.leaves()) > 3
        or text(small) not in _PARTICLES
    ):
        return None
    natural = text(thing).startswith(("the ", "your ", "my ", "his ", "her "))
    return Rewrite(words(clause.opening, pair[::-1], clause.rest[2:], clause.end), natural)
