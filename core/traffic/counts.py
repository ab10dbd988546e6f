"""The traffic of each group of segments over the whole period, and the variance of any sum of groups."""

from dataclasses import dataclass

import numpy as np

from ..estimate.shrinkage import MARGIN_PER_SD, Posterior, shrink
from ..estimate.totals import Total, given_sums
from ..estimate.updating import TINY
from ..privacy.measurement import Measurement
from . import tuning
from .measuring import Measurements

_FITTING_ROUNDS = 5


@dataclass(frozen=True)
class Counts:
    """In vehicle-minutes. `shared` leaves out the `excess` of each group's largest contributor."""

    shared: np.ndarray
    noisy: np.ndarray  # the measurement of `shared`
    noise: np.ndarray  # its variance
    excess: Posterior
    factors: np.ndarray  # by which each of the above adds back what a cap left out
    total: Total

    def sums(self, rows: np.ndarray, size: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The shared traffic, the excess, and the variance of their sum. Each group is in one of `rows`, or in −1."""
        added = (self.shared + self.excess.mean) * (1 - 1 / self.factors)
        columns = (self.shared, self.excess.mean, self.excess.sd**2, self.noisy - self.shared, self.noise, added)
        shared, excess, of_excess, moved, noise, added = (np.bincount(rows + 1, each, size + 1)[1:] for each in columns)
        return shared, excess, measured_variance(moved, noise, added) + of_excess


def measured_variance(moved: np.ndarray, noise: np.ndarray | float, added: np.ndarray) -> np.ndarray:
    """For the margin of an estimate that a model has `moved` away from a measurement with the variance `noise`.

    The error is the noise plus that move. So the margin fails only if the noise is over 1.12 standard deviations in the
    direction of the move. That has a chance of about 10% where the model is wrong, and far less where it is right.

    The margin also covers all that was `added` back for a cap, since the capped people may have been elsewhere.
    """
    return np.maximum(noise, moved**2) + (added / MARGIN_PER_SD) ** 2


def fit_counts(measured: Measurements) -> Counts:
    """Both parts of each group are reconciled with the sum of their district, and with the total."""
    by_group, by_band, correction = measured.by_group, measured.by_band, measured.correction
    excess = _excess(by_group.excess, measured.estimates.mean)
    counts = np.append(measured.estimates.mean, excess.mean) + TINY
    variances = tuning.SHARED_ERROR * np.append(measured.estimates.sd, excess.sd * (excess.mean > 0)) ** 2
    districts = np.tile(np.where(measured.look.follow, 0, measured.districts + 1), 2)
    sums = np.append(counts[districts == 0].sum(), by_band.values[len(measured.followed) :].sum(axis=1))
    counts = given_sums(counts, variances, districts, sums, by_band.variance * by_band.values.shape[1])[0]
    for _ in range(_FITTING_ROUNDS):
        counts = given_sums(counts, variances, 0 * districts, np.array([correction.kept.value]), 0)[0]
    shared, lone = np.split(counts * max(correction.kept.value, TINY) / counts.sum(), 2)
    factors = 1 + correction.added(shared + lone, by_group)[0] / (shared + lone)
    excess = Posterior(lone * factors, excess.sd * factors)
    noisy, noise = by_group.values * factors, by_group.variance * factors**2
    return Counts(shared * factors, noisy, noise, excess, factors, correction.total)


def _excess(table: Measurement | None, counts: np.ndarray) -> Posterior:
    """Groups with high `counts` have an excess far more often, so each octave of them has a prior of its own."""
    if table is None:
        return Posterior(0 * counts, 0 * counts)
    octaves = np.log2(np.clip(counts / table.scale, 1, 2**10)).astype(np.int64)
    excess = shrink(table.values, table.scale, groups=octaves)
    return Posterior(excess.mean * (excess.mean > tuning.LEAST_EXCESS * table.scale), excess.sd)
