"""A whole run, from a recipe to a model folder with its results; or one run for each seed."""

import json
import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from syntax_models.charts.threads import sharing_cores
from syntax_models.errors import InputError
from syntax_models.models.common.devices import Device, training_device
from syntax_models.models.common.hub.publishing import check_destination, publish
from syntax_models.training.batches import seed_step
from syntax_models.training.cards.builder import build_card
from syntax_models.training.loop import TrainingLoop
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.builder import Draft, RecipeSource, gather_settings, task_of
from syntax_models.training.recipe.files import Setting, Settings
from syntax_models.training.recipe.inherited import fit_to_new_data, inherit
from syntax_models.training.recipe.saved import History, check_unchanged, follow, reseeded
from syntax_models.training.runs import RESULTS, RUN, RunFolder, seed_folder
from syntax_models.training.runs.processes import Processes
from syntax_models.training.runs.resources import peak_memory_mb
from syntax_models.training.splits import Splits
from syntax_models.training.start import Start
from syntax_models.training.tasks import Choice, Task


def train(
    recipe: RecipeSource,
    output_dir: str | Path,
    *,
    train_dataset: Any = None,
    validation_dataset: Any = None,
    test_dataset: Any = None,
    data_dir: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    init_from: str | Path | None = None,
    device: Device | None = None,
) -> dict[str, Any]:
    """Train a model into `output_dir`, or resume the unfinished run there.

    Args:
        recipe: A bundled name, a YAML path, or a dictionary laid out like a recipe file.
        output_dir: Becomes a model folder.
        train_dataset: In place of the recipe's data: a `datasets.Dataset`; or, with its other
            splits, a `DatasetDict`, a Hub data set's id or its folder.
        validation_dataset: In place of the recipe's validation data, or of holding some out.
        test_dataset: Evaluated once, after the model is saved.
        data_dir: The folder that holds the files of named data sets.
        settings: Laid over the recipe, such as `{"seed": 2, "model.hidden_size": 64}`.
        overwrite: Start from step 0, whatever the folder holds.
        init_from: A trained model to start from: a folder or a Hub id.
        device: Such as `cuda:1`. By default a QCFG takes the CPU, and others CUDA if there is any.

    Returns:
        The results, which are also in `results.json`.
    """
    datasets = {"train": train_dataset, "validation": validation_dataset, "test": test_dataset}
    given = gather_settings(recipe, settings)
    if init_from is not None:
        given["init_from"] = Setting(str(init_from), "init_from")
    with sharing_cores():
        return run_recipe(given, output_dir, datasets, data_dir, overwrite=overwrite, device=device)


