"""Training on source-target pairs."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from syntax_models.data.named import DATASETS, SPLITS, load_split
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.data.sources import SourceFormat, source_key
from syntax_models.data.text import clean_text
from syntax_models.data.units import SIDES, PairUnits
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import evaluate_pairs
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.training.recipe import DataSettings, Recipe
from syntax_models.training.tasks import Encoded, Evaluation, Metrics, Task
from syntax_models.validation import Count

IGNORED_LABEL = -100
SHOWN_OUTPUTS = 3


@dataclass(frozen=True, kw_only=True)
class PairDataSettings(DataSettings):
    source_column: Count | str | None = None
    target_column: Count | str | None = None
    train_target_file: str | None = None
    validation_target_file: str | None = None
    test_target_file: str | None = None
    max_source_length: Count | None = None
    max_target_length: Count | None = None
    kind: Literal["closed", "rewriting", "translation"] | None = None

    def __post_init__(self) -> None:
        for split in SPLITS:
            if getattr(self, f"{split}_target_file") and not getattr(self, f"{split}_file"):
                raise InputError(f"{split}_target_file needs data.{split}_file, for its sources")


@dataclass(frozen=True, kw_only=True)
class PairTokenizerSettings(SourceFormat):
    joint: bool = False
    min_count: Count = 1
    lowercase: bool = False

    @property
    def units(self) -> PairUnits:
        """How the tokenizer will cut each side."""
        return PairUnits()


class PairTask(Task[Pair]):
    data_settings = PairDataSettings
    tokenizer_settings = PairTokenizerSettings
    datasets = DATASETS
    validation_metrics = ("perplexity", "exact_match", "bleu")
    derived_fields = ("source_vocab_size", "target_vocab_size", "source_trees")

    def with_defaults(self, recipe: Recipe) -> Recipe:
        model = {"marked_words": True} if recipe.tokenizer.has_emphasis else {}
        return super().with_defaults(replace(recipe, model=model | recipe.model))

    def check(self, recipe: Recipe) -> None:
        if recipe.model.get("marked_words") and not recipe.tokenizer.has_emphasis:
            raise InputError(
                "marked_words needs tokenizer.emphasis_separator or tokenizer.emphasis_column"
            )
        super().check(recipe)

    def read_named(self, split: str, recipe: Recipe, data_dir: Path | None) -> list[Pair]:
        return load_split(recipe.data.name, split, data_dir) or []

    def read_file(self, split: str, recipe: Recipe) -> list[Pair]:
        return read_pairs(
            getattr(recipe.data, f"{split}_file"),
            source_column=recipe.data.source_column,
            target_column=recipe.data.target_column,
            target_file=getattr(recipe.data, f"{split}_target_file"),
            encoding=recipe.data.encoding,
        )

    def read_dataset(self, dataset: Any, name: str, recipe: Recipe) -> list[Pair]:
        columns = [_column(dataset, name, side, recipe) for side in SIDES]
        pairs = []
        for index, row in enumerate(dataset):
            origin = f"{name}[{index}]"
            for column in columns:
                if not (isinstance(row[column], str) and clean_text(row[column])):
                    raise InputError(f"{origin}: {column} must be text, not {row[column]!r}")
            source, target = (clean_text(row[column]) for column in columns)
            others = {
                column: str(value)
                for column, value in row.items()
                if column not in columns and isinstance(value, str | int | float)
            }
            pairs.append(Pair(source, target, origin, others))
        return pairs

    def prepare(self, examples: list[Pair], recipe: Recipe) -> list[Pair]:
        """Take the emphasis and the trees out of the sources, before any word is counted."""
        tokenizer = self.tokenizer_class.from_texts([], [], **asdict(recipe.tokenizer))
        return tokenizer.read_pairs(examples)

    def length_check(self, split: str, recipe: Recipe) -> Callable[[Pair], str | None]:
        # The data's own limits never make the test set easier.
        owners = {"model": recipe.model}
        owners |= {} if split == "test" else {"data": vars(recipe.data)}
        limits = sorted(
            (limit, side, section)
            for section, owner in owners.items()
            for side in SIDES
            if (limit := owner.get(f"max_{side}_length")) is not None
        )

        def complaint(pair: Pair) -> str | None:
            for limit, side, section in limits:
                if (words := recipe.tokenizer.units.of(side).count(getattr(pair, side))) > limit:
                    return (
                        f"{pair.origin}: the {side} has {words:,} words, over the limit of "
                        f"{limit:,} ({section}.max_{side}_length)"
                    )
            return None

        return complaint

    def group(self, example: Pair) -> Hashable:
        return source_key(example.source)[0].casefold()

    def words(self, example: Pair) -> set[Hashable]:
        return self.words_under(Recipe(tokenizer=self.tokenizer_settings()), example)

    def words_under(self, recipe: Recipe, example: Pair) -> set[Hashable]:
        units = recipe.tokenizer.units
        return {(s, word) for s in SIDES for word in units.of(s).split(getattr(example, s))}

    def content(self, example: Pair) -> Any:
        _, *extras = source_key(example.source)
        return [example.source, example.target, example.columns, *(extras if any(extras) else ())]

    def build_tokenizer(self, examples: Sequence[Pair], recipe: Recipe) -> Any:
        return self.tokenizer_class.from_texts(
            [pair.source for pair in examples],
            [pair.target for pair in examples],
            copy=bool(recipe.model.get("copy")),
            **asdict(recipe.tokenizer),
        )

    def build_config(self, tokenizer: Any, recipe: Recipe) -> Any:
        return self.config_class(
            source_vocab_size=tokenizer.vocab_size,
            target_vocab_size=tokenizer.target_vocab_size,
            **({"source_trees": True} if tokenizer.needs_trees else {}),
            **recipe.model_settings,
        )

    def encode(self, tokenizer: Any, examples: Sequence[Pair]) -> list[Encoded]:
        columns = tokenizer(
            [pair.source for pair in examples], text_target=[pair.target for pair in examples]
        )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def length(self, encoded: Encoded) -> int:
        return len(encoded["labels"])

    def collate(self, batch: Sequence[Encoded]) -> dict[str, Tensor]:
        tensors = {}
        for name in batch[0]:
            rows = [encoded[name] for encoded in batch]
            width = max(map(len, rows))
            padding = [IGNORED_LABEL if name == "labels" else PAD]
            tensors[name] = torch.tensor([row + padding * (width - len(row)) for row in rows])
        return tensors

    def validate(
        self, model: Any, tokenizer: Any, examples: Sequence[Pair], recipe: Recipe
    ) -> Metrics:
        generate = recipe.validation_metric != "perplexity"
        return evaluate_pairs(model, tokenizer, examples, generate=generate).metrics

    def rank(self, metrics: Metrics, recipe: Recipe) -> list[float]:
        # Perplexity covers only derivable pairs, so losing a hard pair must not count as a gain.
        likelihood = [metrics["underivable"], metrics["perplexity"]]
        if recipe.validation_metric == "perplexity":
            return likelihood
        return [-metrics[recipe.validation_metric], *likelihood]

    def evaluate(
        self,
        model: Any,
        tokenizer: Any,
        examples: Sequence[Pair],
        progress: Callable[[float], None],
    ) -> Evaluation:
        results = evaluate_pairs(model, tokenizer, examples, progress=progress)
        shown = sorted({len(examples) * part // SHOWN_OUTPUTS for part in range(SHOWN_OUTPUTS)})
        outputs = [
            {
                "source": examples[row].source,
                "target": examples[row].target,
                "output": results.predictions[row],
            }
            for row in shown
        ]
        return Evaluation(results.metrics, outputs)


def _column(dataset: Any, name: str, side: str, recipe: Recipe) -> str:
    names = dataset.column_names
    wanted = getattr(recipe.data, f"{side}_column") or side
    for number, column in enumerate(names, start=1):
        if str(wanted).casefold() in (str(number), column.casefold()):
            return column
    raise InputError(
        f"{name} has no column {wanted!r}; set data.{side}_column to one of: {', '.join(names)}"
    )
