"""The base of every model's config: the format version, and loading without an import."""

from pathlib import Path
from typing import Any

from jaxtyping import Bool
from torch import Tensor
from transformers import PreTrainedConfig

from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.validation import check_range, field_types

FORMAT_VERSION = 2
SHIM_NAME = "load_syntax_models"
SHIM = '''"""Lets `trust_remote_code=True` find this model's classes in the installed package."""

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
'''


class SyntaxConfig(PreTrainedConfig):
    """Annotations give each field's range; a subclass's `__post_init__` has the rules between."""

    pad_token_id: int = PAD

    def __post_init__(self, **kwargs: Any) -> None:
        version = kwargs.pop("format_version", FORMAT_VERSION)
        if not isinstance(version, int) or version > FORMAT_VERSION:
            raise InputError(
                f"this checkpoint has format version {version}, and this syntax_models reads up "
                f"to version {FORMAT_VERSION}: install a newer one"
            )
        # transformers would read the file that this names, even a pickle.
        if kwargs.get("transformers_weights") is not None:
            raise InputError("this checkpoint's config names a weights file, which is never read")
        super().__post_init__(format_version=FORMAT_VERSION, **kwargs)
        for name, annotation in field_types(type(self)).items():
            check_range(name, getattr(self, name, None), annotation)

    def check_length(self, side: str, present: Bool[Tensor, "batch length"]) -> None:
        """Refuse a batch with a row over `max_source_length` or `max_target_length`."""
        setting = f"max_{side}_length"
        for row, length in enumerate(present.sum(1).tolist(), 1):
            if length > getattr(self, setting):
                raise InputError(
                    f"row {row} of the batch: the {side} has {length:,} words, and this model's "
                    f"limit is {getattr(self, setting):,} ({setting})"
                )

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: otherwise a later save would copy this package's source into the folder."""

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        self.auto_map = {"AutoConfig": f"{SHIM_NAME}.{type(self).__name__}"}
        for architecture in self.architectures or []:
            self.auto_map["AutoModelForSeq2SeqLM"] = f"{SHIM_NAME}.{architecture}"
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        Path(save_directory, f"{SHIM_NAME}.py").write_text(SHIM, encoding="utf-8")
        super().save_pretrained(save_directory, *args, **kwargs)
