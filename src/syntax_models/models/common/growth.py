"""Growing a trained model's vocabularies. Old words keep their ids and their weights."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor

from syntax_models.models.common.tokenization.vocabulary import UNK

# A config has the first two of these, or else the last.
SOURCE_SIZE, TARGET_SIZE, SHARED_SIZE = "source_vocab_size", "target_vocab_size", "vocab_size"
_PROBE = 8


class StandIn(NamedTuple):
    """The old word that a new source word starts as, and the same for its translation, if new."""

    source: int
    old_source: int
    target: int | None = None
    old_target: int | None = None


class Axis(NamedTuple):
    """Along `dim`, a tensor has `offset` other entries, and then `width` for each word."""

    dim: int
    offset: int
    width: int


def vocabulary_sizes(config: Any) -> dict[str, int]:
    names = SOURCE_SIZE, TARGET_SIZE, SHARED_SIZE
    return {name: getattr(config, name) for name in names if hasattr(config, name)}


def word_axes(model: Any) -> dict[str, dict[str, Axis]]:
    """For each parameter, its axis for each vocabulary: where one more word makes it larger."""

    def shapes(larger: str | None) -> dict[str, torch.Size]:
        config = deepcopy(model.config)
        config.update({size: _PROBE + (size == larger) for size in vocabulary_sizes(config)})
        with torch.device("meta"):
            return {name: each.shape for name, each in type(model)(config).named_parameters()}

    smaller = shapes(None)
    axes: dict[str, dict[str, Axis]] = {name: {} for name in smaller}
    for size in vocabulary_sizes(model.config):
        for name, shape in shapes(size).items():
            for dim, (before, after) in enumerate(zip(smaller[name], shape, strict=True)):
                if width := after - before:
                    axes[name][size] = Axis(dim, before - width * _PROBE, width)
    return axes


def leading(shape: torch.Size) -> tuple[slice, ...]:
    """Where a tensor of this shape lies in the one that it has grown into."""
    return tuple(map(slice, shape))


@torch.no_grad()
def grown(model: Any, config: Any, stand_ins: tuple[StandIn, ...] = ()) -> Any:
    """A model of `config`, whose vocabularies may be larger, with the weights of `model`.

    With no stand-in, a new source word starts as `<unk>`, which is how it was read before, and any
    other word as the mean of the old ones. Buffers are counts, and a new word's start empty.
    """
    new = type(model)(config).to(model.device, model.dtype).train(model.training)
    old = model.state_dict()
    for name, tensor in new.state_dict().items():
        shared = leading(torch.Size(map(min, tensor.shape, old[name].shape)))
        tensor[shared] = old[name][shared]
    if vocabulary_sizes(config) == vocabulary_sizes(model.config):
        return new
    like: dict[str, dict[Any, Any]] = {
        SOURCE_SIZE: {each.source: each.old_source for each in stand_ins},
        TARGET_SIZE: {each.target: each.old_target for each in stand_ins},
    }
    for name, axes in word_axes(model).items():
        weights = new.get_parameter(name)
        for size, axis in axes.items():
            words, known = _by_word(weights, axis), len(_by_word(old[name], axis))
            if size == TARGET_SIZE and SOURCE_SIZE in axes:
                # A table of translations, in which no old word should write a new one.
                words[known:] = words[:known].amin(0)
                _swap_translations(weights, axes, stand_ins)
                continue
            words[known:] = words[UNK] if size == SOURCE_SIZE else words[:known].mean(0)
            for word, old_word in like.get(size, {}).items():
                if word is not None and word < len(words):
                    words[word] = words[old_word]
    new.start_new_words(model.config, stand_ins)
    return new


def _by_word(weights: Tensor, axis: Axis) -> Tensor:
    """A view whose first index is a word's id."""
    return weights.movedim(axis.dim, 0)[axis.offset :].unflatten(0, (-1, axis.width))


def _swap_translations(
    weights: Tensor, axes: Mapping[str, Axis], stand_ins: tuple[StandIn, ...]
) -> None:
    table = weights.movedim((axes[SOURCE_SIZE].dim, axes[TARGET_SIZE].dim), (0, 1))
    for source, _, target, old_target in stand_ins:
        if target is not None and old_target is not None:
            table[source, [target, old_target]] = table[source, [old_target, target]]
