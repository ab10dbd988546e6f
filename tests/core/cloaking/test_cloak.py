import tempfile

import numpy as np
import pandas as pd
import pytest

from support.cloaking import cloak
from support.gtfs import MONDAY, WEEK, clock, every, feed, save, taps
from support.integers import use_32_bit_integers
from transit_privacy.core import Clock, InputError, Ledger, cloak_timestamps, cloaking_window_band, sample_city
from transit_privacy.core.cloaking import fidelity
from transit_privacy.core.reading import base
from transit_privacy.core.taps import day_store, grouping

STOPS = pd.DataFrame({"stop_id": list("ABC"), "lon": [10.0001, 10.0002, 10.1], "lat": 50.0})


def cells(result, pattern="%H:%M"):
    rows = result.layers["cells"].table
    times = [rows[name].dt.strftime(pattern) for name in ("start_time", "end_time")]
    return list(zip(rows.iloc[:, 0], *times, rows["records"], strict=True))


@pytest.fixture
def gtfs(tmp_path):
    """R runs every 10 minutes from 06:00 to 21:50, Q every 5, and H hourly."""
    return save(feed(every(10) + every(5, route="Q") + every(60, route="H", path="AD")), tmp_path / "feed.zip")


def on(route):
    return {"route_id": route}


def test_only_place_and_window_are_published_and_only_for_enough_people():
    result = cloak(taps((5, "08:07", "A", {"tap_off_stop": "B"}), (4, "08:07", "B"), (4, "08:30", "A")))
    assert list(result.output) == ["stop", "start_time", "end_time"]
    assert (len(result.output), cells(result)) == (5, [("A", "08:00", "08:30", 5)])
    assert (result.figures["rows_released"], result.private.figures["rows_withheld"]) == (5, 8)
    assert list(result.figures) == ["rows_released"]  # the rest count the withheld riders


def test_repeated_taps_and_missing_ids_are_not_more_people():
    four, five = taps((4, "08:07", "A")), taps((5, "08:07", "A"))
    assert cloak(pd.concat([four] * 3 + [four.assign(card=blank) for blank in (None, "", "NULL")])).output.empty
    assert len(cloak(pd.concat([five, five.head(1).assign(time=f"{MONDAY}T08:20")] * 9)).output) == 5


def test_a_kept_value_needs_enough_people_of_its_own():
    records = taps((6, "08:07", "A", {"fare": "adult"}), (1, "08:07", "A", {"fare": "blind"}), (5, "08:07", "A"))
    assert list(cloak(records, keep_fields=["fare"]).output.fare.fillna("")) == [""] * 5 + ["adult"] * 6


def test_the_order_of_the_input_the_batches_and_the_integer_size_leave_no_trace(monkeypatch):
    city = sample_city()
    records = city.taps.table.head(20_000).rename(
        columns={"card_id": "card", "tap_on_time": "time", "tap_on_stop": "stop"}
    )
    options = {"keep_fields": ["route_id"], "gtfs": city.gtfs, "band": cloaking_window_band(gtfs=city.gtfs).output}
    whole = cloak(records, **options)
    monkeypatch.setattr(grouping, "BATCH", 9000)
    use_32_bit_integers(monkeypatch)
    shuffled = cloak(records.sample(frac=1, random_state=1), **options)
    pd.testing.assert_frame_equal(whole.output, shuffled.output)
    assert (whole.figures, whole.private.figures) == (shuffled.figures, shuffled.private.figures)
    assert whole.output.value_counts(["stop", "start_time", "end_time", "route_id"]).min() == 5


@pytest.mark.parametrize(
    ("zone", "times", "expected"),
    [
        ("Asia/Kolkata", ["03-02T02:40Z"], [("08:00+0530", "09:00+0530")]),
        (
            "Europe/Berlin",
            ["10-25T02:10+02:00", "10-25T02:10+01:00"],
            [("02:00+0200", "02:00+0100"), ("02:00+0100", "03:00+0100")],
        ),
        ("Europe/Berlin", ["03-29T01:50"], [("01:00+0100", "03:00+0200")]),
    ],
)
def test_windows_follow_local_time(zone, times, expected):
    result = cloak(taps(*((5, f"2026-{time}", "A") for time in times)), window=60, clock=Clock(zone))
    assert [cell[1:3] for cell in cells(result, "%H:%M%z")] == expected
    assert result.statement.to_dict()["time_zone"] == zone


