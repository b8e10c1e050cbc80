"""The model card of a finished run. Users' text appears only in code blocks and YAML strings."""

import math
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

import yaml
from huggingface_hub import EvalResult

from syntax_models.data.named import SPLITS
from syntax_models.models.common.hub.cards import (
    CAUTION,
    INSTALLING,
    THIS_FOLDER,
    assemble,
    code_block,
)
from syntax_models.training.recipe import HUB_KEYS, Recipe
from syntax_models.training.runs.progress import COUNTS, metric_title, seed_table
from syntax_models.training.tasks import Task

Results = Mapping[str, Any]

_NAMED = ("named", "data_dir")
_ORIGINS = {
    "dataset": "a `datasets.Dataset`",
    "file": "a file",
    "held_out": "the training data, held out",
}


def build_card(task: Task, recipe: Recipe, runs: Sequence[Results], weights: bool = True) -> str:
    """The card of the first run, with the results of the others, which differ by their seeds."""
    first, text = runs[0], task.card
    named = task.datasets[recipe.data.name] if first["origins"]["train"] in _NAMED else None
    model_type = recipe.model["type"]
    metadata: dict[str, Any] = {}
    if results := _eval_results(task, recipe, first):
        name = f"{model_type}-{recipe.data.name}" if named else model_type
        metadata |= {"model_name": name, "eval_results": results}
    if text.example and first["outputs"]:
        given, printed = text.example
        metadata["widget"] = [
            # YAML would write a subclass of `str` as a Python object.
            {"text": str(row[given]), "output": {"text": str(row[printed])}}
            for row in first["outputs"]
        ]
    paragraphs = [
        f"# {text.title}" + (f" for {named.title}" if named else ""),
        text.summary,
        *_use(task, first, weights),
        *_results(runs, weights),
        *_data(task, recipe, first),
        *_training(recipe, first),
        *_limits(task, recipe, runs),
    ]
    return assemble(paragraphs, model_type, **metadata)


def _use(task: Task, run: Results, weights: bool) -> list[str]:
    outputs = run["outputs"]
    sentence = outputs[0][task.card.example[0]] if outputs and task.card.example else "Where is it?"
    model = THIS_FOLDER if weights else 'MODEL = "runs/model"'
    imports, _, calls = task.card.usage.partition("\n\n")
    paragraphs = [
        "## Use",
        INSTALLING,
        "" if weights else "No weights come with this card: [train them](#training) first.",
        code_block(f"{imports}\n\n{model}\nTEXT = {sentence!r}\n{calls}", "python"),
    ]
    if outputs:
        rows = ["".join(f"{name}: {text}\n" for name, text in row.items()) for row in outputs]
        paragraphs += ["Some outputs, not picked by hand:", code_block("\n".join(rows), "text")]
    return paragraphs


def _results(runs: Sequence[Results], weights: bool) -> list[str]:
    paragraphs = ["## Results"]
    for split in ("test", "validation"):
        if rows := seed_table(runs, split):
            rows.insert(1, ["---:"] * len(rows[0]))
            paragraphs += [
                f"{split.capitalize()}, on {runs[0][split]['examples']:,} examples:",
                "\n".join(f"| {' | '.join(row)} |" for row in rows),
            ]
    if len(paragraphs) == 1:
        return [*paragraphs, "Nothing was measured: the run had no validation or test data."]
    if len(runs) > 1:
        parts = "weights, outputs and metadata" if weights else "outputs and metadata"
        paragraphs.append(f"The {parts} here are those of seed {runs[0]['seed']}.")
    return paragraphs


def _eval_results(task: Task, recipe: Recipe, run: Results) -> list[EvalResult]:
    results = []
    for split in ("test", "validation"):
        origin = run["origins"].get(split)
        named = (run["origins"]["train"] if origin == "held_out" else origin) in _NAMED
        results += [
            EvalResult(
                task_type=task.card.hub_task,
                dataset_type=recipe.data.name if named else "unnamed",
                dataset_name=task.datasets[recipe.data.name].title if named else "Unnamed data",
                dataset_split=split,
                metric_type=name,
                metric_name=metric_title(name),
                metric_value=round(float(value), 6),
            )
            for name, value in (run[split] or {}).items()
            if name not in (*COUNTS, "words", "unknown_words")
            and value is not None
            and math.isfinite(value)
        ]
    return results


