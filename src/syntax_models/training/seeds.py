"""One recipe trained with several seeds, each in a sub-folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from syntax_models.errors import InputError
from syntax_models.training.recipe.builder import RecipeSource, build_recipe, gather_settings
from syntax_models.training.recipe.files import Setting
from syntax_models.training.run import run_recipe
from syntax_models.training.runs import RUN
from syntax_models.training.runs.progress import Reporter
from syntax_models.training.step import build_accelerator


def seed_folder(output_dir: str | Path, seed: int) -> Path:
    return Path(output_dir, f"seed-{seed}").expanduser()


def run_folders(folder: Path) -> list[Path]:
    """The runs that `--seeds` left in a folder, by seed; or else the folder itself."""
    runs = [run.parent for run in folder.glob(f"seed-*/{RUN}")]
    if not runs or (folder / RUN).exists():
        return [folder]
    return sorted(runs, key=lambda run: (len(run.name), run.name))


def train_seeds(
    recipe: RecipeSource,
    output_dir: str | Path,
    seeds: Sequence[int],
    *,
    data_dir: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    """Each seed's results. Finished seeds are read back, and an unfinished one is resumed."""
    if len(set(seeds)) < len(seeds):
        raise InputError("--seeds: a seed is given twice")
    if Path(output_dir, RUN).expanduser().exists():
        raise InputError(f"{output_dir}: holds a single run; choose another --output-dir")
    given = gather_settings(recipe, settings)
    runs = {seed: given | {"seed": Setting(seed, "--seeds")} for seed in seeds}
    for run in runs.values():  # A bad last seed must not wait for the others to train.
        if build_recipe(run).hub_model_id is not None:
            raise InputError(
                f"{given['hub_model_id'].origin}: with --seeds, each seed would replace the last "
                "on the Hub; leave out hub_model_id, and publish one with `syntax-models push`"
            )

    reporter, results = Reporter(build_accelerator().is_main_process), []
    for number, (seed, run) in enumerate(runs.items(), start=1):
        reporter.say(f"Seed {seed} ({number} of {len(runs)})")
        folder = seed_folder(output_dir, seed)
        results.append(run_recipe(run, folder, {}, data_dir, overwrite=overwrite, reuse=True))
    return results
