"""The training, validation and test examples of a run: read, limited, held out and counted."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from syntax_models.data.hub_datasets import Files, open_dataset, split_names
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
    """Where each filled split is from: dataset, hub, file, data_dir, named or held_out."""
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
    """Each split comes from its entry in `datasets`, or else its file, or else a whole data set."""
    data, splits = recipe.data, Splits()
    given = {split: each for split, each in datasets.items() if each is not None}
    own = "train" in given or data.train_file is not None
    if not own and data.dataset is None and data.name is None:
        raise InputError(
            "there is no training data: give --train-file or --dataset, "
            "or set data.train_file, data.dataset or data.name"
        )
    own_training_data = own or data.dataset is not None
    for replaced in filter(None, [own and data.dataset, own_training_data and data.name]):
        # Its test examples could be among the user's training examples.
        splits.notes.append(f"Your training data replaces {replaced}, its test split included.")
    if own_training_data and data_dir is not None:
        splits.notes.append(f"{data_dir} is not read: a data folder is only for named data sets.")

    parts: dict[str, tuple[str, Any]] = {}
    if isinstance(given.get("train"), Mapping | str | Path):
        parts = _parts(given.pop("train"), "train_dataset", recipe, splits)
    elif data.dataset is not None and not own:
        parts = _parts(data.dataset, data.dataset, recipe, splits)
    for split in SPLITS:
        has_file = getattr(data, f"{split}_file") is not None
        if split in given:
            examples = _read_dataset(task, given[split], f"{split}_dataset", split, recipe)
            origin = "dataset"
        elif split in parts and (split == "train" or not has_file):
            name, part = parts[split]
            examples = _read_dataset(task, part, name, split, recipe)
            origin = "dataset" if own else "hub"
        elif has_file:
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
        if size and (alone := _with_words_of_their_own(task, recipe, train)) > 0.1 * len(train):
            splits.notes.append(
                f"{alone:,} examples have a word that training would otherwise lack, so none of "
                "those is held out. Expect new text to be harder than validation shows, or give "
                "--validation-file."
            )
    if data.subset is not None and data.subset < len(train):
        splits.notes.append(f"Using {data.subset:,} of {len(train):,} examples (data.subset).")
        chosen = np.random.default_rng(data.seed).permutation(len(train))[: data.subset]
        train = [train[index] for index in sorted(chosen)]
    splits.examples["train"], note = task.for_training(train, recipe)
    if note:
        splits.notes.append(note)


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


def _with_words_of_their_own(task: Task, recipe: Recipe, examples: Sequence[Any]) -> int:
    rows = [task.words_under(recipe, example) for example in examples]
    counts = Counter(word for words in rows for word in words)
    return sum(any(counts[word] == 1 for word in words) for words in rows)


def _parts(dataset: Any, name: str, recipe: Recipe, splits: Splits) -> dict[str, tuple[str, Any]]:
    """The splits of a `DatasetDict`, a folder or a Hub id, each with its name for messages."""
    if not isinstance(dataset, Mapping):
        dataset = open_dataset(dataset, recipe.data.dataset_config, recipe.data.dataset_revision)
    names = split_names(dataset, name)
    if unused := [own for own in dataset if own not in names.values()]:
        splits.notes.append(f"These splits of {name} are not used: {', '.join(unused)}.")
    return {split: (f"{name}[{own!r}]", dataset[own]) for split, own in names.items()}


def _read_dataset(task: Task, dataset: Any, name: str, split: str, recipe: Recipe) -> list[Any]:
    if isinstance(dataset, Files):
        each = (replace(recipe.data, **{f"{split}_file": file}) for file in dataset)
        return [row for data in each for row in task.read_file(split, replace(recipe, data=data))]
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
