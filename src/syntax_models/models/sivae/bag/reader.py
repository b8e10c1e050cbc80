"""p(template | sentence) and p(sentence), by which the model checks what it has written.

A slot is a child of the template's root, with the words that fill it.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from syntax_models.errors import InputError
from syntax_models.models.common.sentences import Ids, keep_only, lengths_of
from syntax_models.models.common.sentences.layers import LSTM
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.sivae.trees import CLOSE_ID, TEMPLATE_LEVELS, depths

Marks = Float[Tensor, "rows places labels"]
"""At each word, the log-probability that a slot of each label begins, or under `CLOSE_ID` that
none does. At the end token, that of the root's label."""


def slot_labels(trees: Ids) -> Ids:
    """The label of each slot. A root with no child is its own slot."""
    level = depths(trees).amax(1, keepdim=True).clamp(max=TEMPLATE_LEVELS)
    return keep_only(trees, _opens(trees) & (depths(trees) == level))


def word_slots(trees: Ids, words: Ids) -> Ids:
    """The slot of each word, counted from 1, by its full tree."""
    tags = _opens(trees) & (functional.pad(trees[:, 1:], (0, 1)) == CLOSE_ID)
    if not torch.equal(tags.sum(1), lengths_of(words)):
        raise InputError(
            "a model with a bag scores a sentence with its full tree, which has a tag for each word"
        )
    begun = (_opens(trees) & (depths(trees) == TEMPLATE_LEVELS)).cumsum(1)
    return keep_only(begun.clamp(min=1), tags)


def _opens(trees: Ids) -> torch.Tensor:
    return (trees != PAD) & (trees != CLOSE_ID)


class Reading(NamedTuple):
    marks: Marks
    fluency: Float[Tensor, " rows"]
    """The mean of the sentence's log-probabilities from the left and from the right."""

    def templates(self, words: Ids) -> Ids:
        """From the likeliest mark at each word. The first word always begins a slot."""
        marks, lengths, opening = self.marks, lengths_of(words), CLOSE_ID + 1
        labels = marks[:, :, CLOSE_ID:].argmax(2) + CLOSE_ID
        opened = marks[:, :, opening:].argmax(2) + opening
        labels[:, 0] = opened[:, 0]
        begins = (labels[:, :-1] != CLOSE_ID) & (words != PAD)
        closes = torch.full_like(labels, CLOSE_ID)
        slots = torch.stack([labels, closes], 2)[:, :-1] * begins[:, :, None]
        root = opened.gather(1, lengths[:, None])
        symbols = torch.cat([root, slots.flatten(1), closes[:, :1]], 1)
        return keep_only(symbols, symbols != PAD)


class TemplateReader(nn.Module):
    """A BiLSTM tagger, each direction of which is also a language model over kinds of word.

    It sees no bag and no template, so it is not bound to agree with the decoder.
    """

    def __init__(self, embedding_size: int, size: int, labels: int, kinds: int) -> None:
        super().__init__()
        self.forwards, self.backwards = LSTM(embedding_size, size), LSTM(embedding_size, size)
        self.output = nn.Sequential(nn.Linear(2 * size, size), nn.ReLU(), nn.Linear(size, labels))
        self.next_kind, self.previous_kind = nn.Linear(size, kinds), nn.Linear(size, kinds)

    def forward(self, vectors: Float[Tensor, "rows places size"], kinds: Ids) -> Reading:
        """Both arguments are for a start token, the words and an end token."""
        places = torch.arange(kinds.shape[1], device=kinds.device)
        mirror = (lengths_of(kinds)[:, None] - 1 - places).clamp(min=0)

        def flip(rows: Tensor) -> Tensor:
            return rows.gather(1, mirror[:, :, None].expand_as(rows))

        def predicted(head: nn.Linear, states: Tensor, order: Ids) -> Tensor:
            scores = head(states[:, :-1]).float().log_softmax(2).gather(2, order[:, 1:, None])
            return (scores[:, :, 0] * (kinds[:, 1:] != PAD)).sum(1)

        ahead, behind = self.forwards(vectors)[0], self.backwards(flip(vectors))[0]
        marks = self.output(torch.cat([ahead, flip(behind)], 2)[:, 1:]).float().log_softmax(2)
        from_left = predicted(self.next_kind, ahead, kinds)
        from_right = predicted(self.previous_kind, behind, kinds.gather(1, mirror))
        return Reading(marks, (from_left + from_right) / 2)


def reading_loss(marks: Marks, trees: Ids, slots: Ids) -> Float[Tensor, ""]:
    """Nats a sentence, for the root and for where each slot begins."""
    begins = slots != functional.pad(slots, (1, 0))[:, :-1]
    labels = slot_labels(trees).gather(1, (slots - 1).clamp(min=0))
    targets = functional.pad(labels.where(begins, CLOSE_ID) * (slots != PAD), (0, 1))
    targets = targets.scatter(1, lengths_of(slots)[:, None], trees[:, :1])
    return -(marks.gather(2, targets[:, :, None])[:, :, 0] * (targets != PAD)).sum(1).mean()


def template_fit(marks: Marks, words: Ids, templates: Ids) -> Float[Tensor, " rows"]:
    """log p(template | words), summed over every way to cut the words into its slots.

    The forward algorithm, in O(words × slots).
    """
    labels, lengths = slot_labels(templates), lengths_of(words)
    begun = marks.new_full((len(words), labels.shape[1] + 1), -torch.inf)
    begun[:, 0] = 0
    for place in range(words.shape[1]):
        stays = begun[:, 1:] + marks[:, place, CLOSE_ID, None]
        moves = begun[:, :-1] + marks[:, place].gather(1, labels)
        after = functional.pad(stays.logaddexp(moves), (1, 0), value=-torch.inf)
        begun = after.where((place < lengths)[:, None], begun)
    rows = torch.arange(len(words), device=words.device)
    return begun[rows, lengths_of(labels)] + marks[rows, lengths, templates[:, 0]]
