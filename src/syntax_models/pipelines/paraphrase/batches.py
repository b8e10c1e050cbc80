"""Running a sentence model on checked requests: paraphrases, samples and interpolations."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import torch

from syntax_models.errors import InputError
from syntax_models.models.common.sentences.generation import MAX_COUNT, check_count, draws_and_ranks
from syntax_models.models.common.sentences.modeling import VariationalModel
from syntax_models.pipelines.paraphrase.auto import Rewrite, rewrite_freely
from syntax_models.pipelines.paraphrase.syntax import has_bag, own_template
from syntax_models.pipelines.paraphrase.text import (
    Request,
    RequestReader,
    Result,
    distinct,
    read_results,
)

Runner = Callable[[Sequence[Request]], list[list[Result]]]

OVERDRAW = 4
"""Draws for each result that is asked for, since draws repeat themselves."""


def check_paraphraser(model: Any) -> None:
    if not isinstance(model, VariationalModel):
        raise InputError(
            f"a {model.config.model_type} model has no latent to rewrite a sentence from; "
            "train one with the recipe sivae/paraphrase"
        )


def paraphrase_groups(
    run: Runner, groups: Sequence[Sequence[Request]], batch_size: int, reader: RequestReader
) -> list[list[Result]]:
    """For each group of requests, the results of each in turn. An empty sentence has none.

    `reader` is told of each request that got no result, or a doubtful one.
    """
    found: dict[int, list[Result]] = {}
    requests = [request for group in groups for request in group]
    order = sorted(range(len(requests)), key=lambda place: len(requests[place].words))
    # A batch has a tree in every row or in none.
    for free in False, True:
        places = [p for p in order if requests[p].words and (requests[p].syntax is None) == free]
        for start in range(0, len(places), batch_size):
            chosen = places[start : start + batch_size]
            found.update(zip(chosen, run([requests[place] for place in chosen]), strict=True))
    for place in sorted(found):
        if not found[place]:
            reader.refused(requests[place])
        elif doubtful := [result for result in found[place] if result.get("doubtful")]:
            reader.doubted(requests[place], doubtful[0])
    lists = (found.get(place, []) for place in range(len(requests)))
    return [list(chain.from_iterable(islice(lists, len(group)))) for group in groups]


def runner(model: Any, tokenizer: Any, **generation: Any) -> Runner:
    def rewrite(requests: Sequence[Request], settings: Mapping[str, Any]) -> list[list[Result]]:
        generated = generate(model, encode(model, tokenizer, requests), settings)
        return best_distinct(model, tokenizer, generated, requests)

    return choosing_runner(model, tokenizer, rewrite, generation)


def choosing_runner(
    model: Any, tokenizer: Any, rewrite: Rewrite, generation: Mapping[str, Any]
) -> Runner:
    """Where no syntax is given, a model with a bag picks templates; others draw from the prior."""

    def run(requests: Sequence[Request]) -> list[list[Result]]:
        if requests[0].syntax or not has_bag(model):
            return rewrite(requests, generation)
        count = _count(model, generation)
        return [rewrite_freely(model, tokenizer, rewrite, r, generation)[:count] for r in requests]

    return run


def _count(model: Any, generation: Mapping[str, Any]) -> int:
    counts = (
        generation.get("num_return_sequences"),
        getattr(generation.get("generation_config"), "num_return_sequences", None),
        model.generation_config.num_return_sequences,
    )
    count = next((n for n in counts if n is not None), 1)
    check_count("num_return_sequences", count)
    return count


def encode(model: Any, tokenizer: Any, requests: Sequence[Request]) -> dict[str, torch.Tensor]:
    texts = [" ".join(request.words) for request in requests]
    trees = {"trees": [request.syntax for request in requests]} if requests[0].syntax else {}
    return dict(tokenizer(texts, **trees, padding=True, return_tensors="pt"))


@torch.inference_mode()
def generate(
    model: Any, batch: Mapping[str, torch.Tensor], generation: Mapping[str, Any]
) -> dict[str, Any]:
    """The model's output, and under `count` how many results of each input to keep."""
    given, count = dict(generation), _count(model, generation)
    config = given.pop("generation_config", None)
    given.pop("num_return_sequences", None)
    settings = model.resolve_generation(config, given)
    draws, _ = draws_and_ranks(settings, count)
    output = model.generate(
        **_on(model, batch),
        **given,
        generation_config=config,
        num_return_sequences=min(count * OVERDRAW, MAX_COUNT) if draws > 1 else count,
        return_dict_in_generate=True,
    )
    return {**output, "count": count, "good_score": getattr(settings, "good_score", None)}


def best_distinct(
    model: Any, tokenizer: Any, generated: Mapping[str, Any], requests: Sequence[Request]
) -> list[list[Result]]:
    each = len(generated["sequences"]) // len(requests)
    rows = read_results(model, tokenizer, generated, [r for r in requests for _ in range(each)])
    groups = (rows[start : start + each] for start in range(0, len(rows), each))
    return [distinct(group)[: generated["count"]] for group in groups]


@torch.inference_mode()
def sample_sentences(model: Any, tokenizer: Any, count: int, **generation: Any) -> list[Result]:
    """Draws from the prior, unpicked and in the order drawn."""
    if not hasattr(model, "sample"):
        raise InputError(f"a {model.config.model_type} model needs a source: use `predict`")
    return read_results(model, tokenizer, model.sample(count, **generation), [Request(())] * count)


@torch.inference_mode()
def interpolate_sentences(
    model: Any,
    tokenizer: Any,
    texts: tuple[str, str],
    steps: int,
    template: str | None = None,
    **generation: Any,
) -> list[Result]:
    """One result at each of `steps` points from the first sentence's latent to the second's."""
    check_paraphraser(model)
    reader = RequestReader(model, tokenizer)
    syntax = None if template is None else reader.syntax(template)
    ends = [Request(reader.words(text, f"sentence {n}"), syntax) for n, text in enumerate(texts, 1)]
    if not all(end.words for end in ends):
        raise InputError("both sentences of an interpolation need words")
    reader.warn()
    if syntax is None and has_bag(model):
        ends = [Request(end.words, own_template(model, tokenizer, end.words)) for end in ends]
    generated = model.interpolate(
        **_on(model, encode(model, tokenizer, ends)), steps=steps, **generation
    )
    both = Request([*ends[0].words, ".", *ends[1].words], syntax)
    return read_results(model, tokenizer, generated, [both] * len(generated["sequences"]))


def _on(model: Any, batch: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name: tensor.to(model.device) for name, tensor in batch.items()}
