"""Route loads: lines that are wider and darker with the load, each direction on its own right-hand side."""

from __future__ import annotations

from functools import partial

from qgis.core import Qgis

from ..resources import tr
from .canvas import Canvas
from .counts import style_counts
from .times import open_on_busiest_time

_QUANTILES = (0.5, 0.8, 0.95, 0.99)  # most links are quiet, and the map is read for the busy ones
_GAP = 0.08  # millimetres from the middle of the street


def style_loads(canvas: Canvas) -> None:
    _alias(canvas)
    if not canvas.layer.isSpatial():
        return
    if canvas.key == "stops":
        style_counts(canvas, "boardings", unit=tr("boardings"), quantiles=_QUANTILES, widest=0.3)
        return
    units = {"passengers": tr("passengers")} if canvas.key == "output" else {"per_hour": tr("passengers an hour")}
    if "per_vehicle" in canvas.table:
        units["per_vehicle"] = tr("passengers in a vehicle")
    canvas.offer_styles({unit.capitalize(): partial(_draw, canvas, field, unit) for field, unit in units.items()})
    if canvas.key == "bands":
        canvas.animate()
        open_on_busiest_time(canvas, "per_hour")


def _draw(canvas: Canvas, field: str, unit: str) -> None:
    style_counts(canvas, field, unit=unit, quantiles=_QUANTILES, widest=0.7)
    if canvas.layer.geometryType() == Qgis.GeometryType.Line:
        for rule in canvas.layer.renderer().rootRule().children():
            line = rule.symbol().symbolLayer(0)
            line.setOffset(line.width() / 2 + _GAP)


def _alias(canvas: Canvas) -> None:
    figures = {
        "boardings": tr("Boardings"),
        "alightings": tr("Alightings"),
        "passenger_km": tr("Passenger-km"),
        "mean_trip_km": tr("Mean trip (km)"),
        "per_vehicle": tr("Passengers in a vehicle"),
    }
    margin = tr("95% margin (±)")
    canvas.alias(figures | {f"{field}_margin95": f"{label}: {margin}" for field, label in figures.items()})
    canvas.alias(
        {
            "passengers": tr("Passengers (an estimate)") if canvas.key == "model" else tr("Passengers (with noise)"),
            "margin95": margin,
            "per_hour": tr("Passengers an hour"),
            "route_name": tr("Route"),
            "from_stop_name": tr("From stop"),
            "to_stop_name": tr("To stop"),
            "band": tr("Time of day"),
        }
    )
    if "to_stop_name" in canvas.names:
        parts = map(canvas.ref, ("route_name", "from_stop_name", "to_stop_name", "passengers", "margin95"))
        canvas.layer.setDisplayExpression("concat({}, ': ', {}, ' → ', {}, ', ', {}, ' ± ' || {})".format(*parts))
