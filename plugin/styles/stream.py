"""The layers of a stream."""

from __future__ import annotations

from ..resources import tr
from .canvas import Canvas
from .counts import style_counts
from .flows import style_flows
from .symbols import BACKDROP


def style_stream(canvas: Canvas) -> None:
    canvas.alias(
        {
            "start_time": tr("From"),
            "end_time": tr("Until"),
            "noisy_count": tr("Count (with noise)"),
            "margin95": tr("95% margin (±)"),
            "zone_km": tr("Zone width (km)"),
            "cells": tr("Cells in the zone"),
            "per_cell": tr("Count per cell"),
            "epsilon_spent": tr("ε spent at this tick"),
            "window_spent": tr("ε spent in the window"),
        }
    )
    if canvas.key == "budget":
        return
    canvas.animate()
    if canvas.key == "zones":
        # Zones change size over time, so their totals would make a quiet hour look as busy as the peak.
        style_counts(canvas, "per_cell", unit=tr("per segment or cell"), ramp=BACKDROP)
        canvas.layer.setOpacity(0.7)
    elif "destination" in canvas.table:
        style_flows(canvas, "noisy_count", unit=tr("moves a tick"))
    else:
        style_counts(canvas, "noisy_count", unit=tr("at a time"))
