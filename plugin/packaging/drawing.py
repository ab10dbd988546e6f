"""Draws layers, a scale bar and a legend's symbols as PNG pictures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from qgis.core import (
    QgsDateTimeRange,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsMapRendererCustomPainterJob,
    QgsMapSettings,
    QgsPointXY,
    QgsRectangle,
    QgsRenderContext,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QBuffer, QDateTime, QIODevice, QPointF, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPainterPath, QPen

from ...core.errors import TransitPrivacyError
from ...core.geo.projection import metric_crs, transform
from ...core.packaging.contents import LegendEntry
from ...core.packaging.palette import with_palette
from ...core.packaging.tables import Table
from ..writing.geopackage import quoted
from .pdf import font
from .transforms import crs_of, offline_transforms

_WIDTH, _DPI = 1800, 200
_FLATTEST, _TALLEST = 0.5, 0.95  # height ÷ width
_SYMBOL = QSize(84, 52)
_BACKGROUND, _INK = "#fafaf8", "#444b52"
_OUTLYING = 0.01  # the share of shapes on each side that may lie far from the rest
_FAR = 6  # times the width of the rest
_INSET = 0.22  # of the picture's width
_LONGEST_NAME = 34  # characters
_LEAST_SPAN = 500.0  # metres


class View(NamedTuple):
    settings: QgsMapSettings
    crs: str | None
    whole: QgsRectangle | None = None  # for an inset, where a few far shapes would shrink all others to a dot


class Name(NamedTuple):
    text: str
    x: float
    y: float
    crs: str | None
    is_main: bool  # it is of a place with a figure, and not of the context


def frame(tables: Sequence[Table]) -> View:
    """A view of all the tables' shapes, in true metres if they have a CRS."""
    view, crs = QgsMapSettings(), tables[0].layer.crs
    metric = crs and metric_crs(tables[0].shapes[0], crs)
    if metric:
        view.setDestinationCrs(crs_of(metric))
        view.setTransformContext(offline_transforms(tables, metric))
    corners = np.vstack([_corners(table, metric) for table in tables])
    low, high = np.quantile(corners, [_OUTLYING, 1 - _OUTLYING], axis=0, method="nearest")
    reach = _FAR / 2 * (high - low).max() or np.inf
    near = corners[((corners >= low - reach) & (corners <= high + reach)).all(axis=1)]
    extent, whole = (_around(points, _LEAST_SPAN if crs else 1e-6) for points in (near, corners))
    if len(near) < len(corners):  # room for the inset
        extent.setXMaximum(extent.xMaximum() + 2 * _INSET * max(extent.width(), extent.height()))
    view.setOutputSize(QSize(_WIDTH, round(_WIDTH * np.clip(extent.height() / extent.width(), _FLATTEST, _TALLEST))))
    view.setOutputDpi(_DPI)
    view.setExtent(extent)
    view.setBackgroundColor(QColor(_BACKGROUND))
    return View(view, metric, whole if len(near) < len(corners) else None)


def _around(points: np.ndarray, least: float) -> QgsRectangle:
    low, high = points.min(axis=0), points.max(axis=0)
    middle, half = (low + high) / 2, 0.54 * np.maximum(high - low, least)
    return QgsRectangle(*(middle - half), *(middle + half))


def _corners(table: Table, crs: str | None) -> np.ndarray:
    corners = shapely.bounds(table.shapes[0])[:, [0, 1, 2, 3, 0, 3, 2, 1]].reshape(-1, 2)
    if crs and table.layer.crs:
        corners = transform(corners, table.layer.crs, crs)
    return corners[np.isfinite(corners).all(axis=1)]


