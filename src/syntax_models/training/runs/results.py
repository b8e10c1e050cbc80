"""A run's metrics as people read them: in a line, in a table by seed, and when it ends."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

from syntax_models.output import aligned
from syntax_models.training.runs import seed_folder

Results = Mapping[str, Any]

MEASURED_SPLITS = ("validation", "test")
EXAMPLE_COUNTS = ("examples", "underivable")
# Reported beside the metrics, but no measure of a model.
DATA_COUNTS = (*EXAMPLE_COUNTS, "words", "unknown_words")
_FORMATS = dict.fromkeys((*DATA_COUNTS, "active_units"), ",.0f")
_FORMATS |= {"exact_match": ".2%", "bleu": ".1f"}
_SPREAD = {"mean": fmean, "std dev": stdev, "median": median, "min": min, "max": max}


def metric_title(name: str) -> str:
    return "BLEU" if name == "bleu" else name.replace("_", " ")


def format_metric(name: str, value: float | None) -> str:
    """None is how the JSON files spell a number that is not finite."""
    return "not finite" if value is None else format(value, _FORMATS.get(name, ".3f"))


def describe_output(output: Mapping[str, str]) -> str:
    return "".join(f"{name}: {text}\n" for name, text in output.items())


def describe_metrics(metrics: Mapping[str, float]) -> str:
    """Such as `exact match 99.95%, BLEU 99.9, perplexity 1.002 on 4,182 examples`."""
    parts = [
        f"{metric_title(name)} {format_metric(name, value)}"
        for name, value in metrics.items()
        if name not in EXAMPLE_COUNTS
    ]
    count = metrics["examples"]
    text = f"{', '.join(parts)} on {count:,} example{'' if count == 1 else 's'}"
    if metrics.get("underivable"):
        text += f"; perplexity leaves out {metrics['underivable']:,} that cannot be derived"
    return text


def print_results(results: Results, output_dir: Path) -> None:
    for output in results["outputs"]:
        print(describe_output(output))
    print(
        f"Trained on {results['examples_seen']:,} examples in {results['training_seconds']:.0f} s,"
        f" with seed {results['seed']}. The model is in {output_dir}"
    )
    if results["attempts"] > 1:
        print(f"That counts {results['attempts']} attempts; validation chose among them.")
    if count := results["underivable"]:
        print(f"{count:,} of those examples could not be derived, and taught it nothing.")
    if count := results["skipped_steps"]:
        print(f"Steps skipped because the loss or a gradient was not finite: {count:,}.")
    for split in MEASURED_SPLITS:
        if results[split] is not None:
            count = results["too_long"][split]
            left_out = f"; {count:,} more left out as too long" if count else ""
            print(f"{split.capitalize()}: {describe_metrics(results[split])}{left_out}")


def print_seeds(runs: Sequence[Results], output_dir: Path) -> None:
    for split in MEASURED_SPLITS:
        if rows := seed_table(runs, split):
            print(f"{split.capitalize()}, on {runs[0][split]['examples']:,} examples:")
            print(*aligned(rows), "", sep="\n")
    folders = ", ".join(str(seed_folder(output_dir, run["seed"])) for run in runs)
    print(f"The models are in {folders}")


def seed_table(runs: Sequence[Results], split: str) -> list[list[str]]:
    """A header, a row for each seed and, for two or more, the spread. Empty without the split."""
    if runs[0][split] is None:
        return []
    columns = {
        name: [_finite(run[split].get(name)) for run in runs]
        for name in runs[0][split]
        if name != "examples"
    }
    columns = {
        name: cells for name, cells in columns.items() if name not in EXAMPLE_COUNTS or any(cells)
    }
    rows = [["seed", *map(metric_title, columns)]]
    for row, run in enumerate(runs):
        rows.append([str(run["seed"]), *(format_metric(n, c[row]) for n, c in columns.items())])
    if len(runs) > 1:
        for title, statistic in _SPREAD.items():
            rows.append([title, *(_spread(statistic, *column) for column in columns.items())])
    return rows


def measures(metrics: Mapping[str, float | None]) -> dict[str, float]:
    """The figures that measure a model and are finite, for curves and the Hub's metadata."""
    return {
        name: value
        for name, value in metrics.items()
        if name not in DATA_COUNTS and value is not None and math.isfinite(value)
    }


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _spread(statistic: Any, name: str, values: list[float | None]) -> str:
    # Leaving out a seed that has no figure would flatter the rest.
    if name in EXAMPLE_COUNTS or None in values:
        return "-"
    return format_metric(name, statistic(values))
