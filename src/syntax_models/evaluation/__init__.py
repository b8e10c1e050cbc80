"""Measuring models on data. This file holds what a request and a report are, and needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syntax_models.errors import InputError

DEFAULT_SAMPLE_SIZE = 10_000
FLUENCY_JUDGE = "distilbert/distilgpt2"
SIMILARITY_JUDGE = "sentence-transformers/all-MiniLM-L6-v2"
_ALWAYS = ("data", "data_dir", "encoding", "batch_size", "generation", "seed")

Progress = Callable[[float], None]
"""Is told the fraction done."""
Report = dict[str, Any]
"""Figures by name. Under a key `by_...`, figures for each group; under `intervals` and
`unchanged_source`, further values for some of the figures."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The flags of `syntax-models evaluate`, of which each kind of data uses some."""

    data: Path
    data_dir: Path | None
    encoding: str | None
    source_column: str | None
    target_column: str | None
    target_file: Path | None
    emphasis_column: str | None
    tree_column: str | None
    feature_column: list[str] | None
    max_words: int | None
    extra_metrics: bool
    multi_reference: bool
    by: str | None
    predictions: Path | None
    parser_model: Path | None
    sample_size: int | None
    fluency_judge: str | None
    similarity_judge: str | None
    rating_sheet: Path | None
    probe: Path | None
    latent_temperature: float | None
    batch_size: int
    generation: dict[str, Any]

    @property
    def seed(self) -> int:
        return self.generation.get("seed", 0)

    def allow(self, data: str, *names: str) -> None:
        """Refuse any other flag that was given, since it would be ignored."""
        for name, value in (vars(self) | self.generation).items():
            if name not in (*_ALWAYS, *names) and value is not None and value is not False:
                raise InputError(f"--{name.replace('_', '-')} has no effect on {data}")
