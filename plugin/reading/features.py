"""Reads any layer feature by feature: slow, but true to edits, joins and every provider."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from osgeo import gdal
from qgis.core import Qgis, QgsApplication, QgsFeature, QgsField
from qgis.PyQt.QtCore import QMetaType, Qt

from ...core.errors import InputError
from ...core.reading.base import GEOMETRY, Chunks, Table, numbered
from ...core.reading.faults import Faults
from .snapshot import Snapshot
from .text_layers import TextLayer
from .values import plain

_CHUNK_ROWS = 20_000
_TYPES = {
    QMetaType.Type.Int: "Int64",
    QMetaType.Type.LongLong: "Int64",
    QMetaType.Type.Double: "float64",
    QMetaType.Type.Bool: "boolean",
}


class FeatureTable(Table):
    def __init__(self, layer: Snapshot) -> None:
        self._layer = layer
        self.name, self.columns = layer.name, layer.fields.names()
        self.has_geometry, self.has_only_points, self.crs = layer.has_geometry, layer.has_only_points, layer.crs
        self._text = TextLayer(layer.uri) if layer.provider == "delimitedtext" else None
        if self._text:
            self.decimal = self._text.decimal_mark() or self.decimal

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        layer, known = self._layer, self._layer.fields
        names = [name for name in fields if name != GEOMETRY]
        # QGIS reads 01012 in a text file as the number 1012, so such fields are fetched again as text.
        as_text = [name for name in names if name in layer.stored_fields and known[name].isNumeric()]
        texts = self._text.texts_by_feature(as_text) if self._text and as_text else None
        with _problems() as in_opening:  # among them that a connection was made again, which does no harm
            features = layer.features(names, with_geometry=GEOMETRY in fields)
        done, total = 0, max(1, layer.rows if layer.selection is None else len(layer.selection))
        while True:
            with _problems() as problems:
                batch = list(islice(features, _CHUNK_ROWS))
            if problems or (in_opening and not done and not batch):
                raise InputError(f"{self.name} cannot be read to its end: {(problems or in_opening)[0].strip()}")
            if done and not batch:
                return
            columns = {}
            for name in fields:
                if name == GEOMETRY:
                    columns[name] = np.array([_wkb(feature) for feature in batch], object)
                elif texts is not None and name in as_text:
                    columns[name] = texts[name].loc[[feature.id() for feature in batch]].to_numpy(object)
                else:
                    columns[name] = _column(batch, known.indexOf(name), known[name])
            yield numbered(columns, done + 1, len(batch)), min(1, (done + len(batch)) / total)
            done += len(batch) or 1


@contextmanager
def _problems() -> Iterator[list[str]]:
    """When a file or a connection breaks off, QGIS's features just end. It tells only the log, or GDAL does."""
    problems: list[str] = []
    thread = threading.get_ident()

    def logged(message: str, _tag: str, level: Qgis.MessageLevel) -> None:
        is_problem = level in (Qgis.MessageLevel.Warning, Qgis.MessageLevel.Critical) and "NOTICE" not in message
        if is_problem and threading.get_ident() == thread:
            problems.append(message)

    def raised(level: int, _number: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            problems.append(message)

    messages = QgsApplication.messageLog().messageReceived
    connection = messages.connect(logged, Qt.ConnectionType.DirectConnection)
    gdal.PushErrorHandler(raised)
    try:
        yield problems
    finally:
        gdal.PopErrorHandler()
        messages.disconnect(connection)


def _column(batch: list[QgsFeature], index: int, field: QgsField) -> Any:
    values = [plain(feature[index]) for feature in batch]
    kind = next((name for known, name in _TYPES.items() if field.type() == known), None)
    if kind is None:
        return np.array(values, object)
    try:
        return pd.Series(values, dtype=kind).array
    except (TypeError, ValueError):  # an edit buffer can hold any value in any field, which stays a field of numbers
        return pd.to_numeric(np.array(values, object), errors="coerce")


def _wkb(feature: QgsFeature) -> bytes | None:
    if not feature.hasGeometry():
        return None
    geometry = feature.geometry()
    geometry.convertToStraightSegment()
    return bytes(geometry.asWkb())