def test_no_window_is_cut_short_by_midnight_or_by_the_period():
    records = taps((5, "23:58", "A"), (5, "08:20", "A"))
    assert cells(cloak(records, window=25, start=f"{MONDAY}T08:20:00"))[-1] == ("A", "23:20", "00:00", 5)
    assert cells(cloak(records, start=f"{MONDAY}T08:15")) == [("A", "23:30", "00:00", 5)]


def test_jitter_comes_before_the_window_and_the_count():
    result = cloak(taps((190, "08:29", "A")), jitter=10)
    assert [cell[1:3] for cell in cells(result)] == [("08:00", "08:30"), ("08:30", "09:00")]
    assert len(result.output) == 190
    assert not cloak(taps((1, "08:29", "A")), jitter=10, seed=1).statement.publishable
    with pytest.raises(InputError, match="WINDOW"):
        cloak(taps(), jitter=10, window=0)


def test_a_band_gives_each_route_its_window_and_withholds_the_rest(gtfs):
    records = taps(*((5, "08:12", "A", on(route)) for route in "RQH"), (1, "08:12", "A", on("new")))
    headways = pd.DataFrame({"route_id": list("RQH"), "headway": [10, 5, 60]})
    for band in (cloaking_window_band(gtfs=gtfs, offset=0), cloaking_window_band(headways, "headway")):
        assert cells(cloak(records, band=band.output)) == [("A", "08:00", "08:15", 5), ("A", "08:00", "08:20", 5)]


def test_the_bands_offset_is_used_and_an_unknown_version_is_refused(gtfs):
    band, records = cloaking_window_band(gtfs=gtfs, offset=2).output, taps((5, "08:12", "A", on("R")))
    result = cloak(records, band=band)
    assert (cells(result), result.statement.to_dict()["offset_min"]) == ([("A", "08:02", "08:22", 5)], 2)
    with pytest.raises(InputError, match="offset_version"):
        cloak(records, band=band.assign(offset_version=2))
    with pytest.raises(InputError, match="not in BAND"):
        cloak(records.assign(route_id="Red line"), band=band)


def test_taps_without_a_route_take_their_stops_widest_window(gtfs):
    band, records = cloaking_window_band(gtfs=gtfs, offset=0), taps((5, "08:12", "A"))
    for options in ({"band": band.output, "gtfs": gtfs}, {"band": band.layers["stops"].table}):
        assert cells(cloak(records, **options)) == [("A", "08:00", "08:20", 5)]
    with pytest.raises(InputError, match="Set ROUTE_FIELD"):
        cloak(records, band=band.output)


def test_a_band_by_time_of_day(tmp_path):
    gtfs = save(feed(every(5, 6, 10) + every(10, 10, 20) + every(60, 20, 24)), tmp_path / "feed.zip")
    band = cloaking_window_band(gtfs=gtfs, times_of_day="6, 10, 20", offset=0, alone_target=0.01).output
    result = cloak(taps(*((5, time, "A", on("R")) for time in ("09:50", "10:01", "21:00"))), band=band, gtfs=gtfs)
    assert cells(result) == [("A", "09:45", "10:00", 5), ("A", "10:00", "10:20", 5)]


@pytest.mark.parametrize("sources", [["gtfs"], ["band"], ["band", "gtfs"]])
def test_first_and_last_services_are_withheld_with_their_early_and_late_taps(gtfs, sources):
    known = {"gtfs": gtfs, "band": cloaking_window_band(gtfs=gtfs, offset=0).output}
    records = taps(*((5, time, "A", on("R")) for time in ("05:58", "06:01", "12:00", "21:50", "22:04")))
    assert [cell[1] for cell in cells(cloak(records, **{name: known[name] for name in sources}))] == ["12:00"]


def test_each_day_has_its_own_first_service_and_night_trips_belong_to_the_day_before(tmp_path):
    calendar = WEEK + "all,1,1,1,1,1,0,0,20260101,20261231\nsunday,0,0,0,0,0,0,1,20260101,20261231\n"
    gtfs = save(feed(every(10, 6, 26) + every(10, 9, service="sunday"), calendar=calendar), tmp_path / "feed.zip")
    records = taps(*((5, f"2026-03-0{time}", "A") for time in ("1T09:05", "2T09:05", "2T00:40", "7T00:40")))
    assert [cell[1] for cell in cells(cloak(records, gtfs=gtfs), "%a %H:%M")] == ["Mon 09:00", "Sat 00:30"]
    with pytest.raises(InputError, match="no service on the records' days"):
        cloak(taps((5, "2020-03-02T08:00", "A")), gtfs=gtfs)


