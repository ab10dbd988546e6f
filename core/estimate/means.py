"""Means and shares, with their variances, from a table whose every cell has its own overflow."""

import numpy as np

from ..privacy.measurement import Measurement
from . import tuning
from .correction import Correction
from .estimate import Figures
from .shrinkage import MARGIN_PER_SD
from .updating import TINY

_CLEAR_SDS = 5  # a mean needs a count that is this far from zero, or its error is not linear in the noise
# How far the capped people are taken to differ from the others: as a part of a mean, and of a share or of its rest
_IN_MEANS, _IN_SHARES = 0.25, 0.8


def apart(noisy: np.ndarray, scale: float) -> np.ndarray:
    """The `Blocking` that such a table needs."""
    return np.arange(len(noisy), dtype=np.int64)


def shares(table: Measurement, correction: Correction, least: float = 0, group: np.ndarray | None = None) -> Figures:
    """The share of the whole table that each cell has, or each `group` of cells."""
    group = np.arange(len(table.values)) if group is None else group
    found = means(table, np.eye(group.max() + 1)[:, group], correction, least, _IN_SHARES)
    values = found.values[:, 0]  # each was corrected and clipped by itself, so they need not add up to 1
    return Figures(values / max(values.sum(), TINY), found.variances[:, 0], found.shown[:, 0])


def means(
    table: Measurement, worth: np.ndarray, correction: Correction, least: float, unlike: float = _IN_MEANS
) -> Figures:
    """Of each [measure, row]. The table is [part, row], and a record in a part has the values `worth[measure, part]`.

    A row is shown only if it has at least `least` kept records.
    """
    kept = table.values.reshape(worth.shape[1], -1)
    count = kept.sum(axis=0)
    shown = (count > max(_CLEAR_SDS * np.sqrt(len(kept) * table.variance), least, 0.5)) & (correction.least is None)
    count = np.maximum(count, TINY)
    mean = worth @ kept / count
    gaps = worth[:, :, None] - mean[:, None]
    spread = (gaps**2).sum(axis=1)
    variance = spread * table.variance / count**2
    if table.overflow:
        # The row's own overflow is noisy, so the mean moves towards it only as far as that can be trusted.
        overflow, noise = table.overflow.values.reshape(kept.shape), table.overflow.variance
        expected = count * (correction.factor - 1)
        uneven = correction.unevenness(count + expected)
        added = np.maximum(_moved(expected, overflow.sum(axis=0), uneven, len(kept) * noise)[0], 0)
        room = np.minimum(mean, worth.max(axis=1, keepdims=True) - mean)
        within = np.maximum((gaps**2 * np.maximum(kept, 0)).sum(axis=1) / count, 0)
        doubt = ((unlike * room * added) ** 2 + correction.per_count * added * within) / (count + added) ** 2
        shift = (gaps * overflow).sum(axis=1) / (count + added)
        shift, left = _moved(0 * shift, shift, doubt, spread * noise / (count + added) ** 2)
        mean, variance = mean + shift, variance + left
    mean = np.clip(mean, worth.min(axis=1, keepdims=True), worth.max(axis=1, keepdims=True))
    return Figures(mean, variance, np.broadcast_to(shown, mean.shape))


def _moved(
    expected: np.ndarray, noisy: np.ndarray, doubt: np.ndarray, noise: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The best mix of the two, and its variance. A surprise shows that there was more doubt than it seemed."""
    doubt = np.maximum(doubt, (noisy - expected) ** 2 - tuning.TRUSTED_SDS**2 * (doubt + noise)) + TINY**2
    gain = doubt / (doubt + noise)
    return expected + gain * (noisy - expected), doubt * (1 - gain)


def rounded_margins(variances: np.ndarray, decimals: int) -> np.ndarray:
    """The 95% margins of values that are rounded to so many decimals."""
    return np.asarray(np.ceil(MARGIN_PER_SD * np.sqrt(variances) * 10**decimals + 0.5) / 10**decimals)
