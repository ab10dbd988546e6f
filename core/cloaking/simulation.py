"""Chooses windows by laying them over a timetable and counting the departures that stay alone."""

from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..gtfs.calls import changes
from ..gtfs.gaps import GroupedGaps, gaps, headways
from ..gtfs.timetable import Timetable
from ..progress import Progress
from ..reading.clock import Clock
from ..reading.timestamps import DAY
from ..taps.windows import DAY_MINUTES, MINUTE, OFFSET_VERSION, DailyWindows, clock_text, local_days, window_of
from .bounds import NARROWEST, Bounds

_OFFSETS = np.arange(0, NARROWEST * 60, 30)  # seconds
_CLOCK = np.array([clock_text(minute) for minute in range(DAY_MINUTES)], object)
_DRIFT = 60  # seconds: how far a vehicle usually strays from its time


@dataclass
class Groups:
    """Departures that share a window, such as a line's, and the window chosen for each group so far."""

    member: np.ndarray  # each departure's group
    departures: np.ndarray
    headway: np.ndarray
    floor: np.ndarray
    window: np.ndarray
    alone: np.ndarray
    protected: np.ndarray


class Simulation:
    """`origin` is the instant that the timetable's seconds count from. `starts` are the periods of the day."""

    def __init__(
        self, timetable: Timetable, origin: int, clock: Clock, bounds: Bounds, starts: tuple[int, ...]
    ) -> None:
        self._clock, self._bounds, self._starts = clock, bounds, starts
        # A trip that the feed lists twice is still one vehicle.
        kept = changes(timetable.series) | changes(timetable.time)
        self._series, time = timetable.series[kept], timetable.time[kept]
        self.stop, self.trip = timetable.stop[kept], timetable.trip[kept]
        self.line = timetable.series_line.astype(np.int32)[self._series]
        self._gaps = gaps(self._series, time)
        self._is_headway = headways(self._gaps, time, NARROWEST * 60)
        moment, seconds = pd.factorize(time, sort=True)  # work on times is done once for each distinct one
        self._moment, self._instants = moment, origin + 1000 * seconds.astype(np.int64)
        self._local = clock.to_local(self._instants)

    def periods(self, offset: float) -> np.ndarray:
        return DailyWindows((), offset, self._starts).period(self._local).astype(np.int16)[self._moment]

    def groups(self, member: np.ndarray, count: int) -> Groups:
        ordered = GroupedGaps(member[self._is_headway], self._gaps.seconds[self._is_headway], count)
        headway, floor = ordered.quantile(0.5), np.maximum(ordered.quantile(0.9), ordered.median_by_time())
        sizes, unset = np.bincount(member, minlength=count), np.full((2, count), np.nan)
        return Groups(member, sizes, headway / 60, floor / 60, unset[0], unset[1], np.zeros(count, bool))

    def under(self, bounds: Bounds) -> "Simulation":
        """The same departures."""
        other = copy(self)
        other._bounds = bounds
        return other

    def best_offset(self, lines: Groups) -> float:
        """The offset, in minutes, that keeps departures furthest from the edges of the formula's windows."""
        if self._bounds.is_round:
            return 0.0  # so that they add up by the hour
        widths = np.minimum(np.ceil(self._bounds.by_formula(lines.floor)), min(self._bounds.ceiling, DAY_MINUTES))
        kind, widths = pd.factorize(np.nan_to_num(widths, nan=min(self._bounds.ceiling, DAY_MINUTES)))
        second = self._local % DAY // 1000
        counts = np.bincount(kind[lines.member] * 86_400 + second[self._moment], minlength=len(widths) * 86_400)
        reach = np.arange(-5 * _DRIFT, 5 * _DRIFT + 1)
        cost = np.zeros(len(_OFFSETS))
        for width, profile in zip(widths, counts.reshape(-1, 86_400), strict=True):
            marks = self._windows(width, 0).edges(np.zeros(1, np.int64), Clock())
            marks = marks[(marks >= 0) & (marks < DAY)] // 1000
            near = profile[(marks[:, None] + np.arange(reach[0], _OFFSETS[-1] + reach[-1] + 1)) % 86_400].sum(axis=0)
            cost += np.convolve(near, np.exp(-np.abs(reach) / _DRIFT), "valid")[_OFFSETS]
        return float(_OFFSETS[np.argmax(cost <= 1.02 * cost.min())] / 60)

    def choose(self, levels: list[Groups], offset: float, target: float, progress: Progress) -> dict[float, float]:
        """Gives each group the narrowest window that meets `target`, else the ceiling.

        Returns the share of all departures that each window leaves alone.
        """
        overall: dict[float, float] = {}
        widths = self._bounds.widths
        days, new_series = local_days(self._instants, self._clock), changes(self._series)
        for number, width in enumerate(widths):
            progress(number / len(widths))
            edges = self._windows(width, offset).edges(days, self._clock)
            window = window_of(edges, self._instants).astype(np.min_scalar_type(len(edges))).take(self._moment)
            first, sizes = _short_runs(new_series | changes(window), self._bounds.needed)
            overall[width] = int(np.count_nonzero(sizes == 1)) / max(1, len(window))
            for groups in levels:
                member, count, open_ = groups.member[first], len(groups.floor), ~groups.protected
                total = np.maximum(groups.departures, 1)
                groups.alone[open_] = (np.bincount(member[sizes == 1], minlength=count) / total)[open_]
                fits = open_ & (groups.floor <= width)
                groups.window[fits] = width
                groups.protected |= fits & (np.bincount(member, sizes, count) / total <= target)
        return overall

    def columns(self, groups: Groups, offset: float) -> dict[str, Any]:
        return {
            "alone_share": groups.alone,
            **self._bounds.columns(groups.headway, groups.floor, groups.window, groups.protected),
            "first_last": self._first_and_last(groups),
            "offset_min": offset,
            "offset_version": OFFSET_VERSION,
            "time_zone": self._clock.zone,
        }

    def _windows(self, width: float, offset: float) -> DailyWindows:
        return DailyWindows((width,) * len(self._starts), offset, self._starts)

    def _first_and_last(self, groups: Groups) -> np.ndarray:
        """The times of day at which each group's first and last services call, as "05:20-06:12, 23:40-23:40".

        Each is a span, because GDAL reads "05:20, 23:40" in GeoJSON as the one time 05:20.
        """
        ends = self._gaps.first | self._gaps.last
        minute = self._local[self._moment[ends]] % DAY // MINUTE
        group, minute = np.divmod(np.unique(groups.member[ends].astype(np.int64) * DAY_MINUTES + minute), DAY_MINUTES)
        opens = changes(group) | (np.diff(minute, prepend=0) > 2 * NARROWEST)
        spans = (_CLOCK[minute[opens]] + "-" + _CLOCK[minute[np.roll(opens, -1)]]).tolist()
        limits = np.searchsorted(group[opens], np.arange(len(groups.floor) + 1)).tolist()
        return np.array([", ".join(spans[first:end]) or None for first, end in pairwise(limits)], object)


def _short_runs(starts: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of fewer than `length` rows starts, and its size."""
    if length == 2:  # the usual case, which need not list the other runs
        first = np.flatnonzero(starts & np.roll(starts, -1))
        return first, np.ones(len(first))
    first = np.flatnonzero(starts)
    sizes = np.diff(first, append=len(starts))
    return first[sizes < length], sizes[sizes < length]
