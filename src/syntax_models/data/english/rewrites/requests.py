"""Rewrites between commands, questions and wishes that ask for the same thing.

Parsers trained on news often misparse questions, so these read words and tags, and take only the
extent of a subject from the tree.
"""

import re

from lemminflect import getAllLemmas
from nltk import Tree

from syntax_models.data.english.rewrites.clauses import (
    NEGATIVE,
    Rewrite,
    Words,
    has,
    in_full,
    inflected,
    lemma,
    listed,
    lower,
    phrases,
    tags,
    text,
    words,
)

_WH = listed("what when where why who which whose how")
_BE = listed("am is are was were 's 're 'm")
_DO = {"do": "VB", "does": "VBZ", "did": "VBD"}
_HELPERS = _BE | listed(
    "do does did have has had can could will would should may might must 'll 've"
)
_PRONOUNS = listed("i you he she it we they there")
_NO_COMMAND = listed(
    """let thank have be do feel enjoy see suppose imagine mind beware excuse pardon trust believe
    hope forget never sounds thanks say guess long bless like want need got love know good"""
)
_ABILITIES = listed(
    """swim speak hear see believe imagine remember guess understand drive ride sing dance cook do
    feel be afford blame like mind rather want prefer have ever really think live walk run eat
    tell smell recognize come go stand"""
)
_SKILLS = listed("piano guitar violin chess tennis golf french english japanese")
_NEVER_ASKED = listed("believe imagine hear see understand like mind rather ever really blame love")
_VALUES = listed(
    """time timezone name number address balance price status rate date answer score limit amount
    meaning definition weather forecast cost temperature location reason"""
)
_TELL = re.compile(
    r"(?:please )?(?:(?:can|could|would|will) you (?:please )?)?(?:tell me|let me know) "
    r"|do you know |i wonder |i (?:want|need|'d like|would like) to (?:know|find out) "
)
_WISH = re.compile(r"i (?:want|need|'d like|would like) (you to|to know|to find out) ")


def _body(tree: Tree) -> tuple[Words, list[str], str]:
    """The words and tags without the final mark, and that mark."""
    own, kinds = words(tree), tags(tree)
    return (own[:-1], kinds[:-1], own[-1]) if kinds[-1] == "." else (own, kinds, "")


def _is_base_verb(word: str) -> bool:
    return word in getAllLemmas(word, "VERB").get("VERB", ())


def _without_please(own: Words) -> tuple[Words, bool]:
    bare = re.sub(r"^please (, )?|( ,)? please$", "", " ".join(own)).split()
    return bare, len(bare) < len(own)


def question(tree: Tree) -> Rewrite | None:
    own, kinds, end = _body(tree)
    bare, polite = _without_please(own)
    if lower(bare[:2]) == ["do", "n't"] and end != "?" and len(bare) > 3 and "," not in bare:
        is_advice = bare[2] in _NO_COMMAND | listed("worry you ever")
        return (
            None
            if is_advice
            else Rewrite(words("could you please not", bare[2:], "?"), backwards=False)
        )
    is_other = has(bare[:1], _NO_COMMAND | _HELPERS | _WH) and not (
        bare[:1] == ["let"] and "know" in bare[2:6] and bare[1] != "'s"
    )
    if end == "?" or len(bare) < 2 or is_other:
        return None
    first = own.index(bare[0])
    is_object_next = kinds[first + 1] in ("DT", "PRP", "PRP$") or bare[1] in listed("up down off")
    is_pronoun_next = bare[1].lower() in listed("i he she we they")
    is_verb = kinds[first] == "VB" or (polite and first > 0 and lemma(bare[0]) == bare[0])
    if not is_verb and is_object_next and not is_pronoun_next:
        is_verb = _is_base_verb(bare[0])
    has_more = "," in bare or ";" in bare or re.search(r" (and|or) you ", " ".join(bare))
    if not is_verb or has_more:
        return None
    return Rewrite(words("could you", "please" * polite, bare, "?"), backwards=polite)


def command(tree: Tree) -> Rewrite | None:
    own, _, _ = _body(tree)
    own, polite = _without_please(own)
    if len(own) < 4 or own[0] not in ("can", "could", "would", "will") or own[1] != "you":
        return None
    bare, also = _without_please(own[2:])
    polite, for_me = polite or also, has(bare, listed("me my us"))
    if has(bare[:1], _NEVER_ASKED | NEGATIVE) or "," in bare or "or" in bare:
        return None
    is_clear = polite or (for_me and bare[0] not in ("be", "have", "do", "feel"))
    if not is_clear and (
        own[0] in ("will", "would") or bare[0] in _ABILITIES or has(bare, _SKILLS)
    ):
        return None
    if not _is_base_verb(bare[0]):
        return None
    return Rewrite(words("please", bare, "."), backwards=own[0] == "could")


