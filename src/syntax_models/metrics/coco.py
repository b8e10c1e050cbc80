"""METEOR and CIDEr, from pycocoevalcap: the `metrics` extra. METEOR also needs Java."""

import importlib
import shutil
from collections.abc import Sequence
from typing import Any

from syntax_models.errors import InputError
from syntax_models.metrics.overlap import check_references


def check_installed() -> None:
    """Say what METEOR and CIDEr lack, if anything, so that no slow work comes first."""
    _module("cider")
    if shutil.which("java") is None:
        raise InputError("METEOR needs Java, and there is no `java` on the PATH.")


def meteor(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """METEOR 1.5 for English, from 0 to 100. Java takes some seconds to start."""
    check_installed()
    texts = _by_id(predictions, references)
    scorer = _module("meteor").Meteor()
    try:
        return 100 * scorer.compute_score(*texts)[0]
    except (OSError, ValueError) as error:
        # The scorer keeps its lock after a failure, and would wait for it when it is collected.
        scorer.lock.release()
        raise InputError(f"METEOR's Java process failed ({error}). Try `java -version`.") from None


def cider(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """From 0 to 10. N-grams are weighted by their rarity among these references."""
    return float(_module("cider").Cider().compute_score(*_by_id(predictions, references))[0])


def _module(name: str) -> Any:
    try:
        return importlib.import_module(f"pycocoevalcap.{name}.{name}")
    except ImportError:
        raise InputError(
            "METEOR and CIDEr need the `metrics` extra: run `pip install '.[metrics]'` in the "
            "syntax_models repository."
        ) from None


def _by_id(
    predictions: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    check_references(predictions, references)

    def line(text: str) -> str:
        # METEOR reads one line at a time, with ||| between its fields.
        return " ".join(text.replace("|", "¦").split())

    return (
        {row: list(map(line, accepted)) for row, accepted in enumerate(references)},
        {row: [line(prediction)] for row, prediction in enumerate(predictions)},
    )
