"""Phrases that a model with a bag has to keep whole.

Such a model copies a word that it does not know exactly, and once. So a phrase is bound into one
word that no vocabulary holds, and unbound again in the output.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from syntax_models.data.english import PAIRED_MARKS, first_word, starts_sentence
from syntax_models.models.sivae.bag.lexicon import KEPT

_BOND = "\ufdd0"  # Unicode keeps this code for a program's internal use.

Span = tuple[int, int]


def bind(model: Any, tokenizer: Any, words: Sequence[str]) -> list[str]:
    """`words`, with each quotation, aside, unfamiliar name and number of several words as one."""
    ends: dict[int, int] = {}
    spans = *_enclosed(words), *_names(tokenizer, words), *_numbers(model, tokenizer, words)
    for start, end in spans:
        ends[start] = max(end, ends.get(start, 0))
    bound: list[str] = []
    reach = 0
    for place, word in enumerate(words):
        if place < reach:
            bound[-1] += word + _BOND
        else:
            bound.append(word + _BOND * (place in ends))
        reach = max(reach, ends.get(place, 0))
    return bound


def unbind(words: Sequence[str]) -> list[str]:
    return " ".join(words).replace(_BOND, " ").split()


def _enclosed(words: Sequence[str]) -> Iterator[Span]:
    """An aside goes with the word before it. Marks around the whole sentence bind nothing."""
    opened: list[int] = []
    for place, word in enumerate(words):
        if word in PAIRED_MARKS:
            opened.append(place)
        elif opened and word == PAIRED_MARKS[words[opened[-1]]]:
            start = opened.pop()
            start -= start > 0 and word != "''"
            if first_word([*words[:start], *words[place + 1 :]]) is not None:
                yield start, place + 1


def _names(tokenizer: Any, words: Sequence[str]) -> Iterator[Span]:
    """Runs of capitals in which training had some word as an ordinary one, or not at all."""
    if not any(word.islower() for word in words):  # A heading's capitals show nothing.
        return

    def is_name(place: int) -> bool:
        word, folded = words[place], "".join(tokenizer.words(words[place]))
        if not word[0].isupper() or word == "I":
            return False
        known_name = folded in tokenizer.spellings or tokenizer.unknown_words(word)
        return bool(known_name) or not starts_sentence(words, place)

    def is_unfamiliar(word: str) -> bool:
        folded = "".join(tokenizer.words(word))
        if folded == word:
            return bool(tokenizer.unknown_words(word))
        return folded not in tokenizer.spellings or folded in words

    for start, end in _runs(list(map(is_name, range(len(words))))):
        if any(map(is_unfamiliar, words[start:end])):
            yield start, end


def _numbers(model: Any, tokenizer: Any, words: Sequence[str]) -> Iterator[Span]:
    """The kept words that are neither names nor negations, and figures."""
    ids = tokenizer([" ".join(words)], return_tensors="pt")["input_ids"][0].to(model.device)
    kept = (model.sentence_decoder.lexicon.classes(ids) == KEPT).tolist()
    negations = model.config.negations.split()

    def is_number(word: str, is_kept: bool) -> bool:
        plain = word.islower() and word not in negations and word not in tokenizer.spellings
        return word[0].isdigit() or (is_kept and plain and not tokenizer.unknown_words(word))

    return (span for span in _runs(list(map(is_number, words, kept))) if span[1] - span[0] > 1)


def _runs(flags: list[bool]) -> Iterator[Span]:
    for flag, group in groupby(range(len(flags)), flags.__getitem__):
        if flag:
            places = list(group)
            yield places[0], places[-1] + 1
