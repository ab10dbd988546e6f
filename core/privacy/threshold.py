"""The count under which noise would swamp the figure."""

import math
from fractions import Fraction

import numpy as np

from ..checks import Number, positive


def threshold(sensitivity: int | Fraction, epsilon: Fraction, target_error: Number) -> int:
    """τ = ⌈Δ / (r·ε)⌉: from here up, the mean relative error is within the target r."""
    return math.ceil(sensitivity / (positive("TARGET_ERROR", target_error, at_most=1) * epsilon))


def chance_of_passing(counts: np.ndarray, least: int, scale: float) -> np.ndarray:
    """That each count, with Laplace noise of this scale, rounds to `least` or more."""
    lead = (counts - least + 0.5) / scale
    tail = np.exp(-np.abs(lead)) / 2
    return np.where(lead > 0, 1 - tail, tail)
