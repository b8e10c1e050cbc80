"""Scores that compare predictions with references."""

from syntax_models.metrics.overlap import bleu, exact_match

__all__ = ["bleu", "exact_match"]
