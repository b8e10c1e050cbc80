"""Scores that compare predictions with references."""

from syntax_models.metrics.bootstrap import bootstrap_intervals
from syntax_models.metrics.coco import cider, meteor
from syntax_models.metrics.overlap import bleu, exact_match, rouge_l

__all__ = ["bleu", "bootstrap_intervals", "cider", "exact_match", "meteor", "rouge_l"]