def test_widening_takes_the_whole_wide_window_and_needs_two_departures(gtfs):
    options = {"gtfs": gtfs, "band": cloaking_window_band(gtfs=gtfs, offset=0).output, "exposed": "widen"}
    records = taps((1, "06:01", "A", on("R")), (5, "07:30", "A", on("R")), (5, "08:05", "A", on("R")))
    assert cells(cloak(records, **options)) == [("A", "06:00", "08:00", 6), ("A", "08:00", "08:20", 5)]
    hourly = taps((5, "13:00", "A", on("H")))
    for timetable in (gtfs, None):
        assert cells(cloak(hourly, **options | {"gtfs": timetable})) == [("A", "12:00", "14:00", 5)]
        assert cells(cloak(hourly, **options | {"gtfs": timetable}, wide_window=60)) == []


def test_the_share_that_matches_one_departure_depends_on_what_is_published(gtfs):
    records = taps((5, "12:01", "A", on("H")), (15, "12:01", "A", on("R")))
    assert cloak(records, gtfs=gtfs).private.figures["one_departure_share"] == 0
    with_route = cloak(records, gtfs=gtfs, keep_fields=["route_id"])
    assert with_route.private.figures["one_departure_share"] == 0.25
    assert "25% of the released records" in with_route.private.warnings[0]
    assert cloak(records).private.figures["one_departure_share"] is None


def test_one_bus_through_a_cell_is_one_departure(tmp_path):
    gtfs = save(feed(every(30, path="ABCD")), tmp_path / "feed.zip")
    assert cloak(taps((5, "12:01", "A")), gtfs=gtfs, cell_size=50_000).private.figures["one_departure_share"] == 1


def test_taps_may_name_the_station_of_a_platform(tmp_path):
    stops = "stop_id,stop_lat,stop_lon,parent_station\nS,50,10,\nA,50,10,S\nB,50,11,\n"
    gtfs = save(feed(every(10, path="AB"), stops=stops), tmp_path / "feed.zip")
    assert cells(cloak(taps((5, "12:01", "S")), gtfs=gtfs)) == [("S", "12:00", "12:30", 5)]


def test_cells_pool_neighbouring_stops():
    records = taps((3, "08:07", "A"), (2, "08:07", "B"), (3, "08:07", "C"))
    rows = cloak(records, stops=STOPS, cell_size=500).output
    assert (list(rows), len(rows)) == (["cell_id", "start_time", "end_time", "geometry"], 5)
    assert rows.to_crs(32632).area[0] == pytest.approx(500**2, rel=0.01)
    with pytest.raises(InputError, match="CELL_SIZE needs"):
        cloak(records, cell_size=500)


def test_the_taps_positions_are_published_only_if_they_are_the_stops():
    records = taps((5, "08:07", "A")).assign(lon=10.0, lat=50.0)
    assert set(cloak(records).output.geometry.x) == {10}
    assert "geometry" not in cloak(records.assign(lon=10 + np.arange(5) / 1e4)).output


def test_hourly_bins_miss_what_fine_bins_show():
    records = taps((5, "07:10", "A"), (20, "08:05", "A"), (5, "09:40", "A"))
    figures = cloak(records, accept_moved_peak=False).private.figures
    assert (figures["correlation"], figures["amplitude_ratio"], figures["peak_preserved"]) == pytest.approx((1, 1, 1))
    assert figures["fine_amplitude_ratio"] == pytest.approx(1 / 6)
    assert figures["fine_correlation"] < 0.5


@pytest.mark.parametrize(
    ("records", "window"),
    [(taps((9, "07:50", "A")), 240), (taps((5, "17:00", "A"), *((4, "08:00", stop) for stop in "ABC")), 30)],
)
def test_a_moved_peak_fails_unrecorded_unless_accepted(records, window):
    with pytest.raises(InputError, match=r"(?s)moves the peak hour.*ACCEPT_MOVED_PEAK"):
        cloak(records, window=window, accept_moved_peak=False, ledger=Ledger())
    accepted = cloak(records, window=window, ledger=Ledger())
    assert accepted.private.figures["peak_preserved"] == 0
    assert "released before" not in " ".join(accepted.private.warnings)


