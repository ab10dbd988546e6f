import random
import zipfile

import pandas as pd
import pytest

from support.gtfs import MONDAY, WEEK, every, feed, save
from transit_privacy.core import InputError, cloaking_window_band, limits
from transit_privacy.core.gtfs.calendar import day_origin
from transit_privacy.core.gtfs.schedule import Schedule
from transit_privacy.core.progress import SILENT

CALLS = "trip_id,arrival_time,departure_time,stop_id,stop_sequence"
FREQUENCIES = "trip_id,start_time,end_time,headway_secs\n"
DATES = "service_id,date,exception_type\n"


@pytest.fixture
def band(tmp_path):
    def run(files, layer="output", **options):
        return cloaking_window_band(gtfs=save(files, tmp_path / "feed.zip"), **options).layers[layer].to_frame()

    return run


@pytest.fixture
def departures(tmp_path):
    """(stop, local time) of each departure on a day."""

    def run(files, date=MONDAY):
        schedule, day = Schedule(save(files, tmp_path / "feed.zip")), (pd.Timestamp(date) - pd.Timestamp(0)).days
        table = schedule.timetable([day], [], SILENT)
        times = schedule.clock.stamps(day_origin(day, schedule.clock) + 1000 * table.time.astype("int64"))
        return sorted(zip(table.stops.ids[table.stop], times.strftime("%d %H:%M"), strict=True))

    return run


def test_service_only_in_calendar_dates(band):
    files = feed(every(10), calendar=None, calendar_dates=DATES + "all,20260302,1\n")
    assert list(band(files).trips) == [96]
    with pytest.raises(InputError, match=r"no service on DATE 2026-03-03.*from 2026-03-02"):
        band(files, date="2026-03-03")


def test_overlapping_calendars_are_not_added_together(band):
    trips = [trip for n in range(4) for trip in every(60, 6 + n / 4, service=f"s{n}")]
    calendar = WEEK + "".join(f"s{n},1,1,1,1,1,1,1,20260301,20260304\n" for n in range(4))
    removed = "".join(f"s{n},2026030{day + 1},2\n" for n in range(4) for day in range(4) if day != n)
    assert list(band(feed(trips, calendar=calendar, calendar_dates=DATES + removed)).headway_min) == [60]


def test_the_busiest_day_counts_frequency_trips_and_ends_are_included(band):
    calendar = WEEK + "all,1,1,1,1,1,0,0,20260101,99991231\nfair,0,0,0,0,0,1,0,20260301,20260307\n"
    trips = [{"at": 0, "service": "fair"}, *every(120)]
    files = feed(trips, calendar=calendar, frequencies=FREQUENCIES + "t0,06:00:00,09:00:00,600\n")
    assert list(band(files).trips) == [18]
    assert list(band(files, date=MONDAY).trips) == [8]


def test_frequencies_replace_their_template_and_stop_before_end_time(departures):
    found = departures(feed([{"at": 700}], frequencies=FREQUENCIES + "t0,06:00:00,09:00:00,600\n" * 2))
    assert (len(found), found[0], found[-1]) == (36, ("A", "02 06:00"), ("B", "02 08:55"))


@pytest.mark.parametrize("headway", ["0", "-60", ""])
def test_a_frequency_without_a_headway_is_refused(band, headway):
    with pytest.raises(InputError, match=r"frequencies.txt.*'headway_secs', row 1"):
        band(feed([{"at": 0}], frequencies=f"{FREQUENCIES}t0,06:00:00,09:00:00,{headway}\n"))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["08:00:00", "", "08:10:00"], ["02 08:00", "02 08:05"]),
        (["8:00:00", " 8:04", "8:10:00"], ["02 08:00", "02 08:04"]),
        (["23:58:00", "25:10:00", "25:20:00"], ["02 23:58", "03 01:10"]),
        (["23:50:00", "", "00:20:00"], ["02 23:50", "03 00:05"]),
    ],
)
def test_times_as_feeds_write_them(departures, times, expected):
    rows = "".join(
        f"\nt0,{time},{time},{stop},{n * 10}" for n, (stop, time) in enumerate(zip("ABC", times, strict=True))
    )
    assert [time for _, time in departures(feed([{"at": 0}], stop_times=CALLS + rows))] == expected


def test_blank_times_follow_distance_up_to_the_next_arrival_and_no_pickup_is_no_departure(departures):
    rows = "t0,,08:00:00,A,1,0,\nt0,,,B,2,200,0\nt0,08:10:00,08:30:00,C,3,1000,1\nt0,08:40:00,,D,4,2000,\n"
    files = feed([{"at": 0}], stop_times=f"{CALLS},shape_dist_traveled,pickup_type\n{rows}")
    assert departures(files) == [("A", "02 08:00"), ("B", "02 08:02")]


