"""The last step of every style, so that it reads over a base map and agrees with its legend."""

from __future__ import annotations

from qgis.core import Qgis, QgsRenderContext, QgsRuleBasedRenderer, QgsSymbol, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

_AREA_OPACITY = 0.8  # the base map's streets and names show through
_CASING = 0.2  # millimetres, on each side of a line


def finish(layer: QgsVectorLayer, opacity: float) -> None:
    """A legend ignores the layer's `opacity`, so the symbols get it instead."""
    if not isinstance(layer.renderer(), QgsRuleBasedRenderer):
        return
    if layer.geometryType() == Qgis.GeometryType.Polygon:
        opacity = min(opacity, _AREA_OPACITY)
    layer.setOpacity(1)
    for mark in layer.renderer().symbols(QgsRenderContext()):
        mark.setOpacity(mark.opacity() * opacity)
        if mark.type() == Qgis.SymbolType.Line and mark.opacity() == 1:
            _add_casing(mark)


def _add_casing(line: QgsSymbol) -> None:
    """White edges set a line apart from the base map's roads. All are drawn first, so that none cuts a line."""
    stroke = line.symbolLayer(0)
    for part in line.symbolLayers():
        part.setRenderingPass(part.renderingPass() + 1)
    if stroke.layerType() == "SimpleLine" and stroke.penStyle() == Qt.PenStyle.SolidLine:
        casing = stroke.clone()
        casing.setColor(QColor("white"))
        casing.setWidth(stroke.width() + 2 * _CASING)
        casing.setLocked(True)  # the symbol's colour is still the line's
        casing.setRenderingPass(0)
        line.insertSymbolLayer(0, casing)
