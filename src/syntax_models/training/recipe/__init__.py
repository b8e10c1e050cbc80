"""The keys of a recipe, with their types, ranges and defaults. docs/recipes.md explains each."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Interval

from syntax_models.validation import Count, Natural, NotNegative, Positive

Seed = Annotated[int, Interval(ge=0, lt=2**32)]
Fraction = Annotated[float, Interval(ge=0, lt=1)]

HUB_KEYS = ("hub_model_id", "hub_private_repo", "hub_revision")


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    """The `data:` keys that every kind of data has. A task adds its own in a subclass."""

    name: str | None = None
    dataset: str | None = None
    dataset_config: str | None = None
    dataset_revision: str | None = None
    train_file: str | None = None
    validation_file: str | None = None
    test_file: str | None = None
    encoding: str | None = None
    validation_share: Fraction = 0.1
    max_validation_examples: Count = 500
    subset: Count | None = None
    seed: Seed = 0
    too_long: Literal["refuse", "skip"] = "refuse"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides a training run, but for the data itself."""

    description: str = ""
    license: str | None = None
    seed: Seed = 1
    init_from: str | None = None
    init_revision: str | None = None
    old_weights_rate: Annotated[float, Interval(ge=0, le=1)] | None = None

    batch_size: Count = 16
    group_by_length: bool = False
    short_first: Fraction = 0.0
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: Positive = 0.001
    betas: tuple[Fraction, Fraction] = (0.9, 0.999)
    weight_decay: NotNegative = 0.0
    max_grad_norm: Positive | None = None
    schedule: Literal["constant", "decay_second_half"] = "constant"
    warmup_steps: Natural = 0
    mixed_precision: Literal["bf16"] | None = None

    epochs: Count | None = None
    max_steps: Count | None = None
    max_examples: Count | None = None
    attempts: Count = 1
    good_enough: float | None = None

    validate_every: Count | None = None
    validation_metric: str = "perplexity"
    patience: Count | None = None
    keep: Literal["best", "last"] = "best"
    checkpoint_every: Count = 500
    log_every: Count = 50
    log_with: Literal["tensorboard"] | None = None

    hub_model_id: str | None = None
    hub_private_repo: bool | None = None
    hub_revision: str | None = None

    # The task that `model.type` names decides which keys these sections take.
    model: dict[str, Any] = field(default_factory=dict)
    tokenizer: Any = None
    generation: dict[str, Any] = field(default_factory=dict)
    data: Any = field(default_factory=DataSettings)

    @property
    def model_settings(self) -> dict[str, Any]:
        """The keywords for the model's config class."""
        return {key: value for key, value in self.model.items() if key != "type"}

    def to_dict(self) -> dict[str, Any]:
        """Plain values, laid out as in a recipe file."""
        return asdict(self) | {"betas": list(self.betas)}
