"""Draws layers, a scale bar and a legend's symbols as PNG pictures."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from qgis.core import (
    QgsDateTimeRange,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsMapRendererCustomPainterJob,
    QgsMapSettings,
    QgsRectangle,
    QgsRenderContext,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QBuffer, QDateTime, QIODevice, QPointF, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen

from ...core.errors import TransitPrivacyError
from ...core.geo.projection import metric_crs, transform
from ...core.packaging.contents import LegendEntry
from ...core.packaging.tables import Table
from ..writing.geopackage import quoted
from .pdf import font
from .transforms import crs_of, offline_transforms

_WIDTH, _DPI = 1800, 200
_FLATTEST, _TALLEST = 0.5, 0.95  # height ÷ width
_SYMBOL = QSize(84, 52)
_BACKGROUND, _INK = "#fafaf8", "#444b52"
_OUTLYING = 0.01  # the share of shapes on each side that may be left off a map, if they would make it far wider
_LEAST_SPAN = 500.0  # metres


def frame(tables: Sequence[Table]) -> tuple[QgsMapSettings, bool]:
    """A view of the tables' shapes, in true metres if they have a CRS, and whether it leaves some of them out."""
    view, crs = QgsMapSettings(), tables[0].layer.crs
    metric = crs and metric_crs(tables[0].shapes[0], crs)
    if metric:
        view.setDestinationCrs(crs_of(metric))
        view.setTransformContext(offline_transforms(tables, metric))
    corners = [_corners(table, metric) for table in tables]
    near = np.vstack([_without_outliers(points) for points in corners if len(points)])
    low, high = near.min(axis=0), near.max(axis=0)
    middle, half = (low + high) / 2, 0.54 * np.maximum(high - low, _LEAST_SPAN if crs else 1e-6)
    view.setOutputSize(QSize(_WIDTH, round(_WIDTH * np.clip(half[1] / half[0], _FLATTEST, _TALLEST))))
    view.setOutputDpi(_DPI)
    view.setExtent(QgsRectangle(*(middle - half), *(middle + half)))
    view.setBackgroundColor(QColor(_BACKGROUND))
    return view, bool((np.abs(np.vstack(corners) - middle) > half).any())


def _corners(table: Table, crs: str | None) -> np.ndarray:
    corners = shapely.bounds(table.shapes[0])[:, [0, 1, 2, 3, 0, 3, 2, 1]].reshape(-1, 2)
    if crs and table.layer.crs:
        corners = transform(corners, table.layer.crs, crs)
    return corners[np.isfinite(corners).all(axis=1)]


def _without_outliers(points: np.ndarray) -> np.ndarray:
    low, high = np.quantile(points, [_OUTLYING, 1 - _OUTLYING], axis=0, method="nearest")
    reach = (high - low).max() / 2
    return points[((points >= low - reach) & (points <= high + reach)).all(axis=1)]


def draw_map(view: QgsMapSettings, layers: Sequence[QgsVectorLayer], moment: pd.Timestamp | None) -> bytes:
    """The first layer is on top. Layers with times are left filtered to `moment`, which is in UTC or has no zone."""
    view = QgsMapSettings(view)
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
        if view.destinationCrs().isValid():
            _draw_scale(painter, view.mapUnitsPerPixel(), image.height() - 36)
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
    return [f"{rule.description()}." for rule in rules if rule.description()]


def _painting(image: QImage, background: str = _BACKGROUND) -> QPainter:
    image.fill(QColor(background))
    image.setDotsPerMeterX(round(_DPI / 0.0254))
    image.setDotsPerMeterY(round(_DPI / 0.0254))
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return painter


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
