"""The source as an unordered bag of words, and the noise that it gets in training."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Int
from torch import Tensor
from torch.nn import functional

from syntax_models.models.common.sentences import Ids, keep_only
from syntax_models.models.common.tokenization.vocabulary import PAD, UNK
from syntax_models.models.sivae.bag.lexicon import CONTENT, FUNCTION, KEPT, PRONOUN, Lexicon

NOISE = {FUNCTION: 1.0, PRONOUN: 0.5, CONTENT: 0.2, KEPT: 0.0}
"""How often a word of each class is dropped, and strays in, as a share of the row's rate."""
UNKNOWN_RATE = 0.1
"""Of the words outside the shortlist, read as unknown in training."""

Columns = Bool[Tensor, "rows columns"]


class Bag(NamedTuple):
    """A column for each word, then for each of their other forms. A word is used once at most."""

    forms: Int[Tensor, "rows columns"]
    entries: Int[Tensor, "rows columns"]
    """The column of the word that this is a form of."""

    @classmethod
    def of(cls, words: Ids, lexicon: Lexicon) -> "Bag":
        words = functional.pad(words, (0, 1), value=PAD)  # So that an empty bag has a column.
        others = lexicon.other_forms(words)
        places = torch.arange(words.shape[1], device=words.device).expand_as(words)
        real = others.flatten(1) != PAD
        owners = keep_only(places[:, :, None].expand_as(others).flatten(1), real)
        forms = torch.cat([words, keep_only(others.flatten(1), real)], 1)
        return cls(forms, torch.cat([places, owners], 1))

    @property
    def given(self) -> Columns:
        """The columns of the words as they came."""
        return self.entries == torch.arange(self.entries.shape[1], device=self.entries.device)

    def take(self, word: Int[Tensor, " rows"], left: Columns) -> tuple[Tensor, Columns]:
        """The first column left that holds each word, or -1, and what is left after it."""
        found, column = ((self.forms == word[:, None]) & left).max(1)
        used = (self.entries == self.entries.gather(1, column[:, None])) & found[:, None]
        return column.masked_fill(~found, -1), left & ~used


def number_unknown(words: Ids, vocab_size: int) -> Ids:
    """Give each unknown word an id of its own: the vocabulary's size plus its place."""
    places = torch.arange(words.shape[1], device=words.device)
    return words.where(words != UNK, vocab_size + places)


def hide_rare(words: Ids, shortlist: int) -> Ids:
    return words.masked_fill((words >= shortlist) & (_uniform(words) < UNKNOWN_RATE), UNK)


def add_noise(words: Ids, lexicon: Lexicon, shortlist: int, rate: float) -> Ids:
    """What the bag of another sentence with the same meaning might be.

    Words change form, words that the decoder can supply are dropped, and words of the next row
    stray in. Each row's rate is uniform from 0 to twice `rate`.
    """
    rates = 2 * rate * _uniform(words[:, :1])
    chances = rates * lexicon.by_class(words, NOISE)
    dropped = (_uniform(words) < chances) & (words < shortlist)
    strays = _uniform(words) < chances.roll(1, 0)

    others = lexicon.other_forms(words)
    # A race that each form wins in proportion to 1 / id, which by Zipf's law is its frequency.
    times = (-_uniform(others).log() * others).masked_fill(others == PAD, torch.inf)
    other = others.gather(2, times.argmin(2, keepdim=True))[:, :, 0]
    varied = other.where((other != PAD) & (_uniform(words) < rates), words)
    both = torch.cat([varied, words.roll(1, 0)], 1)
    return keep_only(both, torch.cat([~dropped, strays], 1) & (both != PAD))


def _uniform(like: Tensor) -> Tensor:
    return torch.rand(like.shape, device=like.device)
