"""Scores that compare predictions with references, and their bootstrap intervals.

Words are split on whitespace, with case kept. ROUGE-L (Lin, 2004) follows the COCO caption scorer.
METEOR and CIDEr come from pycocoevalcap, the `metrics` extra; METEOR also needs Java.
"""

import importlib
import shutil
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU

from syntax_models.errors import InputError

__all__ = ["bleu", "bootstrap_intervals", "cider", "exact_match", "meteor", "rouge_l"]

RECALL_WEIGHT = 1.2


def exact_match(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The share of predictions, from 0 to 1, that have the words of one of their references."""
    check_references(predictions, references)
    hits = sum(
        any(prediction.split() == reference.split() for reference in accepted)
        for prediction, accepted in zip(predictions, references, strict=True)
    )
    return hits / len(predictions)


def bleu(predictions: Sequence[str], references: Sequence[Sequence[str]], order: int = 4) -> float:
    """Corpus BLEU over n-grams up to `order`, from 0 to 100, as Moses' multi-bleu.perl has it.

    There is no smoothing, so the score is 0 when no n-gram of some order matches. Predictions may
    have different numbers of references.
    """
    check_references(predictions, references)
    streams = list(zip_longest(*references))
    # Rounding in exp(log(100)) puts a perfect score just over 100.
    return min(bleu_metric(order).corpus_score(list(predictions), streams).score, 100.0)


def rouge_l(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The mean of the sentences' ROUGE-L, from 0 to 100."""
    check_references(predictions, references)
    return fmean(map(sentence_rouge_l, predictions, references))


def sentence_rouge_l(prediction: str, references: Sequence[str]) -> float:
    """From 0 to 100: the F-measure of the best precision and the best recall over references."""
    words, precision, recall = prediction.split(), 0.0, 0.0
    for reference in map(str.split, references):
        if shared := longest_common_subsequence(words, reference):
            precision = max(precision, shared / len(words))
            recall = max(recall, shared / len(reference))
    weight = RECALL_WEIGHT**2
    return 100 * ((1 + weight) * precision * recall / (recall + weight * precision or 1.0))


def longest_common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    """Its length, with a row of the usual table held in the bits of one integer."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = everything = (1 << len(first)) - 1
    for word in second:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    return len(first) - row.bit_count()


def bleu_metric(order: int) -> BLEU:
    if order < 1:
        raise InputError(f"BLEU's order must be at least 1, not {order}.")
    # `force` silences sacrebleu's advice against text that is already split into words.
    return BLEU(tokenize="none", smooth_method="none", max_ngram_order=order, force=True)


def check_references(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    if len(predictions) != len(references):
        raise InputError(f"Got {len(predictions)} predictions but {len(references)} references.")
    if len(predictions) == 0:
        raise InputError("There are no predictions to score.")
    if any(isinstance(accepted, str) or len(accepted) == 0 for accepted in references):
        raise InputError("Each prediction needs a list of one or more references.")


def bootstrap_intervals(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    resamples: int = 1000,
    seed: int = 0,
) -> dict[str, list[float]]:
    """95% intervals, `[low, high]`, for `exact_match`, `bleu` and `rouge_l`.

    Each sentence is scored once; a resample only adds up its sentences' counts.
    """
    check_references(predictions, references)
    if resamples < 1:
        raise InputError(f"resamples must be at least 1, not {resamples}.")
    metric, rows = bleu_metric(4), []
    for prediction, accepted in zip(predictions, references, strict=True):
        found = metric.corpus_score([prediction], [[reference] for reference in accepted])
        means = exact_match([prediction], [accepted]), sentence_rouge_l(prediction, accepted)
        rows.append([*means, found.sys_len, found.ref_len, *found.counts, *found.totals])
    table, size = np.array(rows, dtype=float), len(rows)
    random, scores = np.random.default_rng(seed), []
    for _ in range(resamples):
        weights = np.bincount(random.integers(size, size=size), minlength=size)
        hits, rouge, *counts = (weights @ table).tolist()
        length, reference_length, *ngrams = map(round, counts)
        bleu = BLEU.compute_bleu(ngrams[:4], ngrams[4:], length, reference_length).score
        scores.append([hits / size, min(bleu, 100.0), rouge / size])
    bounds = np.percentile(scores, [2.5, 97.5], axis=0).T.tolist()
    return dict(zip(("exact_match", "bleu", "rouge_l"), bounds, strict=True))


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