def _data(task: Task, recipe: Recipe, run: Results) -> list[str]:
    origins, named = run["origins"], task.datasets.get(recipe.data.name)
    rows = ["| Split | Examples | From |", "|---|---:|---|"]
    for split in filter(origins.get, SPLITS):
        origin = origins[split]
        source = named.title if named and origin in _NAMED else _ORIGINS[origin]
        if count := run["too_long"][split]:
            source += f"; {count:,} more were left out as too long"
        rows.append(f"| {split} | {run['examples'][split]:,} | {source} |")
    paragraphs = ["## Data and licence", "\n".join(rows)]
    if named and set(origins.values()) & set(_NAMED):
        paragraphs.append(f"{named.title}: {named.credit}. Licence: {named.licence}.")
        paragraphs.append(CAUTION + named.caution if named.caution else "")
    if named and named.generate and "named" in origins.values():
        paragraphs.append("The package generated it; it was not read from the published files.")
    if set(origins.values()) & {"file", "dataset"}:
        paragraphs.append("The source and licence of the data that has no name are not recorded.")
    return [*paragraphs, "The code of `syntax_models` is under the Apache License 2.0."]


def _training(recipe: Recipe, run: Results) -> list[str]:
    origins = set(run["origins"].values())
    command = "syntax-models train recipe.yaml --output-dir runs/model"
    command += " --data-dir data" if "data_dir" in origins else ""
    repeat = ["To repeat it, save the recipe below as `recipe.yaml`:", code_block(command, "sh")]
    if "dataset" in origins:
        repeat = ["It was trained from Python, by `syntax_models.train` with this recipe:"]
    text = yaml.safe_dump(public_recipe(recipe), sort_keys=False, allow_unicode=True)
    attempts = run.get("attempts", 1)
    restarts = f"That counts {attempts} attempts, each from fresh weights." if attempts > 1 else ""
    return [
        "## Training",
        f"With seed {run['seed']}, the model's {run['parameters']:,} parameters were trained for "
        f"{run['steps']:,} steps ({run['examples_seen']:,} examples), in "
        f"{run['cpu_seconds']:,.0f} CPU seconds. "
        f"The weights of step {run['kept_step']:,} were kept.",
        restarts,
        *repeat,
        code_block(text, "yaml"),
    ]


def public_recipe(recipe: Recipe) -> dict[str, Any]:
    """The recipe without its folders, the place that it was pushed to, or unused options."""

    def used(values: dict[str, Any], owner: Any) -> dict[str, Any]:
        return {
            key: value
            for key, value in values.items()
            if value is not None or getattr(type(owner), key, None) is not None
        }

    values = {key: value for key, value in recipe.to_dict().items() if key not in HUB_KEYS}
    values["data"] = {
        # A Windows path splits at either kind of slash.
        key: PureWindowsPath(value).name if key.endswith("_file") else value
        for key, value in used(values["data"], recipe.data).items()
    }
    return used(values, recipe)


def _limits(task: Task, recipe: Recipe, runs: Sequence[Results]) -> list[str]:
    limits = ["It was trained from scratch on this data alone, and repeats its gaps and biases."]
    limits += task.card.limits
    if len(runs) == 1:
        limits.append("These are the results of one seed; another may do better or worse.")
    chosen = recipe.keep == "best" or recipe.patience or recipe.attempts > 1
    if runs[0]["validation"] is not None and chosen:
        limits.append("Validation data chose the weights, so its figures are optimistic.")
    limits.append("The package is tested on CPUs only.")
    return ["## Limits", "\n".join(f"- {limit}" for limit in limits)]
