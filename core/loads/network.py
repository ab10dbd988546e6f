"""The routes of a feed as loads need them. All of it is public.

A *line* is a route in one direction, and a *link* joins two stops that follow one another on it. A *pattern* is an
order of stops that is no part of a longer one, so a short turn belongs to the pattern that contains it. A *hop* is one
link of one pattern. A pattern that ends where it began has a second lap, for those who stay aboard there.

Trips are counted in *cells*: a line's boardings or alightings at one stop, or its trips with no known exit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..geo.projection import WGS84, metric_crs, reproject
from ..geo.ranges import ranges
from ..gtfs.schedule import Schedule
from ..gtfs.shapes import cut_at_stops, read_shapes
from ..gtfs.stops import Stops
from ..gtfs.timetable import Paths, find_paths
from ..progress import Progress

ON, OFF, NO_EXIT = range(3)  # the sides of cells


@dataclass(frozen=True)
class Network:
    """The rows of each table are in order of line, and those of one pattern are in the order of travel."""

    stops: Stops
    lines: pd.DataFrame  # route_id, direction_id, route, route_name
    hops: pd.DataFrame  # line, pattern, position, sequence, lap, start, end, link, on, off
    links: pd.DataFrame  # line, start, end, km
    cells: pd.DataFrame  # line, side, stop, and the first hop that uses it
    shapes: np.ndarray  # of the links, in degrees
    trip_patterns: pd.Series  # by trip_id

    @cached_property
    def ends(self) -> np.ndarray:
        """[ON or OFF, hop]: the cells at its two ends."""
        return self.hops[["on", "off"]].to_numpy().T

    @cached_property
    def no_exit(self) -> np.ndarray:
        """The cell of each line."""
        return np.flatnonzero(self.cells["side"] == NO_EXIT)

    def by_line(self, table: pd.DataFrame) -> list[slice]:
        """The rows of each line in a table that is in their order."""
        edges = np.searchsorted(table["line"], np.arange(len(self.lines) + 1))
        return list(map(slice, edges[:-1], edges[1:]))

    def names(self, line: np.ndarray | pd.Series, **stops: np.ndarray | pd.Series) -> pd.DataFrame:
        """The public fields of rows about these lines. `stops` give further fields, such as `from_stop_id`."""
        table = self.lines[["route_id", "direction_id", "route_name"]].iloc[np.asarray(line)].reset_index(drop=True)
        for name, rows in stops.items():
            table[f"{name}_id"] = self.stops.id_texts[np.asarray(rows)]
            table[f"{name}_name"] = self.stops.layer.table["stop_name"].to_numpy(object)[np.asarray(rows)]
        return table


@dataclass(frozen=True)
class Departures:
    """Each time that a trip of the timetable runs along a hop."""

    hop: np.ndarray
    seconds: np.ndarray  # into its service day
    service: np.ndarray
    is_last: np.ndarray  # of its trip


def read_network(schedule: Schedule, by_pass: bool, log: list[str], progress: Progress) -> tuple[Network, Departures]:
    """With `by_pass`, the records tell which time a trip passes a stop, so each pass has its own cells."""
    stops, (trips, calls) = schedule.stops, schedule.calls(None, log, progress.part(0, 0.6))
    paths = find_paths(stops, trips, calls.take(np.bincount(calls.trip)[calls.trip] > 1), log)
    hosts, offsets = _hosts(paths)
    own = np.flatnonzero((hosts == np.arange(len(hosts))) & (np.array(list(map(len, paths.stops))) > 1))
    if not own.size:
        raise InputError("The GTFS feed has no trip with two stops or more.")
    path_of_trip = paths.trips["path"].to_numpy()
    own = own[np.lexsort([-np.bincount(hosts[path_of_trip])[own], paths.line[own]])]  # a line's main pattern is first
    used, line = np.unique(paths.line[own], return_inverse=True)
    lines = paths.lines.iloc[used].reset_index(drop=True)
    lines["route"] = pd.factorize(lines["route_id"])[0]
    names = schedule.route_names()
    lines["route_name"] = np.array([names.get(route, route) for route in lines["route_id"]], object)

    example = np.unique(path_of_trip, return_index=True)[1][own]
    hops = _hops(paths, example, line, stops.stations())
    links = hops.drop_duplicates("link")
    shape_ids = paths.trips["shape_id"].to_numpy()[example]
    drawn, degrees = read_shapes(schedule.feed, np.unique(shape_ids), progress.part(0.6, 0.9)), stops.degrees()
    pieces = [
        cut_at_stops(drawn.get(name), degrees[paths.stops[path]]) for name, path in zip(shape_ids, own, strict=True)
    ]
    shapes = _lines([pieces[pattern][position] for pattern, position in links[["pattern", "position"]].to_numpy()])
    links = links[["line", "start", "end"]].reset_index(drop=True).assign(km=_kilometres(shapes))

    pattern = pd.Index(own).get_indexer(pd.Index(hosts))[path_of_trip]
    first_hop = np.searchsorted(hops["pattern"], pattern) + offsets[path_of_trip]
    leaves = np.flatnonzero(np.diff(paths.calls.trip) == 0)
    trip = paths.calls.trip[leaves]
    service = paths.trips["service"].to_numpy()[trip]
    is_last = np.diff(trip, append=-1) != 0
    departures = Departures(first_hop[trip] + paths.position[leaves], paths.calls.time[leaves], service, is_last)
    trip_patterns = pd.Series(pattern, paths.trips["trip_id"])[pattern >= 0]
    hops, cells = _with_cells(hops, len(lines), by_pass)
    return Network(stops, lines, hops, links, cells, shapes, trip_patterns.groupby(level=0).first()), departures


def _hosts(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """For each path, the longest one of its line that contains it, and where in that one it begins."""
    hosts, offsets = np.arange(len(paths.stops)), np.zeros(len(paths.stops), np.int64)
    texts = ["".join(f"<{stop}>" for stop in path) for path in paths.stops]
    longer: dict[int, list[int]] = {}
    for path in sorted(range(len(texts)), key=lambda path: -len(paths.stops[path])):
        others = longer.setdefault(paths.line[path], [])
        host = next((other for other in others if texts[path] in texts[other]), None)
        if host is None:
            others.append(path)
        else:
            hosts[path], offsets[path] = host, texts[host].count("<", 0, texts[host].index(texts[path]))
    return hosts, offsets


def _hops(paths: Paths, example: np.ndarray, line: np.ndarray, stations: np.ndarray) -> pd.DataFrame:
    """`example` has a trip of each pattern."""
    calls = paths.calls
    first, last = np.searchsorted(calls.trip, example), np.searchsorted(calls.trip, example, "right") - 1
    size = last - first
    is_loop = stations[calls.stop[first]] == stations[calls.stop[last]]
    sizes = size + is_loop * (size - 1)
    pattern = np.repeat(np.arange(len(example)), sizes)
    lap, position = np.divmod(ranges(0, sizes), size[pattern])
    call = first[pattern] + position
    hops = pd.DataFrame({"line": line[pattern], "pattern": pattern, "position": position, "lap": lap})
    hops = hops.assign(sequence=calls.sequence[call].astype(np.int64), start=calls.stop[call], end=calls.stop[call + 1])
    return hops.assign(link=hops.groupby(["line", "start", "end"], sort=False).ngroup())


def _with_cells(hops: pd.DataFrame, lines: int, by_pass: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where a pattern passes a stop twice, the passes are told apart by their links."""
    sides = []
    for side, end in ((ON, "start"), (OFF, "end")):
        again = hops.duplicated(["pattern", "lap", end]).groupby([hops["line"], hops[end]]).transform("any")
        keys = {"stop": hops[end], "link": np.where(again & by_pass, hops["link"], -1), "lap": hops["lap"] * side}
        sides.append(pd.DataFrame({"line": hops["line"], "side": side, **keys, "hop": hops.index}))
    unknown = hops.drop_duplicates("line")
    keys = {"stop": -1, "link": -1, "lap": 0, "hop": unknown.index}
    ends = pd.concat([*sides, pd.DataFrame({"line": np.arange(lines), "side": NO_EXIT, **keys})], ignore_index=True)
    ordered = ends.sort_values("line", kind="stable")
    cell = ordered.groupby(["line", "side", "stop", "link", "lap"], sort=False).ngroup()
    on, off = cell.sort_index().to_numpy()[: 2 * len(hops)].reshape(2, -1)
    cells = ordered[~cell.duplicated()][["line", "side", "stop", "lap", "hop"]].reset_index(drop=True)
    return hops.assign(on=on, off=off), cells


def _lines(pieces: list[np.ndarray]) -> np.ndarray:
    """A link that has a stop with no position has no shape. One across 180° goes on past it."""
    points, link = np.concatenate(pieces), np.repeat(np.arange(len(pieces)), list(map(len, pieces)))
    first = points[np.searchsorted(link, link), 0]
    points[:, 0] += 360 * np.round((first - points[:, 0]) / 360)
    placed = (np.bincount(link, ~np.isfinite(points).all(axis=1)) == 0)[link]
    if not placed.any():
        raise InputError("The stops of the GTFS feed have no positions. Check stop_lat and stop_lon in stops.txt.")
    return np.asarray(shapely.linestrings(points[placed], indices=link[placed], out=np.full(len(pieces), None)))


def _kilometres(shapes: np.ndarray) -> np.ndarray:
    """A link with no shape is taken to be of the usual length."""
    km = shapely.length(reproject(shapes, WGS84, metric_crs(shapes, WGS84))) / 1000
    return np.where(np.isfinite(km), km, np.nanmedian(km))