def _subject_end(tree: Tree, start: int, helper: str) -> int | None:
    """Where the subject that starts at `start`, after a question's first verb, ends."""
    own, kinds, _ = _body(tree)
    if start >= len(own):
        return None
    if own[start].lower() in _PRONOUNS:
        return start + 1
    ends = [
        start + len(node.leaves())
        for before, node, _ in phrases(tree, "NP")
        if len(before) == start and tags(node)[-1] != "POS"
    ]
    for end in sorted(ends, reverse=True):
        after = [tag for tag in kinds[end:] if tag != "RB"]
        if helper not in _BE:
            if after[:1] in (["VB"], ["VBP"], ["VBN"]):
                return end
        elif end < len(own) or own[0] in _WH:
            is_whole = not any(tag.startswith(("VB", "MD")) for tag in kinds[start:end])
            if is_whole and own[end - 1] != "like":
                return end
    return None


def indirect(tree: Tree) -> Rewrite | None:
    own, kinds, end = _body(tree)
    low = lower(own)
    place = next((n for n, word in enumerate(low) if word in _HELPERS), None)
    if end != "?" or "," in own or has(own, NEGATIVE) or _TELL.match(text(own)) or command(tree):
        return None
    if re.match(
        r"(how|what) (about|come|dare|if|do you do)|(can|could|would|will|shall) you ", text(own)
    ):
        return None
    verb = next((n for n, tag in enumerate(kinds) if tag in ("VBZ", "VBD") and n), None)
    if low[0] in _WH and verb in (1, 2) and (place is None or verb < place):
        return Rewrite(words("can you tell me", own, "?"))  # The subject is what is asked for.
    if place is None or (place > 0) != (low[0] in _WH) or place > 5 or place + 1 >= len(own):
        return None
    helper, asked = low[place], own[:place] or ["if"]
    stop = _subject_end(tree, place + 1, helper)
    if stop is None:
        is_subject = place > 0 and low[0] in ("who", "what", "which", "how")
        is_subject = is_subject and kinds[place + 1] in ("VB", "VBN", "VBG", "IN")
        return Rewrite(words("can you tell me", own, "?")) if is_subject else None
    subject, rest = own[place + 1 : stop], own[stop:]
    if helper in _DO:
        skip = next((n for n, tag in enumerate(kinds[stop:]) if tag != "RB"), len(rest))
        if skip == len(rest) or lemma(rest[skip]) != rest[skip]:
            return None
        rest[skip] = rest[skip] if helper == "do" else inflected(rest[skip], _DO[helper])
    elif helper in ("have", "has", "had") and "VBN" not in kinds[stop:]:
        return None
    elif helper in _BE and place and kinds[stop : stop + 1] in (["NN"], ["NNS"], ["VB"], ["VBP"]):
        return None  # The parser has cut the subject short.
    elif (
        helper in _BE and place and "of" in subject and kinds[stop : stop + 1] in (["VBG"], ["VBN"])
    ):
        return None  # That verb may belong to the subject.
    else:
        rest = [in_full(helper, rest), *rest]
    if not place and "or" in low:
        asked = ["whether"]
    natural = len(subject) <= 8 and not re.match(
        r"(may|can|could) i (have|help|get|ask)", text(own)
    )
    return Rewrite(words("can you tell me", asked, subject, rest, "?"), natural)


