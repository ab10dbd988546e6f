import pandas as pd
import pytest

from support.gtfs import MONDAY, clock, every, feed, save
from transit_privacy.core import InputError, cloaking_window_band

BUNCHED = [minute + late for minute in range(360, 1320, 40) for late in (0, 1, 2, 3)]  # planned for every 10


def visits():
    """TIDES stop_visits. The last stop has an arrival only."""
    rows = [
        (MONDAY, f"t{n}", call + 1, stop, time, time if call < 2 else "NA")
        for n, minute in enumerate(BUNCHED)
        for call, stop in enumerate("ABC")
        for time in [f"{MONDAY}T{clock(minute + 5 * call)}Z"]
    ]
    names = "service_date trip_id_performed trip_stop_sequence stop_id actual_arrival_time actual_departure_time"
    return pd.DataFrame(rows, columns=names.split()).sample(frac=1, random_state=1)


def test_bunched_buses_lose_the_window_that_the_timetable_gives(tmp_path):
    gtfs = save(feed(every(10)), tmp_path / "feed.zip")
    seen = pd.DataFrame({"Stop": "A", "Route": "R", "Time": [f"{MONDAY} {clock(m)}" for m in BUNCHED]})
    assert list(cloaking_window_band(gtfs=gtfs).output.verdict) == ["protected"]
    for options in ({}, {"gtfs": gtfs}):
        rows = cloaking_window_band(observed=seen, **options).output
        assert rows[["route_id", "trips", "floor_min", "verdict"]].to_numpy().tolist() == [["R", 96, 37, "no window"]]
    assert rows.geometry[0].length > 0


def test_stop_visits_find_their_routes_in_gtfs_in_trips_performed_or_by_their_ends(tmp_path):
    performed = pd.DataFrame(
        {"service_date": MONDAY, "trip_id_performed": [f"t{n}" for n in range(96)], "route_id": "P"}
    )
    gtfs = save(feed(every(10)), tmp_path / "feed.zip")
    for route, options in {"R": {"gtfs": gtfs}, "P": {"trips": performed}, "A to C": {}}.items():
        result = cloaking_window_band(observed=visits(), **options)
        assert result.output[["route_id", "trips", "floor_min"]].to_numpy().tolist() == [[route, 96, 37]]
        assert sorted(result.layers["stops"].table.stop_id) == ["A", "B"]


def test_the_night_between_observed_days_is_no_headway_and_date_picks_a_day():
    times = [f"2026-03-0{day} {clock(480 + n * gap)}" for day, gap in ((2, 10), (3, 12)) for n in range(4)]
    seen = pd.DataFrame({"stop_id": 1, "route_id": 5, "departure_time": times})
    assert cloaking_window_band(observed=seen).output.floor_min[0] == 12
    assert cloaking_window_band(observed=seen, date=MONDAY).output.floor_min[0] == 10
    with pytest.raises(InputError, match="no departure on DATE"):
        cloaking_window_band(observed=seen, date="2026-03-09")
    with pytest.raises(InputError, match="Set ROUTE_FIELD"):
        cloaking_window_band(observed=seen.drop(columns="route_id"))


def test_no_observations_give_an_empty_band():
    assert cloaking_window_band(observed=visits().head(0)).output.empty


def test_opposite_platforms_stay_apart_where_no_direction_is_known(tmp_path):
    stops = "stop_id,stop_lat,stop_lon,parent_station\nA,50,10,S\nB,50,10,S\nC,50,11,\n"
    gtfs = save(feed(every(10), stops=stops), tmp_path / "feed.zip")
    seen = pd.DataFrame(
        {"stop": ["A", "B"] * 9, "route": "R", "time": [f"{MONDAY} {clock(10 * n)}" for n in range(18)]}
    )
    assert list(cloaking_window_band(observed=seen, gtfs=gtfs).output.headway_min) == [20]


def test_visits_with_no_times_are_refused():
    with pytest.raises(InputError, match="TIME_FIELD"):
        cloaking_window_band(observed=visits().assign(actual_arrival_time="", actual_departure_time=""))
