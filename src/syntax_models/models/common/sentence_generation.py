"""Generation settings and results of the sentence models."""

import math
from dataclasses import dataclass

from syntax_models.errors import InputError

MAX_COUNT = 10_000


@dataclass(frozen=True, kw_only=True)
class SentenceGenerationSettings:
    max_length: int = 60
    num_beams: int = 1
    num_return_sequences: int = 1
    do_sample: bool = False
    temperature: float = 1.0
    latent_temperature: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("max_length", "num_beams", "num_return_sequences"):
            if not 1 <= getattr(self, name) <= MAX_COUNT:
                raise InputError(f"{name} must be from 1 to 10,000, not {getattr(self, name)}")
        if not 0 < self.temperature < math.inf:
            raise InputError(f"temperature must be above 0, not {self.temperature}")
