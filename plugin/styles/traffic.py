"""The layers of a traffic release. With the Temporal Controller on, the streets by time take the streets' place."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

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
from . import speeds
from .areas import style_backdrop
from .canvas import Canvas
from .counts import style_counts
from .times import PLAYING, open_on_busiest_time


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
    if "vehicle_km" in canvas.figures:
        speeds.alias_speeds(canvas)
    if canvas.key in ("bands", "speeds"):
        canvas.animate()
    styles = {"speeds": speeds.style_directions, "output": _streets, "bands": _bands, "areas": _areas}
    if canvas.layer.isSpatial():
        styles.get(canvas.key, _segments)(canvas)


def _streets(canvas: Canvas) -> None:
    styles = speeds.street_styles(canvas) | {
        tr("Vehicle-minutes"): _counts(canvas, "per_km", tr("vehicle-minutes per km"))
    }
    canvas.offer_styles({name: partial(_fading, canvas, style) for name, style in styles.items()})
    # Without this, the map would go on showing its cached image of the layer.
    canvas.layer.temporalProperties().setMode(Qgis.VectorTemporalMode.RedrawLayerOnly)
    canvas.layer.temporalProperties().setIsActive(True)


def _bands(canvas: Canvas) -> None:
    present = _counts(canvas, "vehicles_per_km", tr("vehicles per km"))
    styles = speeds.modelled_styles(canvas)
    canvas.offer_styles(styles | {tr("Vehicles present"): present if styles else partial(_thin, canvas, present)})
    open_on_busiest_time(canvas, "vehicle_minutes")


def _areas(canvas: Canvas) -> None:
    minutes = partial(
        style_backdrop, canvas, canvas.table["per_km"], canvas.ref("per_km"), tr("vehicle-minutes per km")
    )
    canvas.offer_styles(speeds.speed_style(canvas) | {tr("Vehicle-minutes"): minutes})
    canvas.layer.setOpacity(0.55 if len(canvas.layers["output"].table) else 1)


def _segments(canvas: Canvas) -> None:
    roads = QgsLineSymbol.createSimple({"line_color": "120,120,120,110", "line_width": "0.1"})
    canvas.layer.setRenderer(QgsSingleSymbolRenderer(roads))


def _counts(canvas: Canvas, field: str, unit: str) -> Callable[[], None]:
    return partial(style_counts, canvas, field, unit=unit, quantiles=speeds.QUANTILES, widest=0.55)


def _thin(canvas: Canvas, style: Callable[[], None]) -> None:
    """Until it plays, thin lines keep a layer out of sight under the streets. The legend has no feature."""
    style()
    for mark in _symbols(canvas):
        width = QgsProperty.fromExpression(f"if({PLAYING} OR @feature IS NULL, @value, 0.2)")
        mark.symbolLayer(0).setDataDefinedProperty(QgsSymbolLayer.Property.StrokeWidth, width)


def _fading(canvas: Canvas, style: Callable[[], None]) -> None:
    style()
    for mark in _symbols(canvas):
        mark.setDataDefinedProperty(QgsSymbol.Property.Opacity, QgsProperty.fromExpression(f"if({PLAYING}, 5, 100)"))


def _symbols(canvas: Canvas) -> list[QgsSymbol]:
    return list(canvas.layer.renderer().symbols(QgsRenderContext()))
