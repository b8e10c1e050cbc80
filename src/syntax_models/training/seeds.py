"""One recipe trained with several seeds, each in a sub-folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from syntax_models.errors import InputError
from syntax_models.training.recipe.builder import Draft, RecipeSource, gather_settings
from syntax_models.training.recipe.files import Setting
from syntax_models.training.run import run_recipe
from syntax_models.training.runs import RUN, RunFolder
from syntax_models.training.runs.processes import on_main
from syntax_models.training.runs.progress import Reporter
from syntax_models.training.step import build_accelerator


def seed_folder(output_dir: str | Path, seed: int) -> Path:
    return Path(output_dir, f"seed-{seed}").expanduser()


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
        if Draft(run).recipe.hub_model_id is not None:
            raise InputError(
                f"{given['hub_model_id'].origin}: with --seeds, each seed would replace the last "
                "on the Hub; leave out hub_model_id, and publish one with `syntax-models push`"
            )

    # Seeds that have started go first, so that the others can take the settings that they saved.
    folders = {seed: RunFolder(seed_folder(output_dir, seed)) for seed in seeds}
    accelerator, order = build_accelerator(), list(seeds)
    if not overwrite:
        order = on_main(
            accelerator, lambda: sorted(seeds, key=lambda s: not folders[s].saved_run())
        )
    reporter, results, like = Reporter(accelerator.is_main_process), {}, None
    for number, seed in enumerate(order, start=1):
        reporter.say(f"Seed {seed} ({number} of {len(seeds)})")
        results[seed] = run_recipe(
            runs[seed], folders[seed].path, {}, data_dir, overwrite=overwrite, reuse=True, like=like
        )
        like = folders[seed]
    return [results[seed] for seed in seeds]
