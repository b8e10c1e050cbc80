"""The `syntax-models` command: its subcommands, and how it reports mistakes and warnings."""

import gc
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Any

import typer
from typer.core import TyperGroup

from syntax_models.cli.evaluate import evaluate
from syntax_models.cli.explain import align, rules
from syntax_models.cli.inspect import inspect
from syntax_models.cli.options import Threads
from syntax_models.cli.paraphrase import interpolate, paraphrase, sample, templates
from syntax_models.cli.parse import parse
from syntax_models.cli.predict import predict
from syntax_models.cli.publish import card, demo, push
from syntax_models.cli.train import download, recipes, train
from syntax_models.errors import InputError

USER_MISTAKE = 2


class _Commands(TyperGroup):
    """Turns a user's mistake in any subcommand into one message and exit status 2."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                result = super().invoke(ctx)
            # A closed pipe must surface here, where typer ends quietly, not at interpreter exit.
            sys.stdout.flush()
            return result
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            print(f"error: {_describe(error)}", file=sys.stderr)
            raise typer.Exit(USER_MISTAKE) from None


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _register_models() -> None:
    if "syntax_models.registration" not in sys.modules:  # So the process is the command's own.
        # What is imported lives to the end, and scanning it for garbage takes seconds in all.
        gc.disable()
        import syntax_models.registration  # noqa: F401

        gc.freeze()
        gc.enable()


def _with_models(command: Callable[..., None], computes: bool) -> Callable[..., None]:
    """Registers the models once the flags have been read. A command that computes gains a flag."""

    @wraps(command)
    def run(threads: int | None = None, **flags: Any) -> None:
        _register_models()
        import torch
        from transformers.utils.logging import disable_progress_bar

        from syntax_models.charts.threads import sharing_cores

        disable_progress_bar()
        if threads is not None:
            torch.set_num_threads(threads)
        with sharing_cores():
            command(**flags)

    if computes:
        own = signature(command)
        added = Parameter("threads", Parameter.KEYWORD_ONLY, default=None, annotation=Threads)
        vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), added])
    return run


# Rich markup is off, since help and usage errors quote the user's own text.
app = typer.Typer(
    cls=_Commands,
    help="Train and use text models with explicit syntax.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


_command: Callable[..., None]
for _command in train, predict, evaluate, align, rules, paraphrase, sample, interpolate, demo:
    app.command()(_with_models(_command, computes=True))
for _command in templates, inspect, card, push:
    app.command()(_with_models(_command, computes=False))
for _command in download, parse, recipes:
    app.command()(_command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line; always ends with `SystemExit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    app(arguments, prog_name="syntax-models")
