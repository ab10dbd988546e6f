"""Keeps the current release: the cells, and the zones at the finest level that the noisy data supports."""

from dataclasses import replace

import numpy as np

from ...estimate.estimate import Figures
from ...estimate.shrinkage import MARGIN_PER_SD
from ...privacy.noise import margin95
from ...privacy.pools import Pooled
from .. import tuning
from ..arrays import Cached
from .counts import Counts
from .estimator import Estimator
from .significance import significant

_UPDATES = 4  # in the time of one mean, if no measurement comes sooner


class Publisher(Cached):
    """Without `estimate` it publishes the plain noisy values. `level` is that of the zones.

    A figure is the mean over the last `ticks` ticks, or since the start or a gap. With 0, the first estimate settles
    it: 1 where the cells are crowded, and otherwise `sparse_ticks`. For `strict`, see `Counts.figures`.
    """

    CACHED = "cells zones level ticks anyone _made _expires _first _last _history _until"

    def __init__(self, estimator: Estimator, estimate: bool) -> None:
        self._estimator, self._estimate, self.hierarchy = estimator, estimate, estimator.hierarchy
        self.ticks, self.sparse_ticks, self.strict = 1, 1, False
        size = len(estimator.shares)
        self.cells, self.zones, self.level = _blank(size), _blank(1), self.hierarchy.top
        self.counts: Counts | None = None  # behind `cells`
        self.anyone = False  # whether the total stands out from its noise
        self._made, self._expires = 0, np.inf  # the ticks that the margins were worked out for
        self._first, self._last = 0, -1  # of the ticks without a gap
        self._history, self._until = np.zeros((0, size), np.float32), np.zeros(0)  # shares, each for some past ticks

    def publish(self, measurements: list[Pooled], hold: int) -> None:
        """Makes the release that will stand for about `hold` ticks, from that of the last measurement on."""
        estimator, pooled = self._estimator, measurements[-1]
        if not self._estimate:
            self._plain(pooled, hold)
            return
        tick, (total, variance) = pooled.end, estimator.total.forecast(estimator.total.time)
        self.anyone = bool(estimator.significant_total or total > (1 if self.anyone else 2.5) * variance**0.5)
        self._made, self._expires = tick, float(tick + hold)
        if not self.ticks:
            crowded = total * estimator.total_shrinkage() >= tuning.CROWDED_CELL * len(estimator.shares)
            self.ticks = 1 if crowded else self.sparse_ticks
        if self.ticks > 1:
            kept = (self._until < min(each.start for each in measurements)) & (self._until > tick - self.ticks)
            self._history = np.vstack([self._history[kept], estimator.shares], dtype=np.float32)
            self._until = np.append(self._until[kept], tick)
            return
        total, _ = estimator.total.forecast(tick + min((hold - 1) / 2, tuning.LONGEST_TREND))
        counts = self._at(estimator.shares * total * estimator.total_shrinkage(), tick + 0.75 * (hold - 1))
        if hold == pooled.length == 1 and pooled.groups is None:
            counts = counts.with_tick(pooled, estimator.cells.drift_and_scatter()[1])
        self._show(counts)

    def advance(self, tick: int) -> None:
        """Call it at each tick that is not a gap. A mean moves on even where nothing was measured."""
        if tick != self._last + 1:
            self._first = tick
        if self.ticks == 1 and self.counts is None and self.anyone:  # a live feed's next batch
            self.counts = self._at(self.cells.values, max(self._expires, tick))
        self._last, every = tick, max(self.ticks // _UPDATES, 1)
        if (
            self.ticks <= 1
            or not self._until.size
            or (tick % every and tick not in (self._first, self._made) and self.counts)
        ):
            return
        estimator, ticks = self._estimator, np.arange(max(self._first, tick + 1 - self.ticks), tick + 1)
        totals, variances = estimator.total.at(ticks + (every - 1) / 2)
        weights = np.bincount(np.searchsorted(self._until[:-1], ticks), totals / len(ticks), len(self._until))
        values = np.einsum("i,ij->j", weights * estimator.total_shrinkage(), self._history)
        variance = tuning.TOTAL_ERROR * float(np.sqrt(variances).mean()) ** 2
        self._show(Counts.of(estimator, values, variance, tick + every, len(ticks)))

    def integral(self, ticks: np.ndarray, minutes: np.ndarray) -> np.ndarray:
        """Each cell's person-minutes in the latest `ticks`, which lasted so many `minutes`, as they now seem."""
        estimator = self._estimator
        if self.ticks == 1:
            return self.cells.values * minutes.sum()
        if not estimator.total.measurements:
            return 0 * estimator.shares
        return estimator.shares * (estimator.total.at(ticks)[0] * minutes).sum() * estimator.total_shrinkage()

    def repeat(self, tick: int) -> None:
        """No measurement could be taken. Each time that the release doubles its planned age, its margins widen."""
        if self.ticks == 1 and tick >= self._expires:
            self._expires, cells = 2.0 * tick - self._made, self.cells
            self._show(self._at(cells.values, self._expires))
            self.cells = replace(cells, variances=np.maximum(cells.variances, self.cells.variances))

    def _at(self, values: np.ndarray, time: float) -> Counts:
        forecast, variance = self._estimator.total.forecast(time)
        return Counts.of(self._estimator, values, variance + (forecast - values.sum()) ** 2 * values.any(), time, 1)

    def _show(self, counts: Counts) -> None:
        hierarchy, tracker = self.hierarchy, self._estimator.cells
        levels = list(zip(*map(hierarchy.all_levels, (counts.values, counts.errors, counts.changes)), strict=True))
        cells = counts.figures(levels[0], self.cells.shown, self.strict)
        if self.strict:
            shown = cells.shown & (tracker.confirmed | (not tracker.measurements))
        else:
            shown = cells.values >= np.where(self.cells.shown, tuning.EASE_TO_STAY, 1) * tuning.SMALLEST_VALUE
        # Counts are whole: where a count of 1 has a chance above one in twenty, the margin reaches it.
        whole = ((cells.variances > 0.05) * np.maximum(1 - cells.values, 0) / MARGIN_PER_SD) ** 2 * (self.ticks == 1)
        self.cells = Figures(cells.values, np.maximum(cells.variances, whole), shown & counts.clear & self.anyone)
        self.counts, candidates = counts, []
        for level, (values, errors, changes) in enumerate(levels[1:-1], 1):
            before = self.zones.shown if level == self.level else np.zeros(len(values), bool)
            zones = counts.figures([values, tuning.ZONE_ERROR * errors, changes], before, self.strict)
            candidates.append(zones.where(zones.shown & self.anyone))
        total = Figures(levels[-1][0], np.array([counts.total_variance]), np.array([self.anyone]))
        self._choose_zones([*candidates, total.where(total.shown & (total.margins <= total.values))])

    def _choose_zones(self, candidates: list[Figures]) -> None:
        """The finest level above the cells whose shown zones hold most of the people."""
        total = candidates[-1].values[0]
        for level, zones in enumerate(candidates, 1):
            needed = tuning.COVERAGE_TO_STAY if level >= self.level else tuning.COVERAGE_TO_REFINE
            if level == len(candidates) or (zones.shown.any() and zones.values[zones.shown].sum() >= needed * total):
                self.level, self.zones = level, zones
                return

    def _plain(self, pooled: Pooled, hold: int) -> None:
        """The noisy counts per tick, and their sums. A pool of groups gives only the total."""
        means, hierarchy = pooled.times(1 / pooled.length), self.hierarchy
        # Ticks other than the measured one are taken to differ from it as Poisson counts would.
        scatter = 0 if hold == pooled.length == 1 else 1 + 1 / pooled.length

        def figures(values: np.ndarray, draws: np.ndarray) -> Figures:
            noise = 2 * draws * means.scale**2
            shown = significant(values / np.sqrt(noise), 1 / np.sqrt(draws.min()))
            noise = np.where(draws == 1, (margin95(pooled.scale) / pooled.length / MARGIN_PER_SD) ** 2, noise)
            return Figures(values, noise + scatter * np.maximum(values, 0), shown)

        if pooled.groups is None:
            self.cells, *zones = map(figures, hierarchy.all_levels(means.values), hierarchy.members)
            self._choose_zones(zones)
        elif self.level == hierarchy.top:
            self.zones = figures(means.values.sum(keepdims=True), np.array([means.values.size]))


def _blank(size: int) -> Figures:
    return Figures(np.zeros(size), np.full(size, np.inf), np.zeros(size, bool))
