"""The base of every model: loading, publishing, generation settings and training hooks."""

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import torch
from jaxtyping import Float, Int
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import (
    AutoTokenizer,
    GenerationConfig,
    GenerationMixin,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers import initialization as init
from transformers.utils import ModelOutput

from syntax_models.errors import InputError
from syntax_models.models.common import growth, hub
from syntax_models.models.common.generation_arguments import resolve_settings, with_stock_arguments
from syntax_models.models.common.hub.publishing import publish
from syntax_models.validation import field_types


@dataclass
class LikelihoodOutput(ModelOutput):
    loss: Float[Tensor, ""] | None = None
    log_likelihood: Float[Tensor, " batch"] | None = None


@dataclass
class GenerationOutput(ModelOutput):
    sequences: Int[Tensor, "results length"] | None = None
    sequences_scores: Float[Tensor, " results"] | None = None


@dataclass
class RankedOutput(GenerationOutput):
    beliefs: Float[Tensor, " results"] | None = None
    """From 0 to 1, where a model has a better guide to being right than its scores."""


# Wrappers such as peft's pass all of these, with no value.
_STOCK_INPUTS = (
    *("inputs_embeds", "decoder_input_ids", "decoder_attention_mask", "decoder_inputs_embeds"),
    *("output_attentions", "output_hidden_states"),
)


def _with_stock_inputs(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Its signature stays the model's own, from which the Trainer learns what columns to keep."""

    @functools.wraps(forward)
    def wrapper(model: Any, *args: Any, return_dict: bool | None = None, **given: Any) -> Any:
        given.pop("use_cache", None)
        for name in _STOCK_INPUTS:
            if (value := given.pop(name, None)) is not None and value is not False:
                raise InputError(
                    f"{type(model).__name__} takes no {name}: it reads the tokenizer's columns, "
                    "and returns only loss and log_likelihood"
                )
        output = forward(model, *args, **given)
        return output.to_tuple() if return_dict is False else output

    return wrapper


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """No dropout and no gradients; afterwards the model is in the mode it was in."""
    was_training = model.training
    try:
        with torch.no_grad():
            model.eval()
            yield
    finally:
        model.train(was_training)


class SyntaxModel(PreTrainedModel, GenerationMixin):
    generation_settings: ClassVar[type[Any]]
    """A dataclass: the settings that `generate` takes, with their defaults and their checks."""
    prefers_cpu: ClassVar[bool] = False
    """If so, training and pipelines use a GPU only when asked to."""
    accepts_loss_kwargs = False
    download_options: Mapping[str, Any] = {}
    """With `name_or_path`, where the model was loaded from."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "forward" in vars(cls):
            cls.forward = _with_stock_inputs(cls.forward)
        if "generate" in vars(cls):
            cls.generate = with_stock_arguments(cls.generate)  # type: ignore[method-assign]

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, but a checkpoint loads whole and from safetensors, or not at all."""
        name, options = str(pretrained_model_name_or_path), hub.download_options(kwargs)
        wants_report = kwargs.pop("output_loading_info", False)
        try:
            if pretrained_model_name_or_path is not None:
                shapes = hub.check_files(name, options, kwargs.get("variant"))
                if not kwargs.get("ignore_mismatched_sizes"):
                    config = cls._config_to_load(name, kwargs)
                    hub.check_shapes(name, shapes, lambda: cls(config))
                kwargs["use_safetensors"] = True
            kwargs["output_loading_info"] = True
            loaded: Any = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        except SafetensorError as error:
            raise hub.refusal(name, f"its weights are cut short or damaged ({error})") from None
        model, report = loaded
        hub.check_report(name, report)
        model.download_options = {key: value for key, value in options.items() if key != "token"}
        return loaded if wants_report else model

    @classmethod
    def _config_to_load(cls, name: str, given: Mapping[str, Any]) -> Any:
        if isinstance(config := given.get("config"), PreTrainedConfig):
            return deepcopy(config)
        kind: Any = cls.config_class
        changes = {key: given[key] for key in field_types(kind) if key in given}
        return kind.from_pretrained(config or name, **hub.download_options(given), **changes)

    def push_to_hub(
        self, repo_id: str, *, tokenizer: Any = None, max_shard_size: Any = None, **options: Any
    ) -> Any:
        """Publish the weights, both configs, the tokenizer and the card, in one commit.

        The tokenizer and the card are those beside the weights that were loaded; a model built in
        memory needs `tokenizer`. Other keywords are as in transformers. Weights are never sharded.
        """
        if tokenizer is None and self.name_or_path:
            where = {**self.download_options, "token": options.get("token")}
            with suppress(OSError, ValueError):
                tokenizer = AutoTokenizer.from_pretrained(
                    self.name_or_path, config=self.config, trust_remote_code=False, **where
                )
        if tokenizer is None:
            warnings.warn("no tokenizer is sent: pass tokenizer=, or push it too", stacklevel=2)
        return publish(self, tokenizer, repo_id, **options)

    def post_init(self) -> None:
        super().post_init()
        # The automatic generation config loses custom fields on loading.
        self.generation_config = GenerationConfig(**asdict(self.generation_settings()))

    def _init_weights(self, module: nn.Module) -> None:
        if initialise := getattr(module, "initialise", None):
            initialise()
            return
        for parameter in module.parameters(recurse=False):
            if parameter.dim() > 1:
                init.xavier_uniform_(parameter)
            else:
                init.zeros_(parameter)

    def resize_token_embeddings(  # type: ignore[override]
        self, new_num_tokens: int | None = None, *, target_vocab_size: int | None = None
    ) -> nn.Module | None:
        """Make room for added source words, and target words. Returns the one table, if any."""
        if reason := self.fixed_vocabulary():
            raise InputError(f"this model's vocabulary cannot grow: {reason}")
        sizes, config = growth.vocabulary_sizes(self.config), deepcopy(self.config)
        if target_vocab_size is not None and len(sizes) == 1:
            raise InputError("this model has one vocabulary, so it takes no target_vocab_size")
        for name, size in zip(sizes, (new_num_tokens, target_vocab_size), strict=False):
            if size is not None and size < sizes[name]:
                raise InputError(f"a vocabulary can only grow, and {name} is {sizes[name]:,}")
            setattr(config, name, size or sizes[name])
        larger = growth.grown(self, config)
        for name, parameter in self.named_parameters():
            larger.get_parameter(name).requires_grad_(parameter.requires_grad)
        self.config.update(growth.vocabulary_sizes(config))
        for part in larger.modules():
            if getattr(part, "config", None) is config:
                part.config = self.config
        for name, part in larger.named_children():
            setattr(self, name, part)
        with suppress(NotImplementedError):
            return self.get_input_embeddings()
        return None

    def get_input_embeddings(self) -> nn.Module:
        """The table of source words, in a model that has just one."""
        raise NotImplementedError(
            f"this {self.config.model_type} model has no single table of word embeddings"
        )

    def fixed_vocabulary(self) -> str | None:
        """Why the vocabulary cannot grow, if it cannot."""
        return None

    def start_new_words(self, old_config: Any, stand_ins: Sequence[growth.StandIn]) -> None:
        """Adjust what `growth.grown` gave the words that a model of `old_config` lacked."""

    def words_are_independent(self) -> bool:
        """Whether a new word can be learnt with no change to any old weight."""
        return False

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        """Parameters whose gradient norms are clipped together."""
        return [list(self.parameters())]

    def slow_parameters(self) -> list[nn.Parameter]:
        """Pretrained parameters, which take a small share of the learning rate."""
        return []

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        """See the tokenised training examples, once, before the first step."""

    def observe_more_data(self, examples: Sequence[Mapping[str, Any]], old_config: Any) -> None:
        """The same, for a model that was trained before, with the vocabularies of `old_config`."""

    def set_training_progress(self, fraction: float) -> None:
        """Learn how much of the run is done, before each step."""

    def resolve_generation(self, config: GenerationConfig | None, given: dict[str, Any]) -> Any:
        """The settings for one call: its keywords, then its config, then the model's own."""
        return resolve_settings(self, config, given)
