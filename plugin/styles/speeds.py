"""Vehicles that pass, speeds and delays. Until it is played, the layer of speeds shows the whole period."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from qgis.core import QgsProperty, QgsSymbol, QgsSymbolLayer

from ..resources import tr
from .canvas import Canvas
from .counts import breaks, nearest_round, ranges, style_counts
from .symbols import GREY, RAMP, Class, add_heading, draw, symbol
from .times import PLAYING, draw_only_first_time

Styles = dict[str, Callable[[], None]]
QUANTILES = (0.3, 0.6, 0.82, 0.95)
_SPEED_EDGES = (0.6, 0.8, 1.2, 2.0)  # times the fleet's mean speed, so that they suit bicycles too
_DELAY_EDGES = (10.0, 25.0, 50.0, 100.0)  # percent
_WIDEST, _EVEN = 0.5, 0.25  # weights of symbols
_FADED = 25  # percent
_GAP = 0.05  # millimetres between a direction and the middle of its street


def alias_speeds(canvas: Canvas) -> None:
    measured = {
        "vehicles": tr("Mean vehicles") if canvas.key == "totals" else tr("Vehicles that passed"),
        "speed_kmh": tr("Mean speed (km/h)"),
        "vehicle_km": tr("Vehicle-km"),
        "moving_minutes": tr("Minutes under way"),
        "vehicles_per_hour": tr("Vehicles an hour"),
        "delay_percent": tr("Delay against quiet hours (%)"),
    }
    for field, label in measured.items():
        canvas.alias(
            {
                field: label,
                f"{field}_margin95": tr("{}: 95% margin (±)").format(label),
                f"modelled_{field}": tr("{}, modelled").format(label),
                f"period_{field}_margin95": tr("{}, whole period: 95% margin (±)").format(label),
                f"period_{field}": tr("{}, whole period").format(label),
            }
        )
    canvas.alias({"direction": tr("Direction"), "one_way": tr("May be driven")})


def style_directions(canvas: Canvas) -> None:
    """The layer of speeds."""
    if canvas.table.empty:
        return
    rates = canvas.table["period_vehicles_per_hour"].to_numpy(float, na_value=0)

    def now(field: str) -> str:
        return f"if({PLAYING}, {canvas.ref(field)}, {canvas.ref(f'period_{field}')})"

    clear = f"{canvas.ref('vehicles')} > {canvas.ref('vehicles_margin95')}"
    passing = f"if({PLAYING} AND NOT {clear}, NULL, {now('vehicles_per_hour')})"
    edges = canvas.edges("vehicles", breaks(rates, QUANTILES))
    styles = {
        tr("Vehicles"): partial(_classes, canvas, passing, edges, tr("vehicles an hour"), growing=True),
        tr("Speed"): partial(_speed, canvas, now("speed_kmh")),
    }
    canvas.offer_styles({name: partial(_side_by_side, canvas, style) for name, style in styles.items()})


def street_styles(canvas: Canvas) -> Styles:
    if "vehicles" not in canvas.table or canvas.table["vehicles"].isna().all():
        return {}
    vehicles = partial(
        style_counts, canvas, "vehicles", unit=tr("vehicles passed"), quantiles=QUANTILES, widest=_WIDEST
    )
    return {tr("Vehicles"): vehicles} | speed_style(canvas)


def speed_style(canvas: Canvas, field: str = "speed_kmh") -> Styles:
    """It is empty if the layer has no speed."""
    has_speeds = field in canvas.table and canvas.table[field].notna().any()
    return {tr("Speed"): partial(_speed, canvas, canvas.ref(field))} if has_speeds else {}


def modelled_styles(canvas: Canvas) -> Styles:
    """For the streets by time."""
    if not (speed := speed_style(canvas, "modelled_speed_kmh")):
        return {}
    delay = "if({0} < 0, 0, {0})".format(canvas.ref("modelled_delay_percent"))
    return {
        tr("Delay (modelled)"): partial(_classes, canvas, delay, _DELAY_EDGES, tr("% longer than in quiet hours")),
        tr("Speed (modelled)"): speed[tr("Speed")],
    }


def _speed(canvas: Canvas, value: str) -> None:
    mean = canvas.figures.get("speed_kmh", 25)
    edges = canvas.edges("speed", sorted({nearest_round(mean * ratio, 200) for ratio in _SPEED_EDGES}))
    _classes(canvas, value, edges, tr("km/h"))


def _classes(canvas: Canvas, value: str, edges: Sequence[float], unit: str, *, growing: bool = False) -> None:
    classes = [Class(tr("Too uncertain to show"), f"{value} IS NULL", symbol(canvas, GREY, 0, hollow=True))]
    for rank, (label, condition) in enumerate(ranges(value, edges, unit, whole=False)):
        share = rank / len(edges) if edges else 0.25
        weight = _WIDEST * (0.08 + 0.92 * share**1.5) if growing else _EVEN
        classes.insert(0, Class(label, condition, symbol(canvas, RAMP[round(share * (len(RAMP) - 1))], weight)))
    draw(canvas, classes)


def _side_by_side(canvas: Canvas, style: Callable[[], None]) -> None:
    """While the layer plays, a row for the whole period fades: it says nothing of that time."""
    style()
    start, end = (f"epoch(to_datetime({canvas.ref(edge)}))" for edge in ("start_time", "end_time"))
    period = canvas.table["end_time"].max() - canvas.table["start_time"].min()
    fading = f"if({PLAYING} AND {end} - {start} >= {1000 * period.total_seconds():.0f}, {_FADED}, 100)"
    for rule in canvas.layer.renderer().rootRule().children():
        rule.symbol().setDataDefinedProperty(QgsSymbol.Property.Opacity, QgsProperty.fromExpression(fading))
        line = rule.symbol().symbolLayer(0)
        offset = f"if({canvas.ref('direction')} = 'both' OR @feature IS NULL, 0, {line.width() / 2 + _GAP})"
        line.setDataDefinedProperty(QgsSymbolLayer.Property.Offset, QgsProperty.fromExpression(offset))
    draw_only_first_time(canvas)
    add_heading(canvas, tr("Play the layer for times of day"), printed=False)
    add_heading(canvas, tr("Directions lie on their right-hand sides"))
