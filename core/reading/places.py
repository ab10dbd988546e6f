"""Positions and shapes: a layer's own geometry, or a plain table's coordinate columns."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..geo.projection import WGS84, centres, in_degrees
from ..progress import SILENT, Progress
from ..result import Layer
from .base import GEOMETRY, Table, with_gaps
from .faults import Faults, report_rows
from .ids import texts
from .numbers import numbers

USUAL_PAIRS = (
    ("longitude", "latitude"),
    ("lon", "lat"),
    ("lng", "lat"),
    ("long", "lat"),
    ("stop_lon", "stop_lat"),
    ("vehicle_lon", "vehicle_lat"),
    ("x", "y"),
    ("easting", "northing"),
)
_SWAPPED = "has a latitude over 90°. If most rows do, latitude and longitude are swapped."
_NOT_DEGREES = "is not in degrees. If most rows are not, give the right CRS (for a plain table, in COORDINATE_CRS)."
_POINT_WKB = np.dtype([("head", "S5"), ("xy", "<f8", 2)])


class PlaceReader:
    """Reads the geometry of each chunk that holds `fields`. `fields` is empty where the table has none."""

    def __init__(self, table: Table, *, faults: Faults | None = None) -> None:
        self._table, self._faults, picked = table, faults, table.coordinates
        if bool(picked.x_field) != bool(picked.y_field):
            raise InputError("Pick both X_FIELD and Y_FIELD, or neither.")
        self.fields = self._find_fields()
        self.numeric = self.fields if len(self.fields) == 2 else []
        crs = (table.crs or picked.crs) if self.fields == [GEOMETRY] else (picked.crs or table.crs)
        if not crs and self.fields == [GEOMETRY]:
            raise InputError(f"{table.name} has no CRS. Set one in the layer's properties, under Source.")
        self.crs = crs or WGS84
        self._degrees = in_degrees(self.crs)

    def _find_fields(self) -> list[str]:
        table, picked = self._table, self._table.coordinates
        if picked.x_field and picked.y_field:
            return [table.field(picked.x_field), table.field(picked.y_field)]
        if table.has_geometry:
            return [GEOMETRY]
        for x_name, y_name in USUAL_PAIRS:
            if (x := table.find(x_name)) and (y := table.find(y_name)):
                return [x, y]
        return [wkt] if (wkt := table.find("wkt", "geometry")) else []

    def require(self) -> "PlaceReader":
        if not self.fields:
            raise InputError(
                f"{self._table.name} has no geometry, and no fields with names like longitude and latitude. "
                "Pick them in X_FIELD and Y_FIELD, or load it as a layer with geometry."
            )
        return self

    def points(self, chunk: pd.DataFrame, *, line_ends: bool = False) -> np.ndarray:
        """[n, 2], with NaN for no position. A line gives its start or its end, and another shape its centroid."""
        if len(self.fields) == 2:
            decimal, grouped = self._table.decimal, not self._degrees
            xy = np.column_stack(
                [numbers(chunk[field], decimal, grouped=grouped, faults=self._faults) for field in self.fields]
            )
        else:
            plain = _plain_points(chunk[self.fields[0]].to_numpy())
            xy = _positions(self._parse(chunk), line_ends) if plain is None else plain
        no_fix = (xy[:, 0] == 0) & (xy[:, 1] == 0) & self._degrees  # a receiver then reports 0, 0
        return np.where((self._out_of_range(chunk, xy) | no_fix)[:, None], np.nan, xy)

    def shapes(self, chunk: pd.DataFrame) -> np.ndarray:
        """Shapely geometries in x and y alone, with None for no geometry."""
        if len(self.fields) == 2:
            xy = self.points(chunk)
            return with_gaps(shapely.points(np.nan_to_num(xy)), np.isnan(xy).any(axis=1))
        shapes = shapely.force_2d(self._parse(chunk))
        bounds = np.abs(shapely.bounds(shapes))
        wild = self._out_of_range(chunk, np.maximum(bounds[:, :2], bounds[:, 2:]))
        return with_gaps(shapes, wild | shapely.is_empty(shapes))

    def _parse(self, chunk: pd.DataFrame) -> np.ndarray:
        column = chunk[self.fields[0]]
        if column.name == GEOMETRY:
            values = column.to_numpy(object)
            is_wkb = isinstance(next((value for value in values if value is not None), None), bytes)
            return shapely.from_wkb(values, on_invalid="ignore") if is_wkb else values
        text = texts(column)
        shapes = shapely.from_wkt(with_gaps(text, text == ""), on_invalid="ignore")
        report_rows(column, shapely.is_missing(shapes) & (text != ""), "is not a geometry in WKT.", self._faults)
        return shapes

    def _out_of_range(self, chunk: pd.DataFrame, xy: np.ndarray) -> np.ndarray:
        """Reports the rows whose position cannot be one."""
        x, y = np.abs(xy).T
        wild: np.ndarray = (x > 360) | (y > 90) if self._degrees else np.isinf(x) | np.isinf(y)
        if wild.any():
            shown = [f"{x:.10g}, {y:.10g}" for x, y in xy[wild].tolist()]
            positions = pd.Series(shown, chunk.index[wild], object, " and ".join(self.fields))
            report_rows(positions, ((x <= 90) & (y <= 180))[wild], _SWAPPED, self._faults)
            report_rows(positions, np.ones(len(positions), bool), _NOT_DEGREES, self._faults)
        return wild


def _positions(shapes: np.ndarray, line_ends: bool) -> np.ndarray:
    is_line = shapely.get_dimensions(shapes) == 1
    xy = centres(with_gaps(shapes, is_line))
    vertices, shape = shapely.get_coordinates(shapes[is_line], return_index=True)
    picked = np.diff(shape, append=-1) != 0 if line_ends else np.diff(shape, prepend=-1) != 0
    xy[np.flatnonzero(is_line)[shape[picked]]] = vertices[picked]
    return xy


def _plain_points(values: np.ndarray) -> np.ndarray | None:
    """The coordinates of WKB that is all 2D points, without a shapely object for each."""
    if pd.api.types.infer_dtype(values, skipna=False) == "bytes" and set(map(len, values)) == {_POINT_WKB.itemsize}:
        points = np.frombuffer(b"".join(values), _POINT_WKB)
        if (points["head"] == b"\x01\x01").all():
            return points["xy"]
    return None


def read_layer(
    table: Table,
    fields: Iterable[str | None],
    progress: Progress = SILENT,
    *,
    numeric: Collection[str] = (),
    needs_geometry: bool = False,
) -> Layer:
    """The whole table: raw values of `fields`, indexed by row number, with its geometry if it has any."""
    places = PlaceReader(table).require() if needs_geometry else PlaceReader(table)
    wanted = [field for field in dict.fromkeys(fields) if field is not None]
    hint = [*numeric, *(field for field in places.numeric if field not in wanted)]
    frame = table.read([*wanted, *places.fields], progress, numeric=hint)
    if not places.fields:
        return Layer(frame[wanted])
    return Layer(frame[wanted], places.shapes(frame), places.crs)
