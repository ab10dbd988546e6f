"""Picks the quickest way to read a source that still gives exactly what the user sees in QGIS."""

from __future__ import annotations

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ...core.errors import InputError
from ...core.reading.base import Table
from ...core.reading.delimited import CsvTable, Dialect
from ...core.reading.files import open_path
from ...core.reading.gdal_table import Address, GdalTable
from ...core.reading.suffixes import SHEETS, TEXT, suffix_of
from ..manifest import of_file
from .batches import feature_ids
from .features import FeatureTable
from .paths import file_of, plain_path, text_uri
from .postgis import PostgisTable
from .releases import WrittenRelease, find_release, manifest_of
from .snapshot import Snapshot
from .stray_quotes import check_for_gdal
from .subsets import Picked, Subset, ValidGeometry
from .text_layers import TextLayer

_IN_BULK = ("GPKG", "ESRI Shapefile", "FlatGeobuf", "GeoJSON", "Parquet", "Arrow", "OpenFileGDB", "SQLite", "CSV")
_REWRITTEN = re.compile(r"(?i)--|^\s*select\b")  # filters that QGIS does not pass to GDAL as they are
_NOT_GEOJSON = (
    " If it is JSON but not GeoJSON, convert it to a CSV file with a row for each record and a field for each value, "
    "such as start_lon and start_lat."
)
_PLACES = ("STOPS", "ZONES", "CELLS", "CONTEXT")  # the parameters whose rows are published


class Source:
    """The value of a parameter that names a table. It is made in the main thread, and opened in any."""

    def __init__(self, name: str, value: Any, context: QgsProcessingContext, *, is_release: bool = False) -> None:
        self._name, self._value, self._context = name, value, context
        self._check = _geometry_check(value, context)
        self._validity: ValidGeometry | None = None
        self._plain_path = plain_path(value)
        self._text = TextLayer(uri) if (uri := text_uri(value)) else None
        self._layer: Snapshot | None = None
        self._release = _release_of(name, value, context) if is_release else None
        self.file: Path | None = self._plain_path or (self._text.path if self._text else None)
        layer = None if self._plain_path or self._text else _layer_of(value, context)
        self.is_private_places = name.split()[0] in _PLACES and _is_private_result(layer, self.file)
        if layer is not None:
            self._layer = Snapshot(layer, value, context)
            self.file = file_of(self._layer.provider, self._layer.uri)

    def open(self, encoding: str | None = None, *, live: bool = False) -> Table:
        """`encoding` takes the place of a text file's or a shapefile's own. `live` is for a batch of a live feed."""
        table = self._table(encoding, live)
        if self._check == Qgis.InvalidGeometryCheck.NoCheck or not table.has_geometry or table.has_only_points:
            return table
        self._validity = ValidGeometry(table.name, refuse=self._check == Qgis.InvalidGeometryCheck.AbortOnInvalid)
        return Subset(table, [self._validity])

    @property
    def address(self) -> str | None:
        """What opens this file again. None for a temporary layer, or a database, whose URI may hold a password."""
        if self._layer and self.file:
            return {"ogr": self._layer.uri, "delimitedtext": f"delimitedtext://{self._layer.uri}"}.get(
                self._layer.provider
            )
        return str(self._plain_path.resolve()) if self._plain_path else self._value if self._text else None

    def release(self) -> WrittenRelease:
        """The release that the layer belongs to. Its error is raised only here, since `processing.run` hides one that
        is raised while a run is being prepared.
        """
        if not isinstance(self._release, WrittenRelease):
            raise self._release or InputError(f"{self._name}: {self._value} is not a layer that QGIS can load.")
        return self._release

    @property
    def warnings(self) -> list[str]:
        skipped = len(self._validity.skipped) if self._validity else 0
        return [f"{self._name}: {skipped:,} features were skipped for their invalid geometry."] * bool(skipped)

    def _table(self, encoding: str | None, live: bool) -> Table:
        if self._plain_path:
            return open_path(self._plain_path, Dialect(encoding))
        if self._layer:
            table = _layer_table(self._layer, encoding, live)
            if self.file and self.file.suffix.lower() == ".gz" and not isinstance(table, CsvTable):
                _refuse_if_cut_off(self.file)
            table.row_key = self._layer.row_key
            return table
        if self._text and (found := self._text_table(self._text, encoding, live)):
            return found
        advice = _NOT_GEOJSON if str(self._value).lower().endswith(".json") else ""
        raise InputError(f"{self._name}: {self._value} is not a layer that QGIS can load.{advice}")

    def _text_table(self, text: TextLayer, encoding: str | None, live: bool) -> Table | None:
        """QGIS would read the whole file to load the layer, so it is loaded only where nothing else will do."""
        if not text.subset and (table := text.table(text.crs, encoding)):
            return table
        _refuse_if_live(live)
        layer = text.load()
        if layer.isValid() and text.subset.strip() and not layer.subsetString():
            raise InputError(f"{self._name}: QGIS cannot use the filter {text.subset}")
        return _layer_table(Snapshot(layer, None, self._context), encoding, live) if layer.isValid() else None


def _release_of(name: str, value: Any, context: QgsProcessingContext) -> WrittenRelease | Exception | None:
    layer = _layer_of(value, context)
    try:
        return None if layer is None else find_release(layer, context, name)
    except (InputError, OSError) as error:
        return error


