"""`train`, with `recipes` and `download`, which list and fetch what it trains on."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from syntax_models.cli import options
from syntax_models.data.named import DATASETS, download_dataset
from syntax_models.data.text import read_lines
from syntax_models.errors import InputError
from syntax_models.output import aligned
from syntax_models.training.recipe import files

_KEYS = {
    "target_file": "data.train_target_file",
    "seed": "seed",
    "init_from": "init_from",
    "revision": "init_revision",
    "max_steps": "max_steps",
    "feature_column": "tokenizer.feature_columns",
}


def train(
    recipe: Annotated[str, Argument(help="A bundled name, such as qcfg/pairs, or a YAML file.")],
    output_dir: Annotated[Path, Option(help="Becomes the model folder.")],
    train_file: Annotated[str | None, Option(help="Replaces the recipe's data.")] = None,
    validation_file: Annotated[
        str | None, Option(help="Without one, part of the training data is held out.")
    ] = None,
    test_file: Annotated[str | None, Option(help="Evaluated once, at the end.")] = None,
    dataset: Annotated[
        str | None, Option(help="A Hub data set's id, or its folder, for all three splits.")
    ] = None,
    target_file: options.TargetFile = None,
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    feature_column: options.FeatureColumn = None,
    data_dir: options.DataDir = None,
    seed: Annotated[int | None, Option(help="For the weights, batch order and noise.")] = None,
    seeds: Annotated[
        str | None, Option(metavar="1,2,3", help="Train once for each, into seed-1 and so on.")
    ] = None,
    max_steps: Annotated[int | None, Option(help="Stop after at most this many steps.")] = None,
    assignments: options.Assignments = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Start from step 0, whatever the folder holds.")
    ] = False,
    init_from: Annotated[
        str | None,
        Option(metavar="MODEL", help="A trained model to start from."),
    ] = None,
    revision: Annotated[
        str | None, Option(help="A branch, tag or commit of the Hub model in --init-from.")
    ] = None,
    device: Annotated[
        str | None, Option(help="Default: cpu for a QCFG; otherwise cuda if there is any.")
    ] = None,
) -> None:
    """Train a model from a recipe. The same command resumes an unfinished run."""
    from accelerate import PartialState

    from syntax_models.training import run
    from syntax_models.training.runs.resources import keep_freed_memory
    from syntax_models.training.runs.results import print_results, print_seeds

    keep_freed_memory()
    settings = given_settings(
        assignments,
        train_file=train_file,
        validation_file=validation_file,
        test_file=test_file,
        dataset=dataset,
        target_file=target_file and str(target_file),
        encoding=encoding,
        source_column=source_column,
        target_column=target_column,
        feature_column=feature_column or None,
        init_from=init_from,
        revision=revision,
        seed=seed,
        max_steps=max_steps,
    )
    shared: dict[str, Any] = {"data_dir": data_dir, "settings": settings, "overwrite": overwrite}
    shared["device"] = device
    if seeds is None:
        results = run.train(recipe, output_dir, **shared)
        if PartialState().is_main_process:
            print_results(results, output_dir)
        return
    if "seed" in settings:
        raise InputError(f"{settings['seed'].origin} and --seeds cannot both be given")
    runs = run.train_seeds(recipe, output_dir, _parse_seeds(seeds), **shared)
    if PartialState().is_main_process:
        print_seeds(runs, output_dir)


def given_settings(assignments: list[str] | None, **flags: Any) -> files.Settings:
    """The recipe keys that `--set` changes, and then those that have flags of their own."""
    return dict(map(files.parse_assignment, assignments or [])) | {
        _KEYS.get(name, f"data.{name}"): files.Setting(value, f"--{name.replace('_', '-')}")
        for name, value in flags.items()
        if value is not None
    }


def _parse_seeds(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--seeds takes numbers with commas, as in 1,2,3, not {text!r}") from None


def recipes(
    name: Annotated[str | None, Argument(help="Print this recipe, to read or to copy.")] = None,
) -> None:
    """List the bundled recipes, or print one."""
    if name is not None:
        for _, line in read_lines(files.find_recipe(name)):
            print(line)
        return
    rows = []
    for recipe in files.bundled_recipes():
        description = files.recipe_settings(recipe).get("description")
        rows.append([recipe, " ".join(str(description.value).split()) if description else ""])
    print(*aligned(rows, flush_left=[0, 1]), sep="\n")


def download(
    name: Annotated[str | None, Argument(help="A data set; leave out to list them.")] = None,
    data_dir: Annotated[Path, Option(help="The folder to give to `train`.")] = Path("data"),
) -> None:
    """Fetch a public data set of pairs, and check it."""
    if name is None:
        rows = [[n, f"{d.title}. {d.credit}. {d.licence}"] for n, d in DATASETS.items() if d.files]
        print(*aligned(rows, flush_left=[0, 1]), sep="\n")
        return
    for path, fetched in download_dataset(name, data_dir).items():
        print(f"{'Fetched' if fetched else 'Already had'} {path}")
    dataset = DATASETS[name]
    print(f"{dataset.title} is by {dataset.credit}. Licence: {dataset.licence}.")
    if dataset.caution:
        print(dataset.caution)
    print(f"Use it with --data-dir {data_dir}")
