"""Trees as rows of ids, and decoding them under a mask that keeps their brackets balanced.

One id closes a node; the unknown id and all later ones open one.
"""

from dataclasses import replace

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from syntax_models.errors import InputError
from syntax_models.models.common.sentences import Ids, keep_only, lengths_of, with_end
from syntax_models.models.common.sentences.generation import Search
from syntax_models.models.common.sentences.latents import Vector
from syntax_models.models.common.sentences.layers import DecoderState, SequenceDecoder
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.trees.penn import MAX_DEPTH

CLOSE_ID = FIRST_WORD
TEMPLATE_LEVELS = 2
# A tree has about 4 symbols a word; a decoder that runs on is stopped at twice that.
SYMBOLS_A_WORD = 8


def depths(trees: Ids) -> Int[Tensor, "batch length"]:
    """How many nodes are open after each symbol."""
    return ((trees != PAD).long() - 2 * (trees == CLOSE_ID)).cumsum(1)


def templates_of(trees: Ids) -> Ids:
    levels = depths(trees) + (trees == CLOSE_ID)
    return keep_only(trees, (levels <= TEMPLATE_LEVELS) & (trees != PAD))


def check_balanced(trees: Ids) -> None:
    depth, lengths = depths(trees), lengths_of(trees)
    # One tree is open after each symbol but its last.
    wrong = ((depth > 0).sum(1) != lengths - 1) | (depth < 0).any(1) | (lengths < 2)
    if wrong.any() or depth[:, -1:].any():
        raise InputError("each row of tree_ids must be one tree, with balanced brackets")


def are_outlines(config: SIVAEConfig, trees: Ids) -> Bool[Tensor, " rows"]:
    """Which rows are templates given to a model of full trees, which must fill them in."""
    return (depths(trees) <= TEMPLATE_LEVELS).all(1) & (config.syntax == "tree")


def choose_trees(
    config: SIVAEConfig, decoder: SequenceDecoder, latent: Vector, given: Ids | None, search: Search
) -> Ids:
    """The trees that are given, with any outline filled in; otherwise trees decoded from z_y.

    A node may open only while there is room to close every open node and to finish the outline.
    """
    # How many of each row's top levels are fixed. At 0 the tree is free.
    settings, levels = search.settings, latent.new_zeros(len(latent), dtype=torch.long)
    if given is not None:
        outlines = are_outlines(config, given)
        if not (settings.decode_tree or outlines.any()):
            return given
        levels += 0 if settings.decode_tree else config.max_tree_length
        levels[outlines] = TEMPLATE_LEVELS
    given = levels.new_zeros(len(latent), 0) if given is None else given
    max_symbols = min(config.max_tree_length, SYMBOLS_A_WORD * settings.max_length)
    max_symbols = max(max_symbols, given.shape[1], 2)
    max_depth = TEMPLATE_LEVELS if config.syntax == "template" else MAX_DEPTH - 1
    ids = torch.arange(decoder.embedding.num_embeddings, device=latent.device)

    def step(previous: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        *inner, outline, fixed, depth, place, written = state
        scores, advanced = decoder.step(previous, tuple(inner))
        real, closed = previous != BOS, previous == CLOSE_ID
        depth = depth + real.long() - 2 * closed
        # A beam also carries impossible hypotheses, which may run past the outline's end.
        place = (place + (real & (depth + closed <= fixed))).clamp(max=outline.shape[1] - 1)
        written = written + real

        owed = depth - fixed + lengths_of(outline) - 1 - place
        may_open = (depth < max_depth) & (written + owed + 2 <= max_symbols) & ((depth > 0) | ~real)
        free = (
            ((ids > CLOSE_ID) & may_open[:, None])
            | ((ids == CLOSE_ID) & (depth > 0)[:, None])
            | ((ids == EOS) & (real & (depth == 0))[:, None])
        )
        allowed = (ids == outline.gather(1, place[:, None])).where((depth < fixed)[:, None], free)
        state = (*advanced, outline, fixed, depth, place, written)
        return scores.masked_fill(~allowed, -torch.inf), state

    zeros = torch.zeros_like(levels)
    state = (*decoder.start(latent), with_end(given * (levels > 0)[:, None]), levels)
    return replace(search, ranks=1).run(step, (*state, zeros, zeros, zeros), max_symbols)[0]
