"""Options shared by the commands that read pair files. Give each the default None."""

from pathlib import Path
from typing import Annotated

import typer

SourceColumn = Annotated[
    str | None,
    typer.Option("--source-column", help="The column of sources, by name or by number from 1."),
]
TargetColumn = Annotated[
    str | None,
    typer.Option("--target-column", help="The column of targets, by name or by number from 1."),
]
TargetFile = Annotated[
    Path | None,
    typer.Option("--target-file", help="A file of targets, one for each line of the source file."),
]
EmphasisColumn = Annotated[
    str | None,
    typer.Option(
        "--emphasis-column", help="The column of words to emphasise, if not the saved one."
    ),
]
TreeColumn = Annotated[
    str | None,
    typer.Option("--tree-column", help="The column of source trees, if not the saved one."),
]
Emphasis = Annotated[
    str | None, typer.Option("--emphasis", help="The words to emphasise, for a model that can.")
]