def test_transfers_in_one_window_lose_their_order():
    first = taps((10, "08:01", "A"))
    onward = first.assign(stop="B", time=[f"{MONDAY}T{clock(minute)}" for minute in [500] * 5 + [520] * 5])
    result = cloak(pd.concat([onward, first]))
    assert result.private.figures["transfers_unordered"] == 5
    assert "5 of 10 released" in result.private.diagnostics().to_html()


def test_the_sweep_shows_what_survives():
    report = cloak(taps((3, "08:07", "A"), (2, "08:20", "B"), (5, "09:00", "C")), stops=STOPS).private.diagnostics()
    found = next(section.table for section in report.sections if section.table is not None).set_index("% surviving")
    assert found.loc[["stops", "500 m cells"], ["15 min", "30 min"]].to_numpy().tolist() == [[50, 50], [50, 100]]


def test_a_sampled_sweep_keeps_cells_whole(monkeypatch):
    monkeypatch.setattr(fidelity, "BATCH", 20)
    records = taps(*((people, clock(60 * hour), stop) for hour in range(24) for people, stop in ((6, "A"), (2, "B"))))
    assert cloak(records).private.diagnostics().sections[-2].table["60 min"].tolist() == [75]


def test_tides_fare_transactions_count_boardings_only():
    records = taps((5, "08:07Z", "A", {"fare_action": "Enter"}), (5, "08:20Z", "B", {"fare_action": "Exit"}))
    records = records.set_axis(["token_id", "event_timestamp", "stop_id", "fare_action"], axis=1)
    records = records.assign(transaction_id=range(10), service_date=MONDAY)
    result = cloak_timestamps(records, "token_id", "event_timestamp", "stop_id", clock=Clock("America/Denver"))
    assert cells(result) == [("A", "01:00", "01:30", 5)]


def test_numeric_ids_join_to_text_ids():
    stops = STOPS.assign(stop_id=["01012", "2", "3"])
    assert cells(cloak(taps((5, "08:07", 1012)), stops=stops))[0][0] == "01012"
    assert cells(cloak(taps((5, "08:07", 10), (5, "08:07", 9)), stops=STOPS.assign(stop_id=[10, 9, 8])))[0][0] == 9


def test_one_tap_gives_an_empty_release(gtfs):
    band = cloaking_window_band(gtfs=gtfs).output
    for options in ({}, {"gtfs": gtfs, "band": band, "cell_size": 100, "exposed": "widen"}, {"band": band.head(0)}):
        result = cloak(taps((1, "08:29", "A")), **options)
        assert result.output.empty
        assert "<html" in result.statement.to_html() + result.private.diagnostics().to_html()


def test_a_band_brings_its_time_zone_so_that_utc_taps_meet_the_right_first_service(tmp_path):
    band = cloaking_window_band(gtfs=save(feed(every(10), "Asia/Tokyo"), tmp_path / "feed.zip"), offset=0).output
    assert cells(cloak(taps((5, "21:01Z", "A"), (5, "06:01Z", "A")), band=band)) == [("A", "15:00", "15:20", 5)]


def test_a_band_keeps_its_time_zone_when_the_taps_are_written_in_another(tmp_path):
    band = cloaking_window_band(gtfs=save(feed(every(10), "Asia/Tokyo"), tmp_path / "feed.zip"), offset=0).output
    result = cloak(taps((5, "21:01", "A"), (5, "06:01", "A")), band=band, clock=Clock("UTC"))
    assert cells(result) == [("A", "15:00", "15:20", 5)]
    assert result.statement.to_dict()["time_zone"] == "Asia/Tokyo"


def test_an_empty_route_is_no_route(gtfs):
    band = cloaking_window_band(gtfs=gtfs, offset=0)
    records = taps((5, "08:12", "A", on("")), (5, "09:12", "A", on("Q")), (5, "10:12", "A", on("H")))
    for options in ({"band": band.output, "gtfs": gtfs}, {"band": band.layers["stops"].table}):
        assert cells(cloak(records, **options)) == [("A", "08:00", "08:20", 5), ("A", "09:00", "09:15", 5)]
        assert cells(cloak(records.head(5), **options)) == [("A", "08:00", "08:20", 5)]
    assert cells(cloak(records, band=band.output)) == [("A", "09:00", "09:15", 5)]
    with pytest.raises(InputError, match="give GTFS too"):
        cloak(records.head(5), band=band.output)


def test_a_route_that_the_band_does_not_know_is_not_widened(gtfs):
    records = taps((5, "12:12", "A", on("H")), (5, "12:12", "B", on("night bus")))
    result = cloak(records, band=cloaking_window_band(gtfs=gtfs, offset=0).output, exposed="widen")
    assert cells(result) == [("A", "12:00", "14:00", 5)]


