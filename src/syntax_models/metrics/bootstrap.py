"""How much of a score is owed to the choice of test sentences: percentile bootstrap intervals."""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import BLEU

from syntax_models.errors import InputError
from syntax_models.metrics.overlap import bleu_metric, check_references, exact_match
from syntax_models.metrics.rouge import sentence_rouge_l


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
