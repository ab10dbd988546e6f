"""Copies a staged GeoPackage layer to another format, a memory layer or a database."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType, Qt

from ...core.progress import SILENT, Progress

_FORMULA = re.compile(r"\s*[=+\-@](?![\d.]+$)|[\t\r]")
_SHAPEFILE_NAME_BYTES = 10


def short_names(names: Sequence[str]) -> list[str]:
    """Names that fit a shapefile and still differ: `boardings_noisy_count` becomes `boardin_nc`."""

    def cut(text: str, tail: str = "") -> str:
        return text.encode()[: _SHAPEFILE_NAME_BYTES - len(tail.encode())].decode(errors="ignore") + tail

    plain = [cut(name).lower() for name in names]
    taken: dict[str, str] = {}
    for name in names:
        head, *rest = name.split("_")
        short = cut(name)
        if plain.count(short.lower()) > 1 and short != name:
            short = cut(head, "_" + "".join(word if word.isdecimal() else word[:1] for word in rest)[:6])
        numbered = (cut(short, f"_{n}") for n in range(2, len(names) + 2))
        short = next(candidate for candidate in (short, *numbered) if candidate.lower() not in taken)
        taken[short.lower()] = short
    return list(taken.values())


def data_fields(staged: QgsVectorLayer) -> QgsFields:
    fields = QgsFields(staged.fields())
    fields.remove(0)  # the GeoPackage's own key
    return fields


def copy_to_file(staged: QgsVectorLayer, path: Path, progress: Progress) -> list[str]:
    """Returns the names that the fields have in the file."""
    path = path.with_suffix(".shp") if path.suffix.lower() == ".dbf" else path
    driver = QgsVectorFileWriter.driverForExtension(path.suffix)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.fileEncoding = driver, "UTF-8"
    fields = data_fields(staged)
    if driver == "CSV":
        geometry = "AS_XY" if staged.wkbType() == Qgis.WkbType.Point else "AS_WKT"
        options.layerOptions = [f"GEOMETRY={geometry}", "CREATE_CSVT=YES", "WRITE_BOM=YES"]
        fields = _renamed(fields, [_inert(name) for name in fields.names()])
    elif driver == "ESRI Shapefile":
        fields = _renamed(fields, short_names(fields.names()), shapefile=True)
    writer = QgsVectorFileWriter.create(
        str(path), fields, staged.wkbType(), staged.crs(), QgsCoordinateTransformContext(), options
    )
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
        raise OSError(f"{path.name} cannot be written: {writer.errorMessage()}")
    try:
        copy_to_sink(staged, writer, fields, progress, inert=driver == "CSV")
    finally:
        del writer  # closes the file
    return fields.names()


def copy_to_sink(
    staged: QgsVectorLayer,
    sink: QgsFeatureSink,
    fields: QgsFields,
    progress: Progress = SILENT,
    *,
    inert: bool = False,
) -> None:
    """With `inert`, text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = [index for index, field in enumerate(fields) if field.type() == QMetaType.Type.QString]
    times = [index for index in texts if staged.fields()[index + 1].isDateOrTime()]
    total = staged.featureCount()
    for number, feature in enumerate(staged.getFeatures()):
        if number % 5000 == 0:
            progress(number / total)
        feature.deleteAttribute(0)
        for index in texts if inert else ():
            if isinstance(feature[index], str):
                feature[index] = _inert(feature[index])
        for index in times:
            if feature[index]:
                feature[index] = feature[index].toString(Qt.DateFormat.ISODate)
        if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
            raise OSError(f"A row cannot be written: {sink.lastError()}")
    if not sink.flushBuffer():
        raise OSError(f"The output cannot be written: {sink.lastError()}")


def _inert(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _renamed(fields: QgsFields, names: Sequence[str], *, shapefile: bool = False) -> QgsFields:
    """A shapefile has no type for times, and holds 254 bytes of text."""
    renamed = QgsFields()
    for field, name in zip(fields, names, strict=True):
        as_text = shapefile and field.isDateOrTime()
        kind = QMetaType.Type.QString if as_text else field.type()
        renamed.append(
            QgsField(name, kind, len=25 if as_text else 254 * (kind == QMetaType.Type.QString and shapefile))
        )
    return renamed