def draw_map(
    frame: View, layers: Sequence[QgsVectorLayer], moment: pd.Timestamp | None, names: Sequence[Name] = ()
) -> bytes:
    """The first layer is on top. Layers with times are left filtered to `moment`, which is in UTC or has no zone."""
    view = QgsMapSettings(frame.settings)
    view.setLayers(layers)
    if moment is not None:
        for layer in layers:
            _filter_by_time(layer, moment)
        time = QDateTime.fromMSecsSinceEpoch(moment.value // 1_000_000)  # for styles that change when a map plays
        view.setIsTemporal(True)
        view.setTemporalRange(QgsDateTimeRange(time, time.addSecs(1), True, False))
    view.setExpressionContext(QgsExpressionContext([QgsExpressionContextUtils.mapSettingsScope(view)]))
    image = QImage(view.outputSize(), QImage.Format.Format_RGB32)
    with _painting(image) as painter:
        job = QgsMapRendererCustomPainterJob(view, painter)
        job.renderSynchronously()
        if fault := _fault(job, image):
            raise TransitPrivacyError(f"A map could not be drawn, so the package was not made. {fault}")
        _draw_names(painter, frame, names)
        if frame.whole:
            _draw_inset(painter, view, frame.whole)
        if view.destinationCrs().isValid():
            _draw_scale(painter, view.mapUnitsPerPixel(), image.height() - 36)
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint32)
    numbers, palette = with_palette(pixels)
    data = numbers.tobytes()  # the image does not own it
    image = QImage(data, image.width(), image.height(), image.width(), QImage.Format.Format_Indexed8)
    image.setColorTable(palette)
    return _png(image)


def _fault(job: QgsMapRendererCustomPainterJob, image: QImage) -> str:
    """Why the picture is not the map, if it is not. QGIS passes over most of these in silence."""
    view = job.mapSettings()
    for layer in view.layers():
        if not layer.isValid():
            return f"QGIS cannot read the layer {layer.name()}."
        if view.destinationCrs().isValid() and not view.layerTransform(layer).isValid():
            return f"QGIS cannot project the layer {layer.name()}. Start QGIS again, and package the release again."
    if job.errors():
        return str(job.errors()[0].message)
    blank = QImage(image)
    blank.fill(view.backgroundColor())
    if image == blank and any(_has_something_to_draw(layer, view) for layer in view.layers()):
        return f"QGIS drew nothing of the layer {view.layers()[0].name()}."
    return ""


def _has_something_to_draw(layer: QgsVectorLayer, view: QgsMapSettings) -> bool:
    context, renderer = QgsRenderContext.fromMapSettings(view), layer.renderer().clone()
    context.expressionContext().appendScope(QgsExpressionContextUtils.layerScope(layer))
    renderer.startRender(context, layer.fields())
    try:
        for feature in layer.getFeatures():
            context.expressionContext().setFeature(feature)
            if feature.hasGeometry() and renderer.willRenderFeature(feature, context):
                return True
        return False
    finally:
        renderer.stopRender(context)


def _filter_by_time(layer: QgsVectorLayer, moment: pd.Timestamp) -> None:
    """By the GeoPackage's own text of the times. What QGIS's temporal filter shows depends on the machine's zone."""
    temporal = layer.temporalProperties()
    if temporal.startField() and temporal.endField():
        time = f"'{moment.tz_localize(None).isoformat(timespec='milliseconds')}{'Z' * bool(moment.tzinfo)}'"
        layer.setSubsetString(f"{quoted(temporal.startField())} <= {time} AND {time} < {quoted(temporal.endField())}")
        temporal.setIsActive(False)


def legend(layer: QgsVectorLayer) -> tuple[list[LegendEntry], list[str]]:
    """The classes that are drawn, and the labels of those that the style switches off."""
    entries, hidden, renderer = [], [], layer.renderer()
    for item in renderer.legendSymbolItems():
        if not renderer.legendSymbolItemChecked(item.ruleKey()):
            hidden.append(item.label())
        elif item.symbol() and item.label():
            image = QImage(_SYMBOL, QImage.Format.Format_RGB32)
            with _painting(image, "#ffffff") as painter:
                painter.setOpacity(layer.opacity())
                item.symbol().drawPreviewIcon(painter, _SYMBOL, QgsRenderContext.fromQPainter(painter))
            entries.append(LegendEntry(item.label(), _png(image)))
    return entries, hidden