def test_one_rider_cannot_pass_for_five_by_the_wrong_person_field():
    one_rider = taps(*((1, f"08:0{n}", "A") for n in range(5))).assign(card="1", transaction_id=range(5))
    for field in ("time", "transaction_id"):
        with pytest.raises(InputError, match="PERSON_FIELD must be the card"):
            cloak_timestamps(one_rider, field, "time", "stop")
    with pytest.raises(InputError, match="occur only once"):
        cloak(taps((1000, "08:07", "A")))


def test_records_with_no_rider_id_need_the_unit_to_be_a_tap():
    records = taps((1000, "08:07", "A"), (4, "08:07", "B"))
    with pytest.raises(InputError, match="set UNIT"):
        cloak_timestamps(records, None, "time", "stop")
    for person in (None, "card"):
        result = cloak_timestamps(records, person, "time", "stop", unit="trip")
        assert cells(result) == [("A", "08:00", "08:30", 1000)]
        assert "5 different taps" in result.statement.summary
        assert "one person can fill a cell" in result.statement.to_html()


def test_a_route_is_withheld_on_a_day_when_it_runs_hourly(tmp_path):
    calendar = WEEK + "all,1,1,1,1,1,0,0,20260101,20261231\nsunday,0,0,0,0,0,0,1,20260101,20261231\n"
    gtfs = save(feed(every(5) + every(60, service="sunday"), calendar=calendar), tmp_path / "feed.zip")
    band = cloaking_window_band(gtfs=gtfs, offset=0).output
    assert list(band.verdict) == ["protected"]
    records = taps(*((5, f"2026-03-0{day}T12:01", "A", on("R")) for day in (1, 2)))
    for rows in (records, records.drop(columns="route_id")):
        assert [cell[1] for cell in cells(cloak(rows, gtfs=gtfs, band=band), "%a %H:%M")] == ["Mon 12:00"]


def test_a_route_may_take_its_rows_from_a_band_for_a_longer_cycle(gtfs):
    short, long = (cloaking_window_band(gtfs=gtfs, offset=0, cycle=cycle).output for cycle in (120, 1440))
    band = pd.concat([short[short.route_id != "H"], long[long.route_id == "H"]])
    records = taps((5, "12:01", "A", on("H")), (5, "12:01", "A", on("R")))
    assert cells(cloak(records, gtfs=gtfs, band=band)) == [("A", "11:30", "13:25", 5), ("A", "12:00", "12:20", 5)]


@pytest.mark.parametrize(
    "options",
    [
        {"window": 45, "offset": -7},
        {"window": 1440, "offset": 200},
        {"window": 90, "offset": 1430, "clock": Clock("America/Havana")},  # its clocks change at midnight
        {"window": 120, "cell_size": 500, "stops": STOPS, "clock": Clock("Pacific/Auckland")},
    ],
)
def test_days_that_go_through_a_file_give_the_same_release(monkeypatch, options):
    random = np.random.default_rng(0)
    time = pd.Timestamp("2026-10-27", tz="UTC") + pd.to_timedelta(random.integers(10 * 86_400, size=6000), "s")
    records = pd.DataFrame(
        {"card": random.integers(40, size=6000), "time": time, "stop": random.choice(list("ABC"), 6000)}
    )
    whole, files, make = cloak(records, **options), [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: files.append(make(**how)) or files[-1])
    monkeypatch.setattr(day_store, "MOST_IN_MEMORY", 700)
    monkeypatch.setattr(grouping, "BATCH", 400)
    monkeypatch.setattr(base, "CHUNK_ROWS", 70)
    by_day = cloak(records, **options)
    pd.testing.assert_frame_equal(whole.output, by_day.output)
    assert whole.private.figures == pytest.approx(by_day.private.figures)
    assert [file.closed for file in files] == [True]


def test_jitter_across_midnight_does_not_split_a_cell(monkeypatch):
    monkeypatch.setattr(grouping, "BATCH", 1)
    records = taps(*((30, f"2026-03-0{day}T{time}", "A") for day in (2, 3, 4) for time in ("00:01", "23:59")))
    found = cloak(records, jitter=10, min_people=1).layers["cells"].table
    assert (found["records"].sum(), found["start_time"].is_unique) == (180, True)


def test_a_full_temporary_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(day_store, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(InputError, match="TMPDIR"):
        cloak(taps((5, "08:07", "A")))
