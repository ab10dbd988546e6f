"""The outputs of Choose epsilon."""

from __future__ import annotations

from ...core.planning.report import HIGHEST_USUAL
from ..resources import tr
from .canvas import Canvas
from .symbols import BAD, DOUBTFUL, GOOD, GREY, Class, draw, symbol


def style_losses(canvas: Canvas) -> None:
    """Which stops the recommended ε publishes, and which of the others a usual ε could save."""
    canvas.alias(
        {
            "count": tr("Count"),
            "must_publish": tr("Must be published"),
            "epsilon_needed": tr("ε that meets the target"),
            "chance_published": tr("Chance of being published"),
            "lost": tr("Under the threshold"),
        }
    )
    epsilon, threshold = (canvas.figures[name] for name in ("recommended_epsilon", "threshold"))
    lost, must = f"{canvas.ref('count')} < {threshold}", canvas.ref("must_publish")
    usual = f"{lost} AND {canvas.ref('epsilon_needed')} <= {HIGHEST_USUAL}"
    classes = [Class(tr("Published at ε = {:g}").format(epsilon), f"NOT {lost}", symbol(canvas, GOOD, 0.25))]
    if epsilon < HIGHEST_USUAL:
        label = tr("Lost, but published at an ε up to {}").format(HIGHEST_USUAL)
        classes.append(Class(label, usual, symbol(canvas, DOUBTFUL, 0.15)))
    if (canvas.table["lost"] & canvas.table["must_publish"]).any():
        classes.append(Class(tr("Must be published, but lost"), f"{lost} AND {must}", symbol(canvas, BAD)))
    classes.append(Class(tr("Lost at any usual ε"), "ELSE", symbol(canvas, GREY, 0, hollow=True)))
    draw(canvas, classes, order_by="count")


def style_comparison(canvas: Canvas) -> None:
    canvas.alias(
        {
            "epsilon": "ε",
            "threshold": tr("Threshold"),
            "stops_published": tr("Share of stops published"),
            "riders_published": tr("Share of boardings published"),
            "hub_error": tr("Mean relative error at hubs"),
            "tail_error": tr("Mean relative error at the tail"),
            "recommended": tr("Recommended"),
            "unit": tr("What is hidden"),
            "interval": tr("Time interval"),
            "epsilon_regular": tr("ε of a daily rider"),
            "cap": tr("Cap on trips"),
            "places_published": tr("Places published"),
            "share_published": tr("Share of trips at those places"),
            "interval_threshold": tr("Threshold in one interval"),
            "share_in_intervals": tr("Share of trips in published intervals"),
            "meaning": tr("What it means"),
        }
    )
