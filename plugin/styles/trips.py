"""The layers of a release of trips."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..resources import tr
from .areas import style_areas
from .canvas import Canvas
from .categories import show_one_category
from .counts import alias_counts, breaks, count_names, nearest_round, ranges, style_counts, style_stop_counts
from .flows import add_arrowheads, style_flows
from .symbols import GREY, RAMP, Class, draw, symbol
from .times import open_on_busiest_time

_MAIN_CORRIDORS = 80


def style_trips(canvas: Canvas) -> None:
    _alias(canvas)
    if canvas.key == "areas":
        style_areas(_by_totals(canvas, "area"), tr("trips"))
        _alias_totals(canvas)
    elif canvas.key == "od":
        style_flows(canvas, "noisy_count", unit=tr("trips"))
    elif canvas.key == "corridors":
        _style_corridors(canvas)
    elif canvas.key == "transfers":
        _style_transfers(canvas)
    elif canvas.key == "travel":
        _style_travel(canvas)
    elif canvas.key in ("output", "stops"):
        _style_places(canvas)
    else:
        alias_counts(canvas)


def _by_totals(canvas: Canvas, noun: str) -> Canvas:
    """An area or a place that has several rows is drawn by all of them together."""
    totals = {field: field.replace("noisy_count", f"{noun}_total") for field in count_names(canvas)}
    if not set(totals.values()) <= canvas.names.keys():
        return canvas
    rows = canvas.table.drop_duplicates(canvas.table.columns[0])
    table = rows.assign(**{field: rows[total] for field, total in totals.items()})
    names = canvas.names | {field: canvas.names[total] for field, total in totals.items()}
    return replace(canvas, table=table, names=names)


def _alias_totals(canvas: Canvas) -> None:
    alias_counts(canvas)
    for name in count_names(canvas).values():
        for noun, label in (("area", tr("in the whole area")), ("place", tr("in the whole period"))):
            canvas.alias({f"{name}_{noun}_total".lstrip("_"): f"{name or tr('Trips')} {label}"})


def _style_places(canvas: Canvas) -> None:
    """Where most trips are at withheld places, those are not drawn, so that the areas below them show."""
    figures = canvas.figures
    mostly_withheld = figures["share_published"] < 0.5 or "cell_id" in canvas.table
    threshold = figures["stop_threshold" if canvas.key == "stops" else "threshold"]
    drawn = _by_totals(canvas, "place")
    # A count is also withheld if it is no larger than its margin, which heavy riders can make the higher bar.
    margins = {field: canvas.table[field.replace("noisy_count", "margin95")].dropna() for field in count_names(canvas)}
    least = {field: max(threshold, int(own.min()) if len(own) else 0) for field, own in margins.items()}
    style_stop_counts(drawn, least, tr("trips"))
    _alias_totals(canvas)
    if mostly_withheld and "areas" in canvas.layers and canvas.styles:
        canvas.offer_styles({name: partial(_without_withheld, canvas, style) for name, style in canvas.styles.items()})
    if drawn is not canvas:
        return  # its rows cover unequal times, so they cannot be played
    field = next(iter(count_names(canvas)))
    show_one_category(canvas, field)
    if {"start_time", "end_time"} <= canvas.names.keys():
        canvas.animate()
        open_on_busiest_time(canvas, field)


def _without_withheld(canvas: Canvas, style: Callable[[], None]) -> None:
    """The last entry of the legend starts switched off."""
    style()
    canvas.layer.renderer().rootRule().children()[-1].setActive(False)


def _style_corridors(canvas: Canvas) -> None:
    """The largest are drawn by all their rows together. The others can be switched on in the legend."""
    field = "corridor_total" if "corridor_total" in canvas.table else "noisy_count"
    corridors = canvas.table.drop_duplicates("corridor_id")
    values = corridors[field].dropna().to_numpy(float)
    if not values.size or not canvas.layer.isSpatial():
        return
    least = nearest_round(np.sort(values)[-_MAIN_CORRIDORS:][0], values.max()) if len(values) > _MAIN_CORRIDORS else 0
    least *= bool(values.min() < least)
    edges = [least] * bool(least) + breaks(values[values >= least])
    found = ranges(canvas.ref(field), edges, tr("trips"), whole=True)[::-1]
    main = found[:-1] if least else found
    classes = [
        Class(label, condition, symbol(canvas, colour, 0.6 * 0.5**rank))
        for rank, ((label, condition), colour) in enumerate(zip(main, RAMP[::-1], strict=False))
    ]
    if least:
        classes.append(Class(*found[-1], symbol(canvas, GREY, 0)))
    draw(canvas, classes, order_by=field)
    add_arrowheads(canvas)
    canvas.layer.renderer().rootRule().children()[-1].setActive(not least)


def _style_transfers(canvas: Canvas) -> None:
    canvas.alias({"noisy_count": tr("Journeys that change here (with noise)")})
    if canvas.layer.isSpatial():
        style_counts(canvas, "noisy_count", unit=tr("transfers"))


def _style_travel(canvas: Canvas) -> None:
    """Only the rows of areas have shapes."""
    units = {"mean_minutes": (tr("Mean minutes"), tr("minutes")), "mean_km": (tr("Mean distance"), tr("km"))}
    canvas.alias({field: name for field, (name, _) in units.items()})
    canvas.alias({"travel_of": tr("Row of"), "share": tr("Share of trips"), "stop_ids": tr("Stops in it")})
    if canvas.layer.isSpatial():
        areas = replace(canvas, table=canvas.table[canvas.table["travel_of"] == "area"])
        style = partial(style_counts, areas, withheld=tr("Withheld"), quantiles=(0.15, 0.35, 0.6, 0.85))
        canvas.offer_styles(
            {name: partial(style, field, name=name, unit=unit) for field, (name, unit) in units.items()}
        )


def _alias(canvas: Canvas) -> None:
    canvas.alias(
        {
            "origin": tr("From"),
            "destination": tr("To"),
            "name": tr("Name"),
            "origin_name": tr("From (name)"),
            "destination_name": tr("To (name)"),
            "origin_near": tr("From around"),
            "destination_near": tr("To around"),
            "band": tr("Time of day"),
            "start_time": tr("From"),
            "end_time": tr("Until"),
            "day_type": tr("Type of day"),
            "total_of": tr("Total of"),
            "corridor_total": tr("Trips in the whole corridor"),
            "trips": tr("Trips (an estimate, to be summed)"),
            "noisy_count": tr("Trips (with noise)"),
            "margin95": tr("95% margin (±)"),
        }
    )
