"""From measurements to counts: a cell's count = the total × its share in the pattern × its district's factor.

The total moves quickly and is cheap to measure. The pattern moves slowly, so long pools can show it. Short pools of a
few districts follow what lies between.
"""

import numpy as np

from ...estimate.districts import equal_districts
from ...estimate.products import dot
from ...estimate.updating import update
from ...network.graph import Network
from ...privacy.measurement import Measurement
from ...privacy.pools import SHORT, Pooled
from .. import tuning
from ..arrays import Cached
from .hierarchy import Hierarchy
from .pattern import Pattern
from .significance import certainly_not_empty, significant
from .total import Total
from .tracker import Tracker


class Estimator(Cached):
    """`shares` are the cells' present ones. `unevenness` is the relative error that a district's cells share."""

    CACHED = (
        "total cells pattern shares unevenness significant_total from_earlier districts _by_district _cut_for _prior "
        "_residual"
    )

    def __init__(self, cells: int, centres: np.ndarray | None, sizes: np.ndarray | None) -> None:
        self.hierarchy, self.centres = Hierarchy(cells, centres), centres
        self.network: Network | None = None
        self.total, self.cells = Total(), Tracker(cells)
        self.pattern = Pattern.even(sizes + 0.1 * sizes.mean() if sizes is not None and sizes.any() else np.ones(cells))
        self.shares = self._prior = self._cut_for = self.pattern.shares
        self.districts, self._by_district = np.zeros(cells, np.int64), Tracker(1)
        self.unevenness, self.from_earlier = tuning.USUAL_CHANGE, False
        self.significant_total = 0.0  # the people in the groups that stood out in the latest measurement
        self._in_run = np.zeros(cells, bool)
        self._residual = np.zeros(cells)  # how far recent measurements lay above the pattern

    @property
    def busy(self) -> bool:
        """Whether the cells are measured one by one. Until then they are faint."""
        return self.cells.measurements > 0

    @property
    def share_noise(self) -> float:
        """The standard deviation of the noise behind a cell's share. It is infinite while nothing is known."""
        if self.busy:
            return float(np.sqrt(self.cells.tail_noise.mean()))
        return 2**0.5 / self.pattern.signal if self.pattern.signal else np.inf

    def on_roads(self, network: Network) -> None:
        """Until something is measured, long roads are taken to be the busier ones."""
        self.network = network
        if not self.total.measurements and not self.from_earlier:
            road_lengths = np.bincount(network.strokes, network.lengths)[network.strokes]
            self.pattern = Pattern.even(network.exposure * np.sqrt(np.minimum(road_lengths, tuning.LONG_ROAD)))
            self._refresh()

    def start_from(self, earlier: Pattern) -> None:
        """Takes an earlier map as the prior, in place of any other."""
        if self.from_earlier and np.array_equal(self._prior, earlier.shares):
            return
        self._prior, self.from_earlier = earlier.shares, True
        if not self.busy:
            self.pattern = earlier
            self._refresh()

    def groups_for(self, signal: float) -> np.ndarray:
        """The partition for a long pool of faint cells, which hold `signal` noise scales together."""
        groups, self._in_run = self.pattern.partition(signal, np.asarray(self.centres), self.network)
        return groups

    def districts_for(self, signal: float) -> np.ndarray:
        """The same for a short pool. They are cut afresh only if the signal or the pattern has changed much."""
        shares, count = self.pattern.shares, int(signal / tuning.DISTRICT_SIGNALS[self.busy])
        most = 1 if self.centres is None else min(tuning.MOST_DISTRICTS, len(shares) // tuning.CELLS_PER_DISTRICT + 1)
        count = max(min(count, most, int((signal / tuning.TOTAL_SIGNAL) ** 2)), 1)
        changed = count > 1 and np.abs(shares - self._cut_for).sum() > tuning.CHANGE_TO_RECUT
        if changed or not 0.5 < count / (self.districts.max() + 1) < 2:
            self.districts = equal_districts(np.asarray(self.centres), shares**tuning.DISTRICT_POWER, count)
            self._cut_for, self._by_district = shares, Tracker(int(self.districts.max()) + 1)
        return self.districts

    def update(self, pooled: Pooled) -> None:
        self._update_total(pooled)
        total = max(self.total.during(pooled.start, pooled.end), tuning.LOWEST_TOTAL_SHARE * self.total.peak, 1.0)
        peak = max(self.total.peak, total)
        if pooled.groups is None:
            if not self.busy:
                self._prior = self.shares
            self.cells.update(pooled, self.pattern.shares, total, peak)
            self.pattern = self.pattern.tracked(self.cells, self.hierarchy, self._prior)
        elif pooled.values.size == 1:
            return
        elif pooled.pool == SHORT:
            self._by_district.update(pooled, np.bincount(self.districts, self.shares), total, peak)
        else:
            self.pattern = self.pattern.after(pooled, total, self._in_run, self.network)
        self._refresh()
        if pooled.groups is None:
            self._make_up_for_lag(pooled.times(1 / (total * pooled.length)))

    def total_shrinkage(self) -> float:
        """A factor for the total: one that is within its own noise is more likely small than what it seems."""
        if self.significant_total:
            return 1.0
        total, variance = self.total.forecast(self.total.time)
        threshold = tuning.TOTAL_THRESHOLD + tuning.EARLY_TOTAL_THRESHOLD / self.total.measurements
        return max(1 - threshold / (total**2 / variance + 1e-30), 0)

    def _refresh(self) -> None:
        self.shares, tracker = self.pattern.shares, self._by_district
        self.unevenness = 0.0 if self.busy else tuning.USUAL_CHANGE
        if tracker.measurements and self.cells.time - tracker.time <= tracker.span:
            filters, unit = tracker.filters, np.sqrt(tracker.filters.noise.min())
            expected, errors = (np.bincount(self.districts, each) for each in (self.shares, self.pattern.variances))
            noise, usual = filters.noise + filters.process * expected, self.unevenness or tuning.BUSY_CHANGE
            found = update(expected / unit, filters.share / unit, noise / unit**2, 0, usual, errors / unit**2)
            self.shares = self.shares * (found.mean / found.mean.sum() / expected)[self.districts]
            self.unevenness = float(np.sqrt((found.variance / found.mean).sum() * unit))

    def _make_up_for_lag(self, noisy: Measurement) -> None:
        """Smoothing and shrinking err the same way for many ticks, so unlike noise they spoil an hour's mean.

        Where counts persist and are well above the noise, the mean of the recent residuals is added back
        (Tukey's twicing).
        """
        self._residual += tuning.RESIDUAL_WEIGHT * (noisy.values - self.shares - self._residual)
        persists, signal = max(1 - self.cells.drift_and_scatter()[1], 0), self.shares**2
        shares = self.shares + persists * self._residual * signal / (signal + 2 * noisy.variance + 1e-60)
        shares = np.maximum(shares, 0.01 * self.shares)
        self.shares = shares / shares.sum()

    def _update_total(self, pooled: Pooled) -> None:
        """The plain sum carries the noise of every empty cell.

        Where people keep to a few known cells, a regression on the shares does better, and the cells that stand out
        give a lower limit.
        """
        means = pooled.times(1 / pooled.length)
        # Short pools are read so often that their noise would pass the usual floor in most runs.
        stands_out = certainly_not_empty if pooled.pool == SHORT else significant
        self.significant_total = float(means.values[stands_out(means.values / (2**0.5 * means.scale))].sum())
        total, noise = float(means.values.sum()), means.variance * means.values.size + 1e-30
        if pooled.groups is None and self.busy:
            shares, size = self.shares, self.total.peak
            focus = dot(shares, shares)
            process = dot(shares**2, self.pattern.variances * size**2 + shares * size / pooled.length)
            error = means.variance / focus + process / focus**2 + (tuning.PATTERN_ERROR * size) ** 2
            gain = noise / (noise + error)
            total, noise = total + gain * (dot(shares, means.values) / focus - total), gain * error
        if self.significant_total and pooled.groups is None:
            total = max(total, self.significant_total)
        middle = (pooled.start + pooled.end) / 2
        self.total.update(total, noise, pooled.length, middle, tuning.TOTAL_FORGETTINGS[self.busy])
