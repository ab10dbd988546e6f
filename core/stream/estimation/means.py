"""The figures that a stream's layers publish: each unit's mean count over the last few ticks, with its margin.

Where a cell holds a few people, the count of one tick varies too much for any estimate to lie near it. The mean over
some ticks does not.
"""

import numpy as np

from ...estimate.shrinkage import MARGIN_PER_SD
from .. import fitted
from ..alone import several_people
from ..arrays import Saved
from .estimates import Estimate
from .estimator import Estimator
from .publisher import Publisher, zone_level
from .views import total_shrinkage, variances_around

_UPDATES = 4  # in the time of one mean, if no measurement comes sooner


class RecentMeans:
    """`levels` estimate the means over the last `ticks` ticks, or over those since the start or since a gap.

    Without `ticks`, the first estimate settles it: 1 where the cells are crowded, and otherwise `sparse_ticks`.
    `level` is that of the zones. No unit is shown whose margin is larger than its value.
    """

    def __init__(self, publisher: Publisher, ticks: int | None, sparse_ticks: int, person: float = 0) -> None:
        self.person = person  # see `alone`
        self._publisher, self._hierarchy = publisher, publisher.hierarchy
        self.ticks, self._sparse_ticks = ticks if publisher.estimator else 1, sparse_ticks
        self.levels = [Estimate.blank(len(level.values)) for level in publisher.levels]
        self.level = self._hierarchy.top
        self._first, self._next = 0, -1  # the ticks without a gap, up to the one that is expected next
        self._history: list[tuple[int, np.ndarray]] = []  # the cells' shares, each for the ticks up to a measurement
        self._source: list[Estimate] | None = None

    def update(self, tick: int, *, measured: bool) -> None:
        """Call it after each tick that is not a gap."""
        publisher, estimator = self._publisher, self._publisher.estimator
        if tick != self._next:
            self._first, self._source = tick, None
        self._next = tick + 1
        cells = publisher.cells.values
        if self.ticks is None and measured:
            self.ticks = 1 if cells.mean() >= fitted.CROWDED_CELL else self._sparse_ticks
        if self.ticks is None:
            return
        if measured and self.ticks > 1 and cells.any():
            self._history = [entry for entry in self._history if entry[0] < publisher.measured_since]
            self._history.append((tick, (cells / cells.sum()).astype(np.float32)))
        self._history = [entry for entry in self._history[:-1] if entry[0] > tick - self.ticks] + self._history[-1:]
        if estimator and self._history:
            every = max(self.ticks // _UPDATES, 1)
            if publisher.levels is not self._source or not tick % every:
                self._show(self._means(estimator, max(self._first, tick + 1 - self.ticks), tick, every))
        elif publisher.levels is not self._source:
            self._show(publisher.levels)

    def cache(self) -> Saved:
        return {
            "ticks": self.ticks,
            "level": self.level,
            "first": self._first,
            "next": self._next,
            "history": {str(tick): shares for tick, shares in self._history},
            "shown": {str(level): estimate.shown for level, estimate in enumerate(self.levels)},
        }

    def restore(self, cache: Saved) -> None:
        self.ticks, self.level = self.ticks or cache.get("ticks"), cache["level"]
        self._first, self._next = cache["first"], cache["next"]
        if self.ticks != 1:
            self._history = sorted((int(tick), shares) for tick, shares in cache.get("history", {}).items())
        for level, estimate in enumerate(self.levels):
            estimate.shown[:] = cache["shown"][str(level)]

    def _means(self, estimator: Estimator, start: int, end: int, stands_for: int) -> list[Estimate]:
        ticks = np.arange(start, end + 1)
        totals, total_variances = estimator.total.at(ticks + (stands_for - 1) / 2)
        totals *= total_shrinkage(estimator)
        entries = np.searchsorted([tick for tick, _ in self._history[:-1]], ticks)
        weights = np.bincount(entries, totals / len(ticks), len(self._history))
        cells = np.zeros(self._hierarchy.units(0))
        for weight, (_, shares) in zip(weights, self._history, strict=True):
            cells += weight * shares
        values = self._hierarchy.all_levels(cells)
        total_var = fitted.TOTAL_ERROR * float(np.sqrt(total_variances).mean()) ** 2
        variances = variances_around(estimator, values, total_var, end + stands_for, len(ticks))
        return [
            Estimate(value, MARGIN_PER_SD * np.sqrt(variance), latest.shown)
            for value, variance, latest in zip(values, variances, self._publisher.levels, strict=True)
        ]

    def _show(self, levels: list[Estimate]) -> None:
        self._source = self._publisher.levels
        estimator = self._publisher.estimator
        trackers = estimator.trackers if estimator and not estimator.baseline else []
        for level, new in enumerate(levels):
            shown = new.shown & above_margin(new.values, new.margins, self.levels[level].shown)
            if level < self._hierarchy.top:
                shown &= several_people(new.values, new.margins, self.person)
            if level < len(trackers) and shown.any() and (not level or trackers[level].laplace_share > 0.5):
                shown &= trackers[level].confirmed  # sums of many cells have no single large draws
            self.levels[level] = Estimate(new.values, new.margins, shown)
        self.level = zone_level(self.levels, self.level)


def above_margin(values: np.ndarray, margins: np.ndarray, before: np.ndarray) -> np.ndarray:
    """A value that was not shown `before` needs a little more, so that the map does not flicker."""
    return margins <= np.where(before, 1, fitted.MARGIN_TO_APPEAR) * values
