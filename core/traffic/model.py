"""One consistent estimate of every segment in every band, from all the noisy tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..estimate.products import dot
from ..estimate.shrinkage import Posterior
from ..network.graph import Network
from ..views.sum_error import SumError
from .measuring import Measurements
from .profiles import Profiles, fit_profiles
from .settings import Settings

_SHARED_ERROR = 2.5  # how much larger the variance of a sum of estimates is than the sum of their variances
_AREA_ERROR = 14.0  # the same, at worst, for quiet roads, whose estimates come mostly from a prior that they share
# Nearly empty roads all get a little too much. Over this many runs, that adds up to as much as their noise does.
_RUNS_TOGETHER = 300
_FAINT_COUNT, _FAINT_ERROR = 0.3, 0.35  # under so many noise scales, estimates share this relative error
_LEAST_KEPT = 0.2  # of its estimate, when a group is moved towards a total
_CAP_UNEVENNESS = 0.35  # relative error, at one place, of the traffic that is added back for capped people
# One street's profile differs from its zone's in ways that are not measured: steadily, and by chance.
_OWN_PROFILE = 0.2  # relative error
_MINUTES_TOGETHER = 3.0  # that chance adds to a street, or takes from it, at a time


@dataclass(frozen=True)
class Model:
    """In vehicle-minutes. A group's traffic in a band is its count times its zone's share."""

    measured: Measurements
    counts: Posterior  # by group
    profiles: Profiles
    total: float
    total_variance: float
    correction: float  # the factor that adds back what a cap left out
    step_minutes: float

    @property
    def by_segment(self) -> np.ndarray:
        return self.counts.mean[self.measured.groups] * self.measured.shares

    @property
    def cap_error(self) -> float:
        return _cap_error(self.correction)

    @property
    def group_variance(self) -> float:
        """Of the noise on one group's count."""
        return 2 * (self.measured.by_group.scale * self.correction) ** 2

    @property
    def summed_variances(self) -> np.ndarray:
        """What each group adds to the variance of a sum over an area. It is never more than the noise alone adds."""
        return np.minimum(_AREA_ERROR * self.counts.sd**2, self.group_variance)

    @property
    def shared_errors(self) -> np.ndarray:
        """The part of each group's error that adds up in full, because the estimate is the prior's and is never 0."""
        faint = self.counts.mean < _FAINT_COUNT * self.measured.by_group.scale * self.correction
        return _FAINT_ERROR * self.counts.mean * faint

    @property
    def band_variance(self) -> float:
        """Of the noise on one district's count in one band."""
        return 0.0 if self.measured.by_band is None else 2 * (self.measured.by_band.scale * self.correction) ** 2

    @property
    def chance_per_count(self) -> float:
        """The variance that chance gives each vehicle-minute of a place in one band."""
        return self.step_minutes + _MINUTES_TOGETHER

    def band_error(self, counts: np.ndarray, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The variance that time adds to `counts`, which are `shares` of their places' whole period.

        `noise` is the variance of their districts' measurements in the same bands, relative to the districts' counts.
        """
        return (1 - shares) * (self.chance_per_count * counts + (_OWN_PROFILE**2 + noise) * counts**2)

    def sum_errors(self) -> tuple[SumError, SumError]:
        """For sums of the model over the whole period, and within one band."""
        measured, total = self.measured, max(self.total, 1e-9)
        per_count = _SHARED_ERROR * float((self.counts.sd**2).sum()) / total
        relative = float(np.hypot(self.cap_error, min(self.total_variance**0.5 / total, 1)))
        typical_group = dot(self.counts.mean, self.counts.mean) / total
        if measured.has_streets:
            per_run = len(measured.groups) / len(self.counts.mean)  # segments
            resolution = min(typical_group, 2 * measured.by_group.scale)
            whole = SumError(
                self.group_variance / per_run, per_count, 0.5, resolution, relative, _RUNS_TOGETHER * per_run
            )
        else:
            whole = SumError(0, per_count, 1.0, typical_group, relative)
        if measured.by_band is None:
            return whole, whole
        districts, bands = measured.by_band.values.shape
        cell = total / districts / bands
        own = _OWN_PROFILE if measured.has_streets else whole.unevenness
        unevenness = (own**2 + self.band_variance / cell**2) ** 0.5
        per_count = per_count / bands + self.chance_per_count
        return whole, SumError(whole.per_place / bands**2, per_count, unevenness, cell, relative, whole.together)


def fit_model(measured: Measurements, network: Network, settings: Settings) -> Model:
    counts, variances = measured.estimates.mean, _SHARED_ERROR * measured.estimates.sd**2 + 1e-12
    profiles = Profiles(np.zeros(len(counts), np.int64), settings.band_minutes[None] / settings.band_minutes.sum())
    by_band, districts = measured.by_band, measured.districts
    if by_band is not None:
        counts = _towards(
            counts, variances, districts, by_band.values.sum(axis=1), 2 * by_band.scale**2 * len(settings.bands)
        )

    kept, kept_variance = _combined([(t.values.sum(), 2 * t.scale**2 * t.values.size) for t in measured.tables])
    overflow, overflow_variance = _combined([(t.overflow, t.overflow_variance) for t in measured.tables])
    total = kept = max(kept, 0)
    if kept > 3 * kept_variance**0.5 or overflow > 3 * overflow_variance**0.5:
        total += max(overflow, 0)
        kept = max(kept, min(kept_variance**0.5, total))  # a low cap can leave all of the traffic to the overflow
    for _ in range(5):
        counts = _towards(counts, variances, np.zeros(len(counts), np.int64), np.array([kept]), 0)
    counts *= kept / max(counts.sum(), 1e-300)
    if by_band is not None:
        xy = network.middles_of(measured.groups)
        fitted = fit_profiles(by_band.values, 2 * by_band.scale**2, districts, xy, counts, settings.counted_minutes)
        profiles = Profiles(fitted.zones, settings.in_true_bands(fitted.shares))

    correction = total / kept if kept else 1.0
    counts *= correction
    sd = np.hypot(measured.estimates.sd * correction, _cap_error(correction) * counts)
    total_variance = kept_variance + overflow_variance
    return Model(measured, Posterior(counts, sd), profiles, total, total_variance, correction, settings.step_minutes)


def _cap_error(correction: float) -> float:
    return _CAP_UNEVENNESS * (1 - 1 / correction)


def _combined(estimates: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The best weighted mean of independent (value, variance) pairs, and its variance."""
    values, variances = np.array(estimates, float).T
    weights = 1 / np.maximum(variances, 1e-100)
    return float(np.average(values, weights=weights)), float(1 / weights.sum())


def _towards(
    counts: np.ndarray, variances: np.ndarray, sums: np.ndarray, measured: np.ndarray, noise: float
) -> np.ndarray:
    """Moves `counts` towards what was `measured` of their `sums`, with variance `noise`. Uncertain ones move most."""
    gaps = (measured - np.bincount(sums, counts)) / (np.bincount(sums, variances) + noise)
    return np.maximum(counts + variances * gaps[sums], _LEAST_KEPT * counts)
