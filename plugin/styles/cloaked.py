"""A cloaked feed, which plays in the Temporal Controller."""

from __future__ import annotations

from ..resources import tr
from .canvas import Canvas
from .counts import style_counts
from .symbols import RAMP, Class, draw, symbol
from .times import open_on_busiest_time


def style_cloaked(canvas: Canvas) -> None:
    unit = tr("taps") if canvas.figures.get("rows_are_taps") else tr("people")
    canvas.alias({"start_time": tr("Window start"), "end_time": tr("Window end"), "records": unit.capitalize()})
    canvas.animate()
    if canvas.key == "cells":
        _style_cells(canvas, unit)
    else:
        _style_rows(canvas)
    open_on_busiest_time(canvas, "records", like="cells")


def _style_cells(canvas: Canvas, unit: str) -> None:
    """Where windows differ, by rate: the sparsest routes have the widest windows, and would look the busiest."""
    differ = len(canvas.table) > 1 and (canvas.table["end_time"] - canvas.table["start_time"]).nunique() > 1
    style_counts(canvas, "records", unit=tr("{} an hour").format(unit) if differ else unit, per_hour=differ)


def _style_rows(canvas: Canvas) -> None:
    """The rows of a cell lie on one another, so faint marks add up to a dark one."""
    weight = 0 if "OUTPUT_CELLS" in canvas.outputs else 0.45  # large marks would hide the counted layer
    if mark := symbol(canvas, RAMP[-1], weight):
        mark.setOpacity(0.08)
    draw(canvas, [Class(tr("One row (darker where there are more)"), "", mark)])
