"""A summary's sums, or its change. Only a change that is larger than the noise has a colour."""

from __future__ import annotations

from functools import partial

from qgis.core import Qgis, QgsExpression

from ...core.publishing.listing import result_field
from ...core.summary.change import FALL, RISE, UNCLEAR
from ..resources import tr
from .areas import backdrop_classes
from .canvas import Canvas
from .flows import add_arrowheads, style_flows
from .symbols import BACKDROP, GREY, RAMP, Class, add_heading, draw, symbol
from .times import until_played

_LARGE = 25  # percent
# Blue and orange can be told apart with any common colour blindness.
_LARGE_RISE, _RISE, _FALL, _LARGE_FALL = "#08519c", "#5ba3d0", "#fd9a4c", "#c2410c"


def style_summary(canvas: Canvas) -> None:
    """A ratio such as the speed is drawn, or else the first measure, and each other gets a style to switch to."""
    measures = {tr("trips"): None} if canvas.key == "od" else canvas.figures["measures"]
    _alias(canvas, list(measures.values()))
    ratios = [name for name in canvas.figures.get("ratios", []) if name in measures]
    measures = dict.fromkeys(ratios) | measures
    if canvas.layer.isSpatial():
        canvas.offer_styles({name: partial(_style, canvas, name, prefix) for name, prefix in measures.items()})
        if "start_time" in canvas.names:
            canvas.animate()


def _style(canvas: Canvas, name: str, prefix: str | None) -> None:
    if result_field(prefix, "verdict") in canvas.names:
        _change(canvas, prefix)
        if canvas.key == "od":
            add_arrowheads(canvas)
        if canvas.key != "od":
            add_heading(canvas, tr("All {0}: {1}").format(name, canvas.figures["overall_change"][name]))
    elif canvas.key == "od":
        style_flows(canvas, "noisy_count", unit=name)
    else:
        _sums(canvas, name, prefix)
    if "band" in canvas.names:
        band = canvas.figures["busiest_band"]
        until_played(canvas, band, f"{canvas.ref('band')} = {QgsExpression.quotedString(band)}")
    elif "period" in canvas.names:
        latest = canvas.table["period"].iloc[-1]
        until_played(canvas, latest, f"{canvas.ref('period')} = {QgsExpression.quotedString(latest)}")


def _sums(canvas: Canvas, name: str, prefix: str | None) -> None:
    """A release's areas and streets are made to have like counts, so they are coloured by their density."""
    field = prefix if prefix and prefix in canvas.names else result_field(prefix, canvas.figures["field"])
    margin = result_field(prefix, "margin95")
    values, value = canvas.table[field].astype(float), canvas.ref(field)
    clear, is_clear = (
        values > canvas.table[margin].fillna(0),
        f"coalesce({value}, 0) > coalesce({canvas.ref(margin)}, 0)",
    )
    unit = tr("{} a day").format(name) if name in canvas.figures["per_day"] else name
    size, per = {"area": ("km2", "km²"), "street": ("length_km", "km")}.get(canvas.figures["rows_are"], ("", ""))
    if is_ratio := name in canvas.figures.get("ratios", []):
        unit = name.rpartition("(")[2].rstrip(")")  # "km/h"
    elif size in canvas.names:
        values, value = values / canvas.table[size], f"{value} / {canvas.ref(size)}"
        unit = tr("{0} per {1}").format(unit, per)
    colours = BACKDROP if canvas.layer.geometryType() == Qgis.GeometryType.Polygon else RAMP
    drawn = canvas.table["band"] == canvas.figures["busiest_band"] if "band" in canvas.names else True
    classes = backdrop_classes(
        canvas,
        values[clear & drawn] if (clear & drawn).any() else values[clear],
        f"if({is_clear}, {value}, NULL)",
        unit,
        colours=colours,
    )
    if not clear.all():
        label = tr("Too uncertain to show") if is_ratio else tr("Too few to tell from zero")
        classes.append(Class(label, f"NOT ({is_clear})", symbol(canvas, GREY, 0, hollow=True)))
    draw(canvas, classes)
    if (canvas.table[margin].isna() & values.notna()).any():
        add_heading(canvas, tr("Sums with no margin are only modelled"))


def _change(canvas: Canvas, prefix: str | None) -> None:
    """The classes are fixed, so that any two maps of change can be compared.

    A change that only just passes its margin tends to be overstated, so a large one must be large without it.
    """
    name, start = ("trend", "trend_start") if canvas.figures.get("is_trend") else ("change", "earlier")
    verdict, change, margin, earlier = (
        canvas.ref(result_field(prefix, field)) for field in ("verdict", name, f"{name}_margin95", start)
    )
    large = f"abs({change}) - {margin} >= {_LARGE / 100} * {earlier}"
    unclear = "#e4e4e4" if canvas.layer.geometryType() == Qgis.GeometryType.Polygon else "#bdbdbd"
    kinds = (
        (tr("Rose by at least {}%"), RISE, large, _LARGE_RISE, 0.6),
        (tr("Rose"), RISE, f"NOT ({large})", _RISE, 0.4),
        (tr("No clear change (within the noise)"), UNCLEAR, "TRUE", unclear, 0.0),
        (tr("Fell"), FALL, f"NOT ({large})", _FALL, 0.4),
        (tr("Fell by at least {}%"), FALL, large, _LARGE_FALL, 0.6),
    )
    classes = [
        Class(label.format(_LARGE), f"{verdict} = '{word}' AND {size}", symbol(canvas, colour, weight))
        for label, word, size, colour, weight in kinds
    ]
    draw(canvas, classes)


def _alias(canvas: Canvas, prefixes: list[str | None]) -> None:
    canvas.alias(
        {
            "area_id": tr("Area"),
            "street_id": tr("Street"),
            "zone_id": tr("Zone"),
            "km2": tr("Size (km²)"),
            "length_km": tr("Length of road (km)"),
            "total_of": tr("Total of"),
            "origin": tr("From zone"),
            "destination": tr("To zone"),
            "band": tr("Time"),
            "start_time": tr("From"),
            "end_time": tr("Until"),
            "list_changed": tr("Has places that only one release lists"),
        }
    )
    labels = {
        "noisy_count": tr("Count (with noise)"),
        "vehicle_minutes": tr("Vehicle-minutes (with noise)"),
        "margin95": tr("95% margin (±)"),
        "basis": tr("Measured or modelled"),
        "earlier": tr("Earlier figure, as compared"),
        "earlier_margin95": tr("95% margin of the earlier figure (±)"),
        "change": tr("Change"),
        "change_margin95": tr("95% margin of the change (±)"),
        "change_percent": tr("Change (%)"),
        "trend": tr("Trend, from the first period to the last"),
        "trend_margin95": tr("95% margin of the trend (±)"),
        "trend_percent": tr("Trend (%)"),
        "adjusted": tr("Figure as compared"),
        "verdict": tr("Rise, fall or no clear change"),
    }
    for prefix in prefixes:
        canvas.alias({result_field(prefix, f): f"{prefix}: {text}" if prefix else text for f, text in labels.items()})
