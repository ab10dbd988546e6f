"""Noise for counts that may have decimals.

Integer noise would leave the decimals readable. So every count, whole or not, is floored onto one fine
public grid, takes its noise there, and is rounded afterwards.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ..errors import InputError
from ..progress import SILENT, Progress
from .meter import Meter

STEPS = 2**32  # in one count; a power of two, so the floor of a float is exact
# Flooring can add a step in each row that a unit touches. Allowing for a million costs 0.02% more noise.
_ROWS_TOUCHED = 2**20
_STRETCH = 128  # `in_steps` can stretch that step up to 100 times, for each boarding
_LARGEST_TOTAL = 2**30


def to_grid(counts: np.ndarray) -> np.ndarray:
    return np.floor(counts * STEPS).astype(np.int64)


def in_steps(counts: np.ndarray, steps: Sequence[Fraction]) -> np.ndarray:
    """Counts [stop, field] on the grid, as multiples of the most that one boarding adds to each field, on the grid."""
    if (counts / STEPS / np.array(steps, float)).max(initial=0) > _LARGEST_TOTAL:
        raise InputError(f"A count × DAYS is over {_LARGEST_TOTAL:,}. DAYS is for means, not for totals.")
    above, below = np.array([step.as_integer_ratio() for step in steps], np.int64).T
    return counts // above * below + counts % above * below // above


def noisy_counts(counts: np.ndarray, sensitivity: Fraction, meter: Meter, progress: Progress = SILENT) -> np.ndarray:
    """Whole counts, which may be negative, for all of the meter's ε.

    Precondition, which the user declares and no code can enforce: one unit adds at most `sensitivity` to all the
    counts together.
    """
    on_grid = math.ceil(sensitivity * (STEPS + _STRETCH)) + _ROWS_TOUCHED
    noisy = meter.counts("the counts", counts, on_grid, meter.remaining, progress)
    return (noisy.values + STEPS // 2) // STEPS


def margin95(sensitivity: Fraction, epsilon: Fraction) -> float:
    """Holds for at least 95% of counts: the noise's quantile, and half a count for the rounding."""
    return math.ceil(10 * (_scale(sensitivity, epsilon) * math.log(20) + 0.5)) / 10


def variance(sensitivity: Fraction, epsilon: Fraction) -> float:
    """Of the noise and the rounding together."""
    return 2 * _scale(sensitivity, epsilon) ** 2 + 1 / 12


def _scale(sensitivity: Fraction, epsilon: Fraction) -> float:
    return float((sensitivity + Fraction(_ROWS_TOUCHED, STEPS)) / epsilon)
