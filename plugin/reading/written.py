"""Reads a layer that this plugin wrote back into the core's form."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from qgis.core import QgsVectorLayer

from ...core.errors import InputError
from ...core.geo.repeats import first_rows
from ...core.publishing.spreadsheet import from_spreadsheet_text
from ...core.result import Layer
from ..checksums import checksum_of_values
from ..layers import opened
from ..manifest import Column, Manifest, is_geopackage
from ..writing.geopackage import quoted
from .values import crs_text, plain

_ENVELOPE_BYTES = (0, 32, 48, 48, 64)  # of a GeoPackage geometry, by the code in its header


@dataclass(frozen=True)
class WrittenLayer:
    """`QgsVectorLayer(uri, title, provider)` opens it with its style."""

    uri: str
    provider: str
    manifest: Manifest

    def read(self) -> Layer:
        """The rows, with the names and types that the core gave them, whatever the format. Edits are refused."""
        columns, manifest = self.manifest.columns, self.manifest
        names = [name for column in columns for name in (column.stored, *column.continued)]
        places = [column.stored for column in columns if column.name in manifest.place_fields]
        path, _, table = self.uri.partition("|layername=")
        values: list[Any] = [()] * (len(names) + 1)
        options = "|option:DATE_AS_STRING=YES" if path.lower().endswith(".geojson") else ""  # or 08:00 is a time
        with opened(self.uri + options, self.provider) as layer:
            if manifest.rows:
                whole = self.provider == "ogr" and is_geopackage(Path(path))
                if whole:
                    values = _from_geopackage(Path(path), table, names, places)
                else:
                    values = list(zip(*_sharing_shapes(_from_features(layer, names)), strict=True))
            crs = crs_text(layer.crs()) or manifest.crs
        is_csv = path.lower().endswith(".csv")
        cells = dict(zip(names, values, strict=False))
        for column in (column for column in columns if column.continued):
            pieces = zip(*(cells[name] for name in (column.stored, *column.continued)), strict=True)
            cells[column.stored] = ["".join(filter(None, row)) or None for row in pieces]
        data = {column.name: self._as_written(column, cells[column.stored], is_csv=is_csv) for column in columns}
        if manifest.dimensions is None:
            return Layer(pd.DataFrame(data))
        codes, distinct = pd.factorize(np.array(values[-1], object))
        frame = pd.DataFrame(data)
        if places:
            codes = codes[first_rows(frame, manifest.place_fields)]
        return Layer(frame, shapely.from_wkb([*distinct, None])[codes], crs, manifest.dimensions)

    def _as_written(self, column: Column, cells: Any, *, is_csv: bool) -> pd.Series:
        """A format that rounds its values is not checked here: its manifest has the checksums of its files."""
        with suppress(ValueError, TypeError):  # an edit can leave a value that the field's type cannot hold
            values = _typed(cells, column.dtype, is_csv=is_csv)
            if self.manifest.checksums or column.checksum is None or column.checksum == checksum_of_values(values):
                return values
        raise InputError(
            f"The field {column.stored} of the layer “{self.manifest.title}” has been edited since the release was "
            "made, so the privacy statement no longer covers it. Undo the edit, or use an unchanged copy."
        )


class ReadOnUse(Mapping[str, Layer]):
    """Layers by key, each read when it is first used. A model can have millions of rows."""

    def __init__(self, layers: dict[str, WrittenLayer]) -> None:
        self._written, self._read = layers, dict[str, Layer]()

    def __getitem__(self, key: str) -> Layer:
        if key not in self._read:
            self._read[key] = self._written[key].read()
        return self._read[key]

    def __contains__(self, key: object) -> bool:
        return key in self._written

    def __iter__(self) -> Iterator[str]:
        return iter(self._written)

    def __len__(self) -> int:
        return len(self._written)


def _sharing_shapes(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Rows that end with the same WKB get one copy of it."""
    seen: dict[bytes | None, bytes | None] = {}
    return ((*row, seen.setdefault(wkb, wkb)) for *row, wkb in rows)


def _from_geopackage(path: Path, table: str, names: list[str], places: list[str]) -> list[np.ndarray]:
    """The values of each field, then the WKB. Of the rows that agree in the fields `places`, only the first has WKB."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        table = table or database.execute("SELECT table_name FROM gpkg_contents ORDER BY rowid").fetchone()[0]
        query = "SELECT column_name FROM gpkg_geometry_columns WHERE table_name = ?"
        shape = next((quoted(name) for (name,) in database.execute(query, (table,))), "NULL")
        key = quoted(
            database.execute("SELECT name FROM pragma_table_info(?) ORDER BY pk DESC, cid", (table,)).fetchone()[0]
        )
        if places:
            groups = ", ".join(map(quoted, places))
            first = f"SELECT min({key}) FROM {quoted(table)} GROUP BY {groups}"  # noqa: S608  # nosec B608
            shape = f"CASE WHEN {key} IN ({first}) THEN {shape} END"
        fields = ", ".join([*map(quoted, names), shape])
        rows = database.execute(f"SELECT {fields} FROM {quoted(table)} ORDER BY {key}")  # noqa: S608  # nosec B608
        *values, blobs = np.concatenate([np.array(part, object) for part in iter(lambda: rows.fetchmany(500), [])]).T
    codes, distinct = pd.factorize(blobs)
    shapes = [blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :] for blob in distinct]
    return [*values, np.array([*shapes, None], object)[codes]]


def _from_features(layer: QgsVectorLayer, names: list[str]) -> Iterator[tuple[Any, ...]]:
    indices = [layer.fields().lookupField(name) for name in names]
    for feature in layer.getFeatures():
        yield *(plain(feature[index]) for index in indices), bytes(feature.geometry().asWkb()) or None


def _typed(cells: Any, dtype: str, *, is_csv: bool) -> pd.Series:
    column = pd.Series(cells, dtype=object)
    if dtype.startswith("datetime64"):
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        times = pd.Series(pd.to_datetime(distinct, format="ISO8601", utc=True)[codes])
        return times if "," in dtype else times.dt.tz_localize(None)
    if dtype.lower().startswith(("bool", "int", "uint", "float")):
        return pd.to_numeric(column).astype(pd.api.types.pandas_dtype(dtype))
    return column.map(from_spreadsheet_text, na_action="ignore").astype(object) if is_csv else column
