"""SIVAE's generation settings, and the tree that each sentence is written from."""

from dataclasses import dataclass
from typing import Annotated

import torch
from annotated_types import Interval
from jaxtyping import Bool
from torch import Tensor

from syntax_models.models.common.sentences import Ids
from syntax_models.models.common.sentences.generation import LatentGenerationSettings, Search
from syntax_models.models.common.sentences.latents import Vector
from syntax_models.models.common.sentences.layers import SequenceDecoder
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.models.sivae.trees import TEMPLATE_LEVELS, depths, search_trees
from syntax_models.trees.penn import MAX_DEPTH

# A tree has about 4 symbols a word; a decoder that runs on is stopped at twice that.
SYMBOLS_A_WORD = 8
Weight = Annotated[float, Interval(ge=0, le=10)]
BAG_WEIGHTS = ("meaning_weight", "order_weight", "fit_weight", "fluency_weight")


@dataclass(frozen=True, kw_only=True)
class SIVAEGenerationSettings(LatentGenerationSettings):
    decode_tree: bool = False
    """Decode the tree from z_y even when it is given, as the paper does."""
    meaning_weight: Weight = 0.0
    order_weight: Weight = 0.0
    fit_weight: Weight = 0.0
    fluency_weight: Weight = 0.0
    min_score: float | None = None
    """These five are for a model with a bag; see `bag.search`."""
    good_score: float | None = None
    """The pipeline marks a result as doubtful if it scores under this, or has a plain flaw."""


def choose_trees(
    config: SIVAEConfig, decoder: SequenceDecoder, latent: Vector, given: Ids | None, search: Search
) -> Ids:
    """The trees that are given, with any outline filled in; otherwise trees decoded from z_y."""
    settings, levels = search.settings, latent.new_zeros(len(latent), dtype=torch.long)
    if given is not None:
        outlines = are_outlines(config, given)
        if not (settings.decode_tree or outlines.any()):
            return given
        levels += 0 if settings.decode_tree else config.max_tree_length
        levels[outlines] = TEMPLATE_LEVELS
    given = levels.new_zeros(len(latent), 0) if given is None else given
    max_symbols = min(config.max_tree_length, SYMBOLS_A_WORD * settings.max_length)
    max_depth = TEMPLATE_LEVELS if config.syntax == "template" else MAX_DEPTH - 1
    return search_trees(decoder, latent, given, levels, search, max_symbols, max_depth)


def are_outlines(config: SIVAEConfig, trees: Ids) -> Bool[Tensor, " rows"]:
    """Which rows are templates given to a model of full trees, which must fill them in."""
    return (depths(trees) <= TEMPLATE_LEVELS).all(1) & (config.syntax == "tree")
