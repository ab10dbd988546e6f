"""A GTFS feed's trips and calendar, and from them the timetable of any days."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError
from ..progress import Progress
from ..reading.clock import Clock
from ..reading.ids import IdIndex, plain_ids, unique_ids
from .calendar import Calendar, date_text
from .calls import Calls, expand, read_calls, read_frequencies
from .feed import Feed, FeedSource, read_texts
from .stops import Stops
from .timetable import Timetable, assemble
from .values import BLANK


class Schedule:
    """Reads the small files at once. stop_times.txt waits until the days are known."""

    def __init__(self, source: FeedSource, zone: str | None = None) -> None:
        self.feed = feed = Feed(source)
        self.clock, self.stops = Clock(feed.zone() or zone), Stops.of_feed(feed)
        with feed.table("trips") as table:
            self.trips = read_texts(table, ["trip_id", "route_id", "service_id"], ["direction_id", "shape_id"])
            self._trip_ids = unique_ids(self.trips["trip_id"])
        self.trips["direction_id"] = plain_ids(self.trips["direction_id"])
        self.route_ids = frozenset(self.trips["route_id"].unique())
        self.trips["service"], services = pd.factorize(self.trips["service_id"])
        self.calendar = Calendar(feed, pd.Index(services, dtype=object))
        self._frequencies = read_frequencies(feed, IdIndex(self._trip_ids))
        self._undated = self._check_undated_trips()

    def _check_undated_trips(self) -> list[str]:
        """Lines for the log. Without these trips, the rest would look less frequent than they are."""
        undated = self.trips["service_id"][self.calendar.unlisted()[self.trips["service"]]]
        finding = (
            f"{len(undated):,} of {len(self.trips):,} trips have a service_id that is in neither calendar.txt nor "
            f"calendar_dates.txt, such as {', '.join(map(repr, undated.unique()[:3]))}"
        )
        if len(undated) > len(self.trips) / 2:
            raise InputError(f"trips.txt: {finding}. Check for lost leading zeros, or a missing file.")
        return [f"{finding}. They were left out."] if len(undated) else []

    def service_day(self, day: int | None) -> int | None:
        """`day` if it has service, or by default the busiest. None for a feed with no trips."""
        if self.trips.empty:
            return None
        runs = np.ones(len(self.trips))
        templates = self._frequencies.groupby("trip")["runs"].sum()
        runs[templates.index] = templates
        chosen = self.calendar.busiest(np.bincount(self.trips["service"], runs)) if day is None else day
        if chosen is None or not self.calendar.running(chosen).any():
            when = "any date" if day is None else f"DATE {date_text(day)}"
            raise InputError(f"The GTFS feed has no service on {when}. Its calendar runs {self.calendar.span()}.")
        return chosen

    def timetable(self, days: Iterable[int] | None, log: list[str], progress: Progress) -> Timetable:
        """The departures of every trip that runs on any of these days. None stands for all days."""
        trips, calls = self.calls(days, log, progress.part(0, 0.8))
        return assemble(self.stops, trips, calls, log, progress.part(0.8, 1))

    def calls(self, days: Iterable[int] | None, log: list[str], progress: Progress) -> tuple[pd.DataFrame, Calls]:
        """Those trips' calls, and the row of trips.txt for each trip number in them."""
        log.extend(self._undated)
        wanted = ~self.calendar.unlisted()[self.trips["service"]] & (days is None)
        for day in days or ():
            wanted |= self.calendar.running(day)[self.trips["service"]]
        frequencies = self._frequencies[wanted[self._frequencies["trip"]]]
        limits.FREQUENCY_TRIPS.check(frequencies["runs"].sum())
        trips, stops = IdIndex(self._trip_ids), self.stops.index()
        with self.feed.table("stop_times") as table:
            calls = read_calls(table, trips, wanted, stops, progress)
            stops.refuse_if_mostly_unknown("stop_id")
            if trips.unknown > trips.seen / 2:
                raise InputError("most values of 'trip_id' are not in trips.txt. Check for lost leading zeros.")
            if np.count_nonzero(calls.time == BLANK) > len(calls.time) / 2:
                raise InputError("most calls have no time. Each trip needs one at its first and last stops.")
        usable = (calls.stop >= 0) & (calls.time != BLANK)
        if left_out := trips.unknown + np.count_nonzero(~usable):
            log.append(f"{left_out:,} stop times were left out: they have no known trip, stop or time.")
            calls = calls.take(usable)
        calls, copied = expand(calls, frequencies, len(self.trips))
        return self.trips.iloc[copied], calls

    def route_names(self) -> dict[str, str]:
        if "routes" not in self.feed:
            return {}
        with self.feed.table("routes") as table:
            routes = read_texts(table, ["route_id"], ["route_short_name", "route_long_name"])
        return {route: short or long for route, short, long in routes.to_numpy()}


def open_schedule(source: FeedSource | None, clock: Clock) -> tuple[Schedule | None, Clock]:
    """A feed, if there is one, and the clock for records that go with it. Either lends its zone to the other."""
    if source is None:
        return None, clock
    schedule = Schedule(source, clock.zone)
    return schedule, replace(clock, zone=clock.zone or schedule.clock.zone)
