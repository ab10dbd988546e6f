"""The public places of a release of trips, and the columns that put the two ends of each trip in them."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from ..checks import positive
from ..errors import InputError
from ..geo.grid import Grid
from ..geo.projection import WGS84, in_degrees, metric_crs, reproject, transform
from ..reading.cells import repeated_lines
from ..reading.columns import NO_PLACE, Positions, StopIds
from ..reading.faults import Faults
from ..reading.left_out import LeftOut, Reason
from ..reading.names import name_field
from ..reading.place_list import Places, geometry_of, read_places, read_zones
from ..reading.places import PlaceReader
from ..reading.records import Column
from ..reading.squares import Extent, cell_size_in_metres, squares_of_stops, squares_over
from ..reading.table import Coordinates, Table
from .options import TripOptions

_MAX_DISTANCE = 100  # metres
NEAREST = ("stop", "segment")  # the places of which a position takes the nearest
_PREFIXES = {"origin": ("start", "origin", "pickup", "from"), "destination": ("end", "destination", "dropoff", "to")}
_AXES = (("lon", "lat"), ("lng", "lat"), ("longitude", "latitude"), ("x", "y"))
_SAME_DEGREES, _SAME_METRES = 1e-6, 0.1  # positions this near are copies of one another
_SAME_EDGE = 1e-5  # of the extent's size

Locate = Callable[[np.ndarray, str], np.ndarray]  # positions and their CRS to rows of a list, or NO_PLACE


@dataclass(frozen=True)
class TripPlaces:
    """Trips are read at `stops`, and published at `places`: the same list, or zones or squares that hold the stops.

    Where there is no stop list, the zones or squares are the `stops` too.
    """

    stops: Places
    places: Places
    locate: Locate | None  # None where trips name their places
    extent: Extent | None = None


def trip_places(
    stops: Table | Places | None,
    stop_id_field: str | None,
    zones: Table | None,
    options: TripOptions,
    origin_field: str | None,
) -> TripPlaces:
    """With an `origin_field`, the trips name their stops or, if there is no stop list, their zones."""
    size, extent = cell_size_in_metres(options.get("cell_size")), options.get("extent")
    if extent and (not size or stops or zones):
        raise InputError("EXTENT is the area of a grid. Give it with CELL_SIZE, and without STOPS or ZONES.")
    if stops:
        if size and zones:
            raise InputError("Stops are grouped by ZONES or by CELL_SIZE. Set one of them.")
        if isinstance(stops, Places):
            listed = stops
        else:
            id_field = stop_id_field or _usual_id(stops, "stop", origin_field)
            name = _names(stops, options, options.get("name_field"))
            listed = read_places(stops, id_field, options.get("keep_fields", ()), name=name)
        places = read_zones(zones, options.get("zone_id_field"), listed, _names(zones, options)) if zones else listed
        reach = float(positive("MAX_DISTANCE", options.get("max_distance") or _MAX_DISTANCE))
        locate = None if origin_field else snapping(listed, reach)
        return TripPlaces(listed, squares_of_stops(listed, Grid(size)) if size else places, locate)
    if origin_field and zones and not size:
        id_field = options.get("zone_id_field") or _usual_id(zones, "zone", origin_field)
        named = read_zones(zones, id_field, name=_names(zones, options))
        return TripPlaces(named, named, None)
    if origin_field:
        raise InputError("Give the public list of stops in STOPS. It must include those that nobody used.")
    polygons = read_zones(zones, options.get("zone_id_field"), name=_names(zones, options)) if zones else None
    if polygons and not size:
        return TripPlaces(polygons, polygons, snapping(polygons, 0))
    if area := polygons or extent:
        squares, numbers = squares_over(area, Grid(size))
        return TripPlaces(squares, squares, _in_squares(Grid(size), numbers), extent)
    raise InputError(
        "CELL_SIZE needs a public area for the grid: set EXTENT or ZONES. Taken from the trips, it would show where "
        "the furthest rider was."
        if size
        else "Set ORIGIN_FIELD and STOPS. For trips with coordinates, set ZONES, SEGMENTS, or CELL_SIZE with EXTENT."
    )


def segment_list(table: Table, options: TripOptions, origin_field: str | None) -> Places:
    """Kerbs or roads, which take the place of stops. Where trips name them, each needs its id."""
    id_field = options.get("segment_id_field") or (
        _usual_id(table, "segment", origin_field) if origin_field else table.find("segment_id")
    )
    listed = read_places(
        table, id_field, noun="segment", number_as="segment_id", name=_names(table, options), needs_geometry=True
    )
    shapes, crs = geometry_of(listed.layer)
    if shapely.get_dimensions(shapes).max() != 1:
        raise InputError(
            f"SEGMENTS must be lines, and {table.name} is not. Give points in STOPS, and polygons in ZONES."
        )
    layer = replace(listed.layer, dimensions=1)
    if not origin_field:  # a position does not tell the two directions of a road apart
        layer = layer.take(np.flatnonzero(~repeated_lines(reproject(shapes, crs, metric_crs(shapes, crs)))))
    return replace(listed, layer=layer)


def _names(places: Table, options: TripOptions, picked: str | None = None) -> str | None:
    return name_field(places, picked) if options.get("names", True) else None


def _usual_id(places: Table, noun: str, origin_field: str | None) -> str:
    if found := places.find(f"{noun}_id", *filter(None, [origin_field])):
        return found
    raise InputError(f"Set {noun.upper()}_ID_FIELD: {places.name} has no field named {noun}_id.")


def snapping(places: Places, reach: float) -> Locate:
    from ..geo.snapping import Snapper

    return Snapper(*geometry_of(places.layer), reach).cells


def _in_squares(grid: Grid, numbers: np.ndarray) -> Locate:
    index = pd.Index(numbers)
    return lambda xy, crs: index.get_indexer(grid.squares(transform(xy, crs, WGS84)))


def coordinate_fields(table: Table, side: str, x_field: str | None, y_field: str | None) -> tuple[str, str] | None:
    """The fields that were picked, else those with names such as start_lon and start_lat."""
    if x_field and y_field:
        return table.field(x_field), table.field(y_field)
    if x_field or y_field:
        raise InputError(f"Pick both {side.upper()}_X_FIELD and {side.upper()}_Y_FIELD, or neither.")
    pairs = ((table.find(f"{prefix}_{x}"), table.find(f"{prefix}_{y}")) for prefix in _PREFIXES[side] for x, y in _AXES)
    return next(((x, y) for x, y in pairs if x and y), None)


class Located(Column):
    """The place that each record's position lies in. Unless it is `required`, a record may have NO_PLACE.

    `rows_at` counts each place's records, usable or not, and `rows_on` those that lie exactly on its centre.
    """

    noted = ("rows_at", "rows_on", "_placed", "_corners")

    def __init__(
        self, table: Table, places: TripPlaces, locate: Locate, *, required: bool, line_ends: bool = False
    ) -> None:
        positions = Positions(table, required=required, line_ends=line_ends)
        self.positions = partial(Positions, table, required=False, line_ends=line_ends)  # for another column
        self._positions, self._places, self._locate, self._required = positions, places, locate, required
        self.fields, self.numeric = positions.fields, positions.numeric
        self._placed = 0
        self.rows_at, self.rows_on = (np.zeros(len(places.stops), np.int64) for _ in range(2))
        self._centres = transform(places.stops.xy, geometry_of(places.stops.layer)[1], positions.crs)
        self._same = _SAME_DEGREES if in_degrees(positions.crs) else _SAME_METRES
        self._corners: list[np.ndarray] = []

    def start(self, faults: Faults) -> None:
        self._positions.start(faults)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        xy, stops = self._positions.read(chunk, left_out), self._places.stops
        rows = self._locate(xy, self._positions.crs)
        placed = np.isfinite(xy).all(axis=1)
        self._placed += int(np.count_nonzero(placed))
        found = rows != NO_PLACE
        on_centre = found & (np.abs(xy - self._centres[rows]) <= self._same).all(axis=1)
        self.rows_at += np.bincount(rows[found], minlength=len(stops))
        self.rows_on += np.bincount(rows[on_centre], minlength=len(stops))
        if self._places.extent and placed.any():
            known = transform(xy[placed], self._positions.crs, self._places.extent.crs)
            self._corners += [known.min(axis=0), known.max(axis=0)]
        if self._required:
            where = f"beyond MAX_DISTANCE of every {stops.noun}" if stops.noun in NEAREST else f"in no {stops.noun}"
            left_out.add(Reason(f"they lie {where}"), ~found, chunk[self.fields[0]])
        return rows.astype(np.min_scalar_type(-len(stops) - 1))

    def refuse_misfit(self, left_out: LeftOut) -> None:
        if self._placed and not self.rows_at.any():
            raise InputError(
                f"No position in {' and '.join(map(str, self.fields))} lies at any {self._places.stops.noun}. "
                "Check that longitude and latitude are not swapped, and check TRIP_CRS and the CRS of the places."
            )
        if (extent := self._places.extent) and self._corners:
            edges = np.append(np.min(self._corners, axis=0), np.max(self._corners, axis=0))
            size = max(extent.east - extent.west, extent.north - extent.south)
            if np.count_nonzero(np.abs(edges - extent.bounds) <= _SAME_EDGE * size) > 2:
                raise InputError(
                    "EXTENT is the extent of the trips themselves, so it would show where the furthest riders were. "
                    "Draw it on the map, or take it from a public layer such as the city's boundary."
                )


End = StopIds | Located


def _view(table: Table, fields: tuple[str, str] | None, crs: str | None) -> Table:
    """The table with its positions in `fields`. Without them, the positions are its own."""
    view, own = copy(table), table.coordinates
    view.coordinates = Coordinates(*(fields or (own.x_field, own.y_field)), crs or own.crs)
    return view


def _has_lines(table: Table) -> bool:
    """Whether the trips are stored as lines. A mixture is refused, since one row must not decide it for the others."""
    reader, is_line = PlaceReader(table, faults=Faults(live=True)), set()
    if table.has_only_points or len(reader.fields) != 1:
        return False
    for chunk in table.chunks(reader.fields, faults=Faults(live=True)):  # bad rows are for the trips' reader to report
        dimensions = shapely.get_dimensions(reader.shapes(chunk))
        is_line |= set(np.unique(dimensions[dimensions >= 0] == 1).tolist())
    if len(is_line) > 1:
        raise InputError(f"{table.name} has both lines and other shapes. For flows, every trip must be a line.")
    return True in is_line


def end_columns(
    table: Table, origin_field: str | None, places: TripPlaces, options: TripOptions, *, paired: bool, wanted: bool
) -> tuple[End, End | None]:
    """The origin and, if the rows have one, the destination.

    If that is `wanted`, it is also found in coordinates with usual names, or at the end of a line.
    """
    named = options.get("destination_field")
    picked = options.get("destination_x_field"), options.get("destination_y_field")
    if paired and (named or any(picked)):
        raise InputError("Trips end at their exit rows (EXIT_VALUES) or in destination fields. Set one of the two.")
    if origin_field:
        if any((*picked, options.get("origin_x_field"), options.get("origin_y_field"))):
            raise InputError("Trips are placed by stop ids (ORIGIN_FIELD) or by coordinates. Set one of the two.")
        origin = StopIds(table, origin_field, places.stops, required=not paired)
        return origin, StopIds(table, named, places.stops, required=False) if named else None
    if named or not places.locate:
        raise InputError("DESTINATION_FIELD holds stop ids, so it needs ORIGIN_FIELD.")
    start = coordinate_fields(table, "origin", options.get("origin_x_field"), options.get("origin_y_field"))
    end = coordinate_fields(table, "destination", *picked) if any(picked) or (wanted and not paired) else None
    at_start, at_end = (_view(table, fields, options.get("trip_crs")) for fields in (start, end))
    if not PlaceReader(at_start).fields:
        raise InputError(
            f"Set ORIGIN_FIELD, or ORIGIN_X_FIELD and ORIGIN_Y_FIELD: {table.name} has no geometry. If a field holds "
            "each trip's path, convert it to a field named WKT, with values such as LINESTRING (4.8 45.7, 4.9 45.8)."
        )
    first = Located(at_start, places, places.locate, required=not paired)
    if not (end or (wanted and not paired and not start and _has_lines(at_end))):
        return first, None
    return first, Located(at_end, places, places.locate, required=False, line_ends=True)
