"""Puts taps into cells of place and time, and keeps the cells that hide enough people."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..privacy.meter import Meter
from ..progress import Progress
from ..reading.timestamps import DAY
from ..taps import grouping
from ..taps.grouping import batches, distinct_people, group, place_batches
from ..taps.places import TapPlaces
from ..taps.source import Taps, TapSource
from ..taps.windows import MINUTE, DailyWindows, local_days, window_of
from .departures import Departures, StopDepartures
from .rules import WindowRules
from .settings import Settings

_MOVED = "moved"  # the column of the instants after jitter


@dataclass(frozen=True)
class CloakedDays:
    """The taps of some whole days, and their released cells.

    `cells` has `place`, `start`, `end`, the label of each kept field under its number, `people` and, with a
    timetable, `vehicles`.
    """

    taps: Taps
    cells: pd.DataFrame
    cell: np.ndarray  # each tap's row in `cells`, or −1 if it is withheld


class CellCounter:
    def __init__(
        self, source: TapSource, places: TapPlaces, settings: Settings, timetable: Departures | None, meter: Meter
    ) -> None:
        self.source, self._places, self.settings = source, places, settings
        self._timetable, self._meter = timetable, meter
        if settings.band:
            self._rules = settings.band.rules(
                source, settings.stop_field, settings.route_field, timetable, settings.offset
            )
        else:
            self._rules = WindowRules("all", np.array([[settings.window]]), settings.offset)
        self._patterns, pattern = np.unique(np.nan_to_num(self._rules.widths), axis=0, return_inverse=True)
        self._pattern_of_key = pattern.ravel()
        self._departures = len(timetable.stop) if timetable else 0
        self.withheld: Counter[str] = Counter()  # taps, by reason

    def days(self, progress: Progress) -> Iterator[CloakedDays]:
        """In order of time. The taps of a day that may not be complete yet wait for the next batch."""
        waiting: list[Taps] = []
        done, total = 0, max(1, len(self.source))
        # Each batch searches the whole timetable, so a large one makes larger batches worthwhile.
        for batch, until in self.source.batches(max(grouping.BATCH, self._departures)):
            taps = Taps.join([*waiting, self._jittered(batch)])
            del batch
            ready = taps.columns[_MOVED] < self._last_boundary(until - self.settings.jitter * MINUTE - 1)
            waiting, taps = [taps.take(~ready)], taps.take(ready)
            yield self._cloaked(taps, progress.part(done / total, (done + len(taps)) / total))
            done += len(taps)

    def _last_boundary(self, instant: float) -> float:
        """An instant up to this one that no window crosses: the start of a day that is not beside a clock change."""
        if math.isinf(instant):
            return instant
        days = np.arange(-9, 3, dtype=np.int64) + int(instant // DAY)
        starts = self.settings.clock.from_local(
            days * DAY + round((self._rules.starts[0] + self._rules.offset) * MINUTE)
        )
        plain = np.diff(starts) == DAY
        usable = starts[1:-1][plain[:-1] & plain[1:]]
        return float(max(usable[usable <= instant], default=-math.inf))

    def _jittered(self, taps: Taps) -> Taps:
        moved, reach = taps.instant, round(self.settings.jitter * MINUTE)
        if reach:
            tap, first = group(taps.person, moved)  # the copies of one tap move together
            moved = (
                moved + (self._meter.random_bits(len(first)) % np.uint64(2 * reach + 1)).astype(np.int64)[tap] - reach
            )
        return Taps({**taps.columns, _MOVED: moved})

    def _cloaked(self, taps: Taps, progress: Progress) -> CloakedDays:
        """A few places at a time, so that one very large day takes little more memory than its taps."""
        place, cell = self._places.of(taps), np.full(len(taps), -1, np.int32)
        size = len(taps) + self._departures
        batch_of_stop = place_batches(self._places.of_stop, size)
        tables: list[pd.DataFrame] = []
        for batch, rows in enumerate(batches(place_batches(place, size), progress)):
            departures = self._timetable.at(batch_of_stop == batch, taps.instant[rows]) if self._timetable else None
            usable, start, end = self._windows(taps.take(rows), departures)
            rows = rows[usable]
            table, own = self._count(taps.take(rows), place[rows], start, end, departures)
            rows, own = rows[own >= 0], own[own >= 0]
            self._places.note(taps, rows, own, self.settings.min_people)
            cell[rows] = own + sum(map(len, tables))
            tables.append(table)
        return CloakedDays(taps, pd.concat(tables, ignore_index=True), cell)

    def _windows(self, taps: Taps, departures: StopDepartures | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which taps get a window, and its start and end. Only public facts decide which windows there are."""
        settings, stop, route = self.settings, taps.stop, taps.codes(self.settings.route_field)
        key = self._rules.key(stop, route, len(self.source.stops))
        (start, end, wide_start, wide_end), has_window = self._lay(key, taps.columns[_MOVED])
        slot, first = group(stop, route, start)
        stop, route, key, has_window = stop[first], route[first], key[first], has_window[first]
        start, end, wide_start, wide_end = start[first], end[first], wide_start[first], wide_end[first]

        # The whole wide window is judged and widened. Were part of it left in narrow windows, a wide
        # record would be known to lie in the rest.
        if departures:
            regular = departures.regular(
                stop, route, wide_start, wide_end, settings.band.ceiling if settings.band else math.inf
            )
        else:
            minute = settings.clock.to_local(wide_start) % DAY / MINUTE
            regular = ~self._rules.near_an_end(key, minute, (wide_end - wide_start) / MINUTE)
        narrow = regular & has_window
        start, end = np.where(narrow, start, wide_start), np.where(narrow, end, wide_end)
        if not settings.widen_to:
            hidden = narrow
        elif departures:
            hidden = narrow | (departures.vehicles(np.arange(len(self.source.stops)), stop, route, start, end) > 1)
        else:
            floors = 0 if self._rules.floors is None else self._rules.floors[key]
            hidden = narrow | (regular & (end - start >= 2 * floors * MINUTE))
        whole = (start >= settings.period.first) & (end <= settings.period.last)
        for reason, slots in {
            "their route runs too seldom to have a window": ~hidden & ~has_window,
            "they are near a first or last service, or outside the hours of frequent service": ~hidden & has_window,
            "the period cuts their window short": hidden & ~whole,
        }.items():
            self.withheld[reason] += int(np.count_nonzero(slots[slot]))
        kept = (hidden & whole)[slot]
        return kept, start[slot[kept]], end[slot[kept]]

    def _lay(self, key: np.ndarray, instant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start and end of each tap's window and of the wide window around it, and whether it has a window."""
        settings, pattern = self.settings, self._pattern_of_key[key]
        days = local_days(instant, settings.clock)
        bounds, has_window = np.empty((4, len(key)), np.int64), np.zeros(len(key), bool)
        for rows in pd.Series(pattern).groupby(pattern).indices.values():
            widths = self._patterns[pattern[rows[0]]]
            windows = DailyWindows(
                tuple(np.where(widths > 0, widths, settings.widen_to or 60)), self._rules.offset, self._rules.starts
            )
            edges = windows.edges(days, settings.clock)
            wide = np.intersect1d(edges, windows.edges(days, settings.clock, settings.widen_to))
            window = window_of(edges, instant[rows])
            around = window_of(wide, edges)[window]
            bounds[:, rows] = edges[window], edges[window + 1], wide[around], wide[around + 1]
            has_window[rows] = (widths > 0)[windows.period(settings.clock.to_local(edges))][window]
        return bounds, has_window

    def _count(
        self, taps: Taps, place: np.ndarray, start: np.ndarray, end: np.ndarray, departures: StopDepartures | None
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The cells with enough people, and each tap's cell or −1. A cell is all that a published row shows."""
        settings = self.settings
        shown = [place, start, end, *map(taps.codes, settings.kept)]
        cell, first = group(*shown)
        people = distinct_people(cell, taps.person)
        chosen = people >= settings.min_people
        cell = np.where(chosen, np.cumsum(chosen) - 1, -1)[cell]
        self.withheld[f"fewer than {settings.min_people} {settings.counted} share their place and window"] += int(
            np.count_nonzero(cell < 0)
        )

        names = ["place", "start", "end", *range(len(settings.kept))]
        table = pd.DataFrame({name: column[first[chosen]] for name, column in zip(names, shown, strict=True)})
        table["people"] = people[chosen]
        if departures:
            # A kept route, or a window of its own, tells an onlooker the route: one cell then has its routes'.
            told = "route" in self._rules.by or settings.route_field in settings.kept or bool(settings.widen_to)
            route, owner = taps.codes(settings.route_field)[cell >= 0] * told, cell[cell >= 0]
            pairs = group(owner, route)[1]
            place, starts, ends = (table[name].to_numpy()[owner[pairs]] for name in names[:3])
            found = departures.vehicles(self._places.of_stop, place, route[pairs], starts, ends)
            table["vehicles"] = np.bincount(owner[pairs], found, len(table)).astype(np.int8)
        return table, cell
