"""What this package's pipelines share: batching, saving, and warnings of unknown words."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from transformers import Pipeline

from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE, check_batch_size


class BatchPipeline(Pipeline):
    """A pipeline whose `preprocess`, `_forward` and `postprocess` each take a whole batch.

    The base class batches by padding single rows, which suits neither n-best lists nor sorting by
    length.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        # The base class would take any GPU that it finds.
        placed = kwargs.get("device") is not None or getattr(model, "hf_device_map", None)
        if getattr(model, "prefers_cpu", False) and not placed:
            kwargs["device"] = model.device
        # A model that comes straight from training would still add noise.
        super().__init__(model.eval(), *args, **kwargs)

    def _sanitize_parameters(self, **generation: Any) -> tuple[dict, dict, dict]:
        generation.pop("local_files_only", None)  # `pipeline()` passes its own argument on.
        return {}, generation, {}

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """Save model and tokenizer alone; the base class makes the folder demand remote code."""
        parts: list[Any] = [self.model, self.tokenizer]
        for part in parts:
            part.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """As the model's own, which sends the card too, all in one commit."""
        model: Any = self.model
        return model.push_to_hub(repo_id, tokenizer=self.tokenizer, **options)

    def _size(self, batch_size: int | None) -> int:
        choices = (batch_size, self._batch_size, DEFAULT_BATCH_SIZE)
        size = next(choice for choice in choices if choice is not None)
        check_batch_size(size)
        return size


def is_many(inputs: Any) -> bool:
    # torch's data sets, such as KeyDataset, are sized and indexed but have no `__iter__`.
    return isinstance(inputs, Iterable | Sized) and not isinstance(inputs, str | bytes | Mapping)


MOST_NAMED = 10


class UnknownWordWarning(UserWarning):
    """A word is outside the model's vocabulary, so a result means less than it seems to."""


def unknown_target_words(tokenizer: Any, source: str, target: str) -> list[str]:
    """The target's words that the model can neither generate nor copy from this source."""
    copyable = set(tokenizer.words(source)) if tokenizer.copy else set()
    return [word for word in tokenizer.unknown_words(target, target=True) if word not in copyable]


class UnknownWords:
    """Gathers unknown words over any amount of text, to warn of them once."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._named: dict[str, list[str]] = {"source": [], "target": []}

    def add(self, source: str, target: str = "") -> None:
        # A model that copies can carry any source word into the target, but not a tag.
        in_source = self.tokenizer.unknown_words(source)
        if self.tokenizer.copy:
            in_source = [word for word in in_source if word in getattr(source, "tags", ())]
        in_target = unknown_target_words(self.tokenizer, source, target)
        for side, words in (("source", in_source), ("target", in_target)):
            self._named[side] = list(dict.fromkeys(self._named[side] + words))[: MOST_NAMED + 1]

    def warn(self) -> None:
        effects = {
            "source": "are read as <unk>",
            "target": "are scored as <unk>, which the model may find likelier than they are",
        }
        for side, words in self._named.items():
            if words:
                names = ", ".join(map(repr, words[:MOST_NAMED]))
                more = " and others" if len(words) > MOST_NAMED else ""
                message = f"{side} words outside the vocabulary {effects[side]}: {names}{more}"
                warnings.warn(message, UnknownWordWarning, stacklevel=4)