def _is_private_result(layer: QgsVectorLayer | None, file: Path | None) -> bool:
    """Whether this plugin made the layer from true data. The sample city is made up."""
    with suppress(InputError, OSError):  # reading the layer gives the better message
        manifest = manifest_of(layer) if layer is not None else of_file(file) if file else None
        return manifest is not None and not manifest.public and manifest.algorithm != "createsampledata"
    return False


def _layer_of(value: Any, context: QgsProcessingContext) -> QgsVectorLayer | None:
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source.value(context.expressionContext())[0]
    elif isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink.value(context.expressionContext())[0]
    if not isinstance(value, QgsVectorLayer):
        value = QgsProcessingUtils.mapLayerFromString(str(value), context, typeHint=QgsProcessingUtils.LayerHint.Vector)
    return value if isinstance(value, QgsVectorLayer) and value.isValid() else None


def _refuse_if_cut_off(path: Path) -> None:
    """GDAL takes the end of a cut-off gzip file for the end of its rows."""
    try:
        with gzip.open(path) as file:
            while file.read(1 << 24):
                pass
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read to its end ({error}). Fetch or copy it again.") from None


def _geometry_check(value: Any, context: QgsProcessingContext) -> Qgis.InvalidGeometryCheck:
    overrides = Qgis.ProcessingFeatureSourceDefinitionFlag.OverrideDefaultGeometryCheck
    is_own = isinstance(value, QgsProcessingFeatureSourceDefinition) and value.flags & overrides
    return value.geometryCheck if is_own else context.invalidGeometryCheck()


def _refuse_if_live(live: bool) -> None:
    """Where QGIS parses text, a broken line either loses other rows or stops the run. No row may do so to a feed."""
    if live:
        raise InputError(
            "A live feed cannot read a text layer that QGIS parses itself, such as one with a filter, a selection or "
            "WKT shapes: one broken line could lose the rows after it. Give the path of the file as INPUT, or use a "
            "GeoPackage or a database."
        )


def _layer_table(layer: Snapshot, encoding: str | None, live: bool) -> Table:
    """In bulk where that is true to the layer. A filter is passed on only to the engine that QGIS passes it to."""
    table: Table | None = None
    is_as_stored = not layer.has_edits and layer.stored_fields == layer.fields.names()
    is_part = layer.selection is not None or bool(layer.expression)
    if layer.provider == "delimitedtext":
        table = _as_text(layer, encoding, live, is_as_stored=is_as_stored, is_part=is_part or bool(layer.subset))
    elif layer.provider == "ogr":
        table = _through_gdal(layer, encoding, live, is_as_stored=is_as_stored, is_part=is_part)
    elif layer.provider == "postgres" and is_as_stored and not is_part:
        table = database if (database := PostgisTable(layer)).is_usable() else None
    if table is None:
        return FeatureTable(layer)
    return table if layer.limit is None else Subset(table, [], layer.limit)


def _as_text(layer: Snapshot, encoding: str | None, live: bool, *, is_as_stored: bool, is_part: bool) -> Table | None:
    text = TextLayer(layer.uri)
    table = text.table(layer.crs, encoding) if is_as_stored else None
    if table and not is_part:
        return table
    _refuse_if_live(live)
    if text.check() and isinstance(table, CsvTable):
        return Subset(table, [Picked(feature_ids(layer), table)])
    return None


def _through_gdal(
    layer: Snapshot, encoding: str | None, live: bool, *, is_as_stored: bool, is_part: bool
) -> Table | None:
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.uri)
    path, member = file_of("ogr", layer.uri), (parts.get("vsiSuffix") or "").lstrip("/") or None
    if path is None:
        return None
    key, options = parts.get("layerName") or parts.get("layerId") or None, tuple(parts.get("openOptions") or ())
    # With the encoding "System", QGIS decodes as the machine does, and GDAL cannot be told to.
    own_encoding = None if layer.encoding.upper() in ("SYSTEM", "") else layer.encoding
    suffix, dialect = suffix_of(member or path.name), Dialect(encoding or own_encoding)
    is_as_stored &= not parts.get("geometryType")
    if is_as_stored and not (layer.subset or is_part or options):
        if suffix in SHEETS:
            return open_path(path, Dialect(), member=member, layer=key)
        is_folder = key is None and (suffix == ".zip" or path.is_dir()) and layer.storage == "CSV"
        if is_folder or (suffix in TEXT and not layer.has_geometry):
            return open_path(path, dialect, member=member)
    if layer.storage == "CSV":
        _refuse_if_live(live)
        file = path / f"{key}.csv" if path.is_dir() and key else path
        unfiltered = QgsProviderRegistry.instance().encodeUri("ogr", parts | {"subset": ""})
        check_for_gdal(open_path(file, dialect, member=member), unfiltered)
    is_decoded = dialect.encoding if suffix in (".shp", ".dbf") else (own_encoding or "").upper() == "UTF-8"
    if not is_as_stored or layer.storage not in _IN_BULK or not is_decoded or _REWRITTEN.search(layer.subset):
        return None
    dataset = f"{parts.get('vsiPrefix') or ''}{parts['path']}{parts.get('vsiSuffix') or ''}"
    table = GdalTable(layer.name, Address(dataset, key or 0, layer.subset or None, dialect.encoding, options))
    table.crs = layer.crs
    if table.columns != layer.fields.names() and not encoding:
        return None
    if not is_part:
        return table
    return Subset(table, [Picked(feature_ids(layer) if layer.expression else layer.selection or [])])
