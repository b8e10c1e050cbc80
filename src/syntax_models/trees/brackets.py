"""Whether the brackets in a text balance."""

from collections.abc import Sequence

CLOSING = {"(": ")", "[": "]", "{": "}"}
ALL = "()[]{}"


def brackets_in(text: str, kinds: str = ALL) -> str:
    return "".join(character for character in text if character in kinds)


def still_open(brackets: str, opened: str = "") -> str | None:
    """The brackets that are open after these, or None if one of these closes nothing."""
    for bracket in brackets:
        if bracket in CLOSING:
            opened += bracket
        elif opened and CLOSING[opened[-1]] == bracket:
            opened = opened[:-1]
        else:
            return None
    return opened


def is_balanced(text: str, kinds: str = ALL) -> bool:
    return still_open(brackets_in(text, kinds)) == ""


def balanced_kinds(texts: Sequence[str]) -> str:
    """The kinds of bracket that every text balances, such as `()[]`. Empty if none is used."""
    kinds = ""
    for pair in map("".join, CLOSING.items()):
        if all(is_balanced(text, kinds + pair) for text in texts):
            kinds += pair
    return kinds if any(brackets_in(text, kinds) for text in texts) else ""
