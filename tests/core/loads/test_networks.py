"""With next to no noise, loads are the ones that can be worked out by hand."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from support.gtfs import MONDAY, every
from support.loads import DAY, EXACT, frames, in_hour, loads, of_taps, rides
from support.statistics import share_bounds
from transit_privacy.core import InputError, privatize_loads

BOTH_WAYS = frames(every(30, path="ABCD") + every(30, path="DCBA", direction=1))
TAPS = rides((10, "08:00", "AC"), (5, "08:10", "BD"), (7, "17:00", "DA"))
OUT, BACK = {"AB": 10, "BC": 15, "CD": 5}, {"DC": 7, "CB": 7, "BA": 7}


def test_the_direction_follows_from_the_two_stops():
    release = of_taps(TAPS, BOTH_WAYS)
    assert loads(release.output) == OUT | BACK
    assert (in_hour(release, 8), in_hour(release, 17)) == (OUT, BACK)
    assert in_hour(release, 8, "boardings") == {"AB": 10, "BC": 5}
    assert in_hour(release, 8, "alightings") == {"BC": 10, "CD": 5}


def test_the_figures_of_a_route_and_of_the_system():
    release = of_taps(TAPS, BOTH_WAYS, **DAY)
    link_km = 0.717  # 0.01° of longitude at 50° north
    for row in (release.layers[name].table.iloc[0] for name in ("routes", "totals")):
        assert (row["boardings"], row["passenger_km"]) == (22, round(51 * link_km))
        assert row["mean_trip_km"] == pytest.approx(51 * link_km / 22, abs=0.01)
        assert row["per_vehicle"] == round(51 / (6 * 32), 1)
        assert [*row[["peak_from_stop_id", "peak_passengers", "peak_band"]]] == ["B", 15, "08:00-09:00"]


@pytest.mark.parametrize(
    ("paths", "trips", "expected"),
    [
        (["ABCD", "ABEF"], ["AD", "BF", "AB"], {"AB": 2, "BC": 1, "CD": 1, "BE": 1, "EF": 1}),
        (["ABCD", "BC"], ["AD", "BC"], {"AB": 1, "BC": 2, "CD": 1}),
        (["ABCDA"], ["AC", "DB", "CA"], {"AB": 2, "BC": 1, "CD": 1, "DA": 2}),
        (["ABCDBE"], ["AB", "BE", "BD", "CE"], {"AB": 1, "BC": 1, "CD": 2, "DB": 1, "BE": 2}),
    ],
    ids=["branches", "short turn", "loop", "stop passed twice"],
)
def test_shapes_of_routes(paths, trips, expected):
    gtfs = frames([trip for path in paths for trip in every(60, path=path)])
    release = of_taps(rides(*((20, "08:00", stops) for stops in trips)), gtfs)
    assert loads(release.output) == in_hour(release, 8) == {link: 20 * load for link, load in expected.items()}


def test_the_vehicles_of_a_short_turn_count_only_where_they_run():
    gtfs = frames(every(60, path="ABCD") + every(60, path="BC"))
    links = of_taps(rides((64, "08:00", "AD")), gtfs, **DAY).output
    assert loads(links, "per_vehicle") == {"AB": 4, "BC": 2, "CD": 4}


def test_a_trip_past_midnight_belongs_to_the_next_date():
    gtfs = frames([{"at": 24 * 60 + 30}, {"at": 23 * 60 + 58}])
    release = of_taps(rides((6, "00:30", "AC"), (4, "23:58", "AC")), gtfs, **DAY)
    assert (in_hour(release, 0), in_hour(release, 23)) == ({"AB": 6, "BC": 6}, {"AB": 4, "BC": 4})
    assert loads(release.output, "vehicles") == {"AB": 2, "BC": 2}


def test_a_vehicle_counts_in_the_hour_in_which_its_passengers_boarded():
    release = of_taps(rides((30, "07:58", "AC"), (10, "09:58", "AC")), frames([{"at": 478}, {"at": 598}]), **DAY)
    assert set(release.layers["bands"].table["per_vehicle"]) == {30, 10}


def test_links_follow_the_feeds_shape():
    gtfs = frames(every(60))
    gtfs["trips"]["shape_id"] = "s"
    points = {"shape_pt_lon": [10, 10.005, 10.01, 10.02], "shape_pt_lat": [50, 50.01, 50, 50]}
    gtfs["shapes"] = pd.DataFrame({"shape_id": "s", "shape_pt_sequence": range(4), **points})
    links = of_taps(rides((5, "08:00", "AC")), gtfs).output
    assert [*links["length_km"]] == pytest.approx([2.337, 0.717], abs=0.005)
    assert links.geometry[0].bounds[3] == pytest.approx(50.01)


@pytest.mark.parametrize("recorded", [0, 10])
def test_a_missing_exit_is_inferred_from_the_way_back(recorded):
    mornings = rides((20, "08:00", "A", {"direction_id": 0}), (recorded, "08:00", "BC", {"direction_id": 0}))
    taps = pd.concat([mornings, mornings[:20].assign(time=f"{MONDAY}T17:00", stop="C", direction_id=1)])
    release = of_taps(taps, BOTH_WAYS, destination_field="to" if recorded else None)
    assert loads(release.output) == {"AB": 20, "BC": 20 + recorded, "CB": 20, "BA": 20}
    assert release.statement.to_dict()["share_inferred"] == 40 / (40 + recorded)
    assert "of the exits are estimated" in release.statement.published
    assert (release.output["margin95"] >= 0.15 * release.output["passengers"]).all()


def test_a_tap_with_no_direction_goes_towards_the_next_one():
    mornings = rides((20, "08:00", "C"))
    taps = pd.concat([mornings, mornings.assign(time=f"{MONDAY}T17:00", stop="B")])
    assert loads(of_taps(taps, BOTH_WAYS, destination_field=None).output) == {"CB": 20, "BC": 20}


def test_trips_with_no_exit_are_spread_like_the_others():
    release = of_taps(rides((30, "08:00", "AB"), (10, "08:00", "AC"), (20, "08:00", "A")), frames(every(60)))
    assert loads(release.output) == {"AB": 60, "BC": 15}


def test_entries_and_exits_in_rows_of_their_own():
    exits = TAPS.assign(stop=TAPS["to"], time=pd.to_datetime(TAPS["time"]) + pd.Timedelta(minutes=9), tap="exit")
    taps = pd.concat([TAPS.assign(tap="entry", time=pd.to_datetime(TAPS["time"])), exits]).drop(columns="to")
    assert loads(of_taps(taps, BOTH_WAYS, destination_field=None, tap_field="tap").output) == OUT | BACK


def visits(ons, offs):
    """Of the trip that leaves at 08:00, with the blanks of a real table."""
    times = [f"{MONDAY}T08:{minute:02}:00" for minute in range(0, 5 * len(ons), 5)]
    times = {"actual_arrival_time": [None, *times[1:]], "actual_departure_time": [*times[:-1], None]}
    return pd.DataFrame({"trip": "t4", "n": range(1, len(ons) + 1), "on": ons, "off": offs, **times})


def of_counters(table, gtfs, on="on", off="off", **options):
    return privatize_loads(table, gtfs, boardings_field=on, alightings_field=off, **EXACT | options)


@pytest.mark.parametrize("form", ["plain", "TIDES", "GTFS-ride", "TIDES file"])
def test_counters(form, tmp_path):
    table, fields = visits([10, 5, 0, 0], [0, 0, 10, 5]).assign(stop_id=[*"ABCD"]), ("on", "off")
    if form == "plain":
        table = table.assign(route_id="R", direction_id=0)
    elif form == "GTFS-ride":
        table = table.rename(columns={"trip": "trip_id", "n": "stop_sequence"}).iloc[:, [0, 1, 2, 3, 6]]
        table = table.assign(record_use=0, service_date=20260302, service_departure_time="08:05:00")
    else:
        names = {"trip": "trip_id_performed", "n": "trip_stop_sequence", "off": "alighting_1"}
        table = table.rename(columns=names).assign(boarding_1=[6, 5, 0, 0], boarding_2=[4, 0, 0, 0])
        fields = None, None
    if form == "TIDES file":
        table.to_csv(tmp_path / "stop_visits.csv", index=False)
        table = tmp_path / "stop_visits.csv"
    release = of_counters(table, BOTH_WAYS, *fields, **DAY)
    assert loads(release.output) == in_hour(release, 8) == OUT
    assert "boarding" in release.statement.protected


def test_counters_with_dates_alone_are_kept_to_the_period():
    table = visits([10, 5, 0, 0], [0, 0, 10, 5])[["on", "off"]].assign(stop_id=[*"ABCD"], route_id="R", direction_id=0)
    days = pd.concat(table.assign(service_date=date) for date in (MONDAY, "2026-03-03"))
    assert loads(of_counters(days, BOTH_WAYS, **DAY).output) == OUT


def test_counters_tell_two_passes_apart_by_their_sequence():
    table = visits([0, 4, 0, 0, 9, 0], [0, 0, 4, 0, 0, 9]).rename(columns={"trip": "trip_id", "n": "stop_sequence"})
    release = of_counters(table.assign(stop_id=[*"ABCDBE"]), frames(every(30, path="ABCDBE")))
    assert loads(release.output) == {"BC": 4, "BE": 9}


def test_alightings_that_fall_short_are_scaled_to_the_boardings():
    table = visits([80, 20, 0, 0], [0, 15, 30, 30]).assign(stop_id=[*"ABCD"], route_id="R", direction_id=0)
    release = of_counters(table, BOTH_WAYS)
    assert loads(release.output) == {"AB": 80, "BC": 80, "CD": 40}
    assert "75% as many alightings" in release.statement.summary


def test_the_margins_cover_which_alightings_were_missed():
    table = visits([4000, 0, 0, 0], [0, 1500, 0, 1500]).assign(stop_id=[*"ABCD"], route_id="R", direction_id=0)
    margins = loads(of_counters(table, BOTH_WAYS).output, "margin95")
    assert margins["BC"] == pytest.approx(2.12 * (4000 / 3 * 0.5 * 0.5) ** 0.5, abs=2)


def test_the_statement_of_counters_says_what_they_miss_on_a_loop():
    table = visits([9, 0, 0, 0], [0, 0, 9, 0]).assign(stop_id=[*"ABCA"], route_id="R", direction_id=0)
    assert "On a loop" in of_counters(table, frames(every(30, path="ABCA"))).statement.summary
    assert "On a loop" not in of_counters(table[:3], BOTH_WAYS).statement.summary


def test_counts_that_would_make_a_load_negative_do_not():
    table = visits([2, 0, 18, 0], [0, 10, 0, 10]).assign(stop_id=[*"ABCD"], route_id="R", direction_id=0)
    release = of_counters(table, BOTH_WAYS)
    stops = release.layers["stops"].table.query("direction_id == '0'")
    assert [*(stops["boardings"] - stops["alightings"]).cumsum()] == [*release.output["passengers"][:3], 0]
    assert release.output["passengers"].min() == 0
    assert stops["boardings"].sum() == 20


def test_gtfs_ride_files():
    with zipfile.ZipFile(io.BytesIO(of_taps(TAPS, BOTH_WAYS, **DAY).files["gtfs_ride"])) as archive:
        rows, info = (archive.read(f"{name}.txt").decode().splitlines() for name in ("ridership", "ride_feed_info"))
    assert info == ["ride_files,ride_start_date", "2,20260302"]
    assert rows[:4] == [
        "total_boardings,total_alightings,ridership_start_date,ridership_end_date,route_id,direction_id,stop_id",
        "22,22,20260302,20260302,,,",
        "22,22,20260302,20260302,R,,",
        "10,0,20260302,20260302,R,0,A",
    ]


@pytest.mark.parametrize(
    ("taps", "options", "message"),
    [
        (TAPS.assign(route="X"), {}, "route"),
        (TAPS.assign(stop="F"), {}, "do not begin at a stop of their route"),
        (TAPS, {"destination_field": None}, "too few for loads"),
        (TAPS, {"destination_field": None, "time_field": None}, "Set DESTINATION_FIELD"),
        (TAPS, {"epsilon": 1}, "too few riders"),
        (TAPS, {"gtfs_ride": True}, "Set START and END"),
        (TAPS, {"boardings_field": "to"}, "Counters know no riders"),
    ],
)
def test_input_that_does_not_fit_is_refused(taps, options, message):
    with pytest.raises(InputError, match=message):
        of_taps(taps, BOTH_WAYS, **options)


@pytest.mark.parametrize("epsilon", [0.001, 1])
def test_a_handful_of_counted_passengers_is_within_the_margins(epsilon):
    table = visits([3, 0, 0, 0], [0, 0, 3, 0]).assign(stop_id=[*"ABCD"], route_id="R", direction_id=0)
    releases = [of_counters(table, BOTH_WAYS, epsilon=epsilon, seed=seed) for seed in range(8)]
    held = [abs(each.output["passengers"][0] - 3) <= each.output["margin95"][0] for each in releases]
    assert share_bounds(sum(held), len(held))[1] >= 0.95
    assert all(each.statement.to_json() and each.private.diagnostics().to_html() for each in releases)


@pytest.fixture
def with_stations():
    """Each direction has its own platforms: A and F are those of station 1, B and E of 2, C and D of 3."""
    gtfs = frames(every(30, path="ABCDEF") + every(30, path="DEF", direction=1) + every(30, path="ABC", route="S"))
    gtfs["trips"].loc[gtfs["trips"]["direction_id"] == "1", "route_id"] = "S"
    stops = pd.DataFrame({"stop_id": [*"AFBECD123"], "parent_station": [*"112233", "", "", ""], "stop_lat": 50})
    return gtfs | {"stops": stops.assign(stop_lon=10 + np.array([1, 1, 2, 2, 3, 3, 1, 2, 3]) / 100)}


def test_a_named_platform_comes_before_a_shorter_ride_between_the_stations(with_stations):
    release = of_taps(rides((10, "08:00", "AE"), (5, "08:00", "12")), with_stations)
    assert loads(release.output) == {"AB": 15, "BC": 10, "CD": 10, "DE": 10}


def test_an_exit_is_inferred_in_either_direction_from_a_station(with_stations):
    mornings = rides((20, "08:00", "2", {"route": "S"}))
    taps = pd.concat([mornings, mornings.assign(time=f"{MONDAY}T17:00", stop="3")])
    release = of_taps(taps, with_stations, destination_field=None)
    assert loads(release.output) == {"BC": 20, "DE": 20}
    assert release.statement.to_dict()["share_inferred"] == 1
