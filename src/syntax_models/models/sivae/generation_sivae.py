"""SIVAE's generation: choose z_x, then z_y, then the tree, then the sentence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from syntax_models.errors import InputError
from syntax_models.models.common.sentences import Ids
from syntax_models.models.common.sentences.generation import (
    LatentGenerationSettings,
    Randomness,
    SentenceOutput,
    search,
)
from syntax_models.models.common.sentences.latents import Vector
from syntax_models.models.sivae.bag.decoder import BagDecoder
from syntax_models.models.sivae.bag.search import rewrite
from syntax_models.models.sivae.sentence_decoder import SentenceContext
from syntax_models.models.sivae.trees import TEMPLATE_LEVELS, depths, search_trees
from syntax_models.trees.penn import MAX_DEPTH

if TYPE_CHECKING:
    from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration

# A tree has about 4 symbols a word; a decoder that runs on is stopped at twice that.
SYMBOLS_A_WORD = 8
MAX_WEIGHT = 10
_WEIGHTS = ("meaning_weight", "order_weight", "fit_weight", "fluency_weight")


@dataclass(frozen=True, kw_only=True)
class SIVAEGenerationSettings(LatentGenerationSettings):
    decode_tree: bool = False
    """Decode the tree from z_y even when it is given, as the paper does."""
    meaning_weight: float = 0.0
    order_weight: float = 0.0
    fit_weight: float = 0.0
    fluency_weight: float = 0.0
    min_score: float | None = None
    """These five are for a model with a bag; see `bag_search`."""
    good_score: float | None = None
    """The pipeline marks a result as doubtful if it scores under this, or has a plain flaw."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in _WEIGHTS:
            if not 0 <= getattr(self, name) <= MAX_WEIGHT:
                raise InputError(f"{name} is from 0 to {MAX_WEIGHT}, not {getattr(self, name)}")


@dataclass(frozen=True)
class Writer:
    """One call's decoding. Latents are shaped (rows, 1, size)."""

    model: "SIVAEForConditionalGeneration"
    settings: SIVAEGenerationSettings
    randomness: Randomness

    def tree_latent(self, sentence_latent: Vector, trees: Ids | None, temperature: float) -> Vector:
        """From the posterior where there is a tree that the encoder can read, else the prior."""
        noise = self.randomness.normal(self.model.config.tree_latent_size)[:, None]
        drawn = self.model.tree_prior(sentence_latent).draw(noise, temperature)
        if trees is None:
            return drawn
        encoded = self.model.tree_posterior(trees, sentence_latent).draw(noise, temperature)
        return drawn.where(self._only_outlines(trees)[:, None, None], encoded)

    def write(
        self,
        sentence_latent: Vector,
        tree_latent: Vector,
        given: Ids | None = None,
        source: Ids | None = None,
        ranks: int = 1,
    ) -> SentenceOutput:
        trees = self._trees(tree_latent[:, 0], given)
        states = self.model.tree_decoder.read(trees, tree_latent[:, 0])
        decoder = self.model.sentence_decoder
        context = SentenceContext(sentence_latent[:, 0], trees, states, source)
        settings, randomness = self.settings, self.randomness
        if isinstance(decoder, BagDecoder):
            sequences, scores = rewrite(decoder, context, settings, randomness, ranks)
        elif settings.min_score is not None or any(getattr(settings, w) for w in _WEIGHTS):
            raise InputError(f"{', '.join(_WEIGHTS)} and min_score need a model with a bag")
        else:
            state, short_cut = decoder.start(context), decoder.greedy_step
            sequences, scores = search(
                decoder.step, state, settings, randomness, ranks, greedy_step=short_cut
            )
        return SentenceOutput(sequences, scores, trees.repeat_interleave(ranks, 0))

    def _trees(self, latent: Vector, given: Ids | None) -> Ids:
        config = self.model.config
        levels = torch.zeros(len(latent), dtype=torch.long, device=latent.device)
        if given is not None:
            outlines = self._only_outlines(given)
            if not (self.settings.decode_tree or outlines.any()):
                return given
            levels += 0 if self.settings.decode_tree else config.max_tree_length
            levels[outlines] = TEMPLATE_LEVELS
        return search_trees(
            self.model.tree_decoder,
            latent,
            levels.new_zeros(len(latent), 0) if given is None else given,
            levels,
            max_symbols=min(config.max_tree_length, SYMBOLS_A_WORD * self.settings.max_length),
            max_depth=TEMPLATE_LEVELS if config.syntax == "template" else MAX_DEPTH - 1,
            settings=self.settings,
            randomness=self.randomness,
        )

    def _only_outlines(self, trees: Ids) -> torch.Tensor:
        """Which rows are templates given to a model of full trees, which must fill them in."""
        shallow = (depths(trees) <= TEMPLATE_LEVELS).all(1)
        return shallow & (self.model.config.syntax == "tree")
