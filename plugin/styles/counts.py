"""Published counts: size and colour rise together, and what is withheld is hollow and grey."""

from __future__ import annotations

import numpy as np

from ..resources import tr
from .canvas import Canvas
from .symbols import GREY, RAMP, Class, draw, symbol

_ROUND = np.outer(10.0 ** np.arange(-1, 10), [1, 1.5, 2, 3, 5, 7]).ravel()


def breaks(values: np.ndarray) -> list[float]:
    """Round numbers in about equal ratios, since a few hubs dwarf the many quiet places."""
    values = values[values > 0]
    if not values.size:
        return []
    low, high = np.quantile(values, [0.03, 0.995], method="nearest")
    whole = _ROUND[(_ROUND % 1 == 0) | (low < 1)]
    ideal = np.geomspace(low, high, len(RAMP) + 1)[1:-1]
    nearest = whole[np.abs(np.log(whole[:, None] / ideal)).argmin(axis=0)]
    return sorted({round(float(edge), 5) for edge in nearest if low < edge <= high})


def style_counts(canvas: Canvas, field: str, *, unit: str = "", withheld: str | None = None) -> None:
    """Classes of `field`, labelled with `unit`. `withheld` is the legend's text for NULL."""
    values = canvas.table[field].dropna().to_numpy(float)
    edges, ref = breaks(values), canvas.ref(field)
    whole = bool((values % 1 == 0).all())
    lows = [float(values.min()), *edges] if values.size else []
    classes = []
    for rank, (low, high) in enumerate(zip(lows, [*edges, None], strict=False)):
        weight = rank / len(edges) if edges else 0.25
        tests = [f"{ref} >= {low if rank else 0}", *([] if high is None else [f"{ref} < {high}"])]
        mark = symbol(canvas, RAMP[round(weight * (len(RAMP) - 1))], 0.08 + 0.92 * weight**1.5)
        classes.append(Class(f"{_span(low, high, whole)} {unit}".strip(), " AND ".join(tests), mark))
    classes.reverse()
    if withheld:
        classes.append(Class(withheld, f"{ref} IS NULL", symbol(canvas, GREY, 0, hollow=True)))
    draw(canvas, classes, order_by=field)


def style_stop_counts(canvas: Canvas, withheld: str) -> None:
    """A layer with one or more sets of `noisy_count`, `suppress` and `margin95`. The first is drawn."""
    labels = {
        "noisy_count": tr("Count (with noise)"),
        "suppress": tr("Withheld"),
        "margin95": tr("95% margin (±)"),
    }
    prefixes = [name.removesuffix("noisy_count") for name in canvas.table if name.endswith("noisy_count")]
    prefixes = [prefix for prefix in prefixes if f"{prefix}suppress" in canvas.table]
    for prefix in prefixes:
        canvas.alias({prefix + f: f"{prefix[:-1]}: {label}" if prefix else label for f, label in labels.items()})
    style_counts(canvas, f"{prefixes[0]}noisy_count", unit=prefixes[0][:-1], withheld=withheld)


def _span(low: float, high: float | None, whole: bool) -> str:
    if high is None:
        return tr("{} or more").format(f"{low:,g}" if low < 1e6 else f"{low:,.0f}")
    if not whole:
        return tr("{0} to under {1}").format(f"{low:,g}", f"{high:,g}")
    return f"{low:,.0f}" if high - 1 == low else f"{low:,.0f} – {high - 1:,.0f}"
