"""Files in the forms that real programs save. Each gives the counts of a clean file, or a message with the cause."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support import streams
from support.cloaking import cloak
from support.gtfs import MONDAY, clock
from support.tables import csv_table
from support.taps import EXACT, counts, exact_trips, read, stop_list, tides_fares
from transit_privacy.core import (
    InputError,
    Ledger,
    as_table,
    cloaking_window_band,
    privatize_stop_counts,
    privatize_traffic,
    privatize_trips,
    replay_trajectory_stream,
)
from transit_privacy.core.gtfs.stops import Stops
from transit_privacy.core.period import Period
from transit_privacy.core.reading.place_list import read_places

STOPS = stop_list(3).assign(stop_id=["1", "2", "3"])
TAPS = pd.DataFrame({"card": [f"c{n % 15}" for n in range(30)], "stop": ["1"] * 20 + ["2"] * 10})
RIGHT = {(0,): 20, (1,): 10}
ZONES = geopandas.GeoDataFrame(
    {"zone_id": ["Z1", "Z2", "Z3"]}, geometry=shapely.box([10, 11, 12], 50, [11, 12, 13], 51), crs=4326
)
PATH = shapely.linestrings([[10.5, 50.5], [11.5, 50.5], [12.5, 50.5]])


def test_a_lines_ends_are_its_trips_ends(tmp_path):
    in_parts = shapely.multilinestrings([[[10.5, 50.5], [11.5, 50.5]], [[11.5, 50.5], [12.5, 50.5]]])
    shapes = [PATH, None, in_parts, shapely.reverse(PATH)]
    as_text = csv_table(tmp_path, pd.DataFrame({"n": 1, "WKT": shapely.to_wkt(shapes)}).to_csv(index=False))
    for trips in (geopandas.GeoDataFrame(geometry=shapes, crs=4326).to_crs(32632), as_text):
        assert exact_trips(trips, zones=ZONES, unit="trip") == {(0,): 2, (2,): 1}
        assert exact_trips(trips, zones=ZONES, unit="trip", wants_destinations=True) == {(0, 2): 2, (2, 0): 1}


def test_one_point_among_lines_cannot_take_the_flows_away():
    trips = geopandas.GeoDataFrame(geometry=[shapely.Point(10.5, 50.5), PATH, PATH], crs=4326)
    with pytest.raises(InputError, match="both lines and other shapes"):
        privatize_trips(trips, zones=ZONES, unit="trip", flows=True)


def test_a_path_in_a_text_field_gets_a_next_step():
    with pytest.raises(InputError, match="convert it to a field named WKT"):
        read(pd.DataFrame({"POLYLINE": ["[[10.5, 50.5], [12.5, 50.5]]"]}), zones=ZONES, unit="trip")


@pytest.mark.parametrize("form", ["0{}", "{}.0", "00{}.00"])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 7)], ids=["all", "some"])
@pytest.mark.parametrize("stops", [STOPS, STOPS.astype({"stop_id": int}), STOPS.assign(stop_id=["001", "002", "003"])])
def test_an_id_finds_the_only_listed_one_that_is_the_same_number(form, rows, stops):
    taps = TAPS.copy()
    taps.loc[taps.index[rows], "stop"] = taps["stop"][rows].map(form.format)
    assert exact_trips(taps, "card", "stop", stops) == RIGHT


@pytest.mark.parametrize("mark", ",. ")
def test_an_id_with_a_thousands_mark_is_found_unless_it_may_be_a_fraction(mark):
    taps = TAPS.assign(stop=["1"] * 20 + [f"1{mark}200"] * 10)
    assert exact_trips(taps, "card", "stop", STOPS.assign(stop_id=["1", "1200", "3"])) == RIGHT
    assert len(exact_trips(taps, "card", "stop", STOPS.assign(stop_id=["1", "1200", "1.2"]))) == (
        1 if mark == "." else 2
    )


def test_listed_ids_that_differ_by_zeros_stay_apart():
    taps = TAPS.assign(stop=["01"] * 20 + ["1"] * 9 + ["001"])
    assert exact_trips(taps, "card", "stop", STOPS.assign(stop_id=["01", "1", "3"])) == {(0,): 20, (1,): 9}
    assert "'01' as '1'" in " ".join(read(taps, "card", "stop", STOPS).warnings)


def test_a_category_is_found_with_a_point_and_a_zero():
    taps = TAPS.assign(stop="1", fare=["1.0"] * 20 + ["2"] * 10)
    assert exact_trips(taps, "card", "stop", STOPS, group_field="fare", group_values="1, 2") == {(0, 0): 20, (0, 1): 10}


@pytest.mark.parametrize("parameter", ["stops", "zones"])
def test_islands_that_share_an_id_are_one_place_that_trips_can_name(parameter):
    islands = ZONES.rename(columns={"zone_id": "stop"}).assign(stop=[2, 1, 2])
    result = privatize_trips(TAPS, "card", "stop", epsilon=EXACT, max_trips=2, **{parameter: islands})
    assert counts(result).tolist() == [20, 10]
    assert shapely.area(result.layers["output"].geometry).tolist() == [1, 2]


def test_files_may_differ_in_fields_that_are_not_used(tmp_path):
    TAPS[:20].assign(end_day="x").to_csv(tmp_path / "a.csv", index=False)
    TAPS[20:].assign(endday="x").to_csv(tmp_path / "b.csv", index=False)
    assert exact_trips(tmp_path, "card", "stop", STOPS) == RIGHT
    TAPS[20:].assign(fare_action="Exit", num_riders=1).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv and a\.csv differ in their fields: only the first has"):
        read(tmp_path, "card", "stop", STOPS)


@pytest.mark.parametrize("row", range(3))
def test_a_stray_comma_is_caught_without_a_header(tmp_path, row):
    def counted(name):
        rows = [f"{n + 1},{name if n == row else 'Quay'},60,900\n" for n in range(3)]
        table = csv_table(tmp_path, "".join(rows))
        return counts(
            privatize_stop_counts(
                table, "field_4", id_field="field_1", stops=STOPS, stop_id_field="stop_id", epsilon=EXACT
            )
        )

    assert counted('"Mill Road, North"').tolist() == [900] * 3
    with pytest.raises(InputError, match=f"row {row + 1}: '60' is in a row that has more values than most rows"):
        counted("Mill Road, North")


LISTS = ["stop_id,lon,lat\n1,10,50\n2,11,50\n3,12,50\n", "stop_id,name\n1,A\n2,B\n3,C\n", "stop_id\n1\n2\n3\n"]


@pytest.mark.parametrize("text", LISTS)
def test_a_stray_line_is_never_a_stop(tmp_path, text):
    def ids(text):
        table = csv_table(tmp_path, text)
        table.expect(["stop_id"])
        return read_places(table, "stop_id").ids.tolist()

    assert ids(f"```csv\n{text}```\n") == ids(text.replace("\n2", "\n-----\n2")) == ["1", "2", "3"]
    assert ids(f"{text}4\n") == ["1", "2", "3", "4"]
    for note in ("Total", "(3 rows)", "Source: the agency", "stop_id"):
        with pytest.raises(InputError, match=r"row 4: .* seems to be a note"):
            ids(f"{text}{note}\n")


def test_a_named_stop_needs_no_position(tmp_path):
    table = csv_table(tmp_path, "stop_id,name,lon,lat\n1,Quay,10,50\n2,Mill,11,50\nDRT,On demand,,\n")
    assert read_places(table, "stop_id").ids.tolist() == ["1", "2", "DRT"]


def save_gpx(path, tracks):
    points = "".join(f'<trkpt lat="50.5" lon="10.5"><time>2026-03-02T08:0{n}:10Z</time></trkpt>' for n in range(2))
    body = '<wpt lat="50.5" lon="12.5"><name>Depot</name></wpt>' + f"<trk><trkseg>{points}</trkseg></trk>" * tracks
    path.write_text(f'<?xml version="1.0"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>')


def test_each_track_of_each_gpx_file_is_a_vehicle(tmp_path):
    pytest.importorskip("osgeo")
    save_gpx(tmp_path / "a.gpx", 2)
    save_gpx(tmp_path / "b.gpx", 3)
    period = "2026-03-02T08:00Z", "2026-03-02T08:02Z"
    options = {"epsilon": EXACT, "allocator": "uniform", "estimate": False}
    for source, vehicles in ((tmp_path / "a.gpx", 2), (tmp_path, 5)):
        result = replay_trajectory_stream(source, "track_fid", "time", ZONES, *period, **options)
        assert set(result.output["noisy_count"]) == {vehicles}
    assert read_places(as_table(tmp_path / "a.gpx"), "name").ids.tolist() == ["Depot"]


@pytest.mark.parametrize("word", ["NA", "NaN", "NULL"])
@pytest.mark.parametrize("in_trips", [False, True], ids=["in the visits", "in the trips"])
def test_a_word_for_no_value_is_no_route(word, in_trips):
    """Six routes leave a hub in turn, each every 24 minutes. As one route, they would leave every 4."""
    rows = [
        (f"t{n}", stop, f"{MONDAY} {clock(360 + 4 * n + 10 * call)}")
        for n in range(240)
        for call, stop in enumerate(["hub", f"end{n % 6}"])
    ]
    visits = pd.DataFrame(rows, columns=["trip_id_performed", "stop_id", "actual_departure_time"])
    missing = dict.fromkeys(["route_id", "pattern_id", "direction_id"], word)
    options = (
        {"observed": visits, "trips": visits[::2].assign(**missing)}
        if in_trips
        else {"observed": visits.assign(**missing)}
    )
    band = cloaking_window_band(**options).output
    assert band["headway_min"].tolist() == [24] * 6
    assert band.equals(cloaking_window_band(observed=visits).output)


def test_a_word_for_no_value_is_no_station_and_no_kind_of_stop():
    stops = STOPS.assign(parent_station="NA", location_type=["NA", "0.0", "2.0"])
    assert len(set(Stops.of_table(as_table(stops), "stop_id").stations())) == 3
    assert read_places(as_table(stops), "stop_id").ids.tolist() == ["1", "2"]


def test_a_word_for_no_value_is_no_stop_or_route_of_a_tap_unless_it_is_listed():
    taps = pd.DataFrame(
        {"card": np.arange(30) % 10, "time": f"{MONDAY} 08:10", "stop": np.repeat(["1", "1.0", "NA"], 10)}
    )
    assert cloak(taps).output["stop"].tolist() == ["1"] * 10
    assert len(cloak(taps, stops=STOPS.assign(stop_id=["1", "2", "NA"])).output) == 20
    taps = taps.assign(stop="1", route="NA")
    band = pd.DataFrame({"route_id": ["R", "NA"], "chosen_window_min": [30, 10]})
    for rows, minutes in ((band[:1], 30), (band, 10)):
        cell = cloak(taps, band=rows).output.iloc[0]
        assert cell["end_time"] - cell["start_time"] == pd.Timedelta(minutes=minutes)


def one_off_releases(rows, **options):
    roads, period = streams.street_grid(3), (streams.minute(0), streams.minute(60))
    records = rows.assign(stop="1", n=1, person="a")
    when = {"time_field": "time", "start": period[0], "end": period[1], **options}
    yield lambda: privatize_trips(records, "person", "stop", STOPS, **when)
    yield lambda: privatize_stop_counts(
        records, "n", id_field="stop", stops=STOPS, stop_id_field="stop_id", sum_parts=True, **when
    )
    yield lambda: cloak(records.assign(card="a"), start=period[0], end=period[1], **options)
    yield lambda: privatize_traffic(records, "person", "time", roads, *period, **options)
    yield lambda: replay_trajectory_stream(records, "person", "time", roads, *period, **options)


@pytest.mark.parametrize(("rows", "cause"), [(0, "has no rows"), (1, "between START and END"), (30, "between START")])
def test_a_run_with_no_usable_row_spends_nothing(rows, cause, ledger_path):
    ledger = Ledger(ledger_path)
    for run in one_off_releases(streams.fixes([("a", -60, 0)] * rows), ledger=ledger):
        with pytest.raises(InputError, match=cause):
            run()
    with ledger.account() as account:
        assert not account.entries_near(Period())


def test_taps_that_make_no_trip_are_refused():
    fares = tides_fares("1", "2")[:8]
    with pytest.raises(InputError, match="No trip can be used"):
        read(fares.iloc[[0, 3]].assign(stop_id=["", "2"]), "token_id", "stop_id", STOPS, wants_destinations=True)
    with pytest.raises(InputError, match="0 riders"):
        read(fares.assign(num_riders=0), "token_id", "stop_id", STOPS)