def direct(tree: Tree) -> Rewrite | None:
    own, kinds, _ = _body(tree)
    own, _ = _without_please(own) if own[-1] == "please" else (own, False)
    if lower(own[:2]) == ["how", "to"] and len(own) > 3 and "," not in own:
        return Rewrite(words("how do I", own[2:], "?"), backwards=False)
    if not (frame := _TELL.match(text(own) + " ")) or "," in own:
        return None
    start = len(frame[0].split())
    low, is_usual = lower(own), frame[0] == "can you tell me "
    if _names_a_value(low[start:], kinds[start:]):
        return Rewrite(words("what is", own[start:], "?"), backwards=False)
    if len(own) < start + 3 or low[start] not in _WH | {"if", "whether"}:
        return None
    if has(text(own).replace("whether or not", ""), NEGATIVE):
        return None
    if frame[0].endswith("let me know ") and low[start] in ("if", "when"):
        return None  # That is a condition.
    length = 1
    if low[start : start + 3] == ["whether", "or", "not"]:
        length = 3
    elif low[start] in ("what", "which", "whose") or (
        low[start] == "how" and kinds[start + 1] in ("JJ", "RB")
    ):
        while kinds[start + length] in ("JJ", "RB", "NN", "NNS") and start + length < len(own) - 2:
            length += 1
    asked, first = own[start : start + length] if low[start] in _WH else [], start + length
    if low[first] == "to":
        helper = "do I" if low[start] == "how" else "should I"
        return Rewrite(words(asked, helper, own[first + 1 :], "?"), backwards=False)
    verb = next((n for n in range(first, len(own)) if kinds[n].startswith(("VB", "MD"))), None)
    if verb is None or kinds[verb] in ("VBG", "VBN") or verb - first > 7:
        return None
    if low[verb + 1 : verb + 2] in (["i"], ["we"]):
        return None  # It was asked as a direct question already.
    if verb == first:
        return Rewrite(words(own[start:], "?"), backwards=is_usual) if asked else None
    split = verb - (kinds[verb - 1] == "RB")
    subject, rest = own[first:split], own[split:verb] + own[verb + 1 :]
    helper, following = in_full(own[verb], rest), [tag for tag in kinds[verb + 1 :] if tag != "RB"]
    is_helper = helper in _BE or kinds[verb] == "MD"
    if not (is_helper or (lemma(helper) == "have" and following[:1] == ["VBN"])):
        helper = {"VBD": "did", "VBZ": "does"}.get(kinds[verb], "do")
        rest = words(own[split:verb], lemma(own[verb]), own[verb + 1 :])
    return Rewrite(words(asked, helper, subject, rest, "?"), backwards=is_usual)


def _names_a_value(own: Words, kinds: list[str]) -> bool:
    """As `the price of tea` does, and `the man` does not."""
    end = next((n for n in range(len(own)) if kinds[n] in ("IN", "TO")), len(own))
    is_definite = own[:1] in (["the"], ["my"], ["your"]) or "POS" in kinds[:end]
    has_verb = any(tag.startswith(("VB", "W", "CC")) for tag in kinds[: len(own)])
    return end > 1 and is_definite and not has_verb and own[end - 1] in _VALUES


def untagged(tree: Tree) -> Rewrite | None:
    """`You love her, don't you?` as `Don't you love her?`."""
    own, kinds, end = _body(tree)
    if end != "?" or len(own) < 7 or own[-4::2] != [",", "n't"] or kinds[0] not in ("PRP", "NNP"):
        return None
    subject, *rest = own[:-4]
    helper, verb = own[-3], 1 + (kinds[1] == "RB")
    if has(rest, NEGATIVE | {","}) or not kinds[verb].startswith(("VB", "MD")):
        return None
    if helper in _DO and rest[0] not in ("'ve", helper):
        rest[verb - 1] = lemma(rest[verb - 1])
    elif verb > 1 or lemma(in_full(rest.pop(0), rest)) != lemma(helper):
        return None
    return Rewrite(words(helper, "n't", subject, rest, "?"))


def suggestion(tree: Tree) -> Rewrite | None:
    """`Let's go` and `Why don't we go?`."""
    own, _, end = _body(tree)
    if "," in own or has(own[4:], NEGATIVE) or len(own) < 4:
        return None
    if lower(own[:2]) == ["let", "'s"] and own[2] not in listed(
        "not never say hope see face suppose"
    ):
        return Rewrite(words("why do n't we", own[2:], "?")) if end != "?" else None
    if text(own[:4]) == "why do n't we" and own[4:5] not in (["have"], ["know"], ["ever"], []):
        return Rewrite(words("let 's", own[4:], "."))
    return None


def request(tree: Tree) -> Rewrite | None:
    """`I need you to wait` as `Could you wait?`, and `I'd like to know X` as a question."""
    own, kinds, end = _body(tree)
    if lower(own[:3]) == ["would", "you", "mind"] and kinds[3:4] == ["VBG"] and "and" not in own:
        return Rewrite(words("could you", lemma(own[3]), own[4:], "?"))
    if end == "?" or not (wish := _WISH.match(text(own))) or "," in own or has(own, NEGATIVE):
        return None
    start = len(wish[0].split())
    rest = own[start:]
    if wish[1] == "you to":
        is_order = rest[0] not in _NO_COMMAND | listed("understand meet")
        return Rewrite(words("could you", rest, "?")) if is_order else None
    is_fact = kinds[start] in ("DT", "PRP$", "WRB", "WP", "WDT") or rest[0] in ("if", "whether")
    return Rewrite(words("can you tell me", rest, "?")) if is_fact else None
