"""Keeps the current release: the cells, and the zones at the finest level that the noisy data supports."""

import numpy as np

from ..privacy.noise import margin95
from .estimator import Estimator
from .floor import stands_out
from .hierarchy import Hierarchy
from .reading import Estimate, Reading

_TO_REFINE, _TO_STAY = 0.75, 0.55  # the share of all people that a level's shown zones must hold


class Publisher:
    """Without an `estimator` it publishes the plain noisy values."""

    SAVED = ("levels", "level")

    def __init__(self, hierarchy: Hierarchy, estimator: Estimator | None) -> None:
        self._hierarchy, self._estimator = hierarchy, estimator
        self.levels = [Estimate.blank(hierarchy.units(level)) for level in range(hierarchy.top + 1)]
        self.level = hierarchy.top
        self._zone_of = (-1, np.empty(0, np.intp))

    @property
    def cells(self) -> Estimate:
        return self.levels[0]

    @property
    def zones(self) -> Estimate:
        return self.levels[self.level]

    @property
    def zone_side(self) -> float:
        return self._hierarchy.sides[self.level]

    @property
    def zone_of(self) -> np.ndarray:
        if self._zone_of[0] != self.level:
            self._zone_of = (self.level, self._hierarchy.zone_of(self.level))
        return self._zone_of[1]

    def publish(self, readings: list[Reading], hold: int) -> None:
        """Makes the release that will stand for about `hold` ticks, from that of the last reading on."""
        if self._estimator:
            self.levels = self._estimator.estimates(readings[-1], hold)
        else:
            for reading in sorted(readings, key=lambda reading: reading.level):
                self._take_plain(reading, hold)
        self._choose_level()

    def _take_plain(self, reading: Reading, hold: int) -> None:
        values, draws = reading.means, np.ones(reading.sums.size)
        for level in range(reading.level, self._hierarchy.top + 1):
            if level > reading.level:
                values, draws = self._hierarchy.up(values, level - 1), self._hierarchy.up(draws, level - 1)
            sd = np.sqrt(2 * draws) * reading.scale / reading.length
            margins = margin95(reading.scale) / reading.length if level == reading.level else 2.1 * sd
            # Ticks other than the one measured differ from it, by about as much as Poisson counts would.
            spread = 0 if hold == reading.length == 1 else 1 + 1 / reading.length
            margins = np.sqrt(margins**2 + 4 * spread * np.maximum(values, 0))
            self.levels[level] = Estimate(values, margins, stands_out(values / sd, 1 / np.sqrt(draws.min())))

    def _choose_level(self) -> None:
        whole = self.levels[-1]
        for level in range(1, self._hierarchy.top):
            zones = self.levels[level]
            needed = _TO_STAY if level >= self.level else _TO_REFINE
            if zones.shown.any() and zones.values[zones.shown].sum() >= needed * whole.values[0]:
                self.level = level
                return
        if whole.shown[0]:
            self.level = self._hierarchy.top
