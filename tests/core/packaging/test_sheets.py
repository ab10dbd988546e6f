"""A layer as the page and the tables of the highest places read it."""

import numpy as np
import pandas as pd
import shapely

from support.packages import table_of
from transit_privacy.core.packaging.palette import with_palette
from transit_privacy.core.packaging.ranking import highest, ranks
from transit_privacy.core.packaging.sheets import Sheet, entries_of


def test_a_rank_is_as_wide_as_the_margins_leave_it():
    values, margins = np.array([100.0, 60, 55, 52, 10]), np.array([5, 5, 5, np.nan, 5])
    assert ranks(values, margins, np.array([0, 1, 2, 4])) == ["1", "2–3", "2–4", "4–5"]
    assert ranks(np.array([9.0, 9, 3]), np.zeros(3), np.arange(3)) == ["1–2", "1–2", "3"]


def test_a_figure_that_may_be_noise_alone_does_not_lead_the_table():
    rows = {"stop_id": list("abc"), "noisy_count": [214, 40, 60], "margin95": [526.0, 5, 5]}
    sheet = Sheet(table_of(rows, geometry=shapely.points([0, 1, 2], 0), crs="EPSG:4326"))
    assert highest(sheet, sheet.figures[0]).table["Place"].tolist() == ["Stop c", "Stop b", "Stop a"]


def areas_by_time():
    hours = pd.Timestamp("2026-03-02") + pd.to_timedelta([0, 8, 24], "h")
    rows = {"area_id": [1, 1, 2], "name": ["Around A", "Around A", "B"], "stop_ids": ['["a", "c"]'] * 2 + ['["b"]']}
    rows |= {"km2": [2, 2, 1], "band": ["00:00-08:00", "08:00-24:00", "00:00-24:00"]}
    rows |= {"start_time": hours[[0, 1, 0]], "end_time": hours[[1, 2, 2]], "noisy_count": [800, 320, 480]}
    rows |= {"suppress": False, "margin95": [30.0, 20, 25], "area_total": [1120, 1120, 480]}
    return table_of(rows, key="areas", geometry=shapely.box([0, 1], 0, [1, 2], 1)[[0, 0, 1]], crs="EPSG:4326")


def test_rows_of_unequal_times_and_sizes_are_compared_as_rates():
    sheet = Sheet(areas_by_time())
    assert sheet.times.steps == ["00:00 to 08:00", "08:00 to 24:00"]
    assert (sheet.figures[0].shades.tolist(), sheet.figures[0].shade_unit) == ([50, 10, 20], "trips an hour per km²")
    assert highest(sheet, sheet.figures[0]).table.to_numpy().tolist() == [
        ["1", "Around A", "800 ± 30", "50"],
        ["2", "B", "480 ± 25", "20"],
    ]


def test_the_whole_period_has_a_margin_that_holds_however_the_errors_go_together():
    (entry,) = entries_of([areas_by_time()])
    (figure,) = entry.whole.figures
    assert (figure.values.tolist(), figure.margins.tolist()) == ([1120, 480], [50, 25])
    assert entry.whole.places_in(entry.split).tolist() == [0, 1]


def test_stops_at_one_point_stay_apart_and_lead_to_their_areas():
    rows = {"stop_id": np.repeat(["a", "b", "d"], 2), "route_id": ["R1", "R2"] * 3, "noisy_count": [1, 9] * 3}
    sheet = Sheet(table_of(rows | {"margin95": 1.0}, geometry=np.repeat(shapely.points([[0, 0]]), 6), crs="EPSG:4326"))
    assert sheet.names.tolist() == ["Stop a", "Stop b", "Stop d"]
    assert (sheet.filters, sheet.facets[0].options, sheet.opening_rows().tolist()) == ([], ["R1", "R2"], [1, 3, 5])
    assert sheet.areas_in(Sheet(areas_by_time())).tolist() == [0, 1, -1]


def test_a_palette_keeps_the_colour_of_one_small_mark():
    pixels = 0xFF000000 | np.random.default_rng(1).integers(150, 256, (90_000, 3)) @ [1 << 16, 1 << 8, 1]
    pixels[:20] = 0xFFC7326B
    numbers, palette = with_palette(pixels.astype(np.uint32))
    assert (len(palette), palette[numbers[0]]) == (256, 0xFFC7326B)
    assert np.abs(np.array(palette)[numbers] % 256 - pixels % 256).max() < 24
