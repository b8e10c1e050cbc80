"""Sentences with trees as a model's input, in batches of similar length."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.trees.linear import tree_symbols

Row = dict[str, list[int]]
# Bounds the memory of scoring, whatever the lengths and the number of samples.
WORDS_AT_ONCE = 2500


def word_rows(tokenizer: Any, sentences: Sequence[Sentence]) -> list[Row]:
    texts = [tokenizer.join(sentence.words) for sentence in sentences]
    return [{"input_ids": ids} for ids in tokenizer(texts)["input_ids"]]


def encode_sentences(tokenizer: Any, sentences: Sequence[Sentence]) -> list[Row]:
    """Unpadded `input_ids` and, for a model that reads trees, `tree_ids`."""
    rows = word_rows(tokenizer, sentences)
    if isinstance(tokenizer, SIVAETokenizer):
        for row, sentence in zip(rows, sentences, strict=True):
            row["tree_ids"] = tokenizer.encode_tree(tree_symbols(sentence.tree))
    return rows


def length_key(row: Mapping[str, Sequence[int]]) -> int:
    """Sorts by words and then by symbols, so that neither needs much padding."""
    return (len(row["input_ids"]) << 20) + len(row.get("tree_ids", ()))


def collate_sentences(rows: Sequence[Row]) -> dict[str, Tensor]:
    tensors = {}
    for name in rows[0]:
        width = max(len(row[name]) for row in rows)
        padded = [row[name] + [PAD] * (width - len(row[name])) for row in rows]
        tensors[name] = torch.tensor(padded, dtype=torch.long)
    return tensors | {"attention_mask": (tensors["input_ids"] != PAD).long()}


def sorted_batches(
    rows: Sequence[Row], samples: int, device: torch.device
) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """The places of each batch's rows, and its tensors. Each row is decoded `samples` times."""
    order = sorted(range(len(rows)), key=lambda place: -length_key(rows[place]))
    start = 0
    while start < len(order):
        longest = len(rows[order[start]]["input_ids"]) + 1
        places = order[start : start + max(1, WORDS_AT_ONCE // (longest * samples))]
        batch = collate_sentences([rows[place] for place in places])
        yield places, {name: tensor.to(device) for name, tensor in batch.items()}
        start += len(places)


def check_lengths(config: Any, sentences: Sequence[Sentence]) -> None:
    for sentence in sentences:
        if complaint := too_long(config, sentence):
            raise InputError(complaint)


def too_long(config: Any, sentence: Sentence) -> str | None:
    """Where a sentence is and which of the model's limits it passes, if it does."""
    # Brackets give a quick upper bound; ROOT is a symbol only over several children.
    symbols = 2 * sentence.tree.count("(")
    if symbols > getattr(config, "max_tree_length", symbols):
        symbols = len(tree_symbols(sentence.tree))
    sizes = {
        "max_sentence_length": ("sentence", len(sentence.words), "words"),
        "max_tree_length": ("tree", symbols, "symbols"),
    }
    for name, (what, size, unit) in sizes.items():
        if size > (limit := getattr(config, name, size)):
            place = f"{sentence.origin}: " if sentence.origin else ""
            return (
                f"{place}the {what} has {size:,} {unit}, over the limit of {limit:,} (model.{name})"
            )
    return None
