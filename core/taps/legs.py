"""Follows each rider through the day: infers missing destinations, joins legs, and times and measures each trip."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..checks import positive
from ..errors import InputError
from ..geo.projection import metric_crs
from ..gtfs.timetable import ROUTE_FIELDS
from ..period import Period
from ..privacy.local_days import DAY
from ..privacy.lookups import Batch as AnyBatch
from ..privacy.lookups import owners
from ..privacy.riders import NEW_PERSON
from ..progress import Progress
from ..reading.clock import NO_TIME, Clock
from ..reading.columns import NO_PLACE, StopIds
from ..reading.place_list import geometry_of
from ..reading.records import Column
from ..reading.stand_in import refuse_stand_in
from ..reading.table import as_table
from . import route_lists
from .chains import NO_TAP, Taps, in_order, infer, leaders, service_days
from .columns import TextHashes
from .ends import Located
from .journeys import first_legs
from .leg_columns import NO_POSITION, EndTimes, Metres, in_metres
from .options import TripOptions
from .records import Batch, Trips
from .routes import NO_POINT
from .trip_source import TripSource

# The columns that are made here
END_KIND = "end kind"
RECORDED, INFERRED, UNKNOWN = range(3)
TRANSFER = "transfer"  # the stop at which the second leg began, or NO_PLACE
MINUTES, KM = "minutes", "km"  # both are NaN unless both are known

_MINUTE = 60_000
_READ = ("instant", "end_time", "xy", "end_xy", "route", "route_key")


@dataclass(frozen=True)
class Rules:
    """Public. It goes to where the batches are."""

    clock: Clock
    xy: np.ndarray  # of the stops, and NaN for NO_PLACE
    infers: bool
    routes: route_lists.RouteList | None
    transfer_minutes: float | None
    longest_minutes: float | None  # None where trips are not timed

    def follow(self, batch: AnyBatch) -> Batch:
        """A chain stays within one unit of the batch, so it never crosses from a protected day to the next."""
        rider, columns = owners(batch), {name: values for name, values in batch.columns.items() if name not in _READ}
        read, origin = batch.columns, batch.columns["origin"]
        destination = columns.setdefault("destination", np.full(len(rider), NO_PLACE, origin.dtype))
        start, time = in_metres(read["xy"]) if "xy" in read else self.xy[origin], read["instant"]
        end = in_metres(read["end_xy"]) if "end_xy" in read else self.xy[destination]
        kind = np.where((destination != NO_PLACE) | np.isfinite(end[:, 0]), RECORDED, UNKNOWN).astype(np.int8)
        arrival = read.get("end_time", np.full(len(rider), NO_TIME))
        # One date may serve both ends, also of a trip that runs past midnight.
        arrival = arrival + DAY * (arrival < time - DAY // 2)
        timed = (arrival >= time) & (arrival <= time + _MINUTE * (self.longest_minutes or 0))

        if self.infers or self.transfer_minutes:
            stop = origin if self.routes and self.routes.ordered else None
            taps = Taps(rider, time, service_days(self.clock, time), start, read.get("route"), stop)
            order = self._infer(taps, origin, columns, end, kind) if self.infers else in_order(taps)
        if self.transfer_minutes:
            route = read["route_key"][order] if "route_key" in read else np.zeros(len(order), np.int8)
            times, ends = (time[order], np.where(timed, arrival, time)[order]), (start[order], end[order])
            leads = leaders(taps, order, route)
            rows, begins = first_legs(rider[order], leads, times, ends, route, round(_MINUTE * self.transfer_minutes))
            rows, finishes = order[rows], np.roll(begins, -1)
            first, last = rows[begins], rows[finishes]
            columns = {name: values[last if name == "destination" else first] for name, values in columns.items()}
            columns[TRANSFER] = np.where(finishes, NO_PLACE, origin[np.roll(rows, -1)])[begins].astype(origin.dtype)
            start, time, end, arrival, timed, kind = (
                start[first],
                time[first],
                end[last],
                arrival[last],
                timed[last],
                kind[last],
            )
            rider = rider[first]
        sizes = np.bincount(rider, minlength=len(batch.sizes))
        if NEW_PERSON in columns:
            columns[NEW_PERSON] = np.zeros(len(rider), bool)
            columns[NEW_PERSON][np.cumsum(sizes) - sizes] = read[NEW_PERSON][np.cumsum(batch.sizes) - batch.sizes]
        if self.longest_minutes:
            minutes, km = (np.where(timed, arrival, time) - time) / _MINUTE, np.hypot(*(end - start).T) / 1000
            known = timed & (minutes <= self.longest_minutes) & np.isfinite(km) & (columns["destination"] != NO_PLACE)
            columns[MINUTES], columns[KM] = (np.where(known, each, np.nan).astype(np.float32) for each in (minutes, km))
        return Batch(sizes, batch.keys, columns | {END_KIND: kind})

    def _infer(
        self, taps: Taps, origin: np.ndarray, columns: dict[str, np.ndarray], end: np.ndarray, kind: np.ndarray
    ) -> np.ndarray:
        """Fills the destinations that were not recorded, with their `end` and `kind`. Returns the order of the taps."""
        found = infer(taps, self.routes.routes if self.routes else None)
        rows = np.flatnonzero((kind == UNKNOWN) & (found.tap != NO_TAP))
        destination = columns["destination"] = columns["destination"].copy()
        destination[rows], end[rows], kind[rows] = origin[found.tap[rows]], taps.xy[found.tap[rows]], INFERRED
        if self.routes:
            rows = rows[found.point[rows] != NO_POINT]
            destination[rows], end[rows] = (
                self.routes.place[found.point[rows]],
                self.routes.routes.xy[found.point[rows]],
            )
        return found.order


def follows_riders(options: TripOptions) -> bool:
    if (options.get("gtfs") or options.get("routes") is not None) and not options.get("infer_destinations"):
        raise InputError("GTFS and ROUTES serve to infer destinations. Set INFER_DESTINATIONS too, or leave them out.")
    return bool(options.get("infer_destinations") or options.get("end_time_field")) or (
        options.get("transfer_minutes") is not None
    )


class Legs:
    """Checks the options, and reads the public routes. With `timed`, an exit tap also gives a trip its end time."""

    def __init__(self, source: TripSource, options: TripOptions, clock: Clock, period: Period, *, timed: bool) -> None:
        table, stops, infers = source.table, source.stops, bool(options.get("infer_destinations"))
        wait, end_field = options.get("transfer_minutes"), options.get("end_time_field")
        wait = None if wait is None else float(positive("TRANSFER_MINUTES", wait, at_most=24 * 60))
        if (infers or wait) and not source.by_rider:
            raise InputError("INFER_DESTINATIONS and TRANSFER_MINUTES follow a rider's taps, so UNIT cannot be trip.")
        if not source.time_field:
            raise InputError("Inferred destinations, journeys and travel times need TIME_FIELD.")
        if end_field and source.paired:
            raise InputError("Trips end at their exit rows (TAP_FIELD) or at END_TIME_FIELD. Set one of the two.")
        if timed and not (end_field or source.paired):
            raise InputError("Travel times need END_TIME_FIELD, or exits in TAP_FIELD.")
        if timed and not (infers or source.has_destinations):
            raise InputError("Travel times need the destinations of trips, or INFER_DESTINATIONS.")
        self._source, self._timed, self._columns = source, timed, dict[str, Column]()
        xy, routes = np.full((len(stops), 2), np.nan), None
        named = options.get("route_field")
        route_field = table.field(named) if named else table.find(*ROUTE_FIELDS)
        if infers or timed or stops.layer.geometry is not None:
            crs = metric_crs(*geometry_of(stops.layer))
            xy, routes = route_lists.centres_in(stops, crs), _routes(source, options, route_field, crs)
            ends = zip(("xy", "end_xy"), source.ends, strict=True)
            self._columns |= {name: Metres(end.positions(), crs) for name, end in ends if isinstance(end, Located)}
        if routes and route_field:
            self._columns["route"] = StopIds(table, route_field, routes.listed, required=False)
        if wait and route_field:
            self._columns["route_key"] = TextHashes(table, route_field)
        if end_field:
            self._columns["end_time"] = EndTimes(table, end_field, clock, period)
        longest = source.longest_trip if end_field or source.paired else None
        self.rules = Rules(clock, np.vstack([xy, [np.nan, np.nan]]), infers, routes, wait, longest)

    @property
    def may_end_elsewhere(self) -> bool:
        """Whether a trip whose end is known can end in none of the places."""
        source = self._source
        in_no_zone = (source.places.of_stop[:-1] == len(source.places)).any()
        return bool(in_no_zone or (source.has_destinations and "xy" in self._columns))

    def read(
        self, period: Period, from_times: Mapping[str, Callable[[np.ndarray], np.ndarray]], progress: Progress
    ) -> Trips:
        """The legs as they were recorded. `followed` comes after they are divided into units."""
        of_exit = {"time": ("end_time", NO_TIME)} | ({"xy": ("end_xy", NO_POSITION)} if "xy" in self._columns else {})
        times = {**from_times, "instant": lambda instants: instants}
        return self._source.read(self.rules.clock, period, times, progress, more=self._columns, of_exit=of_exit)

    def followed(self, trips: Trips) -> Trips:
        batches = trips.batches.map(self.rules.follow)
        kinds = batches.sum(lambda batch: np.bincount(batch.columns[END_KIND], minlength=3))
        line = (
            f"Of {kinds.sum():,} {'journeys' if self.rules.transfer_minutes else 'trips'}, {kinds[RECORDED]:,} have a "
            f"recorded destination, {kinds[INFERRED]:,} an inferred one, and {kinds[UNKNOWN]:,} have none."
        )
        log, warnings = [*trips.log], [*trips.warnings]
        if self.rules.infers or self._source.has_destinations:
            (warnings if kinds[UNKNOWN] > kinds.sum() / 2 else log).append(line)
        if self._timed and (untimed := batches.sum(lambda each: np.isnan(each.columns[MINUTES]).sum(keepdims=True))[0]):
            (warnings if untimed > kinds.sum() / 2 else log).append(
                f"{untimed:,} of {kinds.sum():,} are in no travel time: they have no destination or no end time, or "
                f"they end before they start or after MAX_TRIP_MINUTES ({self.rules.longest_minutes:g})."
            )
        return replace(trips, batches=batches, log=log, warnings=warnings)


def _routes(source: TripSource, options: TripOptions, field: str | None, crs: str) -> route_lists.RouteList | None:
    feed, lines = options.get("gtfs"), options.get("routes")
    if feed and lines is not None:
        raise InputError("The routes come from GTFS or from ROUTES. Set one of the two.")
    if not feed and lines is None:
        return None
    if not field:
        raise InputError("GTFS and ROUTES need the route of each tap. Set ROUTE_FIELD.")
    if lines is None:
        return route_lists.of_feed(feed or "", source.found, crs)
    table = as_table(lines)
    refuse_stand_in(source.table, table, "ROUTES", person_field=source.person_field, private_fields=[source.time_field])
    return route_lists.of_lines(table, options.get("route_id_field"), field, source.found, crs)
