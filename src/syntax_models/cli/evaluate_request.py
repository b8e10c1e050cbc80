"""The options of `syntax-models evaluate`, of which each kind of data uses some."""

from dataclasses import dataclass
from pathlib import Path

from syntax_models.errors import InputError

_ALWAYS = ("data", "data_dir", "batch_size", "as_json", "generation", "seed")


@dataclass(frozen=True, kw_only=True)
class Request:
    data: Path
    data_dir: Path | None
    source_column: str | None
    target_column: str | None
    target_file: Path | None
    emphasis_column: str | None
    tree_column: str | None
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
    generation: dict[str, int]
    as_json: bool

    def allow(self, data: str, *names: str) -> None:
        """Refuse any other flag that was given, since it would be ignored."""
        for name, value in (vars(self) | self.generation).items():
            if name not in (*_ALWAYS, *names) and value is not None and value is not False:
                raise InputError(f"--{name.replace('_', '-')} has no effect on {data}")