def train_seeds(
    recipe: RecipeSource,
    output_dir: str | Path,
    seeds: Sequence[int],
    *,
    data_dir: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    device: Device | None = None,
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
    processes = Processes(training_device(task_of(given).model_class, device))
    order = list(seeds)
    if not overwrite:
        order = processes.on_main(lambda: sorted(seeds, key=lambda s: not folders[s].saved_run()))
    results, like = {}, None
    run_one = partial(run_recipe, overwrite=overwrite, device=device, reuse=True)
    for number, seed in enumerate(order, start=1):
        processes.say(f"Seed {seed} ({number} of {len(seeds)})")
        results[seed] = run_one(runs[seed], folders[seed].path, {}, data_dir, like=like)
        like = folders[seed]
    return [results[seed] for seed in seeds]


def run_recipe(
    given: Settings,
    output_dir: str | Path,
    datasets: Mapping[str, Any],
    data_dir: str | Path | None,
    *,
    overwrite: bool = False,
    device: Device | None = None,
    reuse: bool = False,
    like: RunFolder | None = None,
) -> dict[str, Any]:
    """`train`, from gathered settings.

    With `reuse`, the same run already finished is no error. A new run takes its settings from the
    one in `like`, as if it were resuming that.
    """
    folder = RunFolder(Path(output_dir).expanduser())
    start, settings = None, given
    if "init_from" in given and given["init_from"].value is not None:
        start = Start(given, folder.path)
        settings = inherit(given, start.model, start.tokenizer)
    draft = Draft(settings)
    if draft.recipe.init_revision is not None and start is None:
        raise InputError(
            f"{given['init_revision'].origin}: is the revision of the model in --init-from, and "
            "none is given; to push to a branch, set hub_revision"
        )
    processes = Processes(training_device(draft.task.model_class, device))
    finished = not overwrite and processes.on_main((folder.path / RESULTS).exists)
    kept = ""
    if not overwrite and (reuse or not finished):
        if saved := processes.on_main(folder.saved_run):
            kept = follow(draft, saved, folder.path)
        elif like and (saved := processes.on_main(like.saved_run)):
            kept = follow(draft, reseeded(saved, draft.recipe.seed), like.path)
    splits = draft.plan(datasets, None if data_dir is None else Path(data_dir).expanduser())
    if start:
        fit_to_new_data(draft, given, splits)
    task, resolved, choices = draft.task, draft.recipe, draft.choices
    run = {"recipe": resolved.to_dict(), "data": splits.fingerprints(task)}
    run["history"] = asdict(History.of(settings, draft))
    if start:
        run["data"]["starting model's"] = start.fingerprint()
    check = partial(check_unchanged, run=run, folder=folder.path)
    if finished and reuse:
        earlier, results = processes.on_main(folder.read_finished)
        check(earlier)
        processes.say(f"{folder.path} has finished already.")
        return results
    # Whatever can be refused is refused before the folder is touched.
    if (repo_id := resolved.hub_model_id) is not None:
        processes.on_main(check_destination, repo_id)
    train, validation = splits.examples["train"], splits.examples["validation"]
    doubts = task.doubts(train, resolved)  # A trained model may know the words that these lack.
    for doubt in doubts if processes.is_main_process and not start else ():
        warnings.warn(doubt, stacklevel=2)
    loop = TrainingLoop(task, resolved, train, validation, folder, processes, start)
    splits.notes += start.notes if start else []

    def finish() -> dict[str, Any]:
        task.finish(loop.model, loop.tokenizer, train, validation)
        if start:
            start.finish(loop.model, validation)
        with folder.writing() as staging:
            loop.model.save_pretrained(staging)
            loop.tokenizer.save_pretrained(staging)
        processes.say(f"Saved the model from step {loop.kept_step:,} in {folder.path}")
        results = _results(task, resolved, loop, splits, processes)
        results["chosen"] = {key: asdict(choice) for key, choice in choices.items()}
        return folder.finish(results, build_card(task, resolved, [results]))

    try:
        resuming = processes.on_main(folder.open, run, overwrite, check)
        if kept:
            processes.say(f"Keeping saved settings that differ from the recipe's: {kept}")
        _announce(loop, splits, choices, processes)
        if resuming:
            loop.resume()
        loop.run()
        results = processes.on_main(finish)
    finally:
        folder.close()
    if repo_id is not None:
        url = processes.on_main(_push, loop, folder.path, repo_id, resolved)
        processes.say(f"Pushed the model: {url}")
    return results


def _push(loop: TrainingLoop, folder: Path, repo_id: str, recipe: Recipe) -> str:
    private, revision = recipe.hub_private_repo, recipe.hub_revision
    loop.model.name_or_path = str(folder)  # Where its card is.
    try:
        commit = publish(loop.model, loop.tokenizer, repo_id, private=private, revision=revision)
    except InputError as error:
        command = ["syntax-models", "push", str(folder), repo_id]
        command += ["--private"] if private else []
        command += ["--revision", revision] if revision else []
        raise InputError(
            f"{error}. The run is finished and saved; publish it with: {shlex.join(command)}"
        ) from error
    return commit.commit_url


def _announce(
    loop: TrainingLoop, splits: Splits, choices: dict[str, Choice], processes: Processes
) -> None:
    for note in splits.notes:
        processes.say(note)
    for key, choice in choices.items():
        processes.say(f"Chose {key}={json.dumps(choice.value)}: {choice.reason}.")
    sizes = ", ".join(f"{len(examples):,} {split}" for split, examples in splits.examples.items())
    processes.say(
        f"Examples: {sizes}. Training {loop.model.num_parameters():,} parameters "
        f"for {loop.describe_length()}."
    )


def _results(
    task: Task, recipe: Recipe, loop: TrainingLoop, splits: Splits, processes: Processes
) -> dict[str, Any]:
    metrics: dict[str, Any] = {"validation": None, "test": None}
    outputs = []
    for split in metrics:
        if examples := splits.examples[split]:
            seed_step(recipe.seed, 0)
            with processes.bar(f"Evaluating on the {split} data") as update:
                evaluation = task.evaluate(loop.model, loop.tokenizer, examples, update)
            metrics[split], outputs = evaluation.metrics, evaluation.outputs
    state = loop.state
    return {
        "seed": recipe.seed,
        "steps": state.step,
        "attempts": state.attempt + 1,
        "kept_step": loop.kept_step,
        "examples_seen": loop.examples_seen,
        "underivable": state.underivable,
        "skipped_steps": state.skipped_steps,
        "parameters": loop.model.num_parameters(),
        "training_seconds": round(state.training_seconds, 2),
        "cpu_seconds": round(state.cpu_seconds, 2),
        "peak_memory_mb": round(max(state.peak_memory_mb, peak_memory_mb())),
        "examples": {split: len(examples) for split, examples in splits.examples.items()},
        "too_long": splits.too_long,
        "origins": splits.origins,
        **metrics,
        "outputs": outputs,
    }
