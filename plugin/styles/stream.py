"""The layers of a stream."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import QgsPalLayerSettings, QgsVectorLayerSimpleLabeling

from ...core.result import Layer
from ..resources import tr
from .areas import backdrop_classes
from .canvas import Canvas
from .counts import ranges, style_counts
from .flows import style_flows
from .symbols import BACKDROP, Class, draw, symbol
from .times import open_on_busiest_time

_THIN_SCALE = (1, 2, 5, 20)


def style_stream(canvas: Canvas) -> None:
    canvas.alias(
        {
            "name": tr("Name"),
            "start_time": tr("From"),
            "end_time": tr("Until"),
            "noisy_count": tr("Count (with noise)"),
            "margin95": tr("95% margin (±)"),
            "zone_km": tr("Zone width (km)"),
            "cells": tr("Cells in the zone"),
            "per_cell": tr("Count per cell"),
            "per_km": tr("Count per km"),
            "vehicle_minutes": tr("Minutes spent in the cell (estimate)"),
            "epsilon_spent": tr("ε spent at this time step"),
            "window_spent": tr("ε spent in the window"),
        }
    )
    if canvas.key in ("budget", "model"):
        return
    canvas.animate()
    if canvas.key == "zones":
        _style_zones(canvas)
    elif canvas.key == "streets":
        style_counts(canvas, "per_km", unit=tr("vehicles or people per km"))
    elif "destination" in canvas.table:
        style_flows(canvas, "noisy_count", unit=tr("moves in one time step"))
    else:
        style_counts(canvas, "noisy_count", unit=tr("vehicles or people"))
    open_on_busiest_time(canvas, "noisy_count", like=leading_layer(canvas.layers), levels=True)


def leading_layer(layers: Mapping[str, Layer]) -> str:
    """The layer at whose busiest moment the map opens: the most detailed one that has rows."""
    return next((key for key in ("streets", "output") if key in layers and len(layers[key].table)), "zones")


def _style_zones(canvas: Canvas) -> None:
    """By density, since zones change size over time. Thin fleets share one scale, so that a few buses stay pale."""
    values, density, unit = canvas.table["per_cell"], canvas.ref("per_cell"), tr("vehicles or people per place")
    if "streets" in canvas.layers:
        values, density, unit = 100 * values, f"100 * {density}", tr("vehicles or people per 100 road segments")
    if values.median() >= _THIN_SCALE[-1]:
        draw(canvas, backdrop_classes(canvas, values, density, unit))
    else:
        found = zip(ranges(density, _THIN_SCALE, unit, whole=False), BACKDROP, strict=True)
        draw(canvas, [Class(*each, symbol(canvas, colour)) for each, colour in found][::-1])
    canvas.layer.setOpacity(0.6)
    totals = QgsPalLayerSettings()
    totals.isExpression = True
    totals.fieldName = f"if({canvas.ref('cells')} >= 200, '≈ ' || round({canvas.ref('noisy_count')}), NULL)"
    canvas.layer.setLabeling(QgsVectorLayerSimpleLabeling(totals))
    canvas.layer.setLabelsEnabled(True)
