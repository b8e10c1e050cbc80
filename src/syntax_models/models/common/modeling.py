"""The base of every model: the hooks that training calls, and generation settings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar

from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from syntax_models.errors import InputError

# Seq2SeqTrainer hands these to `generate`.
_TRAINER_ARGUMENTS = ("labels", "synced_gpus")


@dataclass
class LikelihoodOutput(ModelOutput):
    loss: Float[Tensor, ""] | None = None
    log_likelihood: Float[Tensor, " batch"] | None = None


@dataclass
class GenerationOutput(ModelOutput):
    sequences: Int[Tensor, "results length"] | None = None
    sequences_scores: Float[Tensor, " results"] | None = None


class SyntaxModel(PreTrainedModel, GenerationMixin):
    generation_settings: ClassVar[type[Any]]
    """A dataclass: the settings that `generate` takes, with their defaults and their checks."""
    accepts_loss_kwargs = False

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

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        """Parameters whose gradient norms are clipped together."""
        return [list(self.parameters())]

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        """See the tokenised training examples, once, before the first step."""

    def set_training_progress(self, fraction: float) -> None:
        """Learn how much of the run is done, before each step."""

    def resolve_generation(self, config: GenerationConfig | None, given: dict[str, Any]) -> Any:
        """The settings for one call: its keywords, then its config, then the model's own."""
        names = [field.name for field in fields(self.generation_settings)]
        given = {name: value for name, value in given.items() if value is not None}
        if "max_new_tokens" in given:
            given["max_length"] = given.pop("max_new_tokens")
        for name in given:
            if name not in (*names, *_TRAINER_ARGUMENTS):
                raise InputError(
                    f"{type(self).__name__} has no generation setting {name!r}; "
                    f"it takes {', '.join(names)}"
                )
        values: dict[str, Any] = {}
        for layer in (vars(self.generation_config), vars(config) if config else {}, given):
            values |= {name: layer[name] for name in names if layer.get(name) is not None}
        return self.generation_settings(**values)
