"""A PostGIS layer, read in bulk through GDAL. The server applies the layer's filter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal, ogr
from qgis.core import QgsDataSourceUri
from qgis.PyQt.QtCore import QMetaType

from ...core.reading.base import GEOMETRY
from ...core.reading.gdal_table import Address, GdalTable
from ..writing.geopackage import quoted
from .snapshot import Snapshot

_CASTS = {QMetaType.Type.Int: "int8", QMetaType.Type.LongLong: "int8", QMetaType.Type.Double: "float8"}


class PostgisTable(GdalTable):
    def __init__(self, layer: Snapshot) -> None:
        self._layer, self._uri = layer, QgsDataSourceUri(layer.uri)
        self.name, self._address = layer.name, Address(f"PG:{self._uri.connectionInfo(True)}")
        self.columns, self.has_geometry, self.crs = layer.stored_fields, layer.has_geometry, layer.crs
        self.has_only_points = layer.has_only_points
        self._key, self._rows, self._driver = "", max(1, layer.rows), "PostgreSQL"

    def is_usable(self) -> bool:
        """False where the URI does not say all: a password was typed in, or QGIS picks shapes by type or CRS."""
        if self._uri.param("session_role") or gdal.GetDriverByName("PostgreSQL") is None:
            return False
        try:
            with self._raising():
                database = gdal.OpenEx(self._address.dataset, gdal.OF_VECTOR)
                if not self.has_geometry:
                    return True
                with database.ExecuteSQL(self._geometry_type()) as found:
                    return bool(found.GetFeatureCount())
        except ValueError:
            return False

    def _geometry_type(self) -> str:
        """A query that has a row if the geometry column holds one type in one CRS."""
        names = (self._uri.schema() or "public", self._uri.table(), self._uri.geometryColumn())
        values = ", ".join("'" + name.replace("'", "''") + "'" for name in names)
        where = f"(f_table_schema, f_table_name, f_geometry_column) = ({values}) AND srid > 0 AND type <> 'GEOMETRY'"
        return _select(["1"], "geometry_columns", where)

    @contextmanager
    def _opened(self, fields: list[str] | None) -> Iterator[ogr.Layer]:
        table = self._uri.table() if self._uri.table().startswith("(") else self._uri.quotedTablename()
        source = f"{table} AS query" if table.startswith("(") else table
        with self._raising():
            database = gdal.OpenEx(self._address.dataset, gdal.OF_VECTOR)
            rows = database.ExecuteSQL(
                _select(list(map(self._value, fields or [])) or ["1"], source, self._layer.subset)
            )
        try:
            yield rows
        finally:
            with gdal.quiet_errors(), gdal.ExceptionMgr(useExceptions=False):  # the connection may be gone
                database.ReleaseResultSet(rows)

    def _value(self, name: str) -> str:
        if name == GEOMETRY:
            return f"ST_CurveToLine({quoted(self._uri.geometryColumn())}) AS wkb_geometry"
        kind = self._layer.fields[name].type()
        cast = next((cast for known, cast in _CASTS.items() if kind == known), "text")
        return f"{quoted(name)}::{'bool' if kind == QMetaType.Type.Bool else cast} AS {quoted(name)}"


def _select(values: list[str], source: str, where: str) -> str:
    """Names come quoted, and `where` is the layer's own filter, which QGIS runs as it is too."""
    return " ".join(["SELECT", ", ".join(values), "FROM", source, "WHERE", f"({where or 'true'}\n)"])
