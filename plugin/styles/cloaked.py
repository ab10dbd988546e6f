"""A cloaked feed, which plays in the Temporal Controller."""

from __future__ import annotations

from ..resources import tr
from .canvas import Canvas
from .counts import style_counts
from .symbols import RAMP, Class, draw, symbol


def style_cloaked(canvas: Canvas) -> None:
    canvas.alias({"start_time": tr("Window start"), "end_time": tr("Window end"), "records": tr("People")})
    canvas.animate()
    if canvas.key == "cells":
        style_counts(canvas, "records", unit=tr("people"))
        return
    # The rows of a cell lie on one another, so faint marks add up to a dark one.
    mark = symbol(
        canvas, RAMP[-1], 0.45 if "OUTPUT_CELLS" not in canvas.outputs else 0
    )  # else it would hide their counts
    assert mark
    mark.setOpacity(0.08)
    draw(canvas, [Class(tr("One person (darker where there are more)"), "", mark)])
