"""A chart as inline SVG. A plotting library would add half as long again to a small run."""

import math
from collections.abc import Callable
from html import escape

import numpy as np

from .parts import Chart, Series, words

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # Okabe and Ito
_DASHES = ("6 4", "2 3", "8 3 2 3")
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 740, 10, 250
_MOST_POINTS = 3000

Scale = Callable[[np.ndarray | float], np.ndarray]


def svg(chart: Chart, title: str) -> str:
    """The chart and its legend, for a page."""
    drawing, legend = _drawing(chart)
    keys = "".join(f'<span><svg width="26" height="12">{mark}</svg>{escape(label)}</span> ' for label, mark in legend)
    picture = f'<svg viewBox="0 0 760 300" role="img" aria-label="Chart: {escape(title)}">{drawing}</svg>'
    return f"<figure><figcaption>{keys}</figcaption>{picture}</figure>"


def svg_file(chart: Chart, font: str) -> str:
    """The chart, with a legend if it needs one, as a picture of its own."""
    drawing, legend = _drawing(chart)
    legend = legend if len(legend) > 1 else []
    keys = "".join(
        f'<g transform="translate({_LEFT} {300 + 18 * row})">{mark}{_text(30, 10, label, "start")}</g>'
        for row, (label, mark) in enumerate(legend)
    )
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {300 + 18 * len(legend)}"'
    return f'<svg {frame} font-family="{font}" font-size="12">{drawing}{keys}</svg>'


def _drawing(chart: Chart) -> tuple[str, list[tuple[str, str]]]:
    """The chart's shapes, and the label and mark of each entry in its legend."""
    bars = [series for series in chart.series if series.kind == "bars"]
    tops = (np.asarray(s.y, float) + (0 if s.margins is None else np.nan_to_num(s.margins)) for s in chart.series)
    heights = np.concatenate([list(chart.rules.values()), *tops])
    to_y, y_ticks = _axis(heights, chart.log_y, _BOTTOM, _TOP, from_zero=True)
    if bars:
        names = list(bars[0].x)
        slot = (_RIGHT - _LEFT) / max(1, len(names))
        x_ticks = [(_LEFT + (i + 0.5) * slot, words(name)) for i, name in enumerate(names)][:: len(names) // 13 + 1]
    else:
        widths = np.concatenate([[], *(np.asarray(series.x, float) for series in chart.series)])
        to_x, x_ticks = _axis(widths, chart.log_x, _LEFT, _RIGHT)

    parts = [_line(y, "#e4e4e4") + _text(_LEFT - 8, y + 4, label, "end") for y, label in y_ticks]
    parts += [_text(x, _BOTTOM + 18, label) for x, label in x_ticks]
    parts.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, chart.x_label))
    parts.append(f'<g transform="translate(14 {(_TOP + _BOTTOM) / 2}) rotate(-90)">{_text(0, 0, chart.y_label)}</g>')
    legend = []
    for index, series in enumerate(chart.series):
        colour, y = _COLOURS[index % len(_COLOURS)], to_y(np.asarray(series.y, float))
        if bars:
            width = 0.8 * slot / len(bars)
            x = _LEFT + (np.arange(len(y)) + 0.1) * slot + (index + 0.5) * width
            parts.append(_path("".join(f"M{a:.1f} {_BOTTOM}V{b:.1f}" for a, b in thinned(x, y)), colour, width))
            if series.margins is not None:
                low, high = (to_y(np.maximum(series.y + sign * series.margins, 0)) for sign in (-1, 1))
                ends = ((a, b, c) for a, b, c in zip(x, low, high, strict=True) if np.isfinite(b))
                parts.append(_path("".join(f"M{a:.1f} {b:.1f}V{c:.1f}" for a, b, c in ends), "#e69f00", 3))
        else:
            parts.append(_trace(series, thinned(to_x(np.asarray(series.x, float)), y), colour))
        legend.append((series.label, _path("M0 6H22", colour, 4)))
    for (label, level), dashes in zip(chart.rules.items(), _DASHES, strict=False):
        parts.append(_line(float(to_y(level)), "#444", dashes))
        legend.append((label, _path("M0 6H22", "#444", 1.5, f'stroke-dasharray="{dashes}"')))
    return "".join(parts), legend


def _axis(
    values: np.ndarray, log: bool, start: float, end: float, *, from_zero: bool = False
) -> tuple[Scale, list[tuple[float, str]]]:
    """The function that places a value, and round ticks as (place, label)."""

    def stretched(value: np.ndarray | float) -> np.ndarray:
        return np.log10(np.where(np.asarray(value) > 0, value, np.nan)) if log else np.asarray(value)

    known = stretched(values)[np.isfinite(stretched(values))]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    low = min(low, 0) if from_zero and not log else low
    span = (high - low) or 1
    if log:
        low, high = low - 0.03 * span, low + 1.03 * span
        multiples = (1,) if span > 3 else (1, 2, 5)
        ticks = [m * 10.0**power for power in range(math.floor(low), math.ceil(high)) for m in multiples]
        ticks = [tick for tick in ticks if low <= math.log10(tick) <= high]
    else:
        step = next(s for m in (1, 2, 5, 10) if (s := m * 10.0 ** math.floor(math.log10(span / 7))) >= span / 7)
        high = math.ceil((low + span) / step - 1e-9) * step if from_zero else low + span
        ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]

    def place(value: np.ndarray | float) -> np.ndarray:
        return start + (stretched(value) - low) / (high - low) * (end - start)

    return place, [(float(place(tick)), words(tick)) for tick in ticks]


def thinned(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """A long series keeps the lowest and highest of each stretch, so that no spike is lost."""
    points = np.column_stack([x, y])[np.isfinite(x + y)]
    if len(points) > _MOST_POINTS:
        stretches = np.array_split(np.arange(len(points)), _MOST_POINTS // 2)
        points = points[sorted({rows[pick(points[rows, 1])] for rows in stretches for pick in (np.argmin, np.argmax)})]
    return points.tolist()


def _trace(series: Series, points: list[list[float]], colour: str) -> str:
    if series.kind == "dots":
        return _path(
            "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points), colour, 4, 'stroke-linecap="round" opacity=".6"'
        )
    onward = "H{:.1f}V{:.1f}" if series.kind == "steps" else "L{:.1f} {:.1f}"
    return _path("".join((onward if i else "M{:.1f} {:.1f}").format(*p) for i, p in enumerate(points)), colour, 2)


def _path(moves: str, colour: str, width: float, more: str = "") -> str:
    return f'<path d="{moves}" fill="none" stroke="{colour}" stroke-width="{width:.3g}" {more}/>'


def _line(y: float, colour: str, dashes: str = "none") -> str:
    return _path(f"M{_LEFT} {y:.1f}H{_RIGHT}", colour, 1, f'stroke-dasharray="{dashes}"')


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
