import numpy as np
import pandas as pd
import pytest

from support.gtfs import every, feed, save
from transit_privacy.core import Clock, InputError, cloaking_window_band
from transit_privacy.core.taps.windows import MINUTE, DailyWindows, local_days


@pytest.fixture
def band(tmp_path):
    return lambda trips, **options: cloaking_window_band(gtfs=save(feed(trips), tmp_path / "f.zip"), **options).output


def alone(minutes, window, offset):
    return (pd.Series((np.array(minutes) - offset) // window).value_counts() == 1).sum() / len(minutes)


def test_two_candidates_by_formula_leave_most_of_a_14_minute_service_alone(band):
    row = band(every(14, 1, 22), cycle=60).iloc[0]
    assert (row.chosen_window_min, row.timetable_candidates, row.verdict) == (15, 2, "weak")
    assert row.alone_share == pytest.approx(0.87, abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_the_window_is_the_narrowest_in_the_band_that_meets_the_target(band, seed):
    minutes = 360 + np.cumsum(np.random.default_rng(seed).integers(3, 12 + 2 * seed, 60))
    row = band([{"at": minute, "path": "AB"} for minute in minutes]).iloc[0]
    assert row.floor_min == np.quantile(np.diff(minutes), 0.9, method="inverted_cdf")
    good = [w for w in range(15, 31) if w >= row.floor_min and alone(minutes, w, row.offset_min) <= 0.05]
    assert (row.chosen_window_min, row.verdict) == ((good[0], "protected") if good else (30, "weak"))
    assert row.alone_share == pytest.approx(alone(minutes, row.chosen_window_min, row.offset_min))


@pytest.mark.parametrize("cycle", [50, 120, 180, 1000])
def test_round_windows_nest_and_keep_the_target(band, cycle):
    trips = [trip for headway in (2, 4, 7, 11, 25, 50) for trip in every(headway, route=f"R{headway}", path="AB")]
    rows = band(trips, cycle=cycle, window_sizes="round").dropna(subset="chosen_window_min")
    widths = np.unique(rows.chosen_window_min)
    assert len(widths) and widths[-1] <= cycle / 4 and set(rows.offset_min) == {0}
    assert (
        not (np.append(widths[1:], 1440) % widths).any() and not (np.maximum(widths, 60) % np.minimum(widths, 60)).any()
    )
    for row in rows.itertuples():
        share = alone(range(360, 1320, int(row.route_id[1:])), row.chosen_window_min, 0)
        assert (row.verdict == "protected") == (share <= 0.05)


def test_the_log_gives_the_cost_of_round_windows_and_the_routes_that_would_be_lost(tmp_path):
    gtfs = save(feed(every(10, path="AB") + every(40, route="Q", path="AB")), tmp_path / "f.zip")
    found = cloaking_window_band(gtfs=gtfs, window_sizes="round").private
    assert "the mean window is 30 minutes in place of 20." in " ".join(found.log)
    assert "No window for 1 of 2 routes (Q), with 20% of the trips" in found.warnings[0]
    found = cloaking_window_band(gtfs=gtfs, window_sizes="round", cycle=180).private
    assert "20% of departures are on routes with no window in place of 0%" in " ".join(found.log)
    with pytest.raises(InputError, match="multiples of 30"):
        cloaking_window_band(gtfs=gtfs, window_sizes="round", times_of_day="06:45, 20:00")


def test_more_candidates_need_a_wider_window(band):
    assert [band(every(10), min_candidates=m).chosen_window_min[0] for m in (2, 3)] == [20, 30]


def test_the_offset_keeps_departures_off_the_edges_and_can_be_fixed(band):
    row = band(every(10, path="AB")).iloc[0]
    assert 4 <= row.offset_min <= 6
    assert row.offset_version == 1
    assert band(every(10), offset=0).offset_min[0] == 0


def test_each_time_of_day_gets_its_own_window(band):
    trips = every(5, 6, 10, path="AB") + every(10, 10, 20, path="AB") + every(60, 20, 24, path="AB")
    rows = band(trips, times_of_day="6, 10:00, 20:00", offset=0, alone_target=0.01)
    assert list(rows.time_of_day) == ["06:00-10:00", "10:00-20:00", "20:00-06:00"]
    assert list(rows.trips) == [48, 60, 4]
    assert list(rows.chosen_window_min.fillna(0)) == [15, 20, 0]
    with pytest.raises(InputError, match="TIMES_OF_DAY"):
        band(trips, times_of_day="morning")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"])
@pytest.mark.parametrize("width", [7, 25, 30, 120])
def test_no_window_of_a_year_is_short_or_off_the_local_clock(zone, width):
    clock, windows = Clock(zone), DailyWindows((width,), 2.5)
    days = local_days(np.arange(20454, 20819) * 86_400_000, clock)
    edges = windows.edges(days, clock)
    assert width * MINUTE <= np.diff(edges).min() <= np.diff(edges).max() <= (2 * width + 60) * MINUTE
    assert ((clock.to_local(edges) - 2.5 * MINUTE) % 86_400_000 % (width * MINUTE) == 0).all()
