"""The sample city as a quiet base map."""

from __future__ import annotations

from qgis.core import Qgis, QgsSingleSymbolRenderer

from .canvas import IS_RESULT, SUGGESTIONS, Canvas
from .symbols import GOOD, symbol

_LOOKS = {
    "output": ("#333333", 0.05),
    "routes": (GOOD, 0.1),
    "streets": ("#d0d0d0", -0.05),
    "positions": ("#a6a6a6", -0.2),
}


def style_sample(canvas: Canvas) -> None:
    canvas.layer.removeCustomProperty(IS_RESULT)
    if canvas.key == "zones":
        canvas.layer.setRenderer(QgsSingleSymbolRenderer(symbol(canvas, "#c9b99b", hollow=True)))
    elif canvas.key in _LOOKS:
        canvas.layer.setRenderer(QgsSingleSymbolRenderer(symbol(canvas, *_LOOKS[canvas.key])))
    if canvas.key == "taps" and "OUTPUT_GTFS" in canvas.outputs:
        canvas.layer.setCustomProperty(SUGGESTIONS, {"GTFS": canvas.outputs["OUTPUT_GTFS"]})
    if canvas.key == "positions":
        canvas.layer.setScaleBasedVisibility(True)  # they would bury the map
        canvas.layer.setMinimumScale(5000)
        canvas.layer.setCustomProperty(SUGGESTIONS, {"START": "2026-03-02T06:00:00", "END": "2026-03-02T10:00:00"})
        temporal = canvas.layer.temporalProperties()
        temporal.setMode(Qgis.VectorTemporalMode.FeatureDateTimeInstantFromField)
        temporal.setStartField(canvas.names["timestamp"])
        temporal.setIsActive(True)
