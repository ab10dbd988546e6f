"""Route loads: lines that are wider and darker with the load, each direction on its own right-hand side."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from qgis.core import (
    Qgis,
    QgsPalLayerSettings,
    QgsProperty,
    QgsRuleBasedLabeling,
    QgsRuleBasedRenderer,
    QgsSimpleLineCallout,
)
from qgis.PyQt.QtGui import QColor

from ..resources import tr
from .canvas import Canvas
from .counts import style_counts
from .symbols import GREY, draw_only, symbol
from .times import open_on_busiest_time

_QUANTILES = (0.5, 0.8, 0.95, 0.99)  # most links are quiet, and the map is read for the busy ones
_NAMED_ROUTES = 5  # so many have their busiest link labelled at any scale
_ALL_ROUTES, _ALL_LINKS = 60_000, 5000  # the scales from which every route, and every link, is labelled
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
        field, like = ("boardings", "totals") if "totals" in canvas.layers else ("per_hour", "")
        open_on_busiest_time(canvas, field, like=like)  # merged intervals flatten a short peak


def _draw(canvas: Canvas, field: str, unit: str) -> None:
    rows = canvas.table
    measured = replace(canvas, table=rows[rows["passengers"] > rows["margin95"]])
    style_counts(measured, field, unit=unit, quantiles=_QUANTILES, widest=0.7)
    load, margin = map(canvas.ref, ("passengers", "margin95"))
    draw_only(canvas, f"{load} > {margin}")
    if len(measured.table) < len(rows):
        label = tr("May be zero (within its margin)")
        grey = QgsRuleBasedRenderer.Rule(symbol(canvas, GREY, 0), filterExp=f"{load} <= {margin}", label=label)
        canvas.layer.renderer().rootRule().appendChild(grey)
    if canvas.layer.geometryType() == Qgis.GeometryType.Line:
        for rule in canvas.layer.renderer().rootRule().children():
            line = rule.symbol().symbolLayer(0)
            line.setOffset(line.width() / 2 + _GAP)
        canvas.layer.setLabelsEnabled(False)
        if field == "passengers":
            _label(canvas)


def _label(canvas: Canvas) -> None:
    """Classes cannot show which link is a route's busiest, so a label points at it."""
    route, load, margin, rank = map(canvas.ref, ("route_name", "passengers", "margin95", "rank"))
    least = canvas.table["passengers"][canvas.table["rank"] == 1].nlargest(_NAMED_ROUTES).min()
    peaks, others = QgsPalLayerSettings(), QgsPalLayerSettings()
    for settings in (peaks, others):
        settings.isExpression = True
        settings.fieldName = f"concat({route}, ': ', format_number({load}), ' ± ' || format_number({margin}))"
        text = settings.format()
        text.setSize(9 if settings is peaks else 7)
        text.setForcedBold(settings is peaks)
        text.buffer().setEnabled(True)
        text.buffer().setColor(QColor("white"))
        settings.setFormat(text)
        settings.obstacleSettings().setIsObstacle(False)
    peaks.geometryGenerator = "line_interpolate_point($geometry, length($geometry) / 2)"
    peaks.geometryGeneratorEnabled, peaks.geometryGeneratorType = True, Qgis.GeometryType.Point
    peaks.placement, peaks.dist = Qgis.LabelPlacement.AroundPoint, 7
    priority = QgsProperty.fromExpression(f"5 + 5 * {load} / {max(canvas.table['passengers'].max(), 1)}")
    peaks.dataDefinedProperties().setProperty(QgsPalLayerSettings.Property.Priority, priority)
    pointer = QgsSimpleLineCallout()
    pointer.setEnabled(True)
    peaks.setCallout(pointer)
    others.placement, others.priority = Qgis.LabelPlacement.Line, 1
    root = QgsRuleBasedLabeling.Rule(None)
    for settings, condition in (
        (peaks, f"{rank} = 1 AND ({load} >= {least} OR @map_scale < {_ALL_ROUTES})"),
        (others, f"{rank} > 1 AND @map_scale < {_ALL_LINKS}"),
    ):
        root.appendChild(QgsRuleBasedLabeling.Rule(settings, 0, 0, condition))
    canvas.layer.setLabeling(QgsRuleBasedLabeling(root))
    canvas.layer.setLabelsEnabled(True)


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
