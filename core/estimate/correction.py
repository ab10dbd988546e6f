"""The correction for the cap: adds the overflow back where, and when, it was measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..privacy.capping import Bounds
from ..privacy.measurement import Measurement
from ..privacy.riders import Blocking
from . import tuning
from .totals import Total, combined
from .updating import TINY, update

_NOTHING = Total(0.0, 0.0)


@dataclass(frozen=True)
class Correction:
    """The totals of all the tables, weighted by their precision. With no cap there is no overflow."""

    kept: Total
    overflow: Total = _NOTHING
    per_count: float = 0.0  # the variance of a cell's overflow for each count of it, since it comes a person at a time
    least: float | None = None  # a lower limit of the total, where people are too few for it to have a margin

    @classmethod
    def of(
        cls, tables: Sequence[Measurement], bounds: Bounds | None, left_out: Sequence[Total] = (), unit: float = 1
    ) -> "Correction":
        """Each of `tables` holds every record once, but for its part of `left_out`. One record counts for `unit`."""
        parts = left_out or [_NOTHING] * len(tables)
        kept = combined([Total.of(table) + part for table, part in zip(tables, parts, strict=True)])
        overflows = [Total.of(table.overflow) for table in tables if table.overflow]
        if bounds is None or not overflows:
            return cls(kept)
        overflow, outer_cap = combined(overflows), unit * bounds.outer_cap
        if np.isinf(bounds.uncounted):
            both = kept + overflow
            return cls(Total(0.0, np.inf), least=max(both.value - tuning.TRUSTED_SDS * both.variance**0.5, 0))
        # A low cap can leave nearly everything to the overflow.
        kept = Total(max(kept.value, min(kept.variance**0.5, overflow.value)), kept.variance)
        overflow += Total(0, min(unit * bounds.uncounted, overflow.value) ** 2)
        # A commuter leaves half of their overflow at one place.
        return cls(kept, overflow, min(overflow.value / max(bounds.capped, 1), outer_cap) / 2)

    @property
    def total(self) -> Total:
        return self.kept + self.overflow

    @property
    def factor(self) -> float:
        """How many counts there are for each one that was kept."""
        return 1 + self.overflow.value / max(self.kept.value, TINY)

    def shared_variance(self, sums: np.ndarray) -> np.ndarray:
        """Of the errors that the cells of a sum have in common."""
        share = np.minimum(sums / max(self.total.value, 1), 1)
        return share**2 * (self.overflow.variance + (tuning.REGIONAL_SPREAD * self.overflow.value) ** 2 * (1 - share))

    def unevenness(self, sums: np.ndarray) -> np.ndarray:
        """The variance of the correction in cells whose own overflow was not measured."""
        added = sums * (1 - 1 / self.factor)
        return (tuning.FINE_SPREAD * added) ** 2 + self.per_count * added

    def added(self, kept: np.ndarray, table: Measurement, spread: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Shares out the overflow of each block among the first cells of `table`, which have these `kept` counts.

        Returns what each cell gains, and the variance of that.
        """
        if table.overflow is None or table.blocks is None:
            return np.zeros(len(kept)), np.zeros(len(kept))
        blocks, noisy = table.blocks[: len(kept)], table.overflow
        in_block = np.bincount(blocks, kept, len(noisy.values)) + TINY
        part = in_block / in_block.sum()
        expected, of_total = part * self.overflow.value, part**2 * self.overflow.variance
        found = update(expected, noisy.values, noisy.variance, self.per_count, spread or tuning.BLOCK_SPREAD, of_total)
        share = kept / in_block[blocks]
        mean = share * (found.mean * self.overflow.value / found.mean.sum())[blocks]
        size = np.maximum(mean, share * expected[blocks])
        least = np.interp(self.factor, tuning.LARGE_FACTORS, tuning.CELL_SPREAD)
        within = (np.clip(found.spread, least, tuning.CELL_SPREAD[1]) * size) ** 2 + self.per_count * size
        return mean, within * (1 - share) + share**2 * found.variance[blocks]


def blocks_along(order: np.ndarray) -> Blocking:
    """Cuts `order` into runs of cells that hold about equal counts. Hubs stand alone."""

    def blocking(noisy: np.ndarray, scale: float) -> np.ndarray:
        hubs = noisy[order] >= tuning.HUB_MASS * scale
        running = np.cumsum(np.where(hubs, 0, noisy[order]))
        count = max(1, running[-1] // (tuning.BLOCK_MASS * scale))
        marks = np.clip(np.maximum.accumulate(running) * (count / max(1, running[-1])), 0, count - 1)
        blocks = np.empty(len(order), np.int64)
        blocks[order] = pd.factorize(np.where(hubs, -np.cumsum(hubs), marks.astype(np.int64)))[0]
        return blocks

    return blocking
