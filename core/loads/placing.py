"""Finds where on the network a record lies. A record's place depends on that record alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..geo.ranges import ranges
from ..reading.columns import StopIds
from ..reading.ids import IdIndex, plain_id, text_codes
from ..reading.left_out import LeftOut
from ..reading.place_list import Places
from ..reading.records import Column
from ..reading.table import Table
from ..result import Layer
from .network import Network

_TRIP_FIELDS = ("trip_id", "trip_id_scheduled", "trip_id_performed")
_FAR = 1 << 13  # more hops than any ride has


class Choices:
    """What a record says of its vehicle is a *choice* of patterns. Choices are numbered: routes, lines, patterns.

    A record may name the station, or another of its platforms. A hop with the very stop that it names comes first.
    """

    def __init__(self, network: Network) -> None:
        hops, route = network.hops, network.lines["route"].to_numpy()
        self._pattern, line = hops["pattern"].to_numpy(), hops["line"].to_numpy()
        self.first_line, self.first_pattern = int(route[-1]) + 1, int(route[-1]) + 1 + len(route)
        self.of_hop = np.array([route[line], self.first_line + line, self.first_pattern + self._pattern], np.int64)
        self.route = np.zeros(self.of_hop.max() + 1, np.int64)
        self.route[self.of_hop] = route[line]
        self._stations = np.append(network.stops.stations(), len(network.stops)).astype(np.int64)
        first_lap = np.flatnonzero(hops["lap"] == 0)
        self._ahead = hops.groupby("pattern").cumcount(ascending=False).to_numpy() + 1
        self._at = {}
        for end in ("start", "end"):
            keys = (self.of_hop[:, first_lap] << 32 | self._stations[hops[end].to_numpy()[first_lap]]).ravel()
            order = np.argsort(keys, kind="stable")
            self._at[end] = keys[order], np.tile(first_lap, 3)[order]
        self.stops = {end: hops[end].to_numpy(np.int64) for end in ("start", "end")}
        places = self.stops["end"], self._stations[self.stops["end"]]
        self._exits = [np.append(np.sort(place << 32 | np.arange(len(hops))), -1) for place in places]

    def hops_at(self, choice: np.ndarray, stop: np.ndarray, end: str) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a record and a hop of its choice that has its stop as the "start" or the "end"."""
        (keys, hops), wanted = self._at[end], choice.astype(np.int64) << 32 | self._stations[stop]
        first = np.searchsorted(keys, wanted)
        sizes = np.searchsorted(keys, wanted, "right") - first
        return np.repeat(np.arange(len(wanted)), sizes), hops[ranges(first, sizes)]

    def rides(self, choice: np.ndarray, origin: np.ndarray, destination: np.ndarray, lot: np.ndarray) -> np.ndarray:
        """[first or last hop, trip] of the shortest ride between the stops, or −1 for an end that is not on the route.

        Where a trip fits several rides equally well, its `lot` picks one. With no exit, the chance of each goes with
        the stops that lie ahead.
        """
        trip, first = self.hops_at(choice, origin, "start")
        stop = destination[trip]
        last = self._next(self._exits[0], stop, first)
        other = np.flatnonzero((last < 0) & (stop >= 0))
        last[other] = self._next(self._exits[1], self._stations[stop[other]], first[other])
        last[self._stations[stop] == self._stations[origin[trip]]] = -1
        lots = pd.util.hash_array(lot[trip] + first.astype(np.uint64), categorize=False) / 2.0**64
        drawn = ((_FAR - 1) * (1 - lots ** np.where(last < 0, 1 / self._ahead[first], 1))).astype(np.int64)
        misfit = (self.stops["start"][first] != origin[trip]) + np.where(last < 0, 4, self.stops["end"][last] != stop)
        length = np.minimum(last - first, _FAR - 1) * (last >= 0)
        best = least(trip, (misfit * _FAR + length) * _FAR + drawn)
        hops = np.full((2, len(choice)), -1, np.int32)
        hops[:, trip[best]] = first[best], last[best]
        return hops

    def _next(self, exits: np.ndarray, place: np.ndarray, first: np.ndarray) -> np.ndarray:
        """The hop of the same pattern, from the `first` on, that ends at each place, or −1."""
        found = exits[np.searchsorted(exits[:-1], place.astype(np.int64) << 32 | first)]
        last = np.where(found >> 32 == place, found & 0xFFFFFFFF, -1)
        return np.where(self._pattern[last] == self._pattern[first], last, -1)


def least(record: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Of pairs that are in order of record, the first that has its record's least cost."""
    if not len(record):
        return record
    starts = np.flatnonzero(np.diff(record, prepend=-1))
    return np.minimum.reduceat(cost.astype(np.int64) << 32 | np.arange(len(record)), starts) & 0xFFFFFFFF


@dataclass(frozen=True)
class RouteFields:
    route: str | None
    direction: str | None
    trip: str | None

    @classmethod
    def of(cls, table: Table, route: str | None, direction: str | None, *, counters: bool) -> "RouteFields":
        """Among taps, a `trip_id` is often the rider's trip, so it is used only where there is no route."""
        route = table.field(route) if route else table.find("route_id")
        trip = table.find(*_TRIP_FIELDS) if counters or not route else None
        if not (route or trip):
            raise InputError("Set ROUTE_FIELD to the field that has the route_id of the GTFS feed.")
        return cls(route, table.field(direction) if direction else table.find("direction_id"), trip)


class Vehicles(Column):
    """Each record's choice: the pattern of its trip, else its line, else its route, or −1."""

    noted = ("_routes",)

    def __init__(self, table: Table, fields: RouteFields, network: Network, choices: Choices) -> None:
        self._named, self._route_of = fields, choices.route
        self.fields = [fields.route, fields.direction, fields.trip]
        lines = network.lines
        routes = Places(Layer(lines[["route_id"]].drop_duplicates()), "route_id", "route")
        self._routes = StopIds(table, fields.route, routes, required=False) if fields.route else None
        self._directions = pd.Index(lines["direction_id"].unique(), dtype=object)
        self._lines = np.tile(np.append(np.arange(len(routes)), -1)[:, None], len(self._directions) + 1)
        direction = self._directions.get_indexer(pd.Index(lines["direction_id"]))
        self._lines[lines["route"], direction] = choices.first_line + np.arange(len(lines))
        self._trips = IdIndex(network.trip_patterns.index.to_numpy(object)) if fields.trip else None
        self._patterns = np.append(choices.first_pattern + network.trip_patterns.to_numpy(), -1)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        choice = route = self._routes.read(chunk, left_out) if self._routes else np.full(len(chunk), -1)
        if self._named.direction:
            codes, values = text_codes(chunk[self._named.direction])
            choice = self._lines[route, self._directions.get_indexer(pd.Index(map(plain_id, values)))[codes]]
        if self._trips:
            pattern = self._patterns[self._trips.positions(chunk[self._named.trip], faults=left_out.faults)]
            choice = np.where((pattern >= 0) & ((route < 0) | (self._route_of[pattern] == route)), pattern, choice)
        return choice.astype(np.int32)

    def refuse_misfit(self, left_out: LeftOut) -> None:
        if self._routes:
            self._routes.refuse_misfit(left_out)

    def warnings(self) -> list[str]:
        return self._routes.warnings() if self._routes else []
