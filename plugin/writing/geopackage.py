"""Writes a core layer as a GeoPackage. Every other format but CSV is copied from that.

GDAL lays out the file and indexes it. The rows go in through SQLite, ten times quicker than by feature.
"""

from __future__ import annotations

import sqlite3
import struct
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from osgeo import gdal, ogr, osr

from ...core.geo.repeats import distinct_shapes
from ...core.progress import Progress
from ...core.reading.gdal_errors import raising
from ...core.result import Layer
from ..layers import open_dataset
from ..manifest import Manifest, attach_to_table

# The table behind a layer that is a view: see `shared_shapes`. GDAL lists no table whose name starts with "gpkg".
STORED_ROWS = "gpkgext_transit_privacy_rows"
_CELLS_AT_ONCE = 500_000
_VALUES_IN_STATEMENT = 100
_MOST_INDEXED = 1_000_000  # rows; indexing takes over a second a million, and cannot be cancelled
_SINGLE = {0: ogr.wkbPoint, 1: ogr.wkbLineString, 3: ogr.wkbPolygon}  # by shapely's type id
_MULTI_IDS = (4, 5, 6)
_MULTI = {
    ogr.wkbMultiPoint: shapely.multipoints,
    ogr.wkbMultiLineString: shapely.multilinestrings,
    ogr.wkbMultiPolygon: shapely.multipolygons,
}
_ROWS = "rows"  # a table gets its own name last: GDAL makes none whose name starts with a bracket, for one


def write_geopackage(layer: Layer, path: Path, name: str, progress: Progress, *, indexed: bool = True) -> None:
    """Writes a new file. Beyond the layer itself, it needs the memory of one batch of rows."""
    table, shapes = layer.table, layer.geometry
    kind = ogr.wkbNone if shapes is None else geometry_type(shapes, layer.dimensions)
    key, column = (_unused(base, table) for base in ("fid", "geom"))
    with raising("GDAL failed", OGR_SQLITE_SYNCHRONOUS="OFF"):
        _lay_out(path, layer, kind, [f"FID={key}", f"GEOMETRY_NAME={column}", "SPATIAL_INDEX=NO"])
        try:
            with closing(sqlite3.connect(path)) as database:
                _insert(database, layer, column, kind, progress.part(0, 0.9))
        except sqlite3.Error as error:
            raise OSError(error) from None
        progress(0.9)
        with _updating(path) as dataset:
            if indexed and shapes is not None and len(shapes) <= _MOST_INDEXED:
                dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT CreateSpatialIndex('{_ROWS}', '{column}')"))
            if name != _ROWS:
                dataset.GetLayerByName(_ROWS).Rename(name)
    progress(1)


def add_table(draft: Path, path: Path, name: str) -> None:
    """Copies a draft's layer into a GeoPackage in one transaction. The file's other layers stay as they are."""
    options = ["-overwrite", "-gt", "0", "-nln", name]
    with raising("GDAL failed"), _updating(path) if path.exists() and path.stat().st_size else _created(path) as target:
        target.StartTransaction()  # closing the file before the commit undoes all
        with target.ExecuteSQL("SELECT name, sql FROM sqlite_master WHERE type = 'view'") as views:
            is_view = any(view[0].lower() == name.lower() and STORED_ROWS in view[1] for view in views)
        if is_view:  # GDAL replaces only tables
            target.ExecuteSQL(f"DROP VIEW {quoted(name)}")
            target.ExecuteSQL(f"ALTER TABLE main.{STORED_ROWS} RENAME TO {quoted(name)}")
        # Before 3.11, GDAL's quicker way marks a time that has no zone as UTC.
        with gdal.config_options({"OGR2OGR_USE_ARROW_API": "NO"} if int(gdal.VersionInfo()) < 3_110_000 else {}):
            gdal.VectorTranslate(target, str(draft), options=options)
        target.CommitTransaction()


def check_writable(path: Path) -> None:
    """Changes nothing, but fails if the file is read-only or another program is writing to it."""
    with raising("GDAL failed"), _updating(path) as dataset:
        dataset.StartTransaction()
        dataset.ExecuteSQL("CREATE TABLE transit_privacy_trial (id INTEGER)")
        dataset.RollbackTransaction()


def finish_table(path: Path, name: str, manifest: Manifest) -> None:
    """Stores the manifest. It also ends the WAL mode that QGIS starts, which cannot be read in a read-only folder."""
    with raising("GDAL failed"), _updating(path) as dataset:
        attach_to_table(manifest, dataset, name)
        dataset.FlushCache()
        with suppress(RuntimeError):  # while another program has the file open
            for pragma in ("busy_timeout = 0", "journal_mode = DELETE"):
                dataset.ReleaseResultSet(dataset.ExecuteSQL(f"PRAGMA {pragma}"))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _created(path: Path) -> gdal.Dataset:
    return gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown)


def _updating(path: Path) -> gdal.Dataset:
    return open_dataset(path, gdal.OF_UPDATE)


