"""Round breaks, and colours that everyone can tell apart."""

import numpy as np
import pandas as pd
import pytest
from qgis.core import QgsVectorLayer

from support.qgis import legend
from transit_privacy.plugin.styles import symbols
from transit_privacy.plugin.styles.canvas import Canvas
from transit_privacy.plugin.styles.counts import breaks, style_counts
from transit_privacy.plugin.styles.stream import _style_zones
from transit_privacy.plugin.styles.times import open_on_busiest_time


def canvas_of(**columns):
    table = pd.DataFrame(columns)
    return Canvas("output", QgsVectorLayer("Point", "", "memory"), table, {name: name for name in table}, {}, {}, {})


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([292, 298, 350, 420, 600, 900], ["700 or more", "500 – 699", "under 500"]),
        ([0.03, 0.08, 0.3, 0.9, 4.5], ["2 or more", "0.5 – 2", "0.2 – 0.5", "0.1 – 0.2", "under 0.1"]),
        ([292, 299], ["292 – 299"]),
    ],
)
def test_classes_end_at_round_numbers(values, labels):
    canvas = canvas_of(count=values)
    style_counts(canvas, "count", unit="trips")
    assert legend(canvas.layer) == [f"{label} trips" for label in labels]


def test_no_class_lies_outside_the_values():
    rng = np.random.default_rng(1)
    for _ in range(200):
        values = np.ceil(rng.lognormal(rng.uniform(0, 12), rng.uniform(0.05, 2), rng.integers(1, 50)))
        edges = breaks(values)
        assert len(edges) < len(symbols.RAMP)
        assert all(values.min() < edge <= values.max() and float(f"{edge:.2g}") == edge for edge in edges)


@pytest.mark.parametrize(("scale", "top"), [(0.01, "20 or more"), (100, "500 or more")])
def test_a_thin_fleet_stays_pale_and_a_dense_one_is_not_one_colour(scale, top):
    canvas = canvas_of(per_cell=scale * np.geomspace(0.3, 8, 40), cells=300, noisy_count=1)
    _style_zones(canvas)
    labels = legend(canvas.layer)
    assert len(labels) == len(symbols.BACKDROP)
    assert labels[0] == f"{top} vehicles or people per place"


def test_a_layer_with_every_row_withheld_names_no_time():
    starts = pd.date_range("2026-03-02", periods=3, freq="h")
    canvas = canvas_of(count=[np.nan] * 3, start_time=starts, end_time=starts + pd.Timedelta(hours=1))
    style_counts(canvas, "count", withheld="Withheld")
    open_on_busiest_time(canvas, "count")
    assert legend(canvas.layer) == ["Withheld"]


@pytest.mark.parametrize("ramp", [symbols.RAMP, symbols.BACKDROP])
def test_each_colour_is_clearly_darker_than_the_last(ramp):
    """Lightness alone orders them, also for an eye with the green or the red cones only."""
    linear = (np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]) / 255) ** 2.2
    for weights in ([0.21, 0.72, 0.07], [0.11, 0.79, 0.1], [0.29, 0.66, 0.05]):
        assert (np.diff(116 * np.cbrt(linear @ weights)) < -8).all()
