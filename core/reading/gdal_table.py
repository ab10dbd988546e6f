"""Any file or database that GDAL reads, through its columnar interface: thirty times quicker than by feature."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from osgeo import gdal, ogr

from ..errors import InputError
from .base import CHUNK_ROWS, FEATURE_ID, GEOMETRY, Chunks, Table, numbered, with_gaps
from .faults import Faults
from .gdal_errors import raising

_NUMBERS = {ogr.OFTInteger: "Int64", ogr.OFTInteger64: "Int64", ogr.OFTReal: "float64"}
_LISTS = (ogr.OFTIntegerList, ogr.OFTInteger64List, ogr.OFTRealList, ogr.OFTStringList)
_SHAPEFILE = (".shp", ".dbf")
_TYPED_TIMES = ("Parquet", "Arrow")  # their schema says whether a field's times have an offset
_KEEPS_OFFSETS = int(gdal.VersionInfo()) >= 3_11_00_00  # before that, the columnar interface loses them
_UTC = 100  # GDAL's flag; each step from it is a quarter of an hour
_CONFIGURATION = {"OGR_PG_CURSOR_PAGE": "50000", "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO"}
# These formats' own columnar readers filter in another way than the reader that QGIS uses: "Bus" finds "bus", dates
# are garbled, and a LIMIT is lost.
_FILTERED = {f"OGR_{driver}_STREAM_BASE_IMPL": "YES" for driver in ("ARROW", "FLATGEOBUF", "GPKG")}

Batch = dict[str, Any]


@dataclass(frozen=True)
class Address:
    """Where GDAL finds a table."""

    dataset: str
    layer: str | int | None = None  # None: the only one
    where: str | None = None  # a filter in the format's own SQL
    encoding: str | None = None  # of a shapefile, in place of the one that it states
    options: tuple[str, ...] = ()


class GdalTable(Table):
    _labels: Mapping[str, dict[int, str]] = {}

    def __init__(self, name: str, address: Address) -> None:
        self.name, self._address = name, address
        if address.dataset.lower().endswith(_SHAPEFILE) and not address.encoding:
            with self._opened(None) as layer:  # inside QGIS, GDAL decodes a shapefile only when it is told to
                stated = layer.GetMetadata("SHAPEFILE")
                self._address = replace(
                    address, encoding=stated.get("ENCODING_FROM_CPG", stated.get("ENCODING_FROM_LDID"))
                )
        with self._opened(None) as layer, self._raising():
            self.columns = [field.name for field in layer.schema]
            self.has_geometry = layer.GetGeomType() != ogr.wkbNone
            self.has_only_points = ogr.GT_Flatten(layer.GetGeomType()) == ogr.wkbPoint
            self.crs = _crs_text(layer.GetSpatialRef())
            self._key = layer.GetFIDColumn()
            self.columns[:0] = [self._key] if self._key and self._key not in self.columns else []
            self.row_key = self._key or None
            self._rows = max(1, layer.GetFeatureCount(force=False))

    def field(self, name: str) -> str:
        """Of a file with several layers, QGIS loads the first, which may not be the one that was meant."""
        if not self.find(name) and self._driver != "PostgreSQL":
            with self._raising():
                dataset = gdal.OpenEx(self._address.dataset, gdal.OF_VECTOR)
                layers = map(dataset.GetLayer, range(dataset.GetLayerCount()))
                others = [layer.GetName() for layer in layers if layer.GetLayerDefn().GetFieldIndex(name) >= 0]
            if others:
                raise InputError(
                    f"{self.name} has no field {name!r}, but the layer {others[0]!r} of its file has. Load that layer, "
                    f"or add |layername={others[0]} to the path."
                )
        return super().field(name)

    def _raising(self) -> AbstractContextManager[None]:
        configuration = _CONFIGURATION | (_FILTERED if self._address.where else {})
        return raising(f"{self.name} cannot be read to its end", InputError, **configuration)

    @contextmanager
    def _opened(self, fields: list[str] | None) -> Iterator[ogr.Layer]:
        """The layer, ready to give `fields`; or unfiltered, for its schema."""
        address, options = self._address, list(self._address.options)
        if address.encoding and address.dataset.lower().endswith(_SHAPEFILE):
            options.append(f"ENCODING={address.encoding.upper().replace('WINDOWS-', 'CP')}")
        with raising(f"{self.name} cannot be opened", InputError, **_CONFIGURATION):
            dataset = gdal.OpenEx(address.dataset, gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR, open_options=options)
            self._driver = dataset.GetDriver().ShortName
            layer = pick_layer(dataset, address.layer, self.name)
            self._labels = _labels(dataset, layer) if self._driver in _TYPED_TIMES else {}
            if fields is not None:
                # Some formats filter on the values that they read, so a field that the filter names must stay.
                in_filter = (address.where or "").casefold()
                unused = [f.name for f in layer.schema if f.name not in fields and f.name.casefold() not in in_filter]
                layer.SetIgnoredFields(unused + ["OGR_GEOMETRY"] * (GEOMETRY not in fields and not address.where))
                layer.SetAttributeFilter(address.where)
        yield layer

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        done = 0
        with self._opened(fields) as layer:
            schema = {field.name: field for field in layer.schema if field.name in fields}
            if faults and not faults.live:
                self._refuse_mixed_types(schema)
            has_curves = GEOMETRY in fields and ogr.GT_IsNonLinear(layer.GetGeomType())
            lacks_ids = FEATURE_ID in fields and self._driver in _TYPED_TIMES and not self._key
            in_columns = all(map(self._is_columnar, schema.values())) and not has_curves and not lacks_ids
            for rows, batch in (self._by_column if in_columns else self._by_feature)(layer, fields, schema):
                for name in self._labels.keys() & batch.keys():
                    batch[name] = pd.Series(batch[name]).map(self._labels[name]).to_numpy(object)
                yield numbered(batch, done + 1, rows), (done + rows) / max(self._rows, done + rows)
                done += rows
        if not done:
            yield numbered({name: np.zeros(0, object) for name in fields}, 1, 0), 1

    def _refuse_mixed_types(self, schema: dict[str, ogr.FieldDefn]) -> None:
        """GeoJSON has no schema. One text among numbers makes them all text, and then 1012 no longer finds 01012."""
        for name, field in schema.items():
            if self._driver.startswith("GeoJSON") and field.GetSubType() == ogr.OFSTJSON:
                raise InputError(f"Field {name!r} of {self.name} holds both numbers and text. Store them all as text.")

    def _is_columnar(self, field: ogr.FieldDefn) -> bool:
        if field.type == ogr.OFTDateTime:
            return _KEEPS_OFFSETS or self._driver in _TYPED_TIMES
        return field.type in (*_NUMBERS, ogr.OFTString, ogr.OFTDate)

    def _by_column(self, layer: ogr.Layer, fields: list[str], schema: Batch) -> Iterator[tuple[int, Batch]]:
        as_text = "NO" if self._driver in _TYPED_TIMES else "YES"
        with self._raising():
            stream = layer.GetArrowStreamAsNumPy(
                [f"MAX_FEATURES_IN_BATCH={CHUNK_ROWS}", f"DATETIME_AS_STRING={as_text}"]
            )
        own = {GEOMETRY: layer.GetGeometryColumn() or "wkb_geometry", FEATURE_ID: self._key or "OGC_FID"}
        with stream:
            while True:
                with self._raising():
                    batch = stream.GetNextRecordBatch()
                    if batch is None:
                        return
                    columns = {name: _column(batch[own.get(name, name)], schema.get(name)) for name in fields}
                yield len(next(iter(batch.values()), ())), columns

    def _by_feature(self, layer: ogr.Layer, fields: list[str], schema: Batch) -> Iterator[tuple[int, Batch]]:
        """For the types that the columnar interface does not give faithfully."""
        features = iter(layer.GetNextFeature, None)
        while True:
            with self._raising():
                rows = [[_value(feature, name, schema) for name in fields] for feature in islice(features, 20_000)]
            if not rows:
                return
            types = [_NUMBERS.get(schema[name].type, object) if name in schema else object for name in fields]
            columns = zip(fields, zip(*rows, strict=True), types, strict=True)
            yield len(rows), {name: pd.Series(values, dtype=kind).array for name, values, kind in columns}


def pick_layer(dataset: gdal.Dataset, key: str | int | None, name: str) -> ogr.Layer:
    names = [dataset.GetLayer(index).GetName() for index in range(dataset.GetLayerCount())]
    tables = [layer for layer in names if layer != "layer_styles"]
    if key is None and len(tables) != 1:
        raise InputError(f"{name} holds {len(tables)} layers ({', '.join(tables)}). Pick one of them.")
    layer = dataset.GetLayer(tables[0] if key is None else key)
    if layer is None:
        raise InputError(f"{name} has no layer {key!r}. Its layers are: {', '.join(tables)}.")
    return layer


def _labels(dataset: gdal.Dataset, layer: ogr.Layer) -> dict[str, dict[int, str]]:
    """Parquet stores a categorical field as codes, and GDAL gives the codes."""
    domains = {f.name: dataset.GetFieldDomain(f.GetDomainName()) for f in layer.schema if f.GetDomainName()}
    return {name: {int(code): text for code, text in d.GetEnumeration().items()} for name, d in domains.items()}


def _crs_text(reference: Any) -> str | None:
    if reference is None or reference.GetName().startswith("Undefined"):  # as a GeoPackage says that it has none
        return None
    is_epsg = reference.GetAuthorityName(None) == "EPSG"
    return f"EPSG:{reference.GetAuthorityCode(None)}" if is_epsg else str(reference.ExportToWkt(["FORMAT=WKT2"]))


def _column(array: np.ndarray, field: ogr.FieldDefn | None) -> Any:
    """A copy of a batch's column, since GDAL reuses the memory."""
    missing, values = np.ma.getmaskarray(array), np.ma.getdata(array)
    kind = values.dtype.kind
    if kind in "iub":
        return (pd.arrays.BooleanArray if kind == "b" else pd.arrays.IntegerArray)(
            values.astype(bool if kind == "b" else np.int64), missing.copy()
        )
    if kind == "f":
        return np.where(missing, np.nan, values.astype(float))
    if field is None:
        return with_gaps(values, missing)
    if kind == "M" and field.type == ogr.OFTDate:
        return with_gaps(np.datetime_as_string(values, "D"), missing)
    if kind == "M":
        stamps = pd.DatetimeIndex(np.where(missing, np.datetime64("NaT", "ms"), values.astype("M8[ms]")))
        flag = field.GetTZFlag()
        zone = timezone(timedelta(minutes=15 * (flag - _UTC) * (flag > 2)))
        return (stamps.tz_localize("UTC").tz_convert(zone) if flag > 1 else stamps).array
    texts = np.empty(len(values), object)
    texts[:] = [text.decode("utf-8", "backslashreplace") if type(text) is bytes else text for text in values.tolist()]
    texts[missing] = None
    return texts


def _value(feature: ogr.Feature, name: str, schema: Batch) -> Any:
    if name == GEOMETRY:
        geometry = feature.GetGeometryRef()
        return None if geometry is None else bytes(geometry.GetLinearGeometry().ExportToIsoWkb())
    if name not in schema:
        return feature.GetFID()
    if not feature.IsFieldSetAndNotNull(name):
        return None
    if schema[name].type in _NUMBERS:
        return feature.GetField(name)
    if schema[name].type in _LISTS:  # in GeoJSON, one list makes lists of all the field's values
        return values[0] if len(values := feature.GetField(name)) == 1 else None
    text = feature.GetFieldAsString(name)
    return text.replace("/", "-") if schema[name].type in (ogr.OFTDate, ogr.OFTDateTime) else text
