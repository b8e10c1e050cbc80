"""Exact match, BLEU and ROUGE-L over words split on whitespace, with case kept."""

from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

from sacrebleu.metrics import BLEU

from syntax_models.errors import InputError
from syntax_models.metrics.rouge import sentence_rouge_l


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
