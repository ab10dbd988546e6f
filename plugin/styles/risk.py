"""Where people are alone: colour shows how often, and size how many."""

from __future__ import annotations

from qgis.core import Qgis, QgsProperty

from ..resources import tr
from .canvas import Canvas
from .symbols import GOOD, RAMP, Class, draw, symbol


def style_risk(canvas: Canvas) -> None:
    canvas.alias(
        {
            "visits": tr("Taps (one a person and window)"),
            "alone": tr("Taps with nobody else"),
            "alone_share": tr("Share of taps with nobody else"),
        }
    )
    share, classes = canvas.ref("alone_share"), []
    for rank in reversed(range(4)):
        label = tr("Alone at {0}–{1}% of taps").format(25 * rank, 25 * rank + 25)
        condition = f"{share} > {rank / 4} AND {share} <= {(rank + 1) / 4}"
        classes.append(Class(label, condition, symbol(canvas, RAMP[rank + (rank > 1)])))
    if canvas.layer.geometryType() == Qgis.GeometryType.Point and len(canvas.table):
        size = f"1.1 + 2.6 * sqrt({canvas.ref('alone')} / {max(1, canvas.table['alone'].max())})"
        for _, _, mark in classes:
            mark.setDataDefinedSize(QgsProperty.fromExpression(size))
    classes.append(Class(tr("Nobody is alone"), f"{share} = 0", symbol(canvas, GOOD, 0.1, hollow=True)))
    draw(canvas, classes, order_by="alone_share")
