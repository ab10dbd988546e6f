from dataclasses import replace

import pandas as pd
import pytest

from support.packages import table_of
from transit_privacy.core.packaging.dictionary import dictionary
from transit_privacy.core.packaging.overview import busiest_time, choose_maps, headlines, profile, time_caption
from transit_privacy.core.reading.clock import Clock


def spans(*edges, day="2026-03-02", tz=None):
    """Rows from pairs of hours since the day began."""
    start = pd.Timestamp(day, tz=tz)
    starts, ends = (start + pd.to_timedelta(list(hours), "h") for hours in zip(*edges, strict=True))
    return {"start_time": starts, "end_time": ends}


def bars(*tables):
    series = profile(tables).chart.series[0]
    return {name: pytest.approx(value, abs=1e-6) for name, value in zip(series.x, series.y, strict=True)}


def test_totals_by_band_are_spread_over_their_hours_and_counted_once():
    rows = {"total_of": ["all trips", "band", "band"], "band": "00:00-08:00", **spans((0, 24), (0, 8), (8, 10))}
    totals = table_of(rows | {"noisy_count": [180, 80, 100], "margin95": 12.2}, key="totals")
    assert bars(totals) == {f"{hour:02}:00": 10 if hour < 8 else 50 if hour < 10 else 0 for hour in range(24)}
    assert headlines([totals]) == [("Trips, whole system", "180", "± 12")]


def test_an_hour_that_the_period_covers_twice_is_a_mean_in_local_time():
    rows = spans((6, 7), (7, 8), (30, 31), tz="Asia/Singapore")
    rows = {name: times.tz_convert("UTC") for name, times in rows.items()} | {"records": [10, 40, 30]}
    facts = {"time_zone": "Asia/Singapore", "period": Clock().period("2026-03-02T06:00", "2026-03-03T07:00")[1]}
    cells = table_of(rows, "cloaktimestamps", "cells", **facts)
    assert [bars(cells)[hour] for hour in ("05:00", "06:00", "07:00")] == [0, 20, 40]
    assert busiest_time(cells)[1] == "07:00 to 08:00 on 2 March 2026"


def test_a_stream_shows_how_many_are_present_even_in_part_of_an_hour():
    period = Clock().period("2026-03-02T07:00", "2026-03-02T08:30")[1]
    zones = table_of(
        spans((7, 8.5), (7.5, 8)) | {"noisy_count": [6, 4]}, "replaytrajectorystream", "zones", period=period
    )
    assert bars(zones) == {"07:00": 8, "08:00": 6}
    assert busiest_time(zones)[1] == "07:30 on 2 March 2026"


def test_the_highest_moment_of_merged_times_is_not_called_the_busiest():
    hours, merged = (table_of(spans((start, 8), (8, 9)) | {"noisy_count": [90, 20]}) for start in (7, 0))
    assert time_caption(hours, "07:00") == "The map shows the busiest time: 07:00."
    assert time_caption(merged, "08:00").startswith("The map shows one time: 08:00.")


def test_whole_days_are_shown_by_date():
    totals = table_of({"total_of": "band", **spans((0, 24), (24, 48)), "noisy_count": [5, 7]}, key="totals")
    assert bars(totals) == {"2 Mar": 5, "3 Mar": 7}


def test_a_field_for_each_hour_makes_a_profile_and_one_entry_in_the_dictionary():
    hours = [f"h{hour}" for hour in range(6, 12)]
    rows = {f"{name}_{field}": [n] for n, name in enumerate(hours) for field in ("noisy_count", "margin95")}
    totals = table_of(rows, "privatizestopcounts", "totals")
    assert bars(totals) == {name: n for n, name in enumerate(hours)}
    assert [(field, "h6, h7" in text) for field, _, text in dictionary(totals)] == [
        ("…_noisy_count", True),
        ("…_margin95", False),
    ]


def test_a_mean_is_called_a_mean():
    rows = {"a_noisy_count": [5.5], "a_margin95": [0.2], "b_noisy_count": [9], "b_margin95": [3]}
    totals = table_of(rows, "privatizestopcounts", "totals", count_fields=["a", "b"], days=[20, 1])
    assert [headline.label for headline in headlines([totals])] == ["A, daily mean", "B, whole system"]
    assert [field.name for field in totals.fields() if "mean over 20 days" in field.description] == ["a_noisy_count"]
    assert profile([totals]) is None


@pytest.mark.parametrize(
    ("counts", "share", "keys"),
    [([9, None], 0.9, ["output", "areas"]), ([9, None], 0.2, ["areas", "output"]), ([None, None], 0, ["areas"])],
)
def test_the_map_that_holds_most_trips_comes_first_and_none_is_empty(counts, share, keys):
    rows = {"output": counts, "areas": [40]}
    tables = {key: table_of({"noisy_count": n}, key=key, share_published=share) for key, n in rows.items()}
    assert [table.key for table in choose_maps(tables)[0]] == keys


def test_the_first_band_of_a_summary_is_not_passed_off_as_its_total():
    rows = {"total_of": ["everything", "everything", "in no area"], "band": "00:00-12:00"}
    rows |= spans((0, 12), (12, 24), (0, 12)) | {"noisy_count": [12, 24, 6], "margin95": 1}
    totals = table_of(rows, "summarizerelease", "totals")
    assert headlines([totals]) == []
    assert [bars(totals)[hour] for hour in ("11:00", "12:00")] == [1, 2]


def test_merged_loads_open_on_the_peak_of_the_totals():
    merged = table_of(spans((6, 12), (12, 13)) | {"passengers": [600, 150]}, "privatizeloads", "bands")
    hours = spans((None, None), (6, 7), (7, 8), (8, 12), (12, 13))
    totals = table_of(hours | {"boardings": [750, 50, 350, 200, 150]}, "privatizeloads", "totals")
    assert busiest_time(replace(merged, layers={"totals": totals.layer}))[0] == pd.Timestamp("2026-03-02 07:00")
