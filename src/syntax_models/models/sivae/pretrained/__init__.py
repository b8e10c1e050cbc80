"""SIVAE-i's sentence encoder and decoder, as a pretrained model with adapters.

z_x is the encoder's vector for each piece of the sentence, with noise in training. The decoder
attends to it, and gets z_y added to each of its inputs. Ids are the base model's, after ours.
"""

from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    gelu,
    layer_norm,
    one_hot,
    pad,
)
from transformers import initialization as init

from syntax_models.models.common.hub.pretrained import cache_name
from syntax_models.models.common.sentences import Ids, with_end
from syntax_models.models.common.sentences.generation import Search, Written
from syntax_models.models.common.sentences.layers import DecoderState
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.models.sivae.pretrained.adapters import Adapters

# A training step's softmax is over its own pieces, and so many of the first, which are commonest.
COMMON_PIECES = 2000
# T5's embeddings are large, so what z_y adds to them has to grow faster than other weights.
SYNTAX_GAIN = 4.0


class Encoding(NamedTuple):
    vectors: Float[Tensor, "batch pieces size"]
    present: Bool[Tensor, "batch pieces"]


class Reading(NamedTuple):
    """Logits of what a sentence can take, and of the template that it has."""

    possible: Float[Tensor, "batch names"]
    natural: Float[Tensor, "batch names"]
    template: Float[Tensor, "batch templates"]


def reading_loss(reading: Reading, known: Int[Tensor, "batch names+1"]) -> Float[Tensor, ""]:
    """`known` has 0, 1 or 2 for each name: it is impossible, possible or natural. Then comes the
    number of the template. -1 stands for anything that is not known.
    """
    levels, templates = known[:, :-1], known[:, -1]
    verdicts = sum(
        binary_cross_entropy_with_logits(
            logits, (levels >= least).to(logits), (levels >= 0).to(logits), reduction="sum"
        )
        for least, logits in enumerate(reading[:2], start=1)
    )
    misread = cross_entropy(reading.template, templates, ignore_index=-1, reduction="sum")
    return (verdicts + misread) / len(known)


