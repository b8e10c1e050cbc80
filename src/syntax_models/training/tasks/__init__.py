"""What differs from one kind of data to another. The loop knows only this interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

from torch import Tensor

from syntax_models.data.named import NamedDataset
from syntax_models.training.cards import CARD_TEXTS, UNDESCRIBED, CardText
from syntax_models.training.recipe import DataSettings, Recipe
from syntax_models.validation import field_types

Example = TypeVar("Example")
Encoded = dict[str, Any]
Metrics = dict[str, float]


@dataclass(frozen=True)
class Choice:
    """A setting picked from the data, and the reason to show the user."""

    value: Any
    reason: str


# A chooser sees the training and validation examples, and never the test examples.
Chooser = Callable[[Sequence[Any], Sequence[Any], Recipe], Choice]


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    outputs: list[dict[str, str]] = field(default_factory=list)
    """A few outputs to show, unpicked."""


class Task(ABC, Generic[Example]):
    """One kind of data, joined to one model class and its tokenizer class."""

    data_settings: ClassVar[type[DataSettings]]
    tokenizer_settings: ClassVar[type]
    datasets: ClassVar[Mapping[str, NamedDataset]]
    """The names that `data.name` may take, with their credits."""
    validation_metrics: ClassVar[tuple[str, ...]]
    derived_fields: ClassVar[tuple[str, ...]]
    """Config fields that come from the tokenizer, which a recipe may not set."""

    def __init__(
        self,
        model_class: Any,
        tokenizer_class: Any,
        choosers: Mapping[str, Chooser] | None = None,
        card: CardText = UNDESCRIBED,
        groups: str | None = None,
    ) -> None:
        self.model_class = model_class
        self.config_class = model_class.config_class
        bundled = CARD_TEXTS.get(self.config_class.model_type, UNDESCRIBED)
        self.card = bundled if card is UNDESCRIBED else card
        self.tokenizer_class = tokenizer_class
        self.choosers = dict(choosers or {})
        """How to pick each key that a recipe may set to `auto`, in the order of picking."""
        self.groups = groups
        """The bundled recipe whose variants are this model's groups of settings."""

    def model_fields(self) -> dict[str, Any]:
        """The config's fields that a recipe may set, with their types."""
        fixed = ("model_type", *self.derived_fields)
        return {
            name: annotation
            for name, annotation in field_types(self.config_class).items()
            if name not in fixed and not name.endswith("_token_id")
        }

    def key_types(self) -> dict[str, Any]:
        """The dotted keys that this task brings to a recipe, with their types."""
        sections = {
            "model": {"type": str} | self.model_fields(),
            "tokenizer": field_types(self.tokenizer_settings),
            "generation": field_types(self.model_class.generation_settings),
            "data": field_types(self.data_settings),
        }
        return {"validation_metric": Literal[self.validation_metrics]} | {
            f"{section}.{name}": annotation
            for section, types in sections.items()
            for name, annotation in types.items()
        }

    def with_defaults(self, recipe: Recipe) -> Recipe:
        """Fill in the keys that `model:` and `generation:` leave out."""
        config = self.config_class()
        missing = [name for name in self.model_fields() if name not in recipe.model]
        model = recipe.model | {name: getattr(config, name) for name in missing}
        generation = asdict(self.model_class.generation_settings()) | recipe.generation
        return replace(recipe, model=model, generation=generation)

    def check(self, recipe: Recipe) -> None:
        """Raise `ValueError` for settings that do not go together."""
        self.config_class(**recipe.model_settings)
        self.model_class.generation_settings(**recipe.generation)

    def prepare(self, examples: list[Example], recipe: Recipe) -> list[Example]:
        """The examples as read, made ready for their words to be counted."""
        return examples

    def for_training(self, examples: list[Example], recipe: Recipe) -> tuple[list[Example], str]:
        """The training examples as the model is to see them, and a note on any change."""
        return examples, ""

    def doubts(self, examples: Sequence[Example], recipe: Recipe) -> list[str]:
        """Reasons to expect that these training examples cannot be learnt as they are read.

        Where training could not even be tried, it raises `InputError`.
        """
        return []

    def finish(
        self, model: Any, tokenizer: Any, train: Sequence[Example], validation: Sequence[Example]
    ) -> None:
        """Add to a trained model whatever else is saved with it."""

    def grow_tokenizer(
        self, tokenizer: Any, examples: Sequence[Example], recipe: Recipe
    ) -> dict[str, Any]:
        """Add the examples' words to a trained model's tokenizer. Returns the config's changes."""
        return {}

    @abstractmethod
    def read_named(self, split: str, recipe: Recipe, data_dir: Path | None) -> list[Example]:
        """A split of the data set `data.name`; empty if it has no such split."""

    @abstractmethod
    def read_file(self, split: str, recipe: Recipe) -> list[Example]:
        """The examples in `data.<split>_file`."""

    @abstractmethod
    def read_dataset(self, dataset: Any, name: str, recipe: Recipe) -> list[Example]:
        """The examples in a `datasets.Dataset`, which messages call `name`."""

    @abstractmethod
    def length_check(self, split: str, recipe: Recipe) -> Callable[[Example], str | None]:
        """A function that says where an example is and which limit it passes, if it does."""

    @abstractmethod
    def group(self, example: Example) -> Hashable:
        """Examples of one group are held out together or not at all."""

    @abstractmethod
    def words(self, example: Example) -> set[Hashable]:
        """What an example teaches. Holding out never removes the last of any of these."""

    def words_under(self, recipe: Recipe, example: Example) -> set[Hashable]:
        """`words`, for a task in which the recipe decides what a word is."""
        return self.words(example)

    @abstractmethod
    def content(self, example: Example) -> Any:
        """The example as JSON values, without its place: a resumed run compares these."""

    @abstractmethod
    def build_tokenizer(self, examples: Sequence[Example], recipe: Recipe) -> Any:
        """A tokenizer with the training examples' words."""

    @abstractmethod
    def build_config(self, tokenizer: Any, recipe: Recipe) -> Any:
        """The model's config, sized for the tokenizer."""

    @abstractmethod
    def encode(self, tokenizer: Any, examples: Sequence[Example]) -> list[Encoded]:
        """Unpadded ids."""

    @abstractmethod
    def length(self, encoded: Encoded) -> int:
        """What `group_by_length` sorts by."""

    @abstractmethod
    def collate(self, batch: Sequence[Encoded]) -> dict[str, Tensor]:
        """The keywords of the model's `forward`."""

    @abstractmethod
    def validate(
        self, model: Any, tokenizer: Any, examples: Sequence[Example], recipe: Recipe
    ) -> Metrics:
        """The metrics that are measured during training, `validation_metric` among them."""

    @abstractmethod
    def rank(self, metrics: Metrics, recipe: Recipe) -> list[float]:
        """A sort key for checkpoints: the lowest is the best."""

    @abstractmethod
    def evaluate(
        self,
        model: Any,
        tokenizer: Any,
        examples: Sequence[Example],
        progress: Callable[[float], None],
    ) -> Evaluation:
        """The finished model's full evaluation. `progress` is told the fraction done."""