def legend_notes(layer: QgsVectorLayer) -> list[str]:
    """The lines above the legend's classes that a printed map needs too, as sentences."""
    renderer = layer.renderer()
    rules = renderer.rootRule().children() if isinstance(renderer, QgsRuleBasedRenderer) else []
    return [f"{rule.description().rstrip('.')}." for rule in rules if rule.description()]


def _painting(image: QImage, background: str = _BACKGROUND) -> QPainter:
    image.fill(QColor(background))
    image.setDotsPerMeterX(round(_DPI / 0.0254))
    image.setDotsPerMeterY(round(_DPI / 0.0254))
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return painter


def _draw_inset(painter: QPainter, view: QgsMapSettings, whole: QgsRectangle) -> None:
    side, small = round(_INSET * _WIDTH), QgsMapSettings(view)
    small.setOutputSize(QSize(side, side))
    small.setExtent(whole.scaled(1.15))
    image, box = QImage(side, side, QImage.Format.Format_RGB32), QRectF(_WIDTH - side - 12, 12, side, side)
    with _painting(image) as inner:
        QgsMapRendererCustomPainterJob(small, inner).renderSynchronously()
    painter.drawImage(box, image)
    painter.setPen(QPen(QColor(_INK), 2))
    painter.drawRect(box)


def _draw_names(painter: QPainter, view: View, names: Sequence[Name]) -> None:
    """Each goes beside its point, unless it would cover an earlier one or leave the picture."""
    whole, taken = QRectF(painter.viewport()), list[QRectF]()
    points = np.array([(name.x, name.y) for name in names]).reshape(-1, 2)
    for crs in {name.crs for name in names if name.crs}:
        own = np.array([name.crs == crs for name in names])
        points[own] = transform(points[own], crs, view.crs or crs)
    for name, point in zip(names, points, strict=True):
        text = name.text if len(name.text) <= _LONGEST_NAME else f"{name.text[: _LONGEST_NAME - 1]}…"
        face, at = font(27 if name.is_main else 23), view.settings.mapToPixel().transform(QgsPointXY(*point))
        face.setBold(name.is_main)
        x, y = at.x(), at.y()
        width, height = QFontMetricsF(face).horizontalAdvance(text), 32
        lefts = (x + 22, x - 22 - width) if name.is_main else (x - width / 2,)
        boxes = (QRectF(left, y - height / 2, width, height) for left in lefts)
        box = next((b for b in boxes if whole.contains(b) and not any(map(b.intersects, taken))), None)
        if box is not None:
            taken.append(box.adjusted(-8, -2, 8, 2))
            outline = QPainterPath()
            outline.addText(box.left(), box.bottom() - 7, face, text)
            painter.strokePath(outline, QPen(QColor(255, 255, 255, 230), 7, join=Qt.PenJoinStyle.RoundJoin))
            painter.fillPath(outline, QColor("#1d2329" if name.is_main else "#6b737b"))


def _draw_scale(painter: QPainter, metres_per_pixel: float, y: float) -> None:
    most = metres_per_pixel * _WIDTH / 6
    metres = max(length for step in (1, 2, 5) if (length := step * 10 ** math.floor(math.log10(most))) <= most)
    left, right = 40.0, 40 + metres / metres_per_pixel
    painter.fillRect(QRectF(left - 16, y - 34, right - left + 150, 52), QColor(255, 255, 255, 210))
    painter.setPen(QPen(QColor(_INK), 3, join=Qt.PenJoinStyle.MiterJoin))
    painter.drawPolyline([QPointF(left, y - 12), QPointF(left, y), QPointF(right, y), QPointF(right, y - 12)])
    painter.setFont(font(32))
    painter.drawText(QPointF(right + 14, y + 2), f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m")


def _png(image: QImage) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    image.save(buffer, "PNG")
    return bytes(buffer.data())
