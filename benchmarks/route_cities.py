"""Bus networks with their taps, for route loads. Line 2r is route r in direction 0, and line 2r + 1 is its way back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

LINK = ["route_id", "direction_id", "from_stop_id", "to_stop_id"]
FIELDS = {
    "route_field": "route_id",
    "person_field": "card_id",
    "origin_field": "tap_on_stop",
    "time_field": "tap_on_time",
    "destination_field": "tap_off_stop",
}
_MONDAY = np.datetime64("2026-03-02T00:00:00")
_HOP = 90  # seconds


@dataclass(frozen=True)
class RouteCity:
    """`trips` has `card`, `line`, `time`, and the places `on` and `off` along the line."""

    degrees: np.ndarray  # of the stops
    routes: list[np.ndarray]  # rows of the stops
    headways: np.ndarray  # minutes
    trips: pd.DataFrame

    @cached_property
    def lines(self) -> list[np.ndarray]:
        return [route[::step] for route in self.routes for step in (1, -1)]

    @cached_property
    def _first(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.lines)])

    def _place(self, end: str) -> np.ndarray:
        return self._first[self.trips["line"]] + self.trips[end].to_numpy()

    @cached_property
    def taps(self) -> pd.DataFrame:
        stops, trips = np.concatenate(self.lines), self.trips
        ends = {f"tap_{end}_stop": stops[self._place(end)] for end in ("on", "off")}
        line = {"route_id": trips["line"] // 2, "direction_id": trips["line"] % 2}
        return pd.DataFrame({"card_id": trips["card"], "tap_on_time": trips["time"], **line, **ends})

    @cached_property
    def loads(self) -> pd.DataFrame:
        """The true passengers of each link, with a column for each hour of boarding."""
        stops, hour = np.concatenate(self.lines), self.trips["time"].dt.hour.to_numpy()
        ons, offs = (np.bincount(24 * self._place(end) + hour, minlength=24 * len(stops)) for end in ("on", "off"))
        line = np.repeat(np.arange(len(self.lines)), np.diff(self._first))
        ids = pd.MultiIndex.from_arrays([x.astype(str) for x in (line // 2, line % 2, stops, np.roll(stops, -1))])
        return pd.DataFrame((ons - offs).reshape(-1, 24).cumsum(axis=0), ids)[line == np.roll(line, -1)]

    @cached_property
    def feed(self) -> dict[str, pd.DataFrame]:
        """Buses run evenly from 05:00 to 24:00, so the timetable tells nothing of the peaks."""
        clock = np.array([f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(0, 30 * 3600, 30)], object)
        trips, calls = [], []
        for line, stops in enumerate(self.lines):
            starts = np.arange(5 * 3600, 24 * 3600, 60 * int(self.headways[line // 2]))
            ids, sequence = 1000 * line + np.arange(len(starts)), np.arange(len(stops))
            trips.append(pd.DataFrame({"trip_id": ids, "route_id": line // 2, "direction_id": line % 2}))
            times = clock[(starts[:, None] + _HOP * sequence).ravel() // 30]
            own = {"stop_id": np.tile(stops, len(ids)), "stop_sequence": np.tile(sequence, len(ids))}
            calls.append(pd.DataFrame({"trip_id": np.repeat(ids, len(stops)), "departure_time": times, **own}))
        days = dict.fromkeys(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"), 1)
        return {
            "agency": pd.DataFrame({"agency_timezone": ["Etc/UTC"]}),
            "calendar": pd.DataFrame([{"service_id": "all", **days, "start_date": 20150101, "end_date": 20261231}]),
            "stops": pd.DataFrame(self.degrees, columns=["stop_lon", "stop_lat"]).reset_index(names="stop_id"),
            "trips": pd.concat(trips, ignore_index=True).assign(service_id="all"),
            "stop_times": pd.concat(calls, ignore_index=True),
        }

    def with_crowd(self, people: int, line: int, on: int, off: int, hour: int) -> "RouteCity":
        """People who make no other trip ride together on the first day."""
        time = self.trips["time"].min().normalize() + pd.Timedelta(hours=hour, minutes=30)
        crowd = pd.DataFrame({"card": -1 - np.arange(people), "line": line, "on": on, "off": off, "time": time})
        return replace(self, trips=pd.concat([self.trips, crowd], ignore_index=True))


def generated(trips: int, routes: int, days: int, seed: int = 0) -> RouteCity:
    """About that many trips. Routes wander over a grid and share its stops, and most riders come back the same day."""
    rng, side = np.random.default_rng(seed), max(12, round(5 * routes**0.5))
    appeal, paths = rng.lognormal(0, 1.3, side * side), []
    for _ in range(routes):
        steps = rng.permutation(np.repeat([0, 1], rng.integers(side // 5 + 2, min(side, 45), 2)))
        x, y = (np.cumsum(np.append(0, steps == axis)) for axis in (0, 1))
        x, y = (along + rng.integers(side - along[-1]) for along in (x, y))
        paths.append(side * (x if rng.random() < 0.5 else side - 1 - x) + y)
    use = rng.lognormal(0, 1, routes)
    commuters = rng.beta(3, 3, routes)  # their share
    a_day = 0.35 * 1.8
    riders = round(trips / (1.8 if days == 1 else a_day * days))
    route = np.sort(rng.choice(routes, riders, p=use / use.sum()))
    home, work = np.zeros((2, riders), np.int16)
    for number, path in enumerate(paths):
        own = slice(*np.searchsorted(route, [number, number + 1]))
        weights = appeal[path] * rng.lognormal(0, 0.6, (2, len(path)))
        gaps = np.abs(np.subtract.outer(*2 * [np.arange(len(path))]))
        odds = (np.outer(weights[0] ** 0.7, weights[1]) * (gaps > 0) * np.exp(-gaps / 20)).ravel()
        home[own], work[own] = np.divmod(rng.choice(len(odds), own.stop - own.start, p=odds / odds.sum()), len(path))
    commutes = rng.random(riders) < commuters[route]
    often = 1 if days == 1 else np.where(commutes, rng.beta(3, 2.5, riders), rng.beta(1, 5.5, riders))
    travelling = [np.flatnonzero(rng.random(riders) < often) for _ in range(days)]
    rider, day = np.concatenate(travelling), np.repeat(np.arange(days), list(map(len, travelling)))
    usual = (rng.normal(7.7, 0.5, routes)[route] + rng.normal(0, 0.9, riders))[rider] + rng.normal(0, 0.2, len(rider))
    out = np.where(commutes[rider], usual, rng.uniform(6, 19, len(rider)))
    back = out + np.where(commutes[rider], rng.normal(9.3, 1, len(rider)), rng.uniform(1, 5, len(rider)))
    returns = rng.random(len(rider)) < 0.8
    on, off = (np.append(a[rider], b[rider[returns]]) for a, b in ((home, work), (work, home)))
    rider, hours = np.append(rider, rider[returns]), np.append(24 * day + out, (24 * day + back)[returns])
    backwards, last = off < on, np.array(list(map(len, paths)), np.int16)[route[rider]] - 1
    ends = {name: np.where(backwards, last - end, end) for name, end in (("on", on), ("off", off))}
    time = _MONDAY + (3600 * hours).astype("m8[s]")
    table = pd.DataFrame({"card": rider, "line": 2 * route[rider] + backwards, "time": time, **ends})
    degrees = 0.004 * np.column_stack(np.divmod(np.arange(side * side), side)) + [10, 0]
    return RouteCity(degrees, paths, np.clip(25 / use**0.5, 8, 60), table)


def in_corridors(taps: pd.DataFrame, stops: pd.DataFrame, routes: int = 5) -> RouteCity:
    """Real riders on invented routes: a trip takes the route of its origin's strip of the city, east or west."""
    degrees, ids = stops[["longitude", "latitude"]].to_numpy(), pd.Index(stops["stop_id"])
    origin, destination = (ids.get_indexer(taps[f"tap_{end}_stop"]) for end in ("on", "off"))
    strip = pd.qcut(degrees[:, 1], routes, labels=False)
    paths = [own[np.argsort(degrees[own, 0])] for own in (np.flatnonzero(strip == route) for route in range(routes))]
    place = np.array([np.abs(degrees[:, :1] - degrees[path, 0]).argmin(axis=1) for path in paths])
    route = strip[origin]
    on, off, last = place[route, origin], place[route, destination], np.array(list(map(len, paths)))[route] - 1
    ends = {name: np.where(off < on, last - end, end) for name, end in (("on", on), ("off", off))}
    time = pd.to_datetime(taps["tap_on_time"])
    table = pd.DataFrame({"card": taps["card_id"], "line": 2 * route + (off < on), "time": time, **ends})
    return RouteCity(degrees, paths, np.full(routes, 10), table[(on != off) & (origin >= 0) & (destination >= 0)])
