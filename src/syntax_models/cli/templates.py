"""`syntax-models templates`: the templates that a model was trained on."""

from typing import Annotated

import typer

from syntax_models.cli.model_options import Model
from syntax_models.cli.output import to_json
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.paraphrase_syntax import known_templates


def templates(
    model: Model,
    top: Annotated[int, typer.Option("--top", min=1, help="How many to list.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="JSON Lines.")] = False,
) -> None:
    """List a model's templates, commonest first, with their counts in its training data."""
    for entry in known_templates(load_model(model)[1], top):
        line = f"{entry['count']:>9,} {entry['share']:>6.1%}  {entry['template']}"
        print(to_json(entry) if as_json else line)
