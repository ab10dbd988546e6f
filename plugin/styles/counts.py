"""Published counts: size and colour rise together, and what is withheld is hollow and grey."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ..resources import tr
from .canvas import Canvas
from .symbols import GREY, RAMP, Class, draw, symbol

_DECADES = 10.0 ** np.arange(-4, 10)
_LADDERS = [np.outer(_DECADES, steps).ravel() for steps in ([1, 2, 5], [1, 1.5, 2, 3, 5, 7])]  # the roundest first
_NARROWEST = 1.2  # the ratio of the lowest class's two ends


def breaks(values: np.ndarray, quantiles: Sequence[float] | None = None) -> list[float]:
    """Round numbers in about equal ratios, since a few hubs dwarf the many quiet places, or near these `quantiles`."""
    values = values[np.isfinite(values) & (values > 0)]
    if not values.size:
        return []
    low, high = np.quantile(values, [0.03, 0.995], method="nearest")
    ideal = np.geomspace(low, high, len(RAMP) + 1)[1:-1] if quantiles is None else np.quantile(values, quantiles)
    found = []
    for ladder in _LADDERS:
        steps = ladder[((ladder % 1 == 0) | (low < 1)) & (ladder >= _NARROWEST * values.min()) & (ladder <= high)]
        nearest = steps[np.abs(np.log(steps[:, None] / ideal)).argmin(axis=0)] if steps.size else steps
        found.append(sorted({round(float(edge), 5) for edge in nearest}))
    return max(found, key=len)


def nearest_round(value: float, most: float) -> float:
    """Of the round numbers up to `most`."""
    steps = _LADDERS[-1][_LADDERS[-1] <= max(most, 1)]
    return round(float(steps[np.abs(np.log(steps / max(value, 1))).argmin()]), 5)


def ranges(value: str, edges: Sequence[float], unit: str, name: str = "", *, whole: bool) -> list[tuple[str, str]]:
    """The label and the condition of each class of the expression `value`, from the lowest up."""
    found = []
    for low, high in zip([0, *edges], [*edges, None], strict=True):
        label = f"{span(low, high, whole)} {unit}".strip() if edges else unit[:1].upper() + unit[1:]
        condition = f"{value} >= {low}" + ("" if high is None else f" AND {value} < {high}")
        found.append((f"{name}: {label}" if name else label, condition))
    return found


def style_counts(
    canvas: Canvas,
    field: str,
    *,
    name: str = "",
    unit: str = "",
    withheld: str | None = None,
    quantiles: Sequence[float] | None = None,
    widest: float = 1.0,
    per_hour: bool = False,
) -> None:
    """Classes of `field`, labelled as "name: 10 – 19 unit". `withheld` is the legend's text for NULL.

    `quantiles` are for `breaks`, and `widest` scales the symbols. `per_hour` divides by the length of the row's time.
    """
    column, ref, style = canvas.table[field], canvas.ref(field), field
    if per_hour:
        start, end = (f"epoch(to_datetime({canvas.ref(edge)}))" for edge in ("start_time", "end_time"))
        column = column * 3600 / (canvas.table["end_time"] - canvas.table["start_time"]).dt.total_seconds()
        ref, style = f"{ref} * 3600000 / ({end} - {start})", f"{field} per hour"
    values = column.dropna().to_numpy(float)
    edges = canvas.edges(style, breaks(values, quantiles))
    whole, classes = bool((values % 1 == 0).all()), []
    if values.size and not edges:  # all are much alike
        ends = dict.fromkeys(f"{end:,.0f}" if end >= 100 else f"{end:.3g}" for end in (values.min(), values.max()))
        unit = f"{' – '.join(ends)} {unit}".strip()
    for rank, (label, condition) in enumerate(ranges(ref, edges, unit, name, whole=whole) if values.size else []):
        weight = rank / len(edges) if edges else 0.25
        mark = symbol(canvas, RAMP[round(weight * (len(RAMP) - 1))], widest * (0.08 + 0.92 * weight**1.5))
        classes.append(Class(label, condition, mark))
    classes.reverse()
    if withheld:
        classes.append(Class(withheld, f"{ref} IS NULL", symbol(canvas, GREY, 0, hollow=True)))
    draw(canvas, classes, order_by=field)


def style_stop_counts(canvas: Canvas, thresholds: Mapping[str, float] | float, unit: str = "") -> None:
    """A layer with one or more sets of counts. The first is drawn, and each other gets a style to switch to."""
    alias_counts(canvas)
    fields = count_names(canvas)
    least = thresholds.values() if isinstance(thresholds, Mapping) else [thresholds] * len(fields)
    styles = {}
    for (field, name), threshold in zip(fields.items(), least, strict=True):
        withheld = tr("Withheld (under about {})").format(f"{threshold:,}")
        styles[name] = partial(style_counts, canvas, field, name=name, unit=unit_beside(name, unit), withheld=withheld)
    if canvas.layer.isSpatial():
        canvas.offer_styles(styles)


def unit_beside(name: str, unit: str) -> str:
    """Boardings and alightings say themselves what is counted. The name of a user's field may not."""
    return "" if name in ("boardings", "alightings") and " " not in unit else unit


def count_names(canvas: Canvas) -> dict[str, str]:
    """Each `noisy_count` field that has its `suppress`, with the name of what it counts: "" if it is the only one."""
    fields = [str(name) for name in canvas.table.columns]
    prefixes = [name.removesuffix("noisy_count") for name in fields if name.endswith("noisy_count")]
    return {f"{prefix}noisy_count": prefix[:-1] for prefix in prefixes if f"{prefix}suppress" in fields}


def alias_counts(canvas: Canvas) -> None:
    labels = {"noisy_count": tr("Count (with noise)"), "suppress": tr("Withheld"), "margin95": tr("95% margin (±)")}
    for name in count_names(canvas).values():
        canvas.alias({f"{name}_{f}": f"{name}: {label}" for f, label in labels.items()} if name else labels)


def span(low: float, high: float | None, whole: bool) -> str:
    if high is None:
        return tr("{} or more").format(_number(low))
    if not low:
        return tr("under {}").format(_number(high))
    last = high - 1 if whole and low % 1 == high % 1 == 0 else high
    return _number(low) if last == low else f"{_number(low)} – {_number(last)}"


def _number(value: float) -> str:
    return f"{value:,.10g}"
