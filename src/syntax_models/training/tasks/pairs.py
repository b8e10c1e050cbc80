"""Training on source-target pairs."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from syntax_models.data.named import DATASETS, SPLITS, load_split
from syntax_models.data.pairs import Cells, Pair, read_pairs
from syntax_models.data.sources import Source, SourceFormat, source_key
from syntax_models.data.tables import Row
from syntax_models.data.tables.headers import ROLE_NAMES
from syntax_models.data.tables.json_records import flatten
from syntax_models.data.text import clean_text
from syntax_models.data.units import SIDES, Kind, PairUnits, Units
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import calibrate, evaluate_pairs
from syntax_models.evaluation.rules import record_rules
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.training.recipe import DataSettings, Recipe
from syntax_models.training.recipe.choosers import too_large, unlearnable
from syntax_models.training.tasks import Encoded, Evaluation, Metrics, Task
from syntax_models.validation import Count

IGNORED_LABEL = -100
SHOWN_OUTPUTS = 3
MOST_CALIBRATED = 1000


@dataclass(frozen=True, kw_only=True)
class PairDataSettings(DataSettings):
    source_column: Count | str | None = None
    target_column: Count | str | None = None
    train_target_file: str | None = None
    validation_target_file: str | None = None
    test_target_file: str | None = None
    max_source_length: Count | None = None
    max_target_length: Count | None = None
    hold_out_new_words: bool = False
    double_single_words: bool = False
    kind: Literal["closed", "open", "rewriting", "translation"] | None = None

    def __post_init__(self) -> None:
        for split in SPLITS:
            if getattr(self, f"{split}_target_file") and not getattr(self, f"{split}_file"):
                raise InputError(f"{split}_target_file needs data.{split}_file, for its sources")


@dataclass(frozen=True, kw_only=True)
class PairTokenizerSettings(SourceFormat):
    joint: bool = False
    min_count: Count = 1
    lowercase: bool = False
    source_units: Kind = "whitespace"
    target_units: Kind = "whitespace"

    @property
    def units(self) -> PairUnits:
        """How the tokenizer will cut each side, but for what it has yet to learn."""
        return PairUnits(Units(self.source_units), Units(self.target_units))


class PairTask(Task[Pair]):
    data_settings = PairDataSettings
    tokenizer_settings = PairTokenizerSettings
    datasets = DATASETS
    validation_metrics = ("perplexity", "exact_match", "bleu")
    derived_fields: ClassVar[tuple[str, ...]] = (
        "source_vocab_size",
        "target_vocab_size",
        "source_trees",
        "brackets",
        "rule_lines",
        "calibration",
        "encoder_revision",
        "encoder_config",
        "encoder_ends",
    )

    def with_defaults(self, recipe: Recipe) -> Recipe:
        model = {"marked_words": True} if recipe.tokenizer.has_emphasis else {}
        return super().with_defaults(replace(recipe, model=model | recipe.model))

    def check(self, recipe: Recipe) -> None:
        if recipe.model.get("marked_words") and not recipe.tokenizer.has_emphasis:
            raise InputError(
                "marked_words needs tokenizer.emphasis_separator or tokenizer.emphasis_column"
            )
        given = recipe.tokenizer
        if recipe.data.double_single_words and (
            given.has_emphasis
            or given.has_trees
            or given.feature_columns
            or "characters" in (given.source_units, given.target_units)
        ):
            raise InputError(
                "data.double_single_words is for plain words: no emphasis, trees, features or "
                "character units"
            )
        super().check(recipe)

    def read_named(self, split: str, recipe: Recipe, data_dir: Path | None) -> list[Pair]:
        return load_split(recipe.data.name, split, data_dir) or []

    def read_file(self, split: str, recipe: Recipe) -> list[Pair]:
        others = recipe.tokenizer.emphasis_column, recipe.tokenizer.tree_column
        return read_pairs(
            getattr(recipe.data, f"{split}_file"),
            source_column=recipe.data.source_column,
            target_column=recipe.data.target_column,
            target_file=getattr(recipe.data, f"{split}_target_file"),
            encoding=recipe.data.encoding,
            feature_columns=recipe.tokenizer.feature_columns,
            other_columns=others if split == "train" else None,
        )

    def read_dataset(self, dataset: Any, name: str, recipe: Recipe) -> list[Pair]:
        features = dataset.features.flatten(max_depth=2)
        columns = [_column(list(features), name, side, recipe) for side in SIDES]
        if columns[0] == columns[1]:
            raise InputError(f"{name}: {columns[0]} would be both the source and the target")
        pairs = []
        for index, row in enumerate(map(flatten, dataset)):
            origin = f"{name}[{index}]"
            source, target = (_text(row.get(c), features[c], f"{origin}: {c}") for c in columns)
            plain = {k: v if isinstance(v, str | int | float) else None for k, v in row.items()}
            others = Cells(Row(origin, plain), *columns, *(k for k in row if plain[k] is None))
            pairs.append(Pair(source, target, origin, others))
        return pairs

    def prepare(self, examples: list[Pair], recipe: Recipe) -> list[Pair]:
        """Take the emphasis and the trees out of the sources, before any word is counted."""
        tokenizer = self.tokenizer_class.from_texts([], [], **asdict(recipe.tokenizer))
        return tokenizer.read_pairs(examples)

    def for_training(self, examples: list[Pair], recipe: Recipe) -> tuple[list[Pair], str]:
        if not recipe.data.double_single_words:
            return examples, ""
        units, too_long = recipe.tokenizer.units, self.length_check("train", recipe)
        pairs = []
        for pair in examples:
            if any(units.of(side).count(getattr(pair, side)) == 1 for side in SIDES):
                source, target = Source(f"{pair.source} {pair.source}"), pair.target
                pair = replace(pair, source=source, target=f"{target} {target}")
                if complaint := too_long(pair):
                    raise InputError(f"{complaint}, once doubled by data.double_single_words")
            pairs.append(pair)
        count = sum(new is not old for new, old in zip(pairs, examples, strict=True))
        return pairs, f"Doubled {count:,} training pairs with a one-word source or target."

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
        words = {(s, word) for s in SIDES for word in units.of(s).split(getattr(example, s))}
        if not getattr(recipe.data, "hold_out_new_words", False):
            return set(words)
        # Confidences are fitted on what is held out, so it must have new words as new text will.
        source = {word for side, word in words if side == "source"}
        return {word for side, word in words if side == "target" and word not in source}

    def content(self, example: Pair) -> Any:
        _, *extras = source_key(example.source)
        return [example.source, example.target, example.columns, *(extras if any(extras) else ())]

    def build_tokenizer(self, examples: Sequence[Pair], recipe: Recipe) -> Any:
        options = {"copy": bool(recipe.model.get("copy")), **asdict(recipe.tokenizer)}
        if recipe.model.get("parser") == "spans":
            options |= {"word_shapes": True, "leave_out_copies": options["copy"]}
            options["pretrained_encoder"] = recipe.model["pretrained_encoder"]
        sources, targets = [pair.source for pair in examples], [pair.target for pair in examples]
        return self.tokenizer_class.from_texts(sources, targets, **options)

    def grow_tokenizer(
        self, tokenizer: Any, examples: Sequence[Pair], recipe: Recipe
    ) -> dict[str, Any]:
        tokenizer.add_texts(
            [pair.source for pair in examples],
            [pair.target for pair in examples],
            joint=recipe.tokenizer.joint,
            min_count=recipe.tokenizer.min_count,
            leave_out_copies=recipe.model.get("parser") == "spans" and tokenizer.copy,
        )
        return {
            "source_vocab_size": tokenizer.vocab_size,
            "target_vocab_size": tokenizer.target_vocab_size,
        } | ({"brackets": tokenizer.target_brackets()} if "parser" in recipe.model else {})

    def build_config(self, tokenizer: Any, recipe: Recipe) -> Any:
        settings = recipe.model_settings | ({"source_trees": True} if tokenizer.needs_trees else {})
        if "parser" in settings:
            settings["brackets"] = tokenizer.target_brackets()
            settings["pretrained_encoder"] = tokenizer.pretrained_encoder
            settings["encoder_revision"] = tokenizer.encoder_revision
        return self.config_class(
            source_vocab_size=tokenizer.vocab_size,
            target_vocab_size=tokenizer.target_vocab_size,
            **settings,
        )

    def doubts(self, examples: Sequence[Pair], recipe: Recipe) -> list[str]:
        if recipe.model.get("parser") == "spans" and (complaint := too_large(examples, recipe)):
            raise InputError(
                f"{complaint}. Raise it, or leave long pairs out with data.max_source_length and "
                "data.too_long=skip"
            )
        return list(unlearnable(examples, recipe))

    def finish(
        self, model: Any, tokenizer: Any, train: Sequence[Pair], validation: Sequence[Pair]
    ) -> None:
        if validation:
            calibrate(model, tokenizer, validation[:MOST_CALIBRATED])
        if hasattr(model, "rule_table"):
            record_rules(model, tokenizer, train)

    def encode(self, tokenizer: Any, examples: Sequence[Pair]) -> list[Encoded]:
        columns = tokenizer(
            [pair.source for pair in examples], text_target=[pair.target for pair in examples]
        )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def length(self, encoded: Encoded) -> int:
        return len(encoded["labels"])

    def collate(self, batch: Sequence[Encoded]) -> dict[str, Tensor]:
        return {
            name: pad_sequence(
                [torch.tensor(encoded[name]) for encoded in batch],
                batch_first=True,
                padding_value=IGNORED_LABEL if name == "labels" else PAD,
            )
            for name in batch[0]
        }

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


def _column(names: list[str], name: str, side: str, recipe: Recipe) -> str:
    asked = getattr(recipe.data, f"{side}_column")
    for wanted in [asked] if asked else ROLE_NAMES[side]:
        for number, column in enumerate(names, start=1):
            if str(wanted).casefold() in (str(number), column.casefold()):
                return column
    raise InputError(
        f"{name} has no column {asked or side!r}; "
        f"set data.{side}_column to one of: {', '.join(names)}"
    )


def _text(value: Any, feature: Any, place: str) -> str:
    """A data set's cell. A `ClassLabel` is stored as its number, or as -1 if it is withheld."""
    if hasattr(feature, "int2str") and value is not None and value >= 0:
        value = feature.int2str(value)
    if not (isinstance(value, str) and clean_text(value)):
        raise InputError(f"{place} must be text, not {value!r}")
    return clean_text(value)
