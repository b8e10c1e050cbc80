"""Finished runs gathered into one folder, laid out as a Hub repository."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers.utils import CONFIG_NAME

from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import CARD, is_someone_elses, warn_of_cautions
from syntax_models.models.common.hub.publishing import export
from syntax_models.pipelines.loading import load_model
from syntax_models.training.cards.builder import build_card
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.runs import RUN, RunFolder, differences
from syntax_models.training.seeds import run_folders
from syntax_models.training.tasks.registry import TASKS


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
        reseeded = run["recipe"] | {"seed": results[0]["seed"]}
        if changes := differences(runs[0], reseeded, run["data"]):
            raise InputError(
                f"{folder}: differs from {folders[0]} by more than its seed: {'; '.join(changes)}"
            )
    return load_recipe(runs[0]["recipe"]), list(results)
