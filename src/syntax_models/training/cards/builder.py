"""The card of finished runs, from the template `run.md`, and the Hub folder that holds it."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml
from huggingface_hub import EvalResult
from transformers.utils import CONFIG_NAME

from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import CARD, is_someone_elses, render, warn_of_cautions
from syntax_models.models.common.hub.publishing import export
from syntax_models.pipelines.loading import HUB_ID, load_model
from syntax_models.training.recipe import HUB_KEYS, Recipe
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.recipe.saved import differences, reseeded
from syntax_models.training.runs import RUN, RunFolder, run_folders
from syntax_models.training.runs.results import (
    Results,
    describe_output,
    measures,
    metric_title,
    seed_table,
)
from syntax_models.training.tasks import Task
from syntax_models.training.tasks.registry import TASKS

_NAMED = ("named", "data_dir")
_TEMPLATE = Path(__file__).with_name("run.md")
_MEASURED = ("test", "validation")


def build_card(task: Task, recipe: Recipe, runs: Sequence[Results], weights: bool = True) -> str:
    """The card of the first run, with the results of the others, which differ by their seeds."""
    first, text = runs[0], task.card
    model_type, trained_on_named = recipe.model["type"], first["origins"]["train"] in _NAMED
    # The Hub's ids are in lower case, and it refuses a card with any other.
    metadata: dict[str, Any] = {"license": recipe.license and recipe.license.lower()}
    base = recipe.model.get("pretrained_encoder") or recipe.model.get("pretrained_model")
    if base and _is_hub_id(base):
        metadata["base_model"] = base
    if results := _eval_results(task, recipe, first):
        name = f"{model_type}-{recipe.data.name}" if trained_on_named else model_type
        metadata |= {"model_name": name, "eval_results": results}
    if text.example:
        given, printed = text.example
        widget = [
            # YAML would write a subclass of `str` as a Python object.
            {"text": str(row[given]), "output": {"text": str(row[printed])}}
            for row in first["outputs"]
            if row.get(printed)
        ]
        metadata["widget"] = widget or None
    return render(
        _TEMPLATE,
        model_type,
        metadata,
        text=text,
        run=first,
        seeds=len(runs),
        weights=weights,
        recipe=recipe,
        named=task.datasets.get(recipe.data.name),
        trained_on_named=trained_on_named,
        outputs="\n".join(map(describe_output, first["outputs"])),
        tables={split: seed_table(runs, split) for split in _MEASURED},
        recipe_text=yaml.safe_dump(public_recipe(recipe), sort_keys=False, allow_unicode=True),
        init_from=public_recipe(recipe).get("init_from"),
        number="{:,.0f}".format,
    )


def _eval_results(task: Task, recipe: Recipe, run: Results) -> list[EvalResult]:
    results = []
    for split in _MEASURED:
        origin = run["origins"].get(split)
        data = _dataset(task, recipe, run["origins"]["train"] if origin == "held_out" else origin)
        results += [
            EvalResult(
                task_type=task.card.hub_task,
                dataset_split=split,
                metric_type=name,
                metric_name=metric_title(name),
                metric_value=round(float(value), 6),
                **data,
            )
            for name, value in measures(run[split] or {}).items()
        ]
    return results


def _dataset(task: Task, recipe: Recipe, origin: str | None) -> dict[str, Any]:
    """The Hub takes `dataset_type` for an id. It is required, and by custom `unknown` for none."""
    data = recipe.data
    if origin == "hub" and _is_hub_id(data.dataset):
        part = {"dataset_config": data.dataset_config, "dataset_revision": data.dataset_revision}
        return {"dataset_type": data.dataset, "dataset_name": data.dataset, **part}
    if origin in _NAMED:
        title = task.datasets[data.name].title
        return {"dataset_type": "unknown", "dataset_name": title, "dataset_config": data.name}
    return {"dataset_type": "unknown", "dataset_name": "Unnamed data"}


def _is_hub_id(name: str) -> bool:
    return bool(HUB_ID.fullmatch(name)) and not Path(name).exists()


def public_recipe(recipe: Recipe) -> dict[str, Any]:
    """The recipe without its folders, the place that it was pushed to, or unused options."""

    def used(values: dict[str, Any], owner: Any) -> dict[str, Any]:
        return {
            key: value
            for key, value in values.items()
            if value is not None or getattr(type(owner), key, None) is not None
        }

    values = {key: value for key, value in recipe.to_dict().items() if key not in HUB_KEYS}
    for section, key in (values, "init_from"), (values["data"], "dataset"):
        if section[key] and not HUB_ID.fullmatch(section[key]):
            section[key] = PureWindowsPath(section[key]).name  # A Hub id stays whole.
    values["data"] = {
        # A Windows path splits at either kind of slash.
        key: PureWindowsPath(value).name if key.endswith("_file") else value
        for key, value in used(values["data"], recipe.data).items()
    }
    return used(values, recipe)


def write_card_folder(
    runs: Sequence[Path], output_dir: Path, weights: bool, examples: bool = True
) -> None:
    """Write the card of the first run, with every run's results, and perhaps its model."""
    folders = [folder for run in runs for folder in run_folders(run)]
    recipe, results = _read_runs(folders)
    if not examples:
        results[0]["outputs"] = []
    if (output_dir / RUN).exists():
        raise InputError(f"{output_dir}: holds a run; choose another --output-dir")
    if is_someone_elses(output_dir / CARD):
        raise InputError(f"{output_dir / CARD}: is not a card that this command wrote")
    if (output_dir / CONFIG_NAME).exists() and not (weights and (output_dir / CARD).exists()):
        raise InputError(
            f"{output_dir}: holds a model that the card would not describe; "
            "--weights replaces one that this command wrote"
        )
    card = build_card(TASKS[recipe.model["type"]], recipe, results, weights)
    loaded = load_model(folders[0].absolute()) if weights else None
    output_dir.mkdir(parents=True, exist_ok=True)
    with RunFolder(output_dir).writing() as staging:
        (staging / CARD).write_text(card, encoding="utf-8")
        if loaded:
            warn_of_cautions(card)
            export(*loaded, staging)


def _read_runs(folders: list[Path]) -> tuple[Recipe, list[dict[str, Any]]]:
    runs, results = zip(*(RunFolder(folder).read_finished() for folder in folders), strict=True)
    seen: dict[int, Path] = {}
    for folder, run, result in zip(folders, runs, results, strict=True):
        if result["seed"] in seen:
            raise InputError(f"{folder}: has the same seed as {seen[result['seed']]}")
        seen[result["seed"]] = folder
        if changes := differences(runs[0], reseeded(run, results[0]["seed"]), folder):
            raise InputError(
                f"{folder}: differs from {folders[0]} by more than its seed: {'; '.join(changes)}"
            )
    return load_recipe(runs[0]["recipe"]), list(results)
