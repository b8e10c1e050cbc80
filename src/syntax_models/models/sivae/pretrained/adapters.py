"""A frozen encoder-decoder from the Hub, with a low-rank update (Hu et al., 2022) on each layer.

The base is no part of the module, so only the updates are trained and saved. It is loaded when it
is first needed.
"""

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
        self._bases: dict[tuple[torch.device, torch.dtype, torch.dtype], Any] = {}

    def base(self) -> Any:
        """Autocast gets a copy with layers of its own type, or casts take a quarter of a step."""
        like = self.updates[0].down
        kind = like.device.type
        narrow = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else like.dtype
        if (key := (like.device, like.dtype, narrow)) not in self._bases:
            self._bases[key] = self._load(like, narrow)
        return self._bases[key]

    def _load(self, like: Tensor, layer_type: torch.dtype) -> Any:
        # Loading may draw random numbers, and when it happens must not change a run.
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            options: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
            options["attn_implementation"] = "eager"  # The fused kind is slow on short rows.
            base = pretrained.load(AutoModelForSeq2SeqLM, *self._where, **options).to(like)
            for layer, update in zip(_layers(base), self.updates, strict=True):
                layer.to(layer_type).register_forward_pre_hook(_cast_once)
                layer.register_forward_hook(update.add)
        return base.eval().requires_grad_(False)


def _cast_once(layer: nn.Linear, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0].to(layer.weight.dtype)


def _layers(base: Any) -> list[nn.Linear]:
    parts = *base.encoder.modules(), *base.decoder.modules()
    return [part for part in parts if isinstance(part, nn.Linear)]
