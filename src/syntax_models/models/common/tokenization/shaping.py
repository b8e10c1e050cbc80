"""The stock keywords of a tokenizer's call: truncation, padding and extra columns."""

import warnings
from collections.abc import Mapping
from typing import Any

from transformers.tokenization_utils_base import LARGE_INTEGER

from syntax_models.errors import InputError

_PADDING = ("padding", "padding_side", "pad_to_multiple_of", "return_attention_mask", "verbose")
# A text is one segment with no special tokens, so these are 0 for each word.
_ZEROS = ("token_type_ids", "special_tokens_mask")
_KNOWN = (*_PADDING, *(f"return_{name}" for name in ("length", *_ZEROS)))


class Shaping:
    """One side of a call. `max_length` is the caller's limit, and `model_limit` its default."""

    def __init__(
        self,
        tokenizer: Any,
        truncation: bool | str | None,
        options: Mapping[str, Any],
        max_length: int | None,
        model_limit: int,
    ) -> None:
        # `split_special_tokens` is always on.
        if unknown := [n for n in options.keys() - {*_KNOWN, "split_special_tokens"} if options[n]]:
            raise InputError(f"This tokenizer does not take {', '.join(sorted(unknown))}.")
        self._tokenizer, self._options, self._kept = tokenizer, options, slice(None)
        limit = max_length or (model_limit if model_limit < LARGE_INTEGER else None)
        self._width = limit if options.get("padding") == "max_length" else None
        if not truncation or truncation == "do_not_truncate":
            return
        if limit is None:
            message = "nothing is truncated: this tokenizer knows no limit, so pass max_length"
            warnings.warn(message, stacklevel=3)
        else:
            right = tokenizer.truncation_side == "right"
            self._kept = slice(limit) if right else slice(-limit, None)

    def cut(self, row: list[Any]) -> list[Any]:
        return row[self._kept]

    def __call__(self, columns: Mapping[str, list[list[Any]]]) -> dict[str, Any]:
        """Rows with one entry for each word, cut and padded alike."""
        rows = {name: list(map(self.cut, own)) for name, own in columns.items()}
        lengths, options = list(map(len, rows["input_ids"])), self._options
        for name in _ZEROS:
            if options.get(f"return_{name}"):
                rows[name] = [[0] * length for length in lengths]
        if lengths:
            padding = {"padding": False} | {n: options[n] for n in _PADDING if n in options}
            padded = dict(self._tokenizer.pad(rows, max_length=self._width, **padding))
        else:
            padded = rows | {"attention_mask": []}
        return padded | ({"length": lengths} if options.get("return_length") else {})
