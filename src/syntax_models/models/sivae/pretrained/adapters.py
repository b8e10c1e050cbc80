"""A frozen encoder-decoder from the Hub, with a low-rank update (Hu et al., 2022) on each layer.

The base is no part of the module, so only the updates are trained and saved. It is loaded when it
is first needed.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSeq2SeqLM
from transformers import initialization as init

from syntax_models.errors import InputError
from syntax_models.models.common.hub import pretrained
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig


class _Update(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.empty(rank, layer.in_features))
        self.up = nn.Parameter(torch.empty(layer.out_features, rank))

    def initialise(self) -> None:
        bound = self.down.shape[1] ** -0.5
        init.uniform_(self.down, -bound, bound)
        init.zeros_(self.up)

    def add(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        narrow = inputs[0].flatten(0, -2) @ self.down.T
        return torch.addmm(output.flatten(0, -2), narrow, self.up.T).view_as(output)


class Adapters(nn.Module):
    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__()
        self._where = str(config.pretrained_model), config.pretrained_revision
        if config.pretrained_config is None:
            config.pretrained_config = pretrained.load(AutoConfig, *self._where).to_diff_dict()
        self.base_config = own = AutoConfig.for_model(**config.pretrained_config)
        if own.model_type not in ("t5", "mt5"):
            raise InputError(
                f"{self._where[0]}: pretrained_model must be a T5, not {own.model_type}"
            )
        with torch.device("meta"):
            layers = _layers(AutoModelForSeq2SeqLM.from_config(own))
        self.updates: Any = nn.ModuleList(_Update(layer, config.adapter_rank) for layer in layers)

    def base(self) -> Any:
        like = self.updates[0].down
        if (self._base.device, self._base.dtype) != (like.device, like.dtype):
            with torch.inference_mode(False):
                self._base.to(like)
        return self._base

    @cached_property
    def _base(self) -> Any:
        # Loading may draw random numbers, and when it happens must not change a run.
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            options: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
            options["attn_implementation"] = "eager"  # The fused kind is slow on short rows.
            base = pretrained.load(AutoModelForSeq2SeqLM, *self._where, **options)
        for layer, update in zip(_layers(base), self.updates, strict=True):
            layer.register_forward_hook(update.add)
        return base.eval().requires_grad_(False)


def _layers(base: Any) -> list[nn.Linear]:
    parts = *base.encoder.modules(), *base.decoder.modules()
    return [part for part in parts if isinstance(part, nn.Linear)]
