"""`syntax-models train`: a recipe and data in, a model folder out."""

from pathlib import Path
from typing import Annotated, Any

from accelerate import PartialState
from typer import Argument, Option

from syntax_models.cli.options import SourceColumn, TargetColumn, TargetFile
from syntax_models.training import run
from syntax_models.training.progress import describe_metrics
from syntax_models.training.settings import Setting, parse_assignment


def train(
    recipe: Annotated[str, Argument(help="A bundled name, such as qcfg/pairs, or a YAML file.")],
    output_dir: Annotated[Path, Option(help="Becomes the model folder.")],
    train_file: Annotated[str | None, Option(help="Replaces the recipe's data.")] = None,
    validation_file: Annotated[
        str | None, Option(help="Without one, part of the training data is held out.")
    ] = None,
    test_file: Annotated[str | None, Option(help="Evaluated once, at the end.")] = None,
    target_file: TargetFile = None,
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
    data_dir: Annotated[Path | None, Option(help="Holds the files of named data sets.")] = None,
    seed: Annotated[int | None, Option(help="For the weights, batch order and noise.")] = None,
    max_steps: Annotated[int | None, Option(help="Stop after at most this many steps.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a recipe key, as in model.copy=true."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Start from step 0, whatever the folder holds.")
    ] = False,
) -> None:
    """Train a model from a recipe. The same command resumes an unfinished run."""
    flags = {
        "data.train_file": Setting(train_file, "--train-file"),
        "data.validation_file": Setting(validation_file, "--validation-file"),
        "data.test_file": Setting(test_file, "--test-file"),
        "data.train_target_file": Setting(target_file and str(target_file), "--target-file"),
        "data.source_column": Setting(source_column, "--source-column"),
        "data.target_column": Setting(target_column, "--target-column"),
        "seed": Setting(seed, "--seed"),
        "max_steps": Setting(max_steps, "--max-steps"),
    }
    settings = dict(map(parse_assignment, assignments or []))
    settings |= {key: flag for key, flag in flags.items() if flag.value is not None}
    results = run.train(
        recipe, output_dir, data_dir=data_dir, settings=settings, overwrite=overwrite
    )
    if PartialState().is_main_process:
        _print_results(results, output_dir)


def _print_results(results: dict[str, Any], output_dir: Path) -> None:
    for output in results["outputs"]:
        print("".join(f"{name}: {text}\n" for name, text in output.items()))
    print(
        f"Trained on {results['examples_seen']:,} examples in {results['training_seconds']:.0f} s,"
        f" with seed {results['seed']}. The model is in {output_dir}"
    )
    if count := results["underivable"]:
        print(f"{count:,} of those examples could not be derived, and taught it nothing.")
    if count := results["skipped_steps"]:
        print(f"Steps skipped because the loss or a gradient was not finite: {count:,}.")
    for split in ("validation", "test"):
        if results[split] is not None:
            count = results["too_long"][split]
            left_out = f"; {count:,} more left out as too long" if count else ""
            print(f"{split.capitalize()}: {describe_metrics(results[split])}{left_out}")
