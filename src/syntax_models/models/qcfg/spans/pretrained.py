"""A pretrained encoder under the grammar: two vectors for each source word."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import layer_norm
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer

from syntax_models.models.common.hub import pretrained
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Words
from syntax_models.models.qcfg.spans.expert import padded

Pieces = tuple[Words, ...]
"""For each word of a source, its ids in the encoder's vocabulary."""

BATCH_SIZE = 64
MOST_KEPT_BYTES = 800_000_000


class PretrainedEncoder(nn.Module):
    """A word's vectors are the means, over its pieces, of the embeddings and of the upper layers.

    A frozen encoder is no part of the module, so it is neither trained nor saved. It is loaded when
    first needed, and the vectors of the training sources are computed once.
    """

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self._where = str(config.pretrained_encoder), config.encoder_revision
        if config.encoder_config is None:
            self._where = self._where if self._where[1] else pretrained.pin(self._where[0])
            config.pretrained_encoder, config.encoder_revision = self._where
            config.encoder_config = pretrained.load(AutoConfig, *self._where).to_diff_dict()
            probe = pretrained.load(AutoTokenizer, *self._where)(
                "a", return_special_tokens_mask=True
            )
            ids, special = probe["input_ids"], probe["special_tokens_mask"]
            config.encoder_ends = [
                ids[: special.index(0)],
                ids[len(ids) - special[::-1].index(0) :],
            ]
        own = AutoConfig.for_model(**config.encoder_config)
        self.size: int = own.hidden_size
        self._ends = config.encoder_ends or [[], []]
        self._room = getattr(own, "max_position_embeddings", 512) - 4
        self.tuned = _encoder_of(AutoModel.from_config(own)) if config.tune_encoder else None
        self._kept: dict[Pieces, Tensor] = {}

    def load_pretrained(self) -> None:
        """Give a new model's tuned encoder its first weights."""
        if self.tuned is not None and not next(self.tuned.parameters()).is_meta:
            self.tuned.load_state_dict(self._load().state_dict())

    def keep(self, sources: Sequence[Pieces], device: torch.device) -> None:
        """Always in the same batches, so that a resumed run gets the very same numbers."""
        distinct, size = sorted(set(sources), key=lambda source: (len(source), source)), 0
        for start in range(0, len(distinct) if self.tuned is None else 0, BATCH_SIZE):
            batch = distinct[start : start + BATCH_SIZE]
            if (size := size + 4 * self.size * sum(len(s) + 2 for s in batch)) > MOST_KEPT_BYTES:
                return
            for source, vectors in zip(batch, self(batch, device), strict=True):
                self._kept[source] = vectors[: len(source) + 2].half().cpu()

    def forward(
        self, sources: Sequence[Pieces], device: torch.device
    ) -> Float[Tensor, "sources words 2 size"]:
        """The start and end words get the mean of the whole source."""
        if self.training and all(source in self._kept for source in sources):
            return pad_sequence([self._kept[source] for source in sources], True).to(device).float()
        rows, owners = zip(*map(self._flatten, sources), strict=True)
        ids, owner = padded(rows, device), padded(owners, device, filler=-1)
        encoder = self._frozen.to(device) if self.tuned is None else self.tuned
        with torch.set_grad_enabled(self.tuned is not None and torch.is_grad_enabled()):
            layers = encoder(ids, attention_mask=(owner >= 0).long(), output_hidden_states=True)
            upper = layers.hidden_states[max(1, (len(layers.hidden_states) - 1) // 2) :]
            contextual = layer_norm(torch.stack(upper), [self.size]).sum(0)
            both = torch.cat([encoder.get_input_embeddings()(ids), contextual], 2)
        words = torch.arange(max(map(len, sources)) + 2, device=device)[:, None]
        lengths = torch.tensor([len(source) for source in sources], device=device)[:, None, None]
        is_end = (words == 0) | (words == lengths + 1)
        shares = torch.where(is_end, owner[:, None] >= 0, owner[:, None] == words).to(both.dtype)
        means = shares @ both / shares.sum(2, keepdim=True).clamp(min=1)
        return layer_norm(means.unflatten(2, (2, self.size)), [self.size])

    def _flatten(self, source: Pieces) -> tuple[list[int], list[int]]:
        """The encoder's input, and the word that each piece is of. Long sources lose pieces."""
        each = max(1, self._room // len(source))
        pieces = [(piece, n) for n, word in enumerate(source, 1) for piece in word[:each]]
        before, after = ([(piece, 0) for piece in end] for end in self._ends)
        pieces = [*before, *pieces[: self._room], *after] or [(0, 0)]
        return [piece for piece, _ in pieces], [word for _, word in pieces]

    @cached_property
    def _frozen(self) -> Any:
        return self._load().eval().requires_grad_(False)

    def _load(self) -> Any:
        # Loading may draw random numbers, and when it happens must not change a run.
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            options: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
            return _encoder_of(pretrained.load(AutoModel, *self._where, **options))


def _encoder_of(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model
