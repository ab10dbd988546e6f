"""Observed departures: a table of stop, route and time, or TIDES stop_visits."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError
from ..progress import Progress
from ..reading.clock import NO_TIME, Clock
from ..reading.labels import Labels
from ..reading.table import Table, fold
from ..reading.times import TimeReader
from ..reading.timestamps import DAY
from .calls import Calls, changes
from .performed import STATUS_FIELDS, look_up, out_of_service
from .stops import STOP_FIELDS, Stops
from .timetable import ROUTE_FIELDS, Timetable, assemble

_TIME_FIELDS = ("actual_departure_time", "departure_time", "departure", "time", "timestamp", "actual_arrival_time")
_RIDER_FIELDS = r"(smart_?)?(card|token|rider|passenger|customer|person)(_?(id|no|number|hash))?|transaction_id"
_LONGEST_SPAN = 3660 * DAY
_PLACEHOLDER_DATES = 3 * DAY  # programs give a bare time of day a date up to the first days of 1970


@dataclass(frozen=True)
class Observed:
    """Fields that are not named are found by their usual names."""

    table: Table
    stop_field: str | None = None
    route_field: str | None = None
    time_field: str | None = None
    trips: Table | None = None  # TIDES trips_performed or GTFS trips, for visits that name no route
    routes: frozenset[str] = frozenset()  # the ids in a feed, where NA may be the name of a route

    def timetable(
        self, stops: Stops | None, clock: Clock, day: int | None, log: list[str], progress: Progress
    ) -> tuple[Timetable, int]:
        """The departures, on `day` if it is given, and the instant that their seconds count from."""
        self._refuse_taps()
        rows, labels = self._read(stops, clock, progress.part(0, 0.7))
        listed = Stops.named(labels["stop"]) if stops is None else stops
        stop = labels["stop"].positions(listed.index(), "the stop list")[rows["stop"]]
        usable = (stop >= 0) & (rows["time"] != NO_TIME)
        if len(rows) and (rows["time"] == NO_TIME).all():
            raise InputError(f"No row of {self.table.name} has a time. Pick the field that holds it in TIME_FIELD.")
        if not usable.all():
            log.append(f"{np.count_nonzero(~usable):,} observed departures have no time or no known stop.")
        rows = rows.assign(stop=stop)[usable]
        self._refuse_merged_days(rows)
        if day is not None:
            rows = rows[clock.to_local(rows["time"].to_numpy()) // DAY == day]
            if rows.empty:
                raise InputError(f"{self.table.name} has no departure on DATE.")
        log.append(f"The windows rest on {len(rows):,} observed calls at stops.")
        origin = int(rows["time"].min()) // DAY * DAY if len(rows) else 0
        if len(rows) and rows["time"].max() - origin > _LONGEST_SPAN:
            raise InputError(f"The times in {self.table.name} span over ten years. Remove the strays, or set DATE.")
        trips, calls = self._calls(rows.assign(time=(rows["time"] - origin) // 1000), labels, listed, log)
        return assemble(listed, trips, calls, log, progress.part(0.7, 1)), origin

    def _refuse_taps(self) -> None:
        """Each rider would pass for a vehicle, and the band would publish the times of the first and the last."""
        for field in self.table.columns:
            if re.fullmatch(_RIDER_FIELDS, fold(field)):
                raise InputError(
                    f"OBSERVED must have a row for each vehicle at each stop. {self.table.name} has the field "
                    f"{field!r}, so its rows are riders' taps. Give vehicle records, or a GTFS timetable."
                )

    def _refuse_merged_days(self, rows: pd.DataFrame) -> None:
        """Several days' departures under one date would look like a frequent service."""
        dates = rows.loc[rows["date"] > 0, "date"].nunique() if "date" in rows else 0
        days = (rows["time"] // DAY).nunique()
        if dates > days + 1 or (rows["time"] < _PLACEHOLDER_DATES).any():
            raise InputError(
                f"The times in {self.table.name} do not carry the dates of their service. Remove the date from "
                "them, and name the field that holds the true one in DATE_FIELD."
            )

    def _field(self, parameter: str, given: str | None, usual: tuple[str, ...]) -> str:
        if found := given or self.table.find(*usual):
            return self.table.field(found)
        raise InputError(f"Set {parameter}: {self.table.name} has no field named like {usual[0]!r}.")

    def _read(self, stops: Stops | None, clock: Clock, progress: Progress) -> tuple[pd.DataFrame, dict[str, Labels]]:
        table = self.table
        trip = table.find("trip_id_performed", "trip_id")
        fields = {
            "stop": self._field("STOP_FIELD", self.stop_field, STOP_FIELDS[:-1]),
            "route_id": table.find(*ROUTE_FIELDS)
            if trip and not self.route_field
            else self._field("ROUTE_FIELD", self.route_field, ROUTE_FIELDS),
            "direction_id": table.find("direction_id", "direction"),
            "trip": trip,
            "date": table.find("service_date"),
            "pattern": table.find("pattern_id"),
            **{name: table.find(name) for name in STATUS_FIELDS},
        }
        listed = {"route_id": self.routes, "stop": frozenset(() if stops is None else stops.id_texts)}
        labels = {name: Labels(field, listed.get(name, ())) for name, field in fields.items() if field}
        main = self._field("TIME_FIELD", self.time_field, _TIME_FIELDS)
        readers = [TimeReader(table, f, clock) for f in dict.fromkeys([main, table.find("actual_arrival_time")]) if f]
        parts = []
        for chunk in table.chunks([*fields.values(), *(f for reader in readers for f in reader.fields)], progress):
            time = readers[0](chunk)
            for reader in readers[1:]:
                time = np.where(time == NO_TIME, reader(chunk), time)
            parts.append(pd.DataFrame({"time": time, **{name: read(chunk) for name, read in labels.items()}}))
            limits.STOP_TIMES.check(sum(map(len, parts)))
        rows = pd.concat(parts, ignore_index=True)
        for name in labels.keys() & STATUS_FIELDS:
            rows = rows[~out_of_service(labels[name].texts)[rows[name]]]
        return rows, labels

    def _calls(
        self, rows: pd.DataFrame, labels: dict[str, Labels], stops: Stops, log: list[str]
    ) -> tuple[pd.DataFrame, Calls]:
        """Rows that name no trip are each a trip of one call."""
        trip = np.arange(len(rows))
        if "trip" in labels:
            # Where no service date is given, the same trip id comes round again the next day.
            rows = rows.iloc[np.lexsort((rows["time"], rows.get("date", rows["trip"]), rows["trip"]))]
            new = changes(rows["trip"].to_numpy()) | (rows["trip"] == 0) | (rows["time"].diff() > 6 * 3600)
            trip = np.cumsum(np.asarray(new) | changes(rows.get("date", rows["trip"]).to_numpy())) - 1
        starts = changes(trip)
        ends = np.roll(starts, -1)
        stop = rows["stop"].to_numpy(np.int32)
        first = rows[starts]
        trips = pd.DataFrame(
            {
                name: labels[name].texts[first[name]] if name in labels else np.full(len(first), "", object)
                for name in ("route_id", "direction_id", "trip", "date", "pattern")
            },
            dtype=object,
        )
        termini = np.where(ends[starts], "", stops.id_texts[stop[starts]] + " to " + stops.id_texts[stop[ends]])
        trips, usable = self._with_routes(trips, termini, log)
        calls = Calls(trip, stop, rows["time"].to_numpy(np.int32), starts | ~ends, np.zeros(len(trip), np.uint8))
        return trips, calls.take(usable[trip])

    def _with_routes(self, trips: pd.DataFrame, termini: np.ndarray, log: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
        """The trips with their routes, and which of them count. A pattern or the two ends stand for a missing route."""
        in_service = np.ones(len(trips), bool)
        if self.trips is not None and (trips["trip"] != "").any():
            found = look_up(trips, self.trips, self.routes)
            in_service = found["in_service"].to_numpy()
            trips = trips.assign(**{name: _filled(trips[name], found[name]) for name in ("route_id", "direction_id")})
        trips = trips.assign(identified=trips["route_id"] != "")
        trips = trips.assign(route_id=_filled(trips["route_id"], _filled(trips["pattern"], termini)))
        has_route = (trips["route_id"] != "").to_numpy()
        if len(trips) and not has_route.any():
            raise InputError(f"No trip in {self.table.name} has a route. Set ROUTE_FIELD, TRIPS or GTFS.")
        for reason, left_out in {"were not in service": ~in_service, "have no route": in_service & ~has_route}.items():
            if left_out.any():
                log.append(f"{np.count_nonzero(left_out):,} observed trips were left out: they {reason}.")
        return trips, in_service & has_route


def _filled(texts: pd.Series, others: pd.Series | np.ndarray) -> pd.Series:
    return texts.where(texts != "", others)
