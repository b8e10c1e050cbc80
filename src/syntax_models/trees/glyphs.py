"""Showing users' text in a terminal or a drawing."""

import unicodedata

# Invisible, but part of the spelling of Persian, Indic scripts and emoji.
_JOINERS = "\u200c\u200d"


def visible(text: str) -> str:
    """Spell out control characters, which would command a terminal or break an XML document."""
    return "".join(
        character if character.isprintable() or character in _JOINERS else ascii(character)[1:-1]
        for character in text
    )


def display_width(text: str) -> int:
    """The columns that `text` takes in a monospaced font."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )
