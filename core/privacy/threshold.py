"""The count under which noise would swamp the figure."""

import math
from fractions import Fraction

from ..checks import Number, positive


def threshold(sensitivity: int | Fraction, epsilon: Fraction, target_error: Number) -> int:
    """τ = ⌈Δ / (r·ε)⌉: from here up, the mean relative error is within the target r."""
    return math.ceil(sensitivity / (positive("TARGET_ERROR", target_error, at_most=1) * epsilon))