@pytest.mark.parametrize(("date", "early"), [("2026-03-29", "28 23:30"), ("2026-10-25", "25 01:30")])
def test_times_count_from_noon_less_twelve_hours_when_the_clocks_change(departures, date, early):
    files = feed([{"at": 30, "path": "AB"}, {"at": 480, "path": "AB"}], "Europe/Berlin")
    assert departures(files, date) == [("A", early), ("A", f"{date[-2:]} 08:00")]


@pytest.mark.parametrize("directions", [(0, 1), ("", ""), (0, "")])
@pytest.mark.parametrize("back", ["CBA", "FED"])
def test_two_directions_are_not_added_together(band, directions, back):
    files = feed(every(20, direction=directions[0]) + every(20, 6 + 1 / 6, direction=directions[1], path=back))
    assert band(files)[["direction_id", "headway_min", "trips"]].to_numpy().tolist() == [[0, 20, 48], [1, 20, 48]]
    assert set(band(files, "stops").headway_min) == {20}


def test_a_short_working_joins_its_direction(band):
    files = feed(every(20, direction="", path="ABCD") + every(20, 6.25, direction="", path="BCD"))
    assert band(files, "stops").set_index("stop_id").headway_min.to_dict() == {"A": 20, "B": 10, "C": 10}


@pytest.mark.parametrize("path", ["ABCBD", "ABCA"])
def test_a_loop_passes_a_stop_twice_but_keeps_its_headway(band, path):
    stops = band(feed(every(30, path=path)), "stops")
    assert stops[["stop_id", "headway_min", "floor_min"]].to_numpy().tolist() == [[s, 30, 30] for s in "ABC"]


@pytest.mark.parametrize("station", ["S,50,10,1,\n", ""])
def test_platforms_count_as_their_station_even_if_it_is_missing(band, station):
    stops = f"stop_id,stop_lat,stop_lon,location_type,parent_station\n{station}A,50,10,0,S\nB,50,10,,S\nC,50,11,,\n"
    rows = band(feed(every(20, path="AC") + every(20, 6 + 1 / 6, path="BC"), stops=stops), "stops")
    assert rows[["stop_id", "headway_min"]].to_numpy().tolist() == [["A", 10], ["B", 10]]
    assert rows.geometry.notna().all()


def test_a_single_trip_has_no_window(band):
    row = band(feed([{"at": 480}])).iloc[0]
    assert (row.verdict, row.trips, row.alone_share, pd.isna(row.headway_min)) == ("no window", 1, 1, True)


def test_a_break_between_the_peaks_is_no_headway_but_has_a_last_and_a_first_service(band):
    row = band(feed(every(10, 7, 7.5) + every(10, 17, 17.5)), "stops").iloc[0]
    assert (row.floor_min, row.first_last) == (10, "07:00-07:20, 17:00-17:20")


def test_a_trip_listed_twice_does_not_hide_itself(band):
    row = band(feed(every(30) * 2)).iloc[0]
    assert (row.headway_min, row.alone_share) == (30, 1)


def test_lines_follow_shapes_else_stops(band):
    files = feed([{"at": 480}, {"at": 480, "route": "S"}])
    files["trips"] = "trip_id,route_id,service_id,shape_id\nt0,R,all,x\nt1,S,all,gone\n"
    files["shapes"] = "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\nx,52,12,10\nx,50,10,1\nx,51,10,2\n"
    assert list(band(files).geometry.to_wkt()) == [
        "MULTILINESTRING ((10 50, 10 51, 12 52))",
        "MULTILINESTRING ((10 50, 10.01 50, 10.02 50))",
    ]


def _reshuffled(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *random.Random(1).sample(rows * 2, 2 * len(rows))])


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
        lambda text: text.replace(",", " , "),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
        lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
        _reshuffled,
    ],
)
def test_a_feed_as_people_save_it(band, resave):
    files = feed(every(7) + every(25, route="007", path="DCB"))
    messy = {name: resave(text) for name, text in files.items()} | {"frequencies": "", "calendar_dates": DATES}
    pd.testing.assert_frame_equal(band(messy, "stops"), band(files, "stops"))


