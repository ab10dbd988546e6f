"""The floor: which values stand out from the noise clearly enough to be drawn on a map."""

import numpy as np

from ...estimate.shrinkage import noise_tail
from .. import tuning

FALSE_SHARE = 0.05  # of the values that pass, those expected to be truly empty
FALSE_ALARM = 0.005  # the chance that anything passes when all are empty
_RARE_FALSE_ALARM = 1e-4
_FLOORS = np.arange(2.5, 30, 0.125)  # in standard deviations


def certainly_not_empty(standard: np.ndarray) -> np.ndarray:
    """The values, in standard deviations, that noise alone all but never reaches in any of the units."""
    return standard > np.log(standard.size / _RARE_FALSE_ALARM) / 2**0.5


def significant(
    standard: np.ndarray,
    laplace_share: float = 1.0,
    before: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Benjamini and Hochberg's test of noisy values, in standard deviations, against an empty unit's noise.

    The floor rises with the number of units and falls with the number that pass. It is stricter than theirs
    for a lone value, and lower for the units that were shown `before`. Each of the `groups` has its own.
    """
    high = np.flatnonzero(standard >= tuning.EASE_TO_STAY * _FLOORS[0])
    values = standard[high]
    labels = np.zeros(high.size, np.intp) if groups is None else groups[high]
    sizes = np.array([standard.size]) if groups is None else np.bincount(groups)
    width = _FLOORS.size + 1
    bins = labels * width + np.searchsorted(_FLOORS, values, "right")
    histogram = np.bincount(bins, minlength=sizes.size * width).reshape(-1, width)
    passing = histogram[:, :0:-1].cumsum(1)[:, ::-1]
    allowed = FALSE_ALARM * sizes[:, None] / standard.size + FALSE_SHARE * np.maximum(passing - 2, 0)
    floors = _FLOORS[(noise_tail(_FLOORS, laplace_share) * sizes[:, None] <= allowed).argmax(1)][labels]
    shown = np.zeros(standard.size, bool)
    shown[high] = values >= (floors if before is None else np.where(before[high], tuning.EASE_TO_STAY, 1) * floors)
    return shown
