"""`syntax-models inspect`: what a data file is read as."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from syntax_models.cli.inspect_trees import describe_treebank
from syntax_models.cli.options import SourceColumn, TargetColumn, TargetFile
from syntax_models.data.delimited import SEPARATOR_NAMES
from syntax_models.data.pairs import read_pair_file
from syntax_models.data.summary import summarize
from syntax_models.data.treebanks import is_treebank


def inspect(
    file: Annotated[Path, typer.Argument(help="Pairs, the first of two aligned, or trees.")],
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
    target_file: TargetFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what a data file is read as: its layout, its sizes and its first examples."""
    if not (source_column or target_column or target_file) and is_treebank(file):
        typer.echo(describe_treebank(file, as_json))
        return
    summary = summarize(read_pair_file(file, source_column, target_column, target_file))
    typer.echo(json.dumps(summary, ensure_ascii=False) if as_json else _describe(summary))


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
        facts[side] = (f"column {column}; " if column else "") + (
            f"{words['min']} to {words['max']} words, mean {words['mean']}; "
            f"{summary['vocabulary'][side]:,} distinct words"
        )
    facts["duplicates"] = (
        f"{summary['duplicates']:,} repeated pairs; "
        f"{summary['sources_with_several_targets']:,} sources with several targets"
    )
    lines = [f"{name:<13}{value}" for name, value in facts.items()]
    return "\n".join([*lines, "", *(f"{a}  ->  {b}" for a, b in summary["preview"])])
