"""`syntax-models push`: a model folder to a Hub repository."""

from typing import Annotated

from typer import Argument, Option

from syntax_models.cli.model_options import Model
from syntax_models.models.common.publishing import check_destination, publish
from syntax_models.pipelines.loading import load_model


def push(
    model: Model,
    repo_id: Annotated[str, Argument(help="Such as your-name/model. It is created if need be.")],
    private: Annotated[
        bool, Option("--private", help="Create it as private; refuse if it is public.")
    ] = False,
    revision: Annotated[str | None, Option(help="A branch, created if need be.")] = None,
    message: Annotated[str | None, Option(help="The commit's message.")] = None,
) -> None:
    """Publish a model's weights, configs, tokenizer and card, in one commit."""
    check_destination(repo_id)
    network, tokenizer = load_model(model)
    commit = publish(
        network,
        tokenizer,
        repo_id,
        private=private or None,
        revision=revision,
        commit_message=message,
    )
    print(commit.commit_url)
