"""A chart as an SVG image."""

import base64
import io

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .model import Chart, words

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # Okabe and Ito


def _text(label: object) -> str:
    """A dollar sign would start a formula."""
    return str(label).replace("$", r"\$")


def data_uri(chart: Chart) -> str:
    figure = Figure(figsize=(7.6, 3.3))
    figure.subplots_adjust(left=0.11, right=0.98, bottom=0.16, top=0.87)
    axes = figure.add_subplot()
    bars = [index for index, series in enumerate(chart.series) if series.kind == "bars"]
    for index, series in enumerate(chart.series):
        style = {"label": _text(series.label), "color": _COLOURS[index % len(_COLOURS)]}
        x, y = np.asarray(series.x), np.asarray(series.y, float)
        if series.kind == "bars":
            width = 0.8 / len(bars)
            axes.bar(np.arange(len(x)) - 0.4 + (bars.index(index) + 0.5) * width, y, width, **style)
            every = len(x) // 13 + 1
            axes.set_xticks(range(0, len(x), every), [_text(words(label)) for label in x[::every]])
        elif series.kind == "dots":
            axes.plot(x, y, ".", markersize=4, alpha=0.6, rasterized=len(x) > 1000, **style)
        else:
            axes.plot(x, y, drawstyle="steps-post" if series.kind == "steps" else "default", **style)
    for (label, level), dashes in zip(chart.rules.items(), ("--", ":", "-."), strict=False):
        axes.axhline(level, color="#444444", linestyle=dashes, linewidth=1, label=_text(label))
    for axis, logarithmic, set_scale in (
        (axes.xaxis, chart.log_x, axes.set_xscale),
        (axes.yaxis, chart.log_y, axes.set_yscale),
    ):
        if logarithmic:
            set_scale("log")
            axis.set_major_formatter(FuncFormatter(lambda value, _: words(value)))
            axis.set_minor_formatter(NullFormatter())
    if not chart.log_y and axes.dataLim.y0 >= 0:
        axes.set_ylim(bottom=0)
    axes.set(xlabel=_text(chart.x_label), ylabel=_text(chart.y_label), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e4e4")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize=9)
    image = io.BytesIO()
    figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
