"""Trees as rows of ids, and decoding them under a mask that keeps their brackets balanced.

One id closes a node; the unknown id and all later ones open one.
"""

from dataclasses import replace

import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.errors import InputError
from syntax_models.models.common.sentences import Ids, keep_only, lengths_of, with_end
from syntax_models.models.common.sentences.generation import Search
from syntax_models.models.common.sentences.layers import DecoderState, SequenceDecoder
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD

CLOSE_ID = FIRST_WORD
TEMPLATE_LEVELS = 2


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


def search_trees(
    decoder: SequenceDecoder,
    latent: Float[Tensor, "rows latent"],
    outlines: Ids,
    levels: Int[Tensor, " rows"],
    search: Search,
    max_symbols: int,
    max_depth: int,
) -> Ids:
    """A tree for each row, whose top `levels` levels are its outline. At 0 the tree is free.

    A node may open only while there is room to close every open node and to finish the outline.
    """
    max_symbols = max(max_symbols, outlines.shape[1], 2)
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
    state = (*decoder.start(latent), with_end(outlines * (levels > 0)[:, None]), levels)
    return replace(search, ranks=1).run(step, (*state, zeros, zeros, zeros), max_symbols)[0]
