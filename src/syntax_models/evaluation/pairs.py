"""Exact match, BLEU, perplexity and more, of a model on source-target pairs."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.data.sources import source_key
from syntax_models.data.units import Units
from syntax_models.errors import InputError
from syntax_models.evaluation import Progress
from syntax_models.metrics import bleu, bootstrap_intervals, cider, exact_match, meteor, rouge_l
from syntax_models.models.common.modeling import evaluating
from syntax_models.pipelines.batches import (
    DEFAULT_BATCH_SIZE,
    best_text,
    check_length,
    count_unknown,
    generate_batch,
    map_by_length,
    score_batch,
    target_length,
)
from syntax_models.pipelines.confidence import Calibration, Evidence, calibration_error
from syntax_models.trees.brackets import is_balanced

Metrics = dict[str, float]


@dataclass(frozen=True)
class PairResults:
    """What a model made of each pair, in the pairs' order, and the figures that follow."""

    pairs: Sequence[Pair]
    log_likelihoods: list[float]
    predictions: list[str]
    """One for each pair; none at all if nothing was generated."""
    references: list[list[str]]
    """The targets that count as right for each pair, as the tokenizer normalises them."""
    multi_reference: bool = False
    sources: list[str] = field(default_factory=list)
    """Each bare sentence as the tokenizer normalises it, with no brackets or emphasis marker."""
    units: Units = field(default_factory=Units)
    """The targets' words."""
    confidences: list[float] = field(default_factory=list)
    """One for each prediction; 0 where the model found none."""

    @property
    def right(self) -> list[bool]:
        return [
            output in own for output, own in zip(self.predictions, self.references, strict=True)
        ]

    def trust(self) -> Metrics:
        """`calibration_error`, exact match on the `surer_half`, and the `well_formed` share."""
        examples, right = self._examples(range(len(self.pairs))), self.right
        rows = sorted(examples, key=lambda row: -self.confidences[row])
        outputs = [self.predictions[row] for row in rows]
        hits = [right[row] for row in rows]
        return {
            "calibration_error": calibration_error([self.confidences[row] for row in rows], hits),
            "surer_half": fmean(hits[: (len(hits) + 1) // 2]),
            "well_formed": fmean(bool(output) and is_balanced(output) for output in outputs),
        }

    @cached_property
    def metrics(self) -> Metrics:
        """`examples`, `exact_match` and `bleu` (if generated), `perplexity` and `underivable`.

        Perplexity is per target word over the derivable pairs, and infinite if there are none.
        """
        return self._measure(range(len(self.pairs)))

    def overlap(self, *, extra: bool = False) -> Metrics:
        """Exact match, BLEU-1 to 4 and ROUGE-L; with `extra`, METEOR and CIDEr too."""
        return _overlap(*self._scored(self.predictions), extra)

    def unchanged_source(self, *, extra: bool = False) -> Metrics:
        """`overlap` for a model that returns its source."""
        return _overlap(*self._scored(self.sources), extra)

    def intervals(self, *, seed: int = 0) -> dict[str, list[float]]:
        """95% bootstrap intervals over the examples, for exact match, BLEU and ROUGE-L."""
        return bootstrap_intervals(*self._scored(self.predictions), seed=seed)

    def by_length(self) -> dict[str, Metrics]:
        """The metrics for targets of 1-5 words, 6-10, 11-20, 21-30 and so on."""
        groups = self._group(lambda pair: _length_band(self.units.count(pair.target)))
        return {f"{low}-{high}": metrics for (low, high), metrics in groups.items()}

    def by_column(self, column: str) -> dict[str, Metrics]:
        """The metrics for each value in one of the pairs' other columns."""
        return self._group(lambda pair: category(pair, column))

    def _group(self, key: Callable[[Pair], Any]) -> dict[Any, Metrics]:
        rows = defaultdict(list)
        for row, pair in enumerate(self.pairs):
            rows[key(pair)].append(row)
        return {name: self._measure(rows[name]) for name in sorted(rows)}

    def _examples(self, rows: Sequence[int]) -> Sequence[int]:
        if not self.multi_reference:
            return rows
        return list({source_key(self.pairs[row].source): row for row in rows}.values())

    def _scored(
        self, outputs: list[str], rows: Sequence[int] | None = None
    ) -> tuple[list[str], list[list[str]]]:
        examples, spaced = self._examples(rows or range(len(outputs))), self.units.spaced
        references = [list(map(spaced, self.references[row])) for row in examples]
        return [spaced(outputs[row]) for row in examples], references

    def _measure(self, rows: Sequence[int]) -> Metrics:
        examples = self._examples(rows)
        metrics: Metrics = {"examples": len(examples)}
        if self.predictions:
            predictions, references = self._scored(self.predictions, rows)
            metrics["exact_match"] = exact_match(predictions, references)
            metrics["bleu"] = bleu(predictions, references)
        derivable = [row for row in rows if self.log_likelihoods[row] != -math.inf]
        metrics["perplexity"] = _perplexity(
            math.fsum(self.log_likelihoods[row] for row in derivable),
            sum(self.units.count(self.pairs[row].target) for row in derivable),
        )
        metrics["underivable"] = len(rows) - len(derivable)
        return metrics


def evaluate_pairs(
    model: Any,
    tokenizer: Any,
    pairs: Sequence[Pair],
    *,
    batch_size: int = DEFAULT_BATCH_SIZE,
    generate: bool = True,
    multi_reference: bool = False,
    progress: Progress | None = None,
    **generation: Any,
) -> PairResults:
    """Score every pair and, with `generate`, predict a target for each distinct source.

    With `multi_reference`, pairs that share a source are one example with several references.
    `progress` is told the fraction done after each batch. The model is run in evaluation mode, and
    left in the mode it came in.
    """
    pairs = tokenizer.read_pairs(pairs)
    check_pairs(model, tokenizer, pairs)
    texts = [(pair.source, pair.target) for pair in pairs]
    distinct = {source_key(source): source for source, _ in texts} if generate else {}
    sources = list(distinct.values())
    done = 0

    def report(outputs: list[Any]) -> list[Any]:
        nonlocal done
        done += len(outputs)
        if progress is not None:
            progress(done / (len(texts) + len(sources)))
        return outputs

    def score(batch: list[tuple[str, str]]) -> list[float]:
        return report(score_batch(model, tokenizer, batch))

    def predict(batch: list[str]) -> list[tuple[str, float]]:
        results = generate_batch(model, tokenizer, batch, **generation)
        return report([(best_text(own), own[0]["confidence"] if own else 0.0) for own in results])

    with evaluating(model):
        outputs = map_by_length(predict, sources, tokenizer.units.source.count, batch_size)
        log_likelihoods = map_by_length(score, texts, target_length(tokenizer), batch_size)
    predicted = dict(zip(distinct, outputs, strict=True))
    best = [predicted[source_key(source)] for source, _ in texts] if generate else []
    return PairResults(
        pairs,
        log_likelihoods,
        [text for text, _ in best],
        _references(tokenizer, pairs, multi_reference),
        multi_reference,
        [tokenizer.normalize(source) for source, _ in texts],
        tokenizer.units.target,
        [confidence for _, confidence in best],
    )


def calibrate(model: Any, tokenizer: Any, pairs: Sequence[Pair]) -> None:
    """Fit the model's confidences to pairs that it was not trained on."""
    model.config.calibration = list(Calibration())  # This leaves beliefs as they are.
    results = evaluate_pairs(model, tokenizer, pairs, multi_reference=True)
    evidence = [
        Evidence(belief, count_unknown(tokenizer, pair.source, output))
        for belief, pair, output in zip(
            results.confidences, results.pairs, results.predictions, strict=True
        )
    ]
    model.config.calibration = list(Calibration.untested(model).fitted(evidence, results.right))


def check_pairs(model: Any, tokenizer: Any, pairs: Sequence[Pair]) -> None:
    """Refuse pairs that the model cannot take, naming the first."""
    if not pairs:
        raise InputError("there are no pairs to evaluate")
    for pair in pairs:
        check_length(model, tokenizer, pair.source, "source", pair.origin)
        check_length(model, tokenizer, pair.target, "target", pair.origin)


def category(pair: Pair, column: str) -> str:
    """A pair's value in one of its other columns, whose name may be given in any case."""
    for name in column, *pair.columns:
        if name in pair.columns and name.casefold() == column.casefold():
            return pair.columns[name]
    others = ", ".join(map(repr, pair.columns)) or "none"
    raise InputError(f"{pair.origin}: no column {column!r}; besides source and target: {others}")


def _references(tokenizer: Any, pairs: Sequence[Pair], multi_reference: bool) -> list[list[str]]:
    # A lower-casing model cannot be blamed for the case of its output.
    targets = [tokenizer.normalize(pair.target) for pair in pairs]
    if not multi_reference:
        return [[target] for target in targets]
    shared = defaultdict(list)
    for pair, target in zip(pairs, targets, strict=True):
        shared[source_key(pair.source)].append(target)
    return [shared[source_key(pair.source)] for pair in pairs]


def _overlap(outputs: list[str], references: list[list[str]], extra: bool) -> Metrics:
    metrics = {"exact_match": exact_match(outputs, references)}
    metrics |= {f"bleu_{order}": bleu(outputs, references, order) for order in range(1, 5)}
    metrics |= {"bleu": metrics["bleu_4"], "rouge_l": rouge_l(outputs, references)}
    if extra:
        metrics |= {"meteor": meteor(outputs, references), "cider": cider(outputs, references)}
    return metrics


def _perplexity(log_likelihood: float, words: int) -> float:
    try:
        return math.exp(-log_likelihood / words)
    except (ZeroDivisionError, OverflowError):
        return math.inf


def _length_band(words: int) -> tuple[int, int]:
    width = 5 if words <= 10 else 10
    low = max(words - 1, 0) // width * width + 1
    return low, low + width - 1
