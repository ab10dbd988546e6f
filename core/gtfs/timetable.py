"""Departures, sorted into the series that a waiting rider sees."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..geo.ranges import ranges
from ..progress import Progress
from .calls import Calls, changes
from .stops import Stops

ROUTE_FIELDS = ("route_id", "route", "line_id", "line")


@dataclass(frozen=True)
class Timetable:
    """A line is a route in one direction. A series is a line at one station, and on a loop, one pass of it."""

    stops: Stops
    lines: pd.DataFrame  # route_id, direction_id
    trips: pd.DataFrame  # line, path, and the columns that were given
    paths: list[np.ndarray]  # the stops along each path
    series_line: np.ndarray
    # One value for each departure, in order of series and time:
    series: np.ndarray
    time: np.ndarray  # seconds
    stop: np.ndarray
    trip: np.ndarray


@dataclass(frozen=True)
class Paths:
    """The distinct orders of stops that trips follow. The few paths settle the lines of all those trips."""

    lines: pd.DataFrame  # route_id, direction_id
    trips: pd.DataFrame  # line, path, and the columns that were given
    stops: list[np.ndarray]
    line: np.ndarray
    calls: Calls  # its trip numbers are rows of `trips`
    position: np.ndarray  # of each call in its path


def find_paths(stops: Stops, trips: pd.DataFrame, calls: Calls, log: list[str]) -> Paths:
    """`trips` has `route_id` and `direction_id` ("" if unknown), and a row for each trip number in `calls`."""
    calls = _without_repeats(calls)
    first = np.flatnonzero(changes(calls.trip))
    sizes = np.diff(first, append=len(calls.trip))
    trips = trips.iloc[calls.trip[first]].reset_index(drop=True)
    position = ranges(0, sizes)
    kind = trips.groupby(["route_id", "direction_id"], sort=False).ngroup().to_numpy()
    mixed = pd.util.hash_array(position << 32 | calls.stop, categorize=False)
    path = pd.factorize(np.add.reduceat(mixed, first) + kind.astype(np.uint64))[0]
    del mixed

    example = np.unique(path, return_index=True)[1]
    paths = [
        calls.stop[start : start + size].copy() for start, size in zip(first[example], sizes[example], strict=True)
    ]
    named = trips.iloc[example][["route_id", "direction_id"]].reset_index(drop=True)
    _infer_directions(named, paths, np.bincount(path), stops, log)
    grouped = named.groupby(["route_id", "direction_id"])
    line, lines = grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False).astype(object)
    calls = calls._replace(trip=np.repeat(np.arange(len(first), dtype=np.int32), sizes))
    return Paths(lines, trips.assign(line=line[path], path=path), paths, line, calls, position)


def assemble(stops: Stops, trips: pd.DataFrame, calls: Calls, log: list[str], progress: Progress) -> Timetable:
    """Takes what `find_paths` does."""
    paths = find_paths(stops, trips, calls, log)
    calls, sizes = paths.calls, np.array([len(path) for path in paths.stops], np.int64)
    path_stops = np.concatenate([calls.stop[:0], *paths.stops])
    progress(0.2)
    # With no direction to go by, a station's platforms may face opposite ways, so each stays apart.
    directed = np.repeat(paths.lines["direction_id"].to_numpy(object)[paths.line] != "", sizes)
    stations = np.where(directed, stops.stations()[path_stops], path_stops)
    path_series, series_line = _series(paths.line, sizes, stations, path_stops)
    progress(0.4)

    series = path_series[(np.cumsum(sizes) - sizes)[paths.trips["path"].to_numpy()][calls.trip] + paths.position]
    rows = np.flatnonzero(calls.boards)
    key = series[rows].astype(np.int64) << 32 | calls.time[rows]
    progress(0.5)
    rows = rows[np.argsort(key)]
    progress(0.9)
    departures = (column[rows] for column in (series, calls.time, calls.stop, calls.trip))
    return Timetable(stops, paths.lines, paths.trips, paths.stops, series_line, *departures)


def _without_repeats(calls: Calls) -> Calls:
    """Rows of one trip that follow one another at one stop are one call, which ends with the last of them."""
    starts = changes(calls.trip) | changes(calls.stop)
    return calls if starts.all() else calls.take(np.roll(starts, -1))


def _series(
    line: np.ndarray, sizes: np.ndarray, station: np.ndarray, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The series of each call of each path, and the line of each series."""
    path = np.repeat(np.arange(len(sizes)), sizes)
    following = np.where(np.roll(changes(path), -1), -1, np.roll(station, -1))
    calls = pd.DataFrame({"path": path, "line": line[path], "station": station})
    again = calls.duplicated() & (following >= 0)
    # Where a trip leaves a station twice, its passes are told apart by where they go next. Where it moves on
    # within the station, they are told apart by their stop.
    following = np.where(following == station, -2 - stop, following)
    calls["towards"] = np.where(again.groupby([calls["line"], calls["station"]]).transform("any"), following, -1)
    series = calls.groupby(["line", "station", "towards"]).ngroup().to_numpy(np.int32)
    return series, line[path][np.unique(series, return_index=True)[1]]


def _infer_directions(
    named: pd.DataFrame, paths: list[np.ndarray], trips: np.ndarray, stops: Stops, log: list[str]
) -> None:
    """Fills empty directions: a path runs with its route's main path, or against it."""
    direction = named["direction_id"].to_numpy(object, copy=True)
    lengths = np.array([len(path) for path in paths])
    unknown = (direction == "") & (lengths > 1)
    if not unknown.any():
        return
    stations, degrees = stops.stations(), stops.degrees()
    for members in named.groupby("route_id").indices.values():
        known = members[direction[members] != ""]
        main = max(known if len(known) else members, key=lambda path: trips[path] * lengths[path])
        along, against = ("1", "0") if direction[main] == "1" else ("0", "1")
        for path in members[unknown[members]]:
            direction[path] = against if _opposed(paths[main], paths[path], stations, degrees) else along
    named["direction_id"] = direction
    routes = named["route_id"][unknown].nunique()
    log.append(f"{routes:,} routes have trips with no direction_id. Their directions come from the order of stops.")


def _opposed(main: np.ndarray, other: np.ndarray, stations: np.ndarray, degrees: np.ndarray) -> bool:
    if np.array_equal(main, other):
        return False
    _, on_main, on_other = np.intersect1d(stations[main], stations[other], return_indices=True)
    if len(on_main) > 1:
        return bool(np.sign(np.diff(on_other[np.argsort(on_main)])).sum() < 0)
    # Stops on opposite kerbs have ids of their own, so only the heading is left.
    return bool(np.dot(degrees[main[-1]] - degrees[main[0]], degrees[other[-1]] - degrees[other[0]]) < 0)
