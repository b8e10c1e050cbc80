"""What a card says of each kind of model. Each task carries the text for its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml


@dataclass(frozen=True, kw_only=True)
class CardText:
    title: str
    summary: str
    hub_task: str
    """The `task.type` of its `model-index`."""
    usage: str
    """Python that may use `MODEL`, the model's folder or id, and `TEXT`, a sentence."""
    limits: Sequence[str]
    example: Sequence[str] | None = None
    """Among the keys of a run's outputs: an input, and what `usage` prints for it."""


_ENTRIES = yaml.safe_load(Path(__file__).with_name("models.yaml").read_text("utf-8"))
CARD_TEXTS = {model_type: CardText(**entry) for model_type, entry in _ENTRIES.items()}
UNDESCRIBED = CARD_TEXTS["undescribed"]
