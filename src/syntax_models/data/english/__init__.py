"""Recognising English, and turning it into Treebank tokens and back."""

import re
from collections.abc import Sequence

from syntax_models.data.text import clean_text
from syntax_models.trees.penn import escape_word, respell

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# Those that are common in other languages too, such as `a`, `in` and `me`, are left out.
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the of to and for with that this from at by it is are was were be have has does can will
        would not you she we they my your his her what which how where when who there""",
    )
)
_PLAIN_MARKS = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2026": "...", "\u2014": "--"}
)
_BRACKETS = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
}
_BRACKET = re.compile("|".join(_BRACKETS), re.IGNORECASE)
PAIRED_MARKS = {"``": "''", "-LRB-": "-RRB-", "[": "]", "-LCB-": "-RCB-"}
# Each of these is one word, though it holds marks that would split it.
_ADDRESS = re.compile(
    r"""(?<![^\s("])(?:
        (?:https?://|www\.|[\w.+-]+@|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/)
        (?:[^\s()<>"]|\(\w+\))*(?:[\w/]|\(\w+\))
        | (?:\w*+(?:&(?:[a-zA-Z][a-z]+|\#\w+);|</?\w+/?>))++\w*  # &amp; and <b>
        | \w[\w.-]*+(?:\([\w,.-]*\)|\[\w*\]|\{\w*\})++[\w-]*  # 401(k) and a[0]
        | (?<!\S)(?:\(\w+\)\w[\w-]* | [:;]-?[()](?![^\s.,!?]))  # (s)he and :)
        | \w+(?:[&$%#<>]\w+)++(?:[.,]\d+)*  # AT&T and US$5
        | [^\W\d]\w*\#(?!\w) | [@\#][^\W\d]\w*  # C#, @name and #tag
    )""",
    re.VERBOSE,
)
_LAST_INITIALS = re.compile(r"(?<!\S)((?:[^\W\d]\.)+[^\W\d]) \.(?!\S)")
_ENDED = re.compile(r"(?:\w\.|[.?!]\")$")
_BEFORE_A_CAPITAL = {"``", "`", ".", "?", "!", ":"}
_OPENING_QUOTE = re.compile(r"(?<![^\s(\"])'(?!(?:s|m|d|ll|re|ve|em|til|\d0s)\b)(?=\w)", re.I)
_NO_SPACE_BEFORE = re.compile(
    r"(?![:;]\))[.,;:!?%)\]}]+|''?|n't|'(?:s|m|d|ll|re|ve)", re.IGNORECASE
)
_NO_SPACE_AFTER = {"(", "[", "{", "``", "`", "$", "#"}
_SPLIT_WORDS = {"can not", "gon na", "wan na", "got ta", "gim me", "lem me", "'t is", "'t was"}


def looks_english(words: Sequence[str]) -> bool:
    """Whether words in lower case have as many function words, of as many kinds, as English."""
    found = [word for word in words if word in _FUNCTION_WORDS]
    return len(found) > 0.1 * len(words) and len(set(found)) >= 5


def tokenize(text: str) -> list[str]:
    """One sentence as the Treebank splits it: `don't` is `do n't`, and `(` is `-LRB-`."""
    from nltk.tokenize import TreebankWordTokenizer  # nltk is slow to import.

    text = clean_text(text).translate(_PLAIN_MARKS)
    addresses = iter(_ADDRESS.findall(text))
    stand_in = "ADDRESS"
    while stand_in in text:
        stand_in += "0"
    text = _OPENING_QUOTE.sub("` ", _ADDRESS.sub(stand_in, text))
    split = " ".join(TreebankWordTokenizer().tokenize(text))
    split = _LAST_INITIALS.sub(r"\1. .", split)
    return respell(escape_word(re.sub(stand_in, lambda _: next(addresses), split))).split()


def detokenize(words: Sequence[str]) -> str:
    """Treebank tokens as running text.

    nltk's detokenizer is not used: it misplaces spaces beside quotes and inner full stops.
    """
    pieces: list[str] = []
    previous, quoted = "(", False
    for word in words:
        word = _BRACKET.sub(lambda match: _BRACKETS[match[0].upper()], respell(word))
        if word == '"':  # Some treebanks keep the plain mark.
            word, quoted = "''" if quoted else "``", not quoted
        if word == "." and _ENDED.search("".join(pieces[-3:])):
            continue  # As in `5 a.m.` and `"Go!"`, the sentence has its stop.
        joined = (
            previous in _NO_SPACE_AFTER
            or _NO_SPACE_BEFORE.fullmatch(word)
            or f"{previous} {word}".lower() in _SPLIT_WORDS
        )
        pieces += ["" if joined else " ", {"``": '"', "''": '"', "`": "'"}.get(word, word)]
        previous = word
    return "".join(pieces)


def capitalize(words: Sequence[str]) -> list[str]:
    """Start the sentence with a capital, and give `I` its own."""
    words = ["I" if word == "i" else word for word in words]
    first = first_word(words)
    # `iPhone` and addresses keep their spelling.
    if first is not None and words[first].islower() and not _ADDRESS.match(words[first]):
        words[first] = words[first][0].upper() + words[first][1:]
    return words


def starts_sentence(words: Sequence[str], place: int) -> bool:
    """Whether a word here has a capital whatever it is."""
    return place == first_word(words) or (place > 0 and words[place - 1] in _BEFORE_A_CAPITAL)


def final_marks(words: Sequence[str]) -> Sequence[str]:
    """The punctuation after the last word."""
    after = first_word(words[::-1])
    return words if after is None else words[len(words) - after :]


def first_word(words: Sequence[str]) -> int | None:
    """The place of the first token that is not punctuation."""
    marks = (_BRACKET.fullmatch(word) or not any(map(str.isalnum, word)) for word in words)
    return next((place for place, mark in enumerate(marks) if not mark), None)
