"""Reads any layer feature by feature: slow, but true to edits, joins and every provider."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import QgsFeature, QgsField
from qgis.PyQt.QtCore import QMetaType

from ...core.reading.base import GEOMETRY, Chunks, Table, numbered
from ...core.reading.faults import Faults
from .batches import batches
from .snapshot import Snapshot
from .text_layers import TextLayer
from .values import plain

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
        # In a text file, all rows decide a field's type, and as a number 01012 is 1012. So values are fetched as text.
        as_text = [
            name for name in names if name in layer.stored_fields and known[name].type() != QMetaType.Type.QString
        ]
        texts = self._text.texts_by_feature(as_text) if self._text and as_text else None
        done, total = 0, max(1, layer.rows if layer.selection is None else len(layer.selection))
        for batch in batches(layer, names, with_geometry=GEOMETRY in fields):
            columns = {}
            for name in fields:
                if name == GEOMETRY:
                    columns[name] = np.array([_wkb(feature) for feature in batch], object)
                elif texts is not None and name in as_text:
                    columns[name] = texts[name].loc[[feature.id() for feature in batch]].to_numpy(object)
                else:
                    columns[name] = _column(batch, known.indexOf(name), known[name])
            yield numbered(columns, done + 1, len(batch)), min(1, (done + len(batch)) / total)
            done += len(batch)


def _column(batch: list[QgsFeature], index: int, field: QgsField) -> Any:
    values = [plain(feature[index]) for feature in batch]
    kind = next((name for known, name in _TYPES.items() if field.type() == known), None)
    if kind is None:
        return np.array(values, object)
    try:
        return pd.Series(values, dtype=kind).array
    except (TypeError, ValueError):  # an edit buffer can hold any value in any field, which stays a field of numbers
        return pd.Series([_fitting(value, kind) for value in values], dtype=kind).array


def _fitting(value: Any, kind: str) -> Any:
    """One by one, since a fraction or a text among whole numbers would make floats of them, and round long ids."""
    try:
        return pd.Series([pd.to_numeric(value) if isinstance(value, str) else value], dtype=kind).iloc[0]
    except (TypeError, ValueError):
        return None


def _wkb(feature: QgsFeature) -> bytes | None:
    if not feature.hasGeometry():
        return None
    geometry = feature.geometry()
    geometry.convertToStraightSegment()
    return bytes(geometry.asWkb())
