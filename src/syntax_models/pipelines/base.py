"""What this package's pipelines share."""

import os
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
