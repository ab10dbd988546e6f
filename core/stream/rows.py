"""Turns each tick's estimates into rows: one for each span of ticks in which a published value stands."""

import numpy as np

from ..estimate.estimate import Figures
from ..estimate.shrinkage import MARGIN_PER_SD
from ..publishing.listing import joined
from ..result import Layer
from .settings import Settings

_STEADY = 0.25  # an estimate is published anew once it has moved by this share of its margin
ROW = np.dtype([("unit", "i4"), ("start", "i4"), ("end", "i4"), ("count", "f8"), ("margin", "f8")])
GroupedRows = tuple[np.ndarray, np.ndarray]  # each cell's unit, and the rows of those units


class Rows:
    """`shown` lists the units that are published now, and `published` has their values (else NaN).

    A row's margin covers every estimate that the row stands for. Unless the user set a floor, it never exceeds the
    row's value.
    """

    def __init__(self, size: int, settings: Settings) -> None:
        self._settings = settings
        self.published, self._margins = np.full(size, np.nan), np.zeros(size)
        self._since, self.shown = np.zeros(size, np.int32), np.zeros(0, np.intp)
        self._last: Figures | None = None
        self._rows = [np.zeros(0, ROW)]
        self.written = 0

    @property
    def total(self) -> float:
        return float(self.published[self.shown].sum())

    def update(self, tick: int, estimate: Figures | None) -> None:
        """None withholds everything."""
        if estimate is self._last:
            return
        self._last = estimate
        if estimate is None:
            self._close(self.shown, tick)
            self.shown = self.shown[:0]
            return
        floor = self._settings.floor
        units = np.flatnonzero(
            estimate.shown if floor is None else (estimate.values >= floor) & np.isfinite(estimate.variances)
        )
        values, margins, before = (
            estimate.values[units],
            MARGIN_PER_SD * np.sqrt(estimate.variances[units]),
            self.published[units],
        )
        rounded = np.where(values < 1, values.round(2), np.where(values < 10, values.round(1), values.round()))
        stands = (rounded == before) | (np.abs(values - before) <= _STEADY * margins * self._settings.estimate)
        kept_margins = np.maximum(self._margins[units], _rounded_up(margins + np.abs(values - before)))
        new_margins = _rounded_up(margins + np.abs(values - rounded))
        starts = ~stands
        if floor is None:
            stands &= kept_margins <= before
            starts = ~stands & (new_margins <= rounded) & (rounded > 0)
        self._close(np.setdiff1d(self.shown, units[stands], assume_unique=True), tick)
        self.shown, self._margins[units] = units[stands | starts], np.where(stands, kept_margins, new_margins)
        self.published[units[starts]], self._since[units[starts]] = rounded[starts], tick

    def finish(self, tick: int) -> np.ndarray:
        """Ends every row, and returns all rows by unit and time."""
        self.update(tick, None)
        rows, self._rows = np.concatenate(self._rows), self._rows[:1]
        return rows[np.argsort(rows["unit"], kind="stable")]

    def _close(self, units: np.ndarray, tick: int) -> None:
        rows = np.zeros(len(units), ROW)
        rows["unit"], rows["start"], rows["end"] = units, self._since[units], tick
        rows["count"], rows["margin"] = self.published[units], self._margins[units]
        self.published[units] = np.nan
        self._rows.append(rows)
        self.written += len(rows)


def _rounded_up(margins: np.ndarray) -> np.ndarray:
    steps = np.where(margins < 1, 100, 10)
    return np.ceil((margins * steps).round(3)) / steps


def with_counts(places: Layer, rows: np.ndarray, settings: Settings) -> Layer:
    """`places`, a row for each of `rows`, with `start_time`, `end_time`, `noisy_count` and `margin95`."""
    counts = {
        "start_time": settings.clock.stamps(settings.instants(rows["start"])),
        "end_time": settings.clock.stamps(settings.instants(rows["end"])),
        "noisy_count": rows["count"].copy(),
        "margin95": rows["margin"].copy(),
    }
    table = joined(dict(places.table.items()), counts, copy=False)
    return Layer(table, places.geometry, places.crs, places.dimensions)
