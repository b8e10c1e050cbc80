"""From text to a model and back, a batch at a time; shared by the pipeline and by evaluation.

Any model serves that takes the tokenizer's columns, returns `log_likelihood` from `forward`, and
returns `sequences` and `sequences_scores` from `generate`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar

import torch
from jaxtyping import Int
from torch import Tensor

from syntax_models.data.units import Side
from syntax_models.errors import InputError
from syntax_models.pipelines import DEFAULT_BATCH_SIZE as DEFAULT_BATCH_SIZE
from syntax_models.pipelines.confidence import Calibration, Evidence

Item = TypeVar("Item")
Output = TypeVar("Output")


class Result(TypedDict):
    generated_text: str
    score: float
    confidence: float


def map_by_length(
    function: Callable[[list[Item]], list[Output]],
    items: Sequence[Item],
    length: Callable[[Item], int],
    batch_size: int,
) -> list[Output]:
    """Apply `function` to batches of similar length; the outputs keep the order of `items`."""
    check_batch_size(batch_size)
    order = sorted(range(len(items)), key=lambda index: length(items[index]))
    outputs: dict[int, Output] = {}
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        outputs.update(zip(batch, function([items[index] for index in batch]), strict=True))
    return [outputs[index] for index in range(len(items))]


def target_length(tokenizer: Any) -> Callable[[tuple[str, str]], int]:
    """A pair's cost goes by its target."""
    return lambda pair: tokenizer.units.target.count(pair[1])


def check_batch_size(batch_size: int) -> None:
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, not {batch_size}")


def check_length(model: Any, tokenizer: Any, text: str, side: Side, origin: str) -> None:
    """Refuse over-long text before it joins a batch, where its origin is no longer known."""
    setting = f"max_{side}_length"
    limit, length = getattr(model.config, setting, None), tokenizer.units.of(side).count(text)
    if limit is not None and length > limit:
        raise InputError(
            f"{origin}: the {side} has {length:,} words, "
            f"and this model's limit is {limit:,} ({setting})"
        )


def encode(
    tokenizer: Any, sources: Sequence[str], targets: Sequence[str] | None = None
) -> dict[str, Int[Tensor, "batch words"]]:
    text_target = None if targets is None else list(targets)
    batch = tokenizer(list(sources), text_target=text_target, padding=True, return_tensors="pt")
    return dict(batch)


def on_device(model: Any, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: column.to(model.device) for name, column in batch.items()}


def decode(
    tokenizer: Any, generated: Any, sources: Sequence[str], calibration: Calibration
) -> list[list[Result]]:
    """Group the rows of a `generate` output by source, leaving out those that hold no result."""
    rows, scores = generated["sequences"].tolist(), generated["sequences_scores"].tolist()
    beliefs = generated.get("beliefs", generated["sequences_scores"].exp()).tolist()
    per_source = len(rows) // len(sources)

    def result(row: int, source: str) -> Result:
        text = tokenizer.decode(rows[row], skip_special_tokens=True, source=source)
        evidence = Evidence(beliefs[row], count_unknown(tokenizer, source, text))
        confidence = calibration.confidence(evidence)
        return Result(generated_text=text, score=scores[row], confidence=confidence)

    return [
        [
            result(row, source)
            for row in range(index * per_source, (index + 1) * per_source)
            if scores[row] > -math.inf
        ]
        for index, source in enumerate(sources)
    ]


def count_unknown(tokenizer: Any, source: str, output: str) -> int:
    copied = tokenizer.words(output, target=True) if tokenizer.copy else ()
    return sum(word not in copied for word in tokenizer.unknown_words(source))


def confident(results: Sequence[Result], least: float) -> list[Result]:
    """Nothing at all if the best result falls short, since no other may take its place."""
    if not results or results[0]["confidence"] < least:
        return []
    return [result for result in results if result["confidence"] >= least]


def best_text(results: Sequence[Result]) -> str:
    """The first result's text; empty if there is none."""
    return results[0]["generated_text"] if results else ""


@torch.no_grad()
def generate_batch(
    model: Any, tokenizer: Any, sources: Sequence[str], **generation: Any
) -> list[list[Result]]:
    batch = on_device(model, encode(tokenizer, sources))
    generated = model.generate(**batch, **generation, return_dict_in_generate=True)
    return decode(tokenizer, generated, sources, Calibration.of(model))


@torch.no_grad()
def score_batch(model: Any, tokenizer: Any, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """log p(target | source) for each pair."""
    sources, targets = zip(*pairs, strict=True)
    return model(**on_device(model, encode(tokenizer, sources, targets))).log_likelihood.tolist()
