"""`card`, `push` and `demo`: the commands that show a model to others."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from syntax_models.cli import options
from syntax_models.cli.options import load_model
from syntax_models.errors import InputError


def card(
    runs: Annotated[
        list[Path], Argument(help="Run folders that differ by their seeds, or a --seeds folder.")
    ],
    output_dir: Annotated[Path, Option(help="Gets README.md.")],
    weights: Annotated[
        bool, Option("--weights", help="Also copy the first run's model and tokenizer.")
    ] = False,
    examples: Annotated[bool, Option(help="Show three outputs, which may quote the data.")] = True,
) -> None:
    """Write one model card for finished runs, with every seed's results."""
    from syntax_models.models.common.hub.cards import CARD
    from syntax_models.training.cards.builder import write_card_folder

    write_card_folder(runs, output_dir, weights, examples)
    print(output_dir / CARD)


def push(
    model: options.Model,
    repo_id: Annotated[str, Argument(help="Such as your-name/model. It is created if need be.")],
    private: Annotated[
        bool, Option("--private", help="Create it as private; refuse if it is public.")
    ] = False,
    revision: Annotated[str | None, Option(help="A branch, created if need be.")] = None,
    message: Annotated[str | None, Option(help="The commit's message.")] = None,
    from_revision: Annotated[
        str | None, Option(help="If MODEL is on the Hub, the branch, tag or commit to copy.")
    ] = None,
) -> None:
    """Publish a model's weights, configs, tokenizer and card, in one commit."""
    from syntax_models.models.common.hub.publishing import check_destination, publish

    check_destination(repo_id)
    network, tokenizer = load_model(model, from_revision)
    commit = publish(
        network,
        tokenizer,
        repo_id,
        private=private or None,
        revision=revision,
        commit_message=message,
    )
    print(commit.commit_url)


def demo(
    model: options.Model,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default, the first free one from 7860.")
    ] = None,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Try a model in a browser. The page is served on 127.0.0.1 until Ctrl-C."""
    if find_spec("gradio") is None:
        raise InputError(
            'the demo needs Gradio: in this package\'s repository, run pip install ".[demo]"'
        )
    network, tokenizer = load_model(model, revision, device)
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    from syntax_models.demo.server import build_page, serve
    from syntax_models.models.common.hub import find_file
    from syntax_models.models.common.hub.cards import CARD, read_about

    card = find_file(network.name_or_path, CARD, {"revision": revision})
    page = build_page(network, tokenizer, read_about(card) if card else None)
    print(f"Open {serve(page, port)} in a browser. Ctrl-C stops it.", flush=True)
    page.block_thread()