def test_a_zip_or_a_folder_at_the_top_or_one_down(tmp_path):
    files, folder = feed(every(10)), tmp_path / "outer" / "feed"
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / f"{name}.txt").write_text(text)
    nested = save(files | {"../__MACOSX/._stop_times": "junk" * 9}, tmp_path / "nested.zip", "feed/")
    for source in (nested, folder, folder.parent, folder / "stops.txt"):
        assert list(cloaking_window_band(gtfs=source).output.trips) == [96]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stop_times": None}, "not a GTFS feed"),
        ({"trips": None}, "no trips.txt"),
        ({"calendar": None}, "neither calendar.txt"),
        ({"calendar": WEEK + "all,1,1,1,1,1,1,1,1/2/2026,20261231\n"}, "calendar.txt.*'start_date', row 1"),
        ({"stop_times": CALLS + "\nt0,8:00:00,8:00:00,A,1\nt0,8:61:00,8:61:00,B,2"}, "stop_times.txt.*row 2"),
        ({"stops": "stop_id,stop_lat,stop_lon\n1,50,10\n"}, "not in the stop list"),
        ({"trips": "trip_id,route_id,service_id\nt0,R,all\nt0,S,all\n"}, "trips.txt.*repeats"),
        ({"agency": "agency_timezone\nEurope/Berlin\nAsia/Tokyo\n"}, "same for all agencies"),
        ({"frequencies": FREQUENCIES + "t0,0:00:00,999:00:00,1\n"}, "Too many trips from frequencies"),
    ],
)
def test_a_broken_feed_is_refused_with_its_cause(band, change, message):
    with pytest.raises(InputError, match=message):
        band(feed(every(60), **change))


def test_a_damaged_zip_is_refused(tmp_path):
    path = save(feed(every(60)), tmp_path / "feed.zip")
    whole = path.read_bytes()
    for damaged in (whole[:200], whole.replace(b"06:05:00", b"06:06:00")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"Fetch .* again"):
            cloaking_window_band(gtfs=path)


def test_a_zip_that_unpacks_to_padding_is_refused_unread(tmp_path):
    path = save(feed(every(60), stop_times=None), tmp_path / "feed.zip")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("stop_times.txt", b"0" * (10**8 + 1))
    with pytest.raises(InputError, match="times its size"):
        cloaking_window_band(gtfs=path)


@pytest.mark.parametrize("name", ["GTFS_BYTES", "STOP_TIMES"])
def test_a_feed_past_a_limit_is_refused(band, monkeypatch, name):
    monkeypatch.setattr(limits, name, limits.Limit(100, name, ""))
    with pytest.raises(InputError, match=f"Too many {name}"):
        band(feed([{"at": 0}], frequencies=FREQUENCIES + "t0,06:00:00,09:00:00,60\n"))


@pytest.mark.parametrize("layer", ["output", "stops"])
def test_a_feed_without_trips_gives_an_empty_band(band, layer):
    empty = band(feed([]), layer)
    assert empty.empty
    assert list(empty) == list(band(feed(every(60)), layer))


@pytest.mark.parametrize(
    ("name", "trips"), [("sao_paulo", 7948), ("berlin", 158), ("cairns", 636), ("porto_alegre", 194), ("seattle", 1469)]
)
def test_real_feeds(shared, name, trips):
    result = cloaking_window_band(gtfs=shared / "data" / "gtfs" / f"{name}.zip")
    rows = result.output
    assert rows.trips.sum() == trips
    assert rows.geometry.notna().all()
    assert (rows.alone_share[rows.verdict == "protected"] <= 0.05).all()
    assert len(result.layers["stops"].table) > len(rows)


def test_trips_of_a_service_with_no_calendar_are_counted_and_most_are_refused(band, tmp_path):
    files = feed(every(10) + every(60, route="Q", service="01"))
    result = cloaking_window_band(gtfs=save(files, tmp_path / "stray.zip"))
    assert list(result.output["route_id"]) == ["R"]
    assert any("16 of 112 trips" in line and "'01'" in line for line in result.private.log)
    with pytest.raises(InputError, match=r"96 of 112 trips.*'01'"):
        band(feed(every(60) + every(10, service="01")))


def test_a_feed_with_no_times_is_refused(band):
    with pytest.raises(InputError, match=r"stop_times\.txt: most calls have no time"):
        band(feed([{"at": 0}], stop_times=f"{CALLS}\nt0,,,A,1\nt0,,,B,2\n"))


def test_a_calendar_that_runs_for_ever(band):
    files = feed(every(10), "Europe/Berlin", calendar=WEEK + "all,1,1,1,1,1,1,1,00010101,99991231\n")
    assert list(band(files)["headway_min"]) == [10]


@pytest.mark.parametrize(("options", "name"), [({"cycle": 1e-7}, "CYCLE"), ({"offset": "late"}, "OFFSET")])
def test_parameters_that_lay_no_window_are_refused(band, options, name):
    with pytest.raises(InputError, match=name):
        band(feed(every(10)), **options)
