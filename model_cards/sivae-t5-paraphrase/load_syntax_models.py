"""Lets `trust_remote_code=True` find this model's classes in the installed package."""

import importlib

try:
    _package = importlib.import_module("syntax_models")
except ModuleNotFoundError as error:
    if error.name != "syntax_models":
        raise
    raise ImportError(
        "This model needs the syntax_models package. Clone its repository and run "
        "`pip install .` there. It is not on PyPI, so do not install it by name."
    ) from None


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(_package, name)
