"""The training, validation and test examples of a run: read, limited, held out and counted."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from syntax_models.data.named import SPLITS
from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe
from syntax_models.training.tasks import Task


@dataclass
class Splits:
    examples: dict[str, list[Any]] = field(default_factory=dict)
    too_long: dict[str, int] = field(default_factory=dict)
    """How many examples of each split were left out for their length."""
    origins: dict[str, str] = field(default_factory=dict)
    """Where each split that has examples is from: dataset, file, data_dir, named or held_out."""
    notes: list[str] = field(default_factory=list)
    """What was done to the data, for the user."""

    def fingerprints(self, task: Task) -> dict[str, str]:
        """A hash of each split's examples, in order."""
        hashes = {}
        for split, examples in self.examples.items():
            text = "".join(json.dumps(task.content(example)) for example in examples)
            hashes[split] = hashlib.sha256(text.encode()).hexdigest()
        return hashes


def read_splits(
    task: Task, recipe: Recipe, datasets: Mapping[str, Any], data_dir: Path | None
) -> Splits:
    """Each split comes from its entry in `datasets`, or else its file, or else the named set."""
    data, splits = recipe.data, Splits()
    own_training_data = datasets.get("train") is not None or data.train_file is not None
    if not own_training_data and data.name is None:
        raise InputError(
            "there is no training data: give --train-file, or set data.train_file or data.name"
        )
    if own_training_data and data.name is not None:
        # The named set's test examples could be among the user's training examples.
        splits.notes.append(f"Your training data replaces {data.name}, its test split included.")
    if own_training_data and data_dir is not None:
        splits.notes.append(f"{data_dir} is not read: a data folder is only for named data sets.")

    for split in SPLITS:
        if datasets.get(split) is not None:
            examples = _read_dataset(task, datasets[split], f"{split}_dataset", recipe)
            origin = "dataset"
        elif getattr(data, f"{split}_file") is not None:
            examples = task.read_file(split, recipe)
            origin = "file"
        else:
            examples = [] if own_training_data else task.read_named(split, recipe, data_dir)
            origin = "named" if data_dir is None else "data_dir"
        if examples:
            splits.origins[split] = origin
        splits.examples[split] = examples
    return splits


def divide_splits(task: Task, recipe: Recipe, splits: Splits) -> None:
    """Apply the length limits, hold out validation data if there is none, and take the subset."""
    for split, examples in splits.examples.items():
        prepared = task.prepare(examples, recipe)
        splits.examples[split] = _within_limits(task, recipe, split, prepared, splits)

    data, train = recipe.data, splits.examples["train"]
    if not splits.examples["validation"]:
        size = min(int(data.validation_share * len(train)), data.max_validation_examples)
        train, held_out = hold_out(task, train, size, data.seed, recipe)
        splits.examples["validation"] = held_out
        if held_out:
            splits.origins["validation"] = "held_out"
        splits.notes.append(
            f"Held out {len(held_out):,} training examples for validation."
            if held_out
            else "Nothing is held out for validation, so the last weights are kept."
        )
    if data.subset is not None and data.subset < len(train):
        splits.notes.append(f"Using {data.subset:,} of {len(train):,} examples (data.subset).")
        chosen = np.random.default_rng(data.seed).permutation(len(train))[: data.subset]
        train = [train[index] for index in sorted(chosen)]
    splits.examples["train"] = train


def hold_out(
    task: Task, examples: Sequence[Any], size: int, seed: int, recipe: Recipe
) -> tuple[list[Any], list[Any]]:
    """Split off at most `size` examples, in whole groups, leaving every word in the rest."""
    by_key = defaultdict(list)
    remaining: Counter = Counter()
    for index, example in enumerate(examples):
        by_key[task.group(example)].append(index)
        remaining.update(task.words_under(recipe, example))
    groups = list(by_key.values())
    held: set[int] = set()
    for position in np.random.default_rng(seed).permutation(len(groups)):
        group = groups[position]
        if len(held) + len(group) > size:
            continue
        taken = Counter(word for row in group for word in task.words_under(recipe, examples[row]))
        if all(remaining[word] > count for word, count in taken.items()):
            remaining.subtract(taken)
            held.update(group)
    rest = [example for index, example in enumerate(examples) if index not in held]
    return rest, [examples[index] for index in sorted(held)]


def _read_dataset(task: Task, dataset: Any, name: str, recipe: Recipe) -> list[Any]:
    if not isinstance(getattr(dataset, "column_names", None), list):
        raise InputError(f"{name} must be one datasets.Dataset, not a {type(dataset).__name__}")
    if not (examples := task.read_dataset(dataset, name, recipe)):
        raise InputError(f"{name} has no rows")
    return examples


def _within_limits(
    task: Task, recipe: Recipe, split: str, examples: list[Any], splits: Splits
) -> list[Any]:
    complaints = list(map(task.length_check(split, recipe), examples))
    kept = [example for example, why in zip(examples, complaints, strict=True) if why is None]
    splits.too_long[split] = len(examples) - len(kept)
    if first := next(filter(None, complaints), None):
        count = f"{splits.too_long[split]:,} of {len(examples):,} {split} examples"
        if not kept:
            raise InputError(f"{first}. Every {split} example is too long: raise the limit")
        if recipe.data.too_long == "refuse":
            raise InputError(
                f"{first}. Too long: {count}. Raise the limit with --set, "
                "or leave them out with --set data.too_long=skip"
            )
        splits.notes.append(f"Left out {count} as too long. The first is {first}.")
    return kept
