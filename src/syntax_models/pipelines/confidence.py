"""From a model's belief in an output, to how often such an output is exactly right."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

MOST_LOG_ODDS = 9.0
# The standard deviations of the prior on the slope and the bias. A few dozen validation pairs
# then adjust a model's beliefs, and cannot overturn them.
SPREAD = np.array([0.2, 0.4])
PRIOR_PAIRS = 3
BINS = 10


class Evidence(NamedTuple):
    belief: float
    unknown: int
    """How many of the source's words training lacked, but for those that the output copies."""


class Calibration(NamedTuple):
    """σ(slope · logit(belief) + bias), as in Platt (1999), times a share for each unknown word."""

    slope: float = 1.0
    bias: float = 0.0
    for_unknown: float = 1.0

    @classmethod
    def of(cls, model: Any) -> "Calibration":
        saved = getattr(model.config, "calibration", None)
        return cls(*saved) if saved else cls.untested(model)

    @classmethod
    def untested(cls, model: Any) -> "Calibration":
        """A pretrained encoder can make something of a new word, and a bare vocabulary cannot."""
        return cls(for_unknown=0.7 if getattr(model.config, "pretrained_encoder", None) else 0.1)

    def fitted(self, evidence: Sequence[Evidence], right: Sequence[bool]) -> "Calibration":
        """The likeliest values, with these as the prior."""
        unknown, hits = np.array([each.unknown for each in evidence]), np.array(right, float)
        inputs = np.array([[_log_odds(each.belief), 1.0] for each in evidence])
        known, prior = inputs[unknown == 0], np.array(self[:2])
        weights = prior.copy()
        # Newton's method, with the bound on the curvature that makes every step an improvement.
        curvature = known.T @ known / 4 + np.diag(SPREAD**-2)
        for _ in range(2000):
            errors = _sigmoid(known @ weights) - hits[unknown == 0]
            weights -= np.linalg.solve(curvature, known.T @ errors + (weights - prior) / SPREAD**2)
        # The share at which as many are expected to be right as were.
        shares, chances = np.linspace(0, 1, 101), _sigmoid(inputs @ weights) * (unknown > 0)
        expected = shares[:, None] ** unknown @ chances + PRIOR_PAIRS * shares
        surplus = expected - hits[unknown > 0].sum() - PRIOR_PAIRS * self.for_unknown
        share = shares[np.abs(surplus).argmin()]
        return Calibration(max(float(weights[0]), 0.05), float(weights[1]), float(share))

    def confidence(self, evidence: Evidence) -> float:
        confidence = float(_sigmoid(self.slope * _log_odds(evidence.belief) + self.bias))
        return confidence * self.for_unknown**evidence.unknown


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum((np.array(confidences) * BINS).astype(int), BINS - 1)
    gaps = np.bincount(bins, np.array(confidences) - np.array(right))
    return float(np.abs(gaps).sum() / len(confidences))


def _log_odds(belief: float) -> float:
    least = float(_sigmoid(-MOST_LOG_ODDS))
    belief = min(max(belief, least), 1 - least)
    return math.log(belief / (1 - belief))


def _sigmoid(values: Any) -> Any:
    return (1 + np.tanh(values / 2)) / 2