class _Reader(nn.Module):
    """Each name attends to the pieces in its own way, and the template in one more."""

    def __init__(self, size: int, names: int, templates: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(size, size // 2)
        self.attention = nn.Linear(size // 2, names + 1)
        self.verdicts = nn.Parameter(torch.empty(names, 2, size // 2))
        self.bias = nn.Parameter(torch.empty(names, 2))
        self.templates = nn.Linear(size // 2, templates)

    def initialise(self) -> None:
        init.zeros_(self.verdicts)
        init.constant_(self.bias, -2.0)

    def forward(self, encoding: Encoding) -> Reading:
        hidden = gelu(self.hidden(layer_norm(encoding.vectors, encoding.vectors.shape[2:])))
        scores = self.attention(hidden).masked_fill(~encoding.present[..., None], -torch.inf)
        pooled = scores.softmax(1).mT @ hidden / 4
        verdicts = (pooled[:, :-1, None] * self.verdicts).sum(3) + self.bias
        return Reading(verdicts[..., 0], verdicts[..., 1], self.templates(pooled[:, -1]))


class PretrainedSentences(nn.Module):
    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__()
        self.adapters, self.noise = Adapters(config), config.sentence_noise
        size = self.adapters.base_config.d_model
        self.syntax = nn.Parameter(torch.empty(config.tree_latent_size, size))
        self.reader = _Reader(size, config.syntax_count, config.template_count)

    def initialise(self) -> None:
        init.zeros_(self.syntax)  # A new model then writes as its base does.

    def encode(self, words: Ids) -> Encoding:
        ids = with_end(words)
        present = ids != PAD
        states = self.adapters.base().encoder(self._base_ids(ids), attention_mask=present)
        vectors = states.last_hidden_state
        if self.training:
            vectors = vectors + self.noise * torch.randn_like(vectors)
        return Encoding(vectors, present)

    def score(
        self, encoding: Encoding, z_y: Float[Tensor, "batch latent"], targets: Ids
    ) -> Float[Tensor, " batch"]:
        """log p(target | z_x, z_y)."""
        ended = with_end(targets)
        present, wanted = ended != PAD, self._base_ids(ended)
        previous = pad(targets, (1, 0), value=BOS)
        states = self._decode(encoding, z_y, previous, use_cache=False).last_hidden_state[present]
        weights, wanted = self.adapters.base().lm_head.weight, wanted[present]
        if self.training:
            common = torch.arange(min(COMMON_PIECES, len(weights)), device=wanted.device)
            pieces, places = torch.cat([wanted, common]).unique(return_inverse=True)
            weights, wanted = weights[pieces], places[: len(wanted)]
        scores = self._logits(states, weights).log_softmax(1).gather(1, wanted[:, None])[:, 0]
        return scores.new_zeros(present.shape).masked_scatter(present, scores).sum(1)

    def write(
        self,
        encoding: Encoding,
        z_y: Float[Tensor, "batch latent"],
        search: Search,
        stock: Ids | None = None,
    ) -> Written:
        """With a `stock`, a row writes a piece at most as often as it is listed there.

        Its softmax is then over those pieces and the commonest, as in training.
        """
        base, cached = self.adapters.base(), 0
        weights, end = base.lm_head.weight, FIRST_WORD + base.config.eos_token_id
        ids = torch.arange(FIRST_WORD + len(weights), device=z_y.device)
        left = ids.new_zeros(len(z_y), 0)
        if stock is not None:
            common = ids[: FIRST_WORD + COMMON_PIECES]
            ids, columns = torch.cat([stock.flatten(), common]).unique(return_inverse=True)
            columns = columns[: stock.numel()].view_as(stock)
            left = ids.new_zeros(len(z_y), len(ids)).scatter_add(1, columns, (stock != PAD).long())
            left[:, end], weights = 1, weights[ids[FIRST_WORD:] - FIRST_WORD]
            foreign = ((left == 0) & (ids > common[-1]))[:, FIRST_WORD:]
        name = cache_name(type(base.decoder))
        cache: Any = None

        def step(previous: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
            nonlocal cache, cached
            rows, places, left = state  # The place of each row in the cache, or -1 at the start.
            order = torch.arange(len(rows), device=rows.device)
            if places[0] < 0:
                cache = None
            elif len(rows) != cached or not places.equal(order):
                cache.reorder_cache(places)
            own = Encoding(encoding.vectors[rows], encoding.present[rows])
            fed = ids[previous, None]
            found = self._decode(own, z_y[rows], fed, use_cache=True, **{name: cache})
            cache, cached = found[name], len(rows)
            logits = self._logits(found.last_hidden_state[:, 0], weights)
            if stock is not None:
                logits = logits.masked_fill(foreign[rows], -torch.inf)
            scores = pad(logits.log_softmax(1), (FIRST_WORD, 0), value=-torch.inf)
            if stock is not None:
                left = left - one_hot(previous, len(ids))
                scores = scores.masked_fill(left <= 0, -torch.inf)
            scores[:, EOS], scores[:, end] = scores[:, end].clone(), -torch.inf
            return scores, (rows, order, left)

        rows = torch.arange(len(z_y), device=z_y.device)
        written, scores = search.run(step, (rows, torch.full_like(rows, -1), left))
        return ids[written], scores

    def _decode(self, encoding: Encoding, z_y: Tensor, previous: Ids, **caching: Any) -> Any:
        base = self.adapters.base()
        inputs = base.shared(self._base_ids(previous)) + SYNTAX_GAIN * (z_y @ self.syntax)[:, None]
        return base.decoder(
            inputs_embeds=inputs,
            encoder_hidden_states=encoding.vectors,
            encoder_attention_mask=encoding.present,
            **caching,
        )

    def _logits(self, states: Tensor, weights: Tensor) -> Tensor:
        own = self.adapters.base_config
        is_scaled = getattr(own, "scale_decoder_outputs", own.tie_word_embeddings)
        return (states * own.d_model ** (-0.5 * is_scaled) @ weights.T).float()

    def _base_ids(self, ids: Int[Tensor, "*rows"]) -> Int[Tensor, "*rows"]:
        own = self.adapters.base_config
        special = {
            PAD: own.pad_token_id,
            UNK: 2,
            BOS: own.decoder_start_token_id,
            EOS: own.eos_token_id,
        }
        table = ids.new_tensor([special[index] for index in range(FIRST_WORD)])
        return table[ids.clamp(max=FIRST_WORD - 1)].where(ids < FIRST_WORD, ids - FIRST_WORD)
