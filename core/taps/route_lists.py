"""Reads the routes of a GTFS feed, or of a layer of lines, and ties them to the places of a release."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..geo.projection import reproject, transform
from ..gtfs.feed import FeedSource
from ..gtfs.schedule import Schedule
from ..gtfs.timetable import ROUTE_FIELDS
from ..progress import SILENT
from ..reading.columns import NO_PLACE
from ..reading.ids import plain_ids
from ..reading.place_list import Places, geometry_of
from ..reading.places import read_layer
from ..reading.table import Table
from ..result import Layer
from .ends import TripPlaces, snapping
from .routes import Routes

_STEP = 150  # metres between the points of a line
_BESIDE = 125  # metres from such a point, within which a stop is on the line


@dataclass(frozen=True)
class RouteList:
    """`listed` has the ids of the routes, and `place` the row of the stop, zone or square at each point of `routes`."""

    listed: Places
    routes: Routes
    place: np.ndarray
    ordered: bool = False  # the points are the listed stops, and a trip ends at one that follows its own


def of_feed(source: FeedSource, places: TripPlaces, crs: str) -> RouteList:
    """`crs` is in metres."""
    timetable = Schedule(source).timetable(None, [], SILENT)
    stops, listed = timetable.stops, places.stops
    route, ids = pd.factorize(timetable.trips.groupby("path")["route_id"].first().to_numpy())
    if places.locate or listed.noun != "stop":
        return _at_points(
            transform(stops.xy, geometry_of(stops.layer)[1], crs), timetable.paths, route, ids, places, crs
        )
    own, parent = stops.positions(listed.index()), listed.index().positions(stops.layer.table["parent_station"])
    row = np.where(own == NO_PLACE, parent, own)
    if (row == NO_PLACE).all():
        raise InputError("No stop of the GTFS feed is in STOPS. Both must have the same ids.")
    paths = [row[path][row[path] != NO_PLACE] for path in timetable.paths]
    routes = Routes.of_paths(centres_in(listed, crs), paths, route, len(ids))
    return RouteList(_named(ids), routes, np.arange(len(listed)), ordered=True)


def of_lines(table: Table, id_field: str | None, likely: str, places: TripPlaces, crs: str) -> RouteList:
    """A route may have several features. They need not be drawn in the direction of travel."""
    if not (field := table.field(id_field) if id_field else table.find(likely, *ROUTE_FIELDS)):
        raise InputError(f"Set ROUTE_ID_FIELD: {table.name} has no field named route_id.")
    layer = read_layer(table, [field], needs_geometry=True)
    route, ids = pd.factorize(plain_ids(layer.table[field]))
    lines = reproject(*geometry_of(layer), crs)
    usable = (shapely.get_dimensions(lines) == 1) & (shapely.length(lines) < 10**7)
    if not usable.any():
        raise InputError(f"ROUTES must have lines, and {table.name} has none with valid coordinates.")
    lines = shapely.segmentize(shapely.simplify(lines[usable], _STEP / 10), _STEP)
    xy = shapely.get_coordinates(lines)
    parts = np.split(np.arange(len(xy)), np.cumsum(shapely.get_num_coordinates(lines))[:-1])
    if places.stops.noun != "stop":
        return _at_points(xy, parts, route[usable], ids, places, crs)
    from scipy.spatial import cKDTree

    stops = centres_in(places.stops, crs)
    placed = np.flatnonzero(np.isfinite(stops).all(axis=1))
    beside = cKDTree(stops[placed]).query_ball_point(xy, _BESIDE)
    served = [placed[[stop for near in beside[part] for stop in near]] for part in parts]
    return RouteList(_named(ids), Routes.of_points(stops, served, route[usable], len(ids)), np.arange(len(stops)))


def centres_in(places: Places, crs: str) -> np.ndarray:
    xy = transform(places.xy, geometry_of(places.layer)[1], crs)
    return np.where(np.isfinite(xy), xy, np.nan)


def _at_points(
    xy: np.ndarray, parts: list[np.ndarray], route: np.ndarray, ids: np.ndarray, places: TripPlaces, crs: str
) -> RouteList:
    place = (places.locate or snapping(places.stops, 0))(xy, crs)
    inside = np.where((place == NO_PLACE)[:, None], np.nan, xy)
    return RouteList(_named(ids), Routes.of_points(inside, parts, route, len(ids)), place)


def _named(ids: np.ndarray) -> Places:
    return Places(Layer(pd.DataFrame({"route_id": np.asarray(ids, object)})), "route_id", "route")
