"""A layer with times shows one of them until it is played. Otherwise all would be drawn on top of each other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from qgis.core import QgsRuleBasedRenderer

from ...core.packaging.levels import busiest_moment
from ...core.report.dates import day_in_words
from ..resources import tr
from .canvas import Canvas
from .symbols import add_heading, draw_only

PLAYING = "@map_start_time IS NOT NULL"


def open_on_busiest_time(canvas: Canvas, field: str | None, *, like: str = "", levels: bool = False) -> None:
    """Call it once the layer has its styles. With no `field`, the rows are counted.

    The time is that of the run's layer `like`, so that layers which lie on each other agree. `levels` is for
    counts that stand at each moment, and are not sums.
    """
    rows = canvas.layers[like].table if like in canvas.layers and len(canvas.layers[like].table) else canvas.table
    if not (len(canvas.table) and canvas.layer.isSpatial()):
        return
    rows = rows.dropna(subset="start_time")  # totals also have a row for the whole period
    values = rows[field].astype(float).fillna(0) if field in rows else pd.Series(1.0, rows.index)
    if not values.any():  # every row is withheld, so all times look alike
        _add_to_each_style(canvas, partial(draw_only_first_time, canvas))
        return
    moment = busiest_moment(rows, values.to_numpy(), are_sums=not levels)
    _add_to_each_style(canvas, partial(until_played, canvas, _in_words(rows, moment), _covers(canvas, moment)))


def draw_only_first_time(canvas: Canvas) -> None:
    """Until the layer is played."""
    draw_only(canvas, f"{PLAYING} OR ({_covers(canvas, canvas.table['start_time'].min())})")


def draw_one_time(canvas: Canvas, place_fields: list[str]) -> None:
    """For a layer that does not play. Its rows by time look alike, and detailed shapes are slow to draw."""
    rows, layer = canvas.table, canvas.layer
    if "start_time" not in rows or layer.temporalProperties().isActive():
        return
    moment = rows["start_time"].min()
    is_whole = (rows["start_time"] == moment).groupby([rows[field] for field in place_fields]).any().all()
    if is_whole and isinstance(layer.renderer(), QgsRuleBasedRenderer):
        _add_to_each_style(canvas, partial(draw_only, canvas, _covers(canvas, moment)))


def until_played(canvas: Canvas, time: str, condition: str) -> None:
    """Draws only the rows that meet `condition`, and names their `time` in the legend."""
    label = tr("Opens on {} (play the layer for other times)").format(time)
    add_heading(canvas, label, f"{PLAYING} OR ({condition})", printed=False)


def _covers(canvas: Canvas, moment: pd.Timestamp) -> str:
    start, end = (f"epoch(to_datetime({canvas.ref(edge)}))" for edge in ("start_time", "end_time"))
    instant = f"epoch(to_datetime('{moment.isoformat()}'))"
    return f"{start} <= {instant} AND {end} > {instant}"


def _add_to_each_style(canvas: Canvas, step: Callable[[], None]) -> None:
    if canvas.styles:
        canvas.offer_styles({name: partial(_both, style, step) for name, style in canvas.styles.items()})
    else:
        step()


def _both(first: Callable[[], None], second: Callable[[], None]) -> None:
    first()
    second()


def _in_words(rows: pd.DataFrame, moment: pd.Timestamp) -> str:
    now = rows[(rows["start_time"] <= moment) & (rows["end_time"] > moment)]
    row = now.iloc[np.argmin(now["end_time"] - now["start_time"])]  # a quiet place may have one row for the whole day
    if "band" in rows:
        return str(row["band"])
    if (rows["end_time"] - rows["start_time"]).min() >= pd.Timedelta(hours=23):
        return day_in_words(moment)
    return f"{day_in_words(moment)}, {moment:%H:%M}"
