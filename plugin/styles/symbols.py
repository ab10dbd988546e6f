"""Symbols for any geometry, and renderers whose legends read as sentences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsRuleBasedRenderer,
    QgsSymbol,
)

from .canvas import Canvas

# Each can be told from its neighbours with any common colour blindness, and the lightest from a pale base map.
RAMP = ("#fcb216", "#ef7034", "#c7326b", "#7d12a0", "#1d0656")  # light to dark
BACKDROP = ("#d6e6f5", "#a3c6e6", "#69a1d2", "#3575b5", "#124380")  # for areas that lie under other layers
GOOD, DOUBTFUL, BAD, GREY = "#0072b2", "#e69f00", "#a63603", "#8c8c8c"


class Class(NamedTuple):
    label: str
    condition: str  # an expression; "ELSE" takes the rest
    symbol: QgsSymbol


def symbol(canvas: Canvas, colour: str, weight: float = 0.3, *, hollow: bool = False) -> QgsSymbol | None:
    """A symbol for the layer's geometry. `weight`, from 0 to 1, sets a marker's size or a line's width."""
    kind = canvas.layer.geometryType()
    if kind == Qgis.GeometryType.Line:
        style = {
            "line_color": colour,
            "line_width": 0.3 + 1.7 * weight,
            "capstyle": "round",
            "joinstyle": "round",
        }
        return QgsLineSymbol.createSimple(_text(style | {"line_style": "dot" if hollow else "solid"}))
    outline = {"outline_color": colour if hollow else "#ffffff", "outline_width": 0.2}
    if kind == Qgis.GeometryType.Polygon:
        return QgsFillSymbol.createSimple(_text(outline | {"color": colour, "style": "no" if hollow else "solid"}))
    marker = {"name": "circle", "color": "0,0,0,0" if hollow else colour, "size": 1.3 + 4.7 * weight}
    return QgsMarkerSymbol.createSimple(_text(outline | marker))


def draw(canvas: Canvas, classes: Sequence[Class], *, order_by: str | None = None) -> None:
    """Draws each feature in its class. Features with more of the field `order_by` go on top."""
    if not canvas.layer.isSpatial():
        return
    root = QgsRuleBasedRenderer.Rule(None)
    for label, condition, mark in classes:
        root.appendChild(QgsRuleBasedRenderer.Rule(mark, filterExp=condition, label=label))
    renderer = QgsRuleBasedRenderer(root)
    if order_by:
        renderer.setOrderBy(
            QgsFeatureRequest.OrderBy([QgsFeatureRequest.OrderByClause(canvas.ref(order_by), True, True)])
        )
        renderer.setOrderByEnabled(True)
    canvas.layer.setRenderer(renderer)


def draw_only(canvas: Canvas, condition: str) -> None:
    """Draws only the features that meet `condition`, in the classes that the layer has."""
    for rule in canvas.layer.renderer().rootRule().children():
        rule.setFilterExpression(f"({rule.filterExpression() or 'TRUE'}) AND ({condition})")


def add_heading(canvas: Canvas, label: str, condition: str = "", *, printed: bool = True) -> None:
    """Puts a line above the legend's classes. With a `condition`, only the features that meet it are drawn.

    The classes do not become its children, since QGIS would open the legend with them folded away. A line that is
    `printed` is also the rule's description, which a package puts in the map's caption.
    """
    if condition:
        draw_only(canvas, condition)
    root = canvas.layer.renderer().rootRule()
    root.insertChild(0, QgsRuleBasedRenderer.Rule(None, filterExp="FALSE", label=label, description=label * printed))


def _text(properties: dict[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in properties.items()}
