"""The layers of a traffic release. With the Temporal Controller on, the streets by time take the streets' place."""

from __future__ import annotations

from qgis.core import (
    Qgis,
    QgsLineSymbol,
    QgsProperty,
    QgsRenderContext,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsSymbolLayer,
)

from ..resources import tr
from .areas import style_backdrop
from .canvas import Canvas
from .counts import style_counts
from .times import PLAYING, open_on_busiest_time

_QUANTILES = (0.3, 0.6, 0.82, 0.95)


def style_traffic(canvas: Canvas) -> None:
    canvas.alias(
        {
            "street_id": tr("Street"),
            "area_id": tr("Area"),
            "segment_ids": tr("Segments in it"),
            "name": tr("Name"),
            "scope": tr("Whole period or one time interval"),
            "band": tr("Time of day"),
            "start_time": tr("From"),
            "end_time": tr("Until"),
            "vehicle_minutes": tr("Vehicle-minutes (with noise)"),
            "margin95": tr("95% margin (±)"),
            "basis": tr("Measured or modelled"),
            "per_km": tr("Vehicle-minutes per km"),
            "length_km": tr("Length of road (km)"),
            "vehicles_per_km": tr("Mean vehicles per km"),
            "vehicles": tr("Mean vehicles"),
        }
    )
    if canvas.key == "bands":
        canvas.animate()
    if not canvas.layer.isSpatial():
        return
    if canvas.key == "output":
        style_counts(canvas, "per_km", unit=tr("vehicle-minutes per km"), quantiles=_QUANTILES, widest=0.55)
        for mark in _symbols(canvas):
            mark.setDataDefinedProperty(
                QgsSymbol.Property.Opacity, QgsProperty.fromExpression(f"if({PLAYING}, 5, 100)")
            )
        # Without this, the map would go on showing its cached image of the layer.
        canvas.layer.temporalProperties().setMode(Qgis.VectorTemporalMode.RedrawLayerOnly)
        canvas.layer.temporalProperties().setIsActive(True)
    elif canvas.key == "bands":
        style_counts(canvas, "vehicles_per_km", unit=tr("vehicles per km"), quantiles=_QUANTILES, widest=0.55)
        # Until it plays, thin lines keep it out of sight under the streets of the whole period.
        # The legend has no feature.
        for mark in _symbols(canvas):
            width = QgsProperty.fromExpression(f"if({PLAYING} OR @feature IS NULL, @value, 0.2)")
            mark.symbolLayer(0).setDataDefinedProperty(QgsSymbolLayer.Property.StrokeWidth, width)
        open_on_busiest_time(canvas, "vehicle_minutes")
    elif canvas.key == "areas":
        style_backdrop(canvas, canvas.table["per_km"], canvas.ref("per_km"), tr("vehicle-minutes per km"))
        canvas.layer.setOpacity(0.55 if len(canvas.layers["output"].table) else 1)
    elif canvas.key == "segments":
        roads = QgsLineSymbol.createSimple({"line_color": "120,120,120,110", "line_width": "0.1"})
        canvas.layer.setRenderer(QgsSingleSymbolRenderer(roads))


def _symbols(canvas: Canvas) -> list[QgsSymbol]:
    return list(canvas.layer.renderer().symbols(QgsRenderContext()))
