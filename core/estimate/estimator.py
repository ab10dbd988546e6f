"""From readings to counts: count = the network's total × the unit's share of it, at every level.

The total moves quickly and is cheap to measure. The shares move slowly, so many noisy readings can be averaged.
"""

import numpy as np

from .floor import beyond_doubt, stands_out
from .groups import likeness
from .hierarchy import Hierarchy
from .reading import Reading
from .reconcile import Evidence, reconcile
from .shrinkage import shrink
from .total import Total
from .tracker import Tracker

_QUIETEST = 0.1  # shares of a total under this part of the peak would be mostly noise
_PATTERN_ERROR = 0.1  # the relative error of a total that is inferred from the known shares
_LASTING_PRIOR, _LASTING_ERROR, _LASTING_FORGETTING = 0.25, 0.05, 0.6
_CATCH_UP = 0.25  # the weight of the latest reading in the mean lag
_TO_APPEAR, _TO_STAY = 2.0, 1.5  # a clear share, in standard deviations of its own estimate
_FEW_CLEAR = 3


class Estimator:
    """Per level: `shares` and their `variances`, the `outlook` for coming ticks, and which shares are `clear`.

    `fading` is the part of the cells' pattern that is gone by the next reading.
    """

    SAVED = ("total", "trackers", "clear", "seen", "_lasting", "_lag", "_catch_up", "_snapshot")

    def __init__(self, hierarchy: Hierarchy, sizes: np.ndarray | None = None) -> None:
        self.hierarchy = hierarchy
        self.total = Total()
        self.trackers = [Tracker(hierarchy.units(level)) for level in range(hierarchy.top)]
        self.clear = [np.zeros(hierarchy.units(level), bool) for level in range(hierarchy.top)]
        self.seen = 0.0  # the people in the units that stood out in the latest reading
        self._lasting = np.zeros((hierarchy.top, 2))  # a weighted sum of regression slopes, and its weight
        self._lag = np.zeros(hierarchy.units(0))  # how far the cells' recent readings lay above their outlook
        self._catch_up = np.zeros(hierarchy.units(0))  # the part of it that `forecast` makes up for
        self._snapshot = False
        self._sizes = sizes if sizes is not None and sizes.any() else None
        extent = np.ones(hierarchy.units(0)) if self._sizes is None else self._sizes + self._sizes.mean()
        self._blank = [extent / extent.sum()]
        for level in range(hierarchy.top):
            self._blank.append(hierarchy.up(self._blank[-1], level))
        self._evidence: list[Evidence | None] = [None] * hierarchy.top
        self.refresh()

    def update(self, reading: Reading) -> None:
        """Takes a reading into the total, its own level and all levels above."""
        hierarchy, means = self.hierarchy, reading.means
        standard = reading.sums / (2**0.5 * reading.scale)
        # The whole network is read so often that its flukes would pass the floor in most runs.
        self.seen = float(means[(stands_out if reading.level < hierarchy.top else beyond_doubt)(standard)].sum())
        self.total.update(*self._total_of(reading), reading.length, (reading.start + reading.end) / 2)
        total = max(self.total.during(reading.start, reading.end), _QUIETEST * self.total.peak, 1.0)
        noisy, draws = means / total, np.ones(means.size)
        for level in range(reading.level, hierarchy.top):
            if level > reading.level:
                noisy, draws = hierarchy.up(noisy, level - 1), hierarchy.up(draws, level - 1)
            tracker = self.trackers[level]
            if tracker.readings:
                noise = draws * (reading.variance / total**2) + self.shares[level] / (total * reading.length)
                self._check_pattern(level, noisy, noise)
            tracker.update(reading, noisy, draws, self.shares[level], total, max(self.total.peak, total))
            self._evidence[level] = self._shrunk(level, judge=True)
        if reading.level < hierarchy.top:
            self._snapshot = reading.length == 1
            self.refresh()
        if not reading.level:
            self._measure_lag(means / total, reading.variance / total**2)

    def forecast(self) -> list[np.ndarray]:
        """The shares to publish at each level: the outlook, with its lag made up for."""
        if not self._forecast:
            shares = np.maximum(self.outlook[0] + self._catch_up, 0.01 * self.outlook[0])
            self._forecast.append(shares / shares.sum())
            for level in range(self.hierarchy.top):
                self._forecast.append(self.hierarchy.up(self._forecast[-1], level))
        return self._forecast

    def refresh(self) -> None:
        """Works out the shares from what is saved."""
        hierarchy = self.hierarchy
        for level, tracker in enumerate(self.trackers):
            if tracker.readings and self._evidence[level] is None:
                self._evidence[level] = self._shrunk(level, judge=False)
        self.shares, self.variances = reconcile(hierarchy, self._evidence, self._blank[0])
        self.outlook = [np.ones(1)]
        self._forecast: list[np.ndarray] = []
        self._even: list[np.ndarray] = []
        self._pattern: list[np.ndarray] = []
        for level in reversed(range(hierarchy.top)):
            parents, above = hierarchy.parents[level], self.outlook[0]
            even = (above / self._blank[level + 1])[parents] * self._blank[level]
            pattern = (above / self.shares[level + 1])[parents] * self.shares[level] - even
            slopes, weight = self._lasting[level] + 1 / _LASTING_PRIOR**2
            self.fading = 1 - min(max(slopes / weight, 0), 1)
            # On average a snapshot is in use for half of the time to the next one.
            self.outlook.insert(0, even + (1 - self.fading / (2 if self._snapshot else 1)) * pattern)
            self._even.insert(0, even)
            self._pattern.insert(0, pattern)

    def _measure_lag(self, noisy: np.ndarray, noise: float) -> None:
        """Smoothing and shrinking err the same way for many ticks, so unlike noise they spoil an hour's mean.

        Where counts persist and are well above the noise, the mean of the recent residuals is added back
        (Tukey's twicing).
        """
        self._lag += _CATCH_UP * (noisy - self.outlook[0] - self._lag)
        signal = self.outlook[0] ** 2
        self._catch_up = max(1 - self.trackers[0].pace()[1], 0) * self._lag * signal / (signal + 2 * noise + 1e-60)

    def _shrunk(self, level: int, *, judge: bool) -> Evidence:
        """A level's own evidence. After a new reading, `judge` decides again which shares are clear."""
        tracker = self.trackers[level]
        filters = tracker.filters
        groups = likeness(self.hierarchy, level, filters.share, None if level else self._sizes)
        scale = np.sqrt(tracker.tail_noise / 2)
        standard = filters.share / (2**0.5 * scale)
        posterior = shrink(filters.share, scale, groups=groups, laplace_share=tracker.laplace_share)
        mean = posterior.mean
        if judge:
            before = self.clear[level]
            firm = mean > np.where(before, _TO_STAY, _TO_APPEAR) * posterior.sd
            self.clear[level] = firm & stands_out(standard, tracker.laplace_share, before, groups)
        if self.clear[level].sum() < _FEW_CLEAR:  # the largest values may be flukes, which the prior was fitted to
            mean = np.where(beyond_doubt(standard), mean, np.minimum(mean, scale + 2 * self._blank[level]))
        stray = filters.stray * (mean + 0.1 / scale.size)
        variance = np.minimum(posterior.sd, 4 * mean) ** 2 * (filters.noise / tracker.tail_noise).clip(max=1) + stray
        return Evidence(filters.share, filters.noise + stray, mean, variance)

    def _total_of(self, reading: Reading) -> tuple[float, float]:
        """The total that a reading implies, and its variance.

        The plain sum carries the noise of every empty unit. Where people keep to a few known units, a
        regression on the shares does better, and the units that stand out give a lower limit.
        """
        means, level = reading.means, reading.level
        total, noise = float(means.sum()), reading.variance * means.size + 1e-30
        if level < self.hierarchy.top and self.trackers[level].readings:
            shares, size = self.outlook[level], self.total.peak
            focus = float(shares @ shares)
            stray = float(shares**2 @ (self.variances[level] * size**2 + shares * size / reading.length))
            error = reading.variance / focus + stray / focus**2 + (_PATTERN_ERROR * size) ** 2
            gain = noise / (noise + error)
            total, noise = total + gain * (float(shares @ means) / focus - total), gain * error
        return (max(total, self.seen) if self.seen else total), noise

    def _check_pattern(self, level: int, noisy: np.ndarray, noise: np.ndarray) -> None:
        """Learns how much of the pattern within each parent lasts until the next reading: the outlook keeps that."""
        pattern = self._pattern[level]
        strength = float(pattern @ pattern)
        if strength > 1e-20:
            slope = float(pattern @ (noisy - self._even[level])) / strength
            weight = 1 / (float(pattern**2 @ noise) / strength**2 + _LASTING_ERROR**2)
            self._lasting[level] = _LASTING_FORGETTING * self._lasting[level] + [weight * slope, weight]
