"""`syntax-models demo`: a page for trying a model, served to this machine alone."""

import os
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from syntax_models.cli.model_options import Model
from syntax_models.errors import InputError
from syntax_models.pipelines.loading import load_model


def demo(
    model: Model,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default, the first free one from 7860.")
    ] = None,
) -> None:
    """Try a model in a browser. The page is served on 127.0.0.1 until Ctrl-C."""
    if find_spec("gradio") is None:
        raise InputError(
            'the demo needs Gradio: in this package\'s repository, run pip install ".[demo]"'
        )
    network, tokenizer = load_model(model)
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    from syntax_models.demo.server import build_page, serve

    page = build_page(network, tokenizer)
    print(f"Open {serve(page, port)} in a browser. Ctrl-C stops it.", flush=True)
    page.block_thread()
