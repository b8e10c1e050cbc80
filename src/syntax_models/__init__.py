"""Text models with explicit syntax, for Hugging Face.

Importing the package registers its models with the Auto classes and its tasks with `pipeline`.
That takes seconds, so the `syntax-models` command alone puts it off until it needs a model.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from syntax_models import aliases

__all__ = [
    "InputError",
    "KneserNeyConfig",
    "KneserNeyModel",
    "LSTMLanguageModel",
    "LSTMLanguageModelConfig",
    "LSTMSeq2SeqConfig",
    "LSTMSeq2SeqForConditionalGeneration",
    "ParaphrasePipeline",
    "PretrainedSeq2SeqConfig",
    "PretrainedSeq2SeqForConditionalGeneration",
    "PretrainedSeq2SeqTokenizer",
    "QCFGConfig",
    "QCFGForConditionalGeneration",
    "QCFGTokenizer",
    "SIVAEConfig",
    "SIVAEForConditionalGeneration",
    "SIVAETokenizer",
    "SentenceTokenizer",
    "SentenceVAE",
    "SentenceVAEConfig",
    "Seq2SeqTokenizer",
    "TransductionPipeline",
    "TransformerSeq2SeqConfig",
    "TransformerSeq2SeqForConditionalGeneration",
    "train",
]


def _is_the_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # Python is still importing the module that it was told to run.
        return sys.orig_argv[-len(sys.argv) :][0].removeprefix("-m") == __name__
    return Path(program).name in ("syntax-models", "syntax-models.exe")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("syntax_models.registration"), name)


sys.meta_path.insert(0, aliases.Finder)
if not _is_the_command():
    from syntax_models.registration import *