def _lay_out(path: Path, layer: Layer, kind: int, options: list[str]) -> None:
    reference = None
    if layer.crs and kind != ogr.wkbNone:
        reference = osr.SpatialReference()
        reference.SetFromUserInput(layer.crs)
    with _created(path) as dataset:
        target = dataset.CreateLayer(_ROWS, reference, kind, options)
        for field, values in layer.table.items():
            target.CreateField(_definition(str(field), values))


def _insert(database: sqlite3.Connection, layer: Layer, column: str, kind: int, progress: Progress) -> None:
    table, shapes = layer.table, layer.geometry
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    (srs_id,) = database.execute("SELECT coalesce(max(srs_id), 0) FROM gpkg_geometry_columns").fetchone()
    # GDAL's trigger counts the rows one by one, which takes longer than storing them.
    counting = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?", (_ROWS,))
    triggers = dict(counting.fetchall())
    for trigger in triggers:
        database.execute(f"DROP TRIGGER {quoted(trigger)}")
    names = [*table.columns, *([] if shapes is None else [column])]
    size, corners = _CELLS_AT_ONCE // (len(names) + 2), np.full((2, 4), np.nan)
    for start in range(0, len(table), size):
        progress(start / len(table))
        values = [_values(part) for _, part in table.iloc[start : start + size].items()]
        if shapes is not None:
            values.append(_blobs(shapes[start : start + size], kind, srs_id))
            bounds = np.vstack([corners, shapely.bounds(shapes[start : start + size])])
            corners = np.array([np.fmin.reduce(bounds), np.fmax.reduce(bounds)])
        _insert_rows(database, names, np.column_stack(values))
    if not np.isnan(corners).any():
        extent = "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?"
        database.execute(extent, [*corners[0, :2], *corners[1, 2:]])
    database.execute("UPDATE gpkg_ogr_contents SET feature_count = ?", (len(table),))
    for definition in triggers.values():
        database.execute(definition)
    database.commit()


def _insert_rows(database: sqlite3.Connection, names: list[str], rows: np.ndarray) -> None:
    """Many rows go into one statement, which halves the time."""
    columns, marks = ", ".join(map(quoted, names)), f"({', '.join('?' * len(names))})"
    insert = f"INSERT INTO {quoted(_ROWS)} ({columns}) VALUES "  # noqa: S608  # nosec B608
    together = max(1, _VALUES_IN_STATEMENT // len(names))
    for part, count in zip(np.split(rows, [len(rows) // together * together]), (together, 1), strict=True):
        database.executemany(insert + ", ".join([marks] * count), part.reshape(-1, count * len(names)).tolist())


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


def _values(column: pd.Series) -> np.ndarray:
    """A time with a zone is stored as UTC; one without stays a plain clock time."""
    if column.dtype.kind == "M":
        codes, distinct = pd.factorize(column)
        times = pd.DatetimeIndex(distinct)
        plain = times.tz_convert(None) if times.tz else times
        suffix = "Z" * bool(times.tz)
        texts = [text + suffix for text in np.datetime_as_string(plain.to_numpy(), "ms").tolist()]
        return np.array([*texts, None], object)[codes]
    return np.where(column.isna(), np.array(None), column.astype(object))


def _blobs(shapes: np.ndarray, kind: int, srs_id: int) -> np.ndarray:
    """GeoPackage geometry: a header with no envelope, then WKB. A shape that recurs is encoded once."""
    distinct, again = distinct_shapes(shapes)
    distinct = of_one_type(distinct, kind)
    header = b"GP\x00\x01" + struct.pack("<i", srs_id)
    blobs = [wkb and header + wkb for wkb in shapely.to_wkb(distinct, output_dimension=2, byte_order=1).tolist()]
    return np.array(blobs, object)[again]


def of_one_type(shapes: np.ndarray, kind: int) -> np.ndarray:
    """A copy in which all shapes are of the `geometry_type`, and empty ones are missing."""
    shapes = np.where(shapely.is_empty(shapes), np.array(None), shapes)
    single = np.isin(shapely.get_type_id(shapes), list(_SINGLE))
    if kind in _MULTI and single.any():
        shapes[single] = _MULTI[kind](shapes[single, None])
    return shapes


def geometry_type(shapes: np.ndarray, dimensions_if_empty: int) -> int:
    """Where single and multi-part shapes are mixed, the multi-part type."""
    batches = (shapes[start : start + _CELLS_AT_ONCE] for start in range(0, len(shapes), _CELLS_AT_ONCE))
    present = {int(type_id) for batch in batches for type_id in pd.unique(shapely.get_type_id(batch))} - {-1}
    if not present:
        return list(_SINGLE.values())[dimensions_if_empty]
    for (single_id, single), multi_id, multi in zip(_SINGLE.items(), _MULTI_IDS, _MULTI, strict=True):
        if present <= {single_id, multi_id}:
            return multi if multi_id in present else single
    return ogr.wkbUnknown


def _unused(name: str, table: pd.DataFrame) -> str:
    """A user's field called fid must not become the key: the rows would be stored in its order."""
    return _unused(name + "_", table) if name in map(str.lower, table.columns) else name
