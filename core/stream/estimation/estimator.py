"""From measurements to counts: count = the network's total × the unit's share of it, at every level.

The total moves quickly and is cheap to measure. The shares move slowly, so many noisy measurements can be averaged.
"""

import numpy as np

from ...estimate.products import dot
from ...estimate.shrinkage import shrink
from ...privacy.pools import Measurement
from .. import fitted
from ..arrays import Saved
from .baseline import RUNS, Baseline, BaselineLearner
from .groups import prior_groups
from .hierarchy import Hierarchy
from .reconcile import Evidence, reconcile
from .significance import certainly_not_empty, significant
from .total import Total
from .tracker import Tracker


class Estimator:
    """Per level: `shares` and their `variances`, those `predicted` for coming ticks, and which are `significant`.

    `pattern_loss` is the part of the cells' pattern that is gone by the next measurement.
    """

    def __init__(self, hierarchy: Hierarchy, sizes: np.ndarray | None = None) -> None:
        self.hierarchy = hierarchy
        self.total = Total()
        self.trackers = [Tracker(hierarchy.units(level)) for level in range(hierarchy.top)]
        self.significant = [np.zeros(hierarchy.units(level), bool) for level in range(hierarchy.top)]
        self.significant_total = 0.0  # the people in the units that stood out in the latest measurement
        self._persistence = np.zeros((hierarchy.top, 2))  # a weighted sum of regression slopes, and its weight
        self._residual = np.zeros(hierarchy.units(0))  # how far recent measurements lay above the prediction
        self._correction = np.zeros(hierarchy.units(0))  # the part of it that `forecast` makes up for
        self._snapshot = False
        self._forecast: list[np.ndarray] = []
        self._sizes = sizes if sizes is not None and sizes.any() else None
        extent = np.ones(hierarchy.units(0)) if self._sizes is None else self._sizes + self._sizes.mean()
        self._prior = hierarchy.all_levels(extent / extent.sum())
        self.learner = BaselineLearner()
        self._evidence: list[Evidence | None] = [None] * hierarchy.top
        self.refresh()

    @property
    def uses_baseline(self) -> bool:
        """From a network or an earlier map, until the cells are first measured one by one."""
        return bool(self.learner.network or self.learner.baseline) and not self.trackers[0].measurements

    @property
    def baseline(self) -> Baseline | None:
        return self.learner.baseline if self.uses_baseline else None

    @property
    def share_noise(self) -> float:
        """The standard deviation of the noise behind a cell's share. It is infinite while nothing is known."""
        if self.trackers[0].measurements:
            return float(np.sqrt(self.trackers[0].tail_noise.mean()))
        return self.baseline.noise if self.baseline else np.inf

    def start_from(self, earlier: Baseline) -> None:
        """Takes an earlier map as the prior, in place of any other. What has been measured still counts."""
        self.learner.start_from(earlier)
        self._take_baseline()

    def runs(self, ticks: int, scale: float) -> np.ndarray:
        """The partition for a pool of so many ticks, whose noise will have this scale."""
        level = next(level for level, side in enumerate(self.hierarchy.sides) if side >= fitted.RUN_SQUARE)
        total = max(self.total.during(self.total.time - ticks, self.total.time), 1.0)
        return self.learner.choose_runs(self.shares[0], self.hierarchy.zone_of(level), total * ticks / scale)

    def update(self, measurement: Measurement) -> None:
        """Takes a measurement into the total, its own level and all levels above."""
        if measurement.level == RUNS:
            self.learner.update(measurement, self._total_during(measurement))
            self._take_baseline()
            return
        hierarchy, means = self.hierarchy, measurement.means
        standard = measurement.sums / (2**0.5 * measurement.scale)
        # The whole network is read so often that its noise would pass the floor in most runs.
        self.significant_total = float(
            means[(significant if measurement.level < hierarchy.top else certainly_not_empty)(standard)].sum()
        )
        self.total.update(*self._total_of(measurement), measurement.length, (measurement.start + measurement.end) / 2)
        total = self._total_during(measurement)
        noisy, draws = means / total, np.ones(means.size)
        for level in range(measurement.level, hierarchy.top):
            if level > measurement.level:
                noisy, draws = hierarchy.up(noisy, level - 1), hierarchy.up(draws, level - 1)
            tracker = self.trackers[level]
            if tracker.measurements:
                noise = draws * (measurement.variance / total**2) + self.shares[level] / (total * measurement.length)
                self._learn_persistence(level, noisy, noise)
            tracker.update(measurement, noisy, draws, self.shares[level], total, max(self.total.peak, total))
            self._evidence[level] = self._shrunk(level, judge=True)
        if measurement.level < hierarchy.top:
            self._snapshot = measurement.length == 1
            self.refresh()
        if not measurement.level:
            self._measure_lag(means / total, measurement.variance / total**2)

    def forecast(self) -> list[np.ndarray]:
        """The shares to publish at each level: the prediction, with its lag made up for."""
        if not self._forecast:
            shares = np.maximum(self.predicted[0] + self._correction, 0.01 * self.predicted[0])
            self._forecast = self.hierarchy.all_levels(shares / shares.sum())
        return self._forecast

    def refresh(self) -> None:
        """Works out the shares from the trackers."""
        hierarchy = self.hierarchy
        for level, tracker in enumerate(self.trackers):
            if tracker.measurements and self._evidence[level] is None:
                self._evidence[level] = self._shrunk(level, judge=False)
        self.shares, self.variances = reconcile(
            hierarchy, self._evidence, self._prior[0], fitted.BASELINE_ZONE_CHANGE * bool(self.baseline)
        )
        for level, tracker in enumerate(self.trackers):
            if self.baseline and not tracker.measurements:  # its shares were moved only to fit the squares above
                moved = fitted.MOVED_ERROR * (self.shares[level] - self._prior[level]) ** 2
                self.variances[level] = self.variances[level] + moved
        self.predicted = [np.ones(1)]
        self._forecast = []
        self._even: list[np.ndarray] = []
        self._pattern: list[np.ndarray] = []
        for level in reversed(range(hierarchy.top)):
            parents, above = hierarchy.parents[level], self.predicted[0]
            even = (above / self._prior[level + 1])[parents] * self._prior[level]
            pattern = (above / self.shares[level + 1])[parents] * self.shares[level] - even
            slopes, weight = self._persistence[level] + 1 / fitted.PERSISTENCE_PRIOR_SD**2
            self.pattern_loss = 1 - min(max(slopes / weight, 0), 1)
            # On average a snapshot is in use for half of the time to the next one.
            self.predicted.insert(0, even + (1 - self.pattern_loss / (2 if self._snapshot else 1)) * pattern)
            self._even.insert(0, even)
            self._pattern.insert(0, pattern)

    def cache(self) -> Saved:
        return {
            "total": self.total.cache(),
            "learner": self.learner.cache(),
            "trackers": {str(level): tracker.cache() for level, tracker in enumerate(self.trackers)},
            "significant": {str(level): flags for level, flags in enumerate(self.significant)},
            "significant_total": self.significant_total,
            "persistence": self._persistence,
            "residual": self._residual,
            "correction": self._correction,
            "snapshot": self._snapshot,
        }

    def restore(self, cache: Saved) -> None:
        self.total.restore(cache["total"])
        for level, tracker in enumerate(self.trackers):
            tracker.restore(cache["trackers"][str(level)])
            self.significant[level] = cache["significant"][str(level)]
        self.significant_total = cache["significant_total"]
        self._persistence = cache["persistence"]
        self._residual = cache["residual"]
        self._correction = cache["correction"]
        self._snapshot = cache["snapshot"]
        if "learner" in cache:  # version 1 had none
            self.learner.restore(cache["learner"])
            self._take_baseline()
        self.refresh()

    def _measure_lag(self, noisy: np.ndarray, noise: float) -> None:
        """Smoothing and shrinking err the same way for many ticks, so unlike noise they spoil an hour's mean.

        Where counts persist and are well above the noise, the mean of the recent residuals is added back
        (Tukey's twicing).
        """
        self._residual += fitted.RESIDUAL_WEIGHT * (noisy - self.predicted[0] - self._residual)
        signal = self.predicted[0] ** 2
        self._correction = (
            max(1 - self.trackers[0].drift_and_scatter()[1], 0) * self._residual * signal / (signal + 2 * noise + 1e-60)
        )

    def _shrunk(self, level: int, *, judge: bool) -> Evidence:
        """A level's own evidence. After a new measurement, `judge` decides again which shares are significant."""
        tracker = self.trackers[level]
        filters = tracker.filters
        if self.baseline:  # it is the prior of the cells, and through them of the squares
            noise = tracker.tail_noise + filters.process * (self._prior[level] + 0.1 / filters.share.size)
            return Evidence(filters.share, noise, filters.share, noise)
        groups = prior_groups(self.hierarchy, level, filters.share, None if level else self._sizes)
        scale = np.sqrt(tracker.tail_noise / 2)
        standard = filters.share / (2**0.5 * scale)
        posterior = shrink(filters.share, scale, groups=groups, laplace_share=tracker.laplace_share)
        mean = posterior.mean
        if judge:
            before = self.significant[level]
            firm = mean > np.where(before, fitted.SDS_TO_STAY, fitted.SDS_TO_APPEAR) * posterior.sd
            self.significant[level] = firm & significant(standard, tracker.laplace_share, before, groups)
        if self.significant[level].sum() < fitted.FEW_SIGNIFICANT:
            # The largest values may be noise alone, and the prior was fitted to them.
            mean = np.where(certainly_not_empty(standard), mean, np.minimum(mean, scale + 2 * self._prior[level]))
        process = filters.process * (mean + 0.1 / scale.size)
        variance = np.minimum(posterior.sd, 4 * mean) ** 2 * (filters.noise / tracker.tail_noise).clip(max=1) + process
        return Evidence(filters.share, filters.noise + process, mean, variance)

    def _take_baseline(self) -> None:
        baseline = self.learner.baseline
        if baseline is None:
            return
        self._sizes, self._prior = baseline.shares, self.hierarchy.all_levels(baseline.shares)
        if self.uses_baseline:
            self._evidence = [None] * self.hierarchy.top
            self._evidence[0] = Evidence(baseline.shares, baseline.variances, baseline.shares, baseline.variances)
            self.significant = [baseline.significant, *(np.ones_like(flags) for flags in self.significant[1:])]
        self.refresh()

    def _total_during(self, measurement: Measurement) -> float:
        total = self.total.during(measurement.start, measurement.end)
        return max(total, fitted.LOWEST_TOTAL_SHARE * self.total.peak, 1.0)

    def _total_of(self, measurement: Measurement) -> tuple[float, float]:
        """The total that a measurement implies, and its variance.

        The plain sum carries the noise of every empty unit. Where people keep to a few known units, a
        regression on the shares does better, and the units that stand out give a lower limit.
        """
        means, level = measurement.means, measurement.level
        total, noise = float(means.sum()), measurement.variance * means.size + 1e-30
        if level < self.hierarchy.top and self.trackers[level].measurements:
            shares, size = self.predicted[level], self.total.peak
            focus = dot(shares, shares)
            process = dot(shares**2, self.variances[level] * size**2 + shares * size / measurement.length)
            error = measurement.variance / focus + process / focus**2 + (fitted.PATTERN_ERROR * size) ** 2
            gain = noise / (noise + error)
            total, noise = total + gain * (dot(shares, means) / focus - total), gain * error
        return (max(total, self.significant_total) if self.significant_total else total), noise

    def _learn_persistence(self, level: int, noisy: np.ndarray, noise: np.ndarray) -> None:
        """Learns how much of the pattern within each parent lasts until the next measurement."""
        pattern = self._pattern[level]
        strength = dot(pattern, pattern)
        if strength > 1e-20:
            slope = dot(pattern, noisy - self._even[level]) / strength
            weight = 1 / (dot(pattern**2, noise) / strength**2 + fitted.PERSISTENCE_ERROR**2)
            self._persistence[level] = fitted.PERSISTENCE_FORGETTING * self._persistence[level] + [
                weight * slope,
                weight,
            ]
