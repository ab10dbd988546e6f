"""Copies a draft GeoPackage layer to another format, a memory layer or a database."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from osgeo import gdal, osr
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QMetaType, Qt

from ...core.geo.antimeridian import cut_at_180
from ...core.progress import SILENT, Progress
from ...core.reading.gdal_errors import raising
from ...core.result import Layer
from ..layers import opened
from .csv_file import write_csv
from .fitting import short_names, with_text_split
from .formats import TEXT_BYTES
from .geopackage import write_geopackage

_LAYER_OPTIONS = {
    "GeoJSON": ["AUTODETECT_JSON_STRINGS=NO"],  # text stays text
    "GeoJSONSeq": ["AUTODETECT_JSON_STRINGS=NO"],
    "SQLite": ["LAUNDER=NO"],  # names stay as they are
    "FlatGeobuf": ["SPATIAL_INDEX=NO"],  # an index reorders the rows, and drops those without a shape
}


def data_fields(draft: QgsVectorLayer) -> QgsFields:
    fields = QgsFields(draft.fields())
    fields.remove(0)  # the GeoPackage's own key
    return fields


def write_file(layer: Layer, path: Path, table: str | None, progress: Progress) -> dict[str, list[str]]:
    """Writes a GeoPackage's `table`, or without one the format of `path`. Returns the fields that hold each column."""
    origins = list(layer.table.columns)
    if table:
        write_geopackage(layer, path, table, progress)
        return {name: [name] for name in origins}
    if path.suffix.lower() == ".csv":
        return {name: [stored] for name, stored in zip(origins, write_csv(layer, path, progress), strict=True)}
    if most_bytes := TEXT_BYTES.get(path.suffix.lower()):
        split, origins = with_text_split(layer.table, most_bytes)
        layer = replace(layer, table=split)
    if path.suffix.lower().startswith(".geojson") and layer.geometry is not None and _is_in_degrees(layer.crs):
        layer = replace(layer, geometry=cut_at_180(layer.geometry))
    rows = path.with_name(".rows.gpkg")
    write_geopackage(layer, rows, "rows", progress.part(0, 0.1), indexed=False)
    with opened(str(rows)) as draft:
        names = _copy_to_file(draft, path, progress.part(0.1, 0.95))
    rows.unlink()
    _check_whole(path, len(layer.table))
    return {column: [name for name, of in zip(names, origins, strict=True) if of == column] for column in origins}


def _is_in_degrees(crs: str | None) -> bool:
    reference = osr.SpatialReference()
    return bool(crs and reference.SetFromUserInput(crs) == 0 and reference.IsGeographic())


def _copy_to_file(draft: QgsVectorLayer, path: Path, progress: Progress) -> list[str]:
    path = path.with_suffix(".shp") if path.suffix == ".dbf" else path
    driver = QgsVectorFileWriter.driverForExtension(path.suffix.lower())
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.fileEncoding = driver, "UTF-8"
    options.layerOptions = _LAYER_OPTIONS.get(driver, [])
    fields = data_fields(draft)
    if driver == "SQLite" and not draft.isSpatial():
        options.datasourceOptions = ["METADATA=NO"]  # else GDAL lists only the tables that have shapes
    elif driver == "ESRI Shapefile":
        fields = _for_shapefile(fields)
    writer = QgsVectorFileWriter.create(
        str(path), fields, draft.wkbType(), draft.crs(), QgsCoordinateTransformContext(), options
    )
    try:
        if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
            raise OSError(writer.errorMessage())
        copy_to_sink(draft, writer, fields, progress)
    finally:
        sip.delete(writer)  # closes the file
    return fields.names()


def _check_whole(path: Path, rows: int) -> None:
    """Several formats report no error when they fail. An empty file of some cannot be opened."""
    found = 0
    if rows:
        with raising(f"{path.name} cannot be read back"), gdal.OpenEx(str(path), gdal.OF_VECTOR) as dataset:
            if (layer := dataset.GetLayer(0)) is not None:
                key = layer.GetFIDColumn() or "FID"
                layer.SetAttributeFilter(f"{key} IS NOT NULL")  # the rows are counted, and no header is believed
                found = layer.GetFeatureCount()
    if found != rows or not path.exists():
        raise OSError(f"{path.name} holds {max(found, 0):,} of {rows:,} rows")


def copy_to_sink(draft: QgsVectorLayer, sink: QgsFeatureSink, fields: QgsFields, progress: Progress = SILENT) -> None:
    texts = [index for index, field in enumerate(fields) if field.type() == QMetaType.Type.QString]
    times = [index for index in texts if draft.fields()[index + 1].isDateOrTime()]
    total = draft.featureCount()
    for number, feature in enumerate(draft.getFeatures()):
        if number % 5000 == 0:
            progress(number / total)
        feature.deleteAttribute(0)
        for index in times:
            if feature[index]:
                feature[index] = feature[index].toString(Qt.DateFormat.ISODate)
        if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
            raise OSError(f"A row cannot be written: {sink.lastError()}")
    if not sink.flushBuffer():
        raise OSError(f"The output cannot be written: {sink.lastError()}")


def _for_shapefile(fields: QgsFields) -> QgsFields:
    """A shapefile has short names, and no type for times."""
    renamed, text = QgsFields(), QMetaType.Type.QString
    for field, name in zip(fields, short_names(fields.names()), strict=True):
        if field.isDateOrTime():
            renamed.append(QgsField(name, text, len=25))
        else:
            renamed.append(QgsField(name, field.type(), len=TEXT_BYTES[".shp"] * (field.type() == text)))
    return renamed
