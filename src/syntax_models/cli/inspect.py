"""`syntax-models inspect`: what a data file is read as."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from syntax_models.cli import options
from syntax_models.cli.train import given_settings
from syntax_models.data.pairs import read_pair_file
from syntax_models.data.summary import summarize, summarize_treebank
from syntax_models.data.tables.delimited import SEPARATOR_NAMES
from syntax_models.data.treebanks import Treebank, is_treebank
from syntax_models.data.units import PairUnits, Units
from syntax_models.output import to_json


def inspect(
    file: Annotated[Path, Argument(help="Pairs, the first of two aligned, or trees.")],
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    target_file: options.TargetFile = None,
    feature_column: options.FeatureColumn = None,
    recipe: Annotated[str, Option(help="The recipe to size a run for.")] = "qcfg/pairs",
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Show what a data file is read as: its layout, its sizes and its first examples."""
    from syntax_models.training.memory import plan_run

    if not (source_column or target_column or target_file) and is_treebank(file, encoding=encoding):
        summary = summarize_treebank(Treebank(file, encoding=encoding))
        print(to_json(summary) if as_json else _describe_treebank(summary))
        return
    settings = given_settings(
        assignments,
        train_file=str(file),
        target_file=target_file and str(target_file),
        encoding=encoding,
        source_column=source_column,
        target_column=target_column,
        feature_column=feature_column or None,
    )
    features = getattr(settings.get("tokenizer.feature_columns"), "value", None) or ()
    read = read_pair_file(file, source_column, target_column, target_file, encoding, features)
    run = plan_run(recipe, settings)
    units = PairUnits(*map(Units, run.get("units", {}).values()))
    summary = summarize(read, units) | {"run": run}
    print(to_json(summary) if as_json else _describe(summary))


def _describe_run(run: dict[str, Any]) -> dict[str, str]:
    if "refusal" in run:
        return {"run": f"{run['recipe']} would refuse this file: {run['refusal']}"}
    chosen = (f"{key}={json.dumps(choice['value'])}" for key, choice in run["chosen"].items())
    unknown = (
        f"{split}: {shares['source']:.1%} of source words, {shares['target']:.1%} of target words"
        for split, shares in run["unknown_words"].items()
    )
    facts = {
        "run": f"{run['recipe']}: {run['parameters']:,} parameters, "
        f"about {run['memory_mb']:,} MB of memory",
        "chooses": ", ".join(chosen),
        "unknown": "; ".join(unknown),
        "too long": f"{run['too_long']:,} pairs would be left out" if run["too_long"] else "",
    }
    return {name: text for name, text in facts.items() if text}


def _describe(summary: dict[str, Any]) -> str:
    layout = [summary["format"], summary["encoding"]]
    if summary["separator"]:
        layout.append(f"{SEPARATOR_NAMES[summary['separator']]}-separated")
        layout.append("with a header" if summary["header"] else "no header")
    facts = {"examples": f"{summary['examples']:,}", "format": ", ".join(layout)}
    if summary["target_file"]:
        facts["target file"] = summary["target_file"]
    else:
        facts["columns"] = ", ".join(summary["columns"])
    for side, words in summary["lengths"].items():
        column = summary[f"{side}_column"]
        unit = (
            "characters" if summary["run"].get("units", {}).get(side) == "characters" else "words"
        )
        facts[side] = (f"column {column}; " if column else "") + (
            f"{words['min']} to {words['max']} {unit}, mean {words['mean']}; "
            f"{summary['vocabulary'][side]:,} distinct {unit}"
        )
    facts["duplicates"] = (
        f"{summary['duplicates']:,} repeated pairs; "
        f"{summary['sources_with_several_targets']:,} sources with several targets"
    )
    facts |= _describe_run(summary["run"])
    lines = [f"{name:<13}{value}" for name, value in facts.items()]
    return "\n".join([*lines, "", *(f"{a}  ->  {b}" for a, b in summary["preview"])])


def _describe_treebank(summary: dict[str, Any]) -> str:
    examples, files, lengths = summary["examples"], summary["files"], summary["lengths"]
    facts = {
        "examples": f"{examples:,}",
        "format": f"trees, {summary['encoding']}" + (f", {files:,} files" if files > 1 else ""),
        "passed over": f"{summary['trees_without_words']:,} trees with no words",
        "sentences": f"{lengths['min']} to {lengths['max']} words, mean {lengths['mean']}",
        "vocabulary": f"{summary['vocabulary']:,} distinct words in lower case; "
        f"{summary['words_seen_once']:,} seen once",
        "labels": " ".join(summary["labels"]),
        "templates": f"{summary['templates']:,} distinct",
    }
    lines = [f"{name:<13}{value}" for name, value in facts.items()]
    lines += [f"{n / examples:>11.1%}  {name}" for name, n in summary["top_templates"].items()]
    return "\n".join([*lines, "", *(tree for _, tree in summary["preview"])])
