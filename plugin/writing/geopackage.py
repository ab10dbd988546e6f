"""Writes a core layer as a GeoPackage. Every other format is copied from that.

GDAL lays out the file and indexes it. The rows go in through SQLite, ten times quicker than by feature.
"""

from __future__ import annotations

import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from osgeo import gdal, ogr, osr

from ...core.progress import Progress
from ...core.result import Layer
from ..gdal_errors import raising

_CELLS_AT_ONCE = 500_000
_MOST_INDEXED = 1_000_000  # rows; indexing takes over a second a million, and cannot be cancelled
_SINGLE = {0: ogr.wkbPoint, 1: ogr.wkbLineString, 3: ogr.wkbPolygon}  # by shapely's type id
_MULTI = {
    0: (ogr.wkbMultiPoint, shapely.multipoints),
    1: (ogr.wkbMultiLineString, shapely.multilinestrings),
    2: (ogr.wkbMultiPolygon, shapely.multipolygons),
}


def write_geopackage(layer: Layer, path: Path, name: str, progress: Progress) -> None:
    table = layer.table
    kind, shapes = (ogr.wkbNone, None) if layer.geometry is None else _one_kind(layer.geometry, layer.dimensions)
    key, column = (_unused(base, table) for base in ("fid", "geom"))
    with raising(f"{path.name} cannot be written", OGR_SQLITE_SYNCHRONOUS="OFF"):
        _lay_out(path, name, layer, kind, [f"FID={key}", f"GEOMETRY_NAME={column}", "SPATIAL_INDEX=NO"])
        try:
            with closing(sqlite3.connect(path)) as database:
                _insert(database, name, table, column, shapes, progress.part(0, 0.9))
        except sqlite3.Error as error:
            raise RuntimeError(error) from None
        if shapes is not None and len(shapes) <= _MOST_INDEXED:
            progress(0.9)
            _index(path, name, column)
    progress(1)


def _lay_out(path: Path, name: str, layer: Layer, kind: int, options: list[str]) -> None:
    reference = None
    if layer.crs and kind != ogr.wkbNone:
        reference = osr.SpatialReference()
        reference.SetFromUserInput(layer.crs)
    with gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown) as dataset:
        target = dataset.CreateLayer(name, reference, kind, options)
        for field, values in layer.table.items():
            target.CreateField(_definition(field, values))


def _insert(
    database: sqlite3.Connection,
    name: str,
    table: pd.DataFrame,
    column: str,
    shapes: np.ndarray | None,
    progress: Progress,
) -> None:
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    (srs_id,) = database.execute("SELECT coalesce(max(srs_id), 0) FROM gpkg_geometry_columns").fetchone()
    names = [*table.columns, *([] if shapes is None else [column])]
    columns, marks = ", ".join(map(_quoted, names)), ", ".join("?" * len(names))
    insert = f"INSERT INTO {_quoted(name)} ({columns}) VALUES ({marks})"  # noqa: S608  # nosec B608
    size, corners = _CELLS_AT_ONCE // (len(names) + 2), np.full((2, 4), np.nan)
    for start in range(0, len(table), size):
        progress(start / len(table))
        values = [_values(part) for _, part in table.iloc[start : start + size].items()]
        if shapes is not None:
            values.append(_blobs(shapes[start : start + size], srs_id))
            bounds = np.vstack([corners, shapely.bounds(shapes[start : start + size])])
            corners = np.array([np.fmin.reduce(bounds), np.fmax.reduce(bounds)])
        database.executemany(insert, zip(*values, strict=True))
    if not np.isnan(corners).any():
        extent = "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?"
        database.execute(extent, [*corners[0, :2], *corners[1, 2:]])
    database.execute("UPDATE gpkg_ogr_contents SET feature_count = ?", (len(table),))
    database.commit()


def _index(path: Path, name: str, column: str) -> None:
    arguments = ", ".join("'" + text.replace("'", "''") + "'" for text in (name, column))
    with gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset:
        dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT CreateSpatialIndex({arguments})"))


def _definition(name: str, values: pd.Series) -> ogr.FieldDefn:
    types = {
        "b": ogr.OFTInteger,
        "i": ogr.OFTInteger64,
        "u": ogr.OFTInteger64,
        "f": ogr.OFTReal,
        "M": ogr.OFTDateTime,
    }
    definition = ogr.FieldDefn(name, types.get(values.dtype.kind, ogr.OFTString))
    if values.dtype.kind == "b":
        definition.SetSubType(ogr.OFSTBoolean)
    return definition


def _values(column: pd.Series) -> list[Any]:
    """A time with a zone is stored as UTC; one without stays a plain clock time."""
    if column.dtype.kind == "M":
        codes, times = pd.factorize(column)
        plain = times.tz_convert(None) if times.tz else times
        texts = [text + "Z" * bool(times.tz) for text in np.datetime_as_string(plain.to_numpy(), "ms").tolist()]
        return np.array([*texts, None], object)[codes].tolist()
    return column.to_numpy(object, na_value=None).tolist()


def _blobs(shapes: np.ndarray, srs_id: int) -> list[bytes | None]:
    """GeoPackage geometry: a header with no envelope, then WKB. A shape that recurs is encoded once."""
    header = b"GP\x00\x01" + struct.pack("<i", srs_id)
    _, first, again = np.unique(np.fromiter(map(id, shapes), np.int64), return_index=True, return_inverse=True)
    blobs = [wkb and header + wkb for wkb in shapely.to_wkb(shapes[first], output_dimension=2, byte_order=1).tolist()]
    return np.array(blobs, object)[again].tolist()


def _one_kind(shapes: np.ndarray, dimensions_if_empty: int) -> tuple[int, np.ndarray]:
    """The layer's geometry type. Single shapes among multi-part ones are promoted."""
    types = shapely.get_type_id(shapes)
    present = set(pd.unique(types[types >= 0]).tolist())
    if not present:
        return list(_SINGLE.values())[dimensions_if_empty], shapes
    if len(present) == 1 and min(present) in _SINGLE:
        return _SINGLE[min(present)], shapes
    dimensions = pd.unique(shapely.get_dimensions(shapes[types >= 0]))
    if len(dimensions) > 1 or max(present) > 6:
        return ogr.wkbUnknown, shapes
    kind, collect = _MULTI[dimensions[0]]
    single, shapes = np.isin(types, list(_SINGLE)), shapes.copy()
    if single.any():
        shapes[single] = collect(shapes[single, None])
    return kind, shapes


def _unused(name: str, table: pd.DataFrame) -> str:
    """A user's field called fid must not become the key: the rows would be stored in its order."""
    return _unused(name + "_", table) if name in map(str.lower, table.columns) else name


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
