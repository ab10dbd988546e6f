"""Whole counts that agree with one another, before any is withheld.

- In each band, as many alight as board (those whose destination is unknown alight elsewhere).
- A place's bands add up to the same as its stops.
- The flows out of a place, and into it, add up to no more than its boardings and its alightings.
"""

from dataclasses import dataclass

import numpy as np

from .estimate import Estimate
from .mechanism import NoisyFlows

_TINY = 1e-12


@dataclass(frozen=True)
class Counts:
    values: np.ndarray
    margins: np.ndarray


@dataclass(frozen=True)
class _Cells:
    mean: np.ndarray
    variance: np.ndarray

    def sums(self, groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, self.mean)

    def moved(self, groups: np.ndarray, totals: np.ndarray) -> "_Cells":
        """Each group adds up to its total. The least certain cells move most, and none falls below zero."""
        give = np.minimum(self.mean, np.sqrt(self.variance)) + _TINY
        mean = np.maximum(self.mean + give * ((totals - self.sums(groups)) / np.bincount(groups, give))[groups], _TINY)
        return _Cells(mean / np.bincount(groups, mean)[groups] * totals[groups], self.variance)

    def whole(self, groups: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """As `moved`, in whole numbers: rounding a running sum keeps the totals."""
        order, values = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
        values[order] = np.diff(np.round(np.cumsum(self.moved(groups, totals).mean[order])), prepend=0)
        return values


def reconcile(
    main: list[Estimate], stops: list[Estimate], place_of_stop: np.ndarray
) -> tuple[list[Counts], list[Counts]]:
    """`main` has a table [place, band] for each side, and `stops` has one [stop, 1] for each side or is empty."""
    places, bands = main[0].mean.shape
    place, band = np.divmod(np.arange(places * bands), bands)
    tables = [_Cells(table.mean.ravel(), table.variance.ravel()) for table in main]
    parts = [_Cells(table.mean.ravel(), table.variance.ravel()) for table in stops]
    for side, by_stop in enumerate(parts):
        # All cells have the same noise, so the sum of fewer cells is the better one.
        sums = [tables[side].sums(place), by_stop.sums(place_of_stop)]
        weights = [np.bincount(place_of_stop), np.full(places, bands)]
        tables[side] = tables[side].moved(place, np.average(sums, axis=0, weights=weights))
    totals = np.round(np.mean([table.sums(band) for table in tables], axis=0))
    whole = [table.whole(band, totals).reshape(places, bands) for table in tables]
    by_stops = [part.whole(place_of_stop, rows.sum(axis=1))[:, None] for part, rows in zip(parts, whole, strict=False)]
    return list(map(_counts, whole, main)), list(map(_counts, by_stops, stops))


def fit_flows(flows: NoisyFlows, estimate: Estimate, boardings: Counts, alightings: Counts) -> Counts:
    values = np.round(estimate.mean)
    for ends, table in ((flows.origins, boardings), (flows.destinations, alightings)):
        room = table.values.sum(axis=1)
        wanted = np.bincount(ends, values, len(room))
        values = np.floor(values * np.minimum(1, room / np.maximum(wanted, 1))[ends])
    return _counts(values.astype(np.int64), estimate)


def _counts(values: np.ndarray, estimate: Estimate) -> Counts:
    """The margin also covers how far the value was moved to fit."""
    return Counts(values, np.ceil(10 * (estimate.margin + np.abs(values - estimate.mean))) / 10)
