"""What a timetable says about the windows of some taps: how many vehicles left, and whether service was under way."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..gtfs.calendar import date_text, day_origin
from ..gtfs.calls import changes
from ..gtfs.gaps import GroupedGaps, gaps
from ..gtfs.schedule import Schedule
from ..period import Period
from ..progress import Progress
from ..reading.ids import IdIndex
from ..reading.timestamps import DAY
from ..taps.grouping import group
from ..taps.source import TapSource
from ..taps.windows import local_days


class Departures:
    """The feed's departures on the taps' days, under the taps' own numbers for stops and routes."""

    def __init__(
        self, schedule: Schedule, taps: TapSource, route_field: str | None, period: Period, progress: Progress
    ) -> None:
        self.log: list[str] = []
        self._clock, calendar = schedule.clock, schedule.calendar
        midnights = np.array(sorted(taps.store.days), np.int64) * DAY
        days = local_days(np.append(midnights, midnights + DAY - 1), schedule.clock)
        self._running = {day: calendar.running(day) for day in _and_neighbours(days)}
        if len(days) and not any(self._running[day].any() for day in np.append(days, days - 1).tolist()):
            first, last = date_text(min(taps.store.days)), date_text(max(taps.store.days))
            raise InputError(
                f"The GTFS feed has no service on the records' days ({first} to {last}). "
                f"Its calendar runs {calendar.span()}. Use the feed that was in force then."
            )
        # The trips that are read together settle one another's directions, so the taps must not pick them.
        declared = period.start is not None and period.end is not None
        read = range(int(period.first) // DAY - 2, int(period.last) // DAY + 3) if declared else None
        self._timetable = timetable = schedule.timetable(read, self.log, progress)

        # Taps may name a platform or its station, so a departure counts for both.
        feed, used = schedule.stops, np.append(taps.stop_sizes > 0, False)
        own = feed.positions(taps.stops.index())
        parent = taps.stops.index().positions(feed.layer.table["parent_station"])
        if len(taps) and not (used[own] | used[parent]).any():
            raise InputError(f"No stop of the records is in the GTFS feed, with ids like {list(feed.id_texts[:5])}.")
        rows = [np.flatnonzero(used[stop][timetable.stop]).astype(np.int32) for stop in (own, parent)]
        self._row = np.concatenate(rows)
        self.stop = np.append(own[timetable.stop[rows[0]]], parent[timetable.stop[rows[1]]])
        self._service = timetable.trips["service"].to_numpy(np.int32)[timetable.trip[self._row]]
        routes = IdIndex(schedule.trips["route_id"].unique().astype(object))
        label = np.full(len(routes.ids) + 1, -1, np.int32)
        if route_field:
            found = taps.labels[route_field].positions(routes, "the GTFS feed")
            label[found] = np.arange(len(found))
        self._route = label[routes.positions(timetable.lines["route_id"])][timetable.series_line]

    def routes_at_stops(self) -> tuple[np.ndarray, pd.Series]:
        """Pairs of a stop and the id of a route that leaves from it."""
        timetable, series = self._timetable, self._timetable.series[self._row]
        rows = changes(series) | changes(self.stop)
        return self.stop[rows], timetable.lines["route_id"].iloc[timetable.series_line[series[rows]]]

    def at(self, stops: np.ndarray, instants: np.ndarray) -> "StopDepartures":
        """The departures from the stops where `stops` is true, on and around the days of these instants."""
        origins: dict[bytes, list[int]] = defaultdict(list)  # by the services that run
        for day in _and_neighbours(local_days(instants, self._clock)):
            origins[self._running[day].tobytes()].append(day_origin(day, self._clock))
        days = [(np.frombuffer(running, bool), same) for running, same in origins.items() if any(running)]
        runs = np.any([running for running, _ in days], axis=0)[self._service] if days else False
        chosen = np.flatnonzero(stops[self.stop] & runs)
        timetable, rows = self._timetable, self._row[chosen]
        series, time, trip = timetable.series[rows], timetable.time[rows], timetable.trip[rows]
        return StopDepartures(self.stop[chosen], self._route[series], series, time, trip, self._service[chosen], days)


def _and_neighbours(days: np.ndarray) -> list[int]:
    """Service runs past midnight, and jitter and wide windows reach into the next day."""
    return sorted({day + step for day in days.tolist() for step in range(-2, 3)})


@dataclass(frozen=True)
class StopDepartures:
    """In a query, route 0 stands for all routes together."""

    stop: np.ndarray
    route: np.ndarray
    series: np.ndarray
    time: np.ndarray
    trip: np.ndarray
    service: np.ndarray
    days: list[tuple[np.ndarray, list[int]]]  # the services that run, and the origins of the days that they do

    def regular(
        self, stop: np.ndarray, route: np.ndarray, start: np.ndarray, end: np.ndarray, longest_headway: float
    ) -> np.ndarray:
        """Whether each window lies within the hours of service, and holds no first or last departure.

        A line has no hours of service at a stop on a day when its median gap there is over `longest_headway` minutes.
        """
        in_service, has_end = np.zeros((2, len(stop)), bool)
        for by_route, rows, spans in self._search(self.stop, stop, route, start, end):
            series, distinct = group(self.stop[rows], self.series[rows] * by_route)
            order = np.argsort(series, kind="stable")
            first, last = np.empty((2, len(rows)), np.int32)
            series = series[order]
            between = gaps(series, self.time[rows][order])
            headway = GroupedGaps(series[~between.last], between.seconds[~between.last], len(distinct)).quantile(0.5)
            sparse = (headway > 60 * longest_headway)[series]
            first[order], last[order] = between.first | sparse, between.last | sparse
            under_way, ends = np.append(0, np.cumsum(first - last)), np.append(0, np.cumsum(first | last))
            for asked, low, high in spans:
                in_service[asked] |= under_way[low] > 0
                has_end[asked] |= ends[high] > ends[low]
        return in_service & ~has_end

    def vehicles(
        self, place_of_stop: np.ndarray, place: np.ndarray, route: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> np.ndarray:
        """How many trips leave each place in each window, counted up to two."""
        count = np.zeros(len(place), np.int64)
        for _, rows, spans in self._search(place_of_stop[self.stop], place, route, start, end):
            # One trip may call at several stops of a cell, and a feed may list one trip twice.
            trip = self.trip[rows]
            copy = ~changes(self.series[rows]) & ~changes(self.time[rows])
            others = np.append(0, np.cumsum(changes(trip) & ~copy))
            for asked, low, high in spans:
                count[asked] += (high > low) * (1 + (others[high] > others[np.minimum(low + 1, high)]))
        return np.minimum(count, 2)

    def _search(
        self, own_place: np.ndarray, place: np.ndarray, route: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> Iterator[tuple[bool, np.ndarray, list[tuple[np.ndarray, np.ndarray, np.ndarray]]]]:
        """For each kind of day: its departures by place and time, and the range of them that each query covers."""
        for by_route in (False, True):
            queries = np.flatnonzero((route > 0) == by_route)
            if not (queries.size and self.time.size):
                continue
            places, routes = np.append(own_place, place[queries]), np.append(self.route * by_route, route[queries])
            keys = group(places, routes)[0] << 32
            own, wanted = keys[: len(own_place)] | self.time, keys[len(own_place) :]
            order, latest = np.argsort(own), int(self.time.max()) + 1
            by_start = np.argsort(start[queries])
            queries, wanted = queries[by_start], wanted[by_start]
            starts, ends, longest = start[queries], end[queries], (end - start).max()
            for running, origins in self.days:
                rows = order[running[self.service[order]]]
                times, spans = own[rows], []
                for origin in origins:
                    near = slice(*np.searchsorted(starts, [origin - longest, origin + 1000 * latest]))
                    seconds = (np.clip(-((origin - edge[near]) // 1000), 0, latest) for edge in (starts, ends))
                    spans.append((queries[near], *(np.searchsorted(times, wanted[near] + s) for s in seconds)))
                yield by_route, rows, spans
