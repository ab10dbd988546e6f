import random
import time
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from transit_privacy.core import Clock, InputError, as_table
from transit_privacy.core.reading import base as tables
from transit_privacy.core.reading.clock import NO_TIME
from transit_privacy.core.reading.time_formats import plain_iso
from transit_privacy.core.reading.times import TimeReader
from transit_privacy.core.reading.timestamps import split

BERLIN = Clock("Europe/Berlin")


def read(values, clock=BERLIN, **other_columns):
    table = as_table(pd.DataFrame({"time": values, **other_columns}))
    reader = TimeReader(table, "time", clock)
    return [instant for chunk in table.chunks(reader.fields) for instant in reader(chunk).tolist()]


def utc(text):
    return pd.Timestamp(text, tz="UTC").value // 10**6


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-14T15:00:00",
        " 2026-03-14 15:00 ",
        "2026-03-14T14:00Z",
        "2026-03-14 14:00:00.000 UTC",
        "2026-03-14T19:30:00+05:30",
        "2026-03-14 08:00:00-06",
        "2026-03-14T08:00:00.000000-0600",
        "20260314T140000Z",
        "20260314150000",
        "2026/3/14 15:00",
        "14.03.2026 15:00",
        "3/14/26 15:00:00",
        "14MAR2026:15:00:00",
        1773496800000000,
        "1773496800000000000",
        "3/14/2026 3:00:00 PM",
        "14/03/2026 03:00:00 p. m.",
        "14/03/2026 3:00\u00a0p.\u00a0m.",
        "14-Mar-2026 15:00",
        "March 14, 2026 3:00\u202fp.m.",
        "Sat, 14 Mar 2026 14:00:00 GMT",
        "1773496800",
        1773496800,
        1773496800000,
        1773496800.0,
        datetime(2026, 3, 14, 15),
        datetime(2026, 3, 14, 14, tzinfo=timezone.utc),
    ],
)
def test_one_instant_in_many_forms(value):
    assert read([value, None]) == [utc("2026-03-14T14:00"), NO_TIME]


@pytest.mark.parametrize("seed", range(20))
def test_random_times_agree_with_the_standard_library(seed):
    rng = random.Random(seed)
    zone = rng.choice(["Asia/Kolkata", "America/Chicago", "Australia/Lord_Howe"])
    moments = [datetime.fromtimestamp(rng.randrange(10**9, 2 * 10**9), ZoneInfo(zone)) for _ in range(200)]
    layout = rng.choice(["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %H:%M:%S"]) + "%z"
    expected = [1000 * int(moment.timestamp()) for moment in moments]
    assert read([moment.strftime(layout) for moment in moments], Clock(zone)) == expected
    assert Clock(zone).stamps(expected).to_pydatetime().tolist() == moments


def test_date_and_time_in_two_columns():
    expected = [utc("2026-03-14T07:05"), utc("2026-03-15T00:10")]
    assert read(["8:05", "25:10:00"], date=["2026-03-14"] * 2) == expected
    assert read(["8:05", "25:10:00"], Clock("Europe/Berlin", "day"), day=[20260314] * 2) == expected


def test_a_late_row_settles_the_date_order_of_early_ones(monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 1)
    assert read(["01/02/2026 1:00"] * 20 + ["13/02/2026 1:00"])[0] == utc("2026-02-01")
    assert read(["01/02/2026 1:00"] * 20 + ["02/13/2026 1:00"])[0] == utc("2026-01-02")
    assert read(["01/02/2026 0:00"], Clock(date_order="month first")) == [utc("2026-01-02")]


def test_the_repeated_hour():
    assert read(["2026-10-25T02:30+02:00", "2026-10-25T02:30+01:00"]) == [
        utc("2026-10-25T00:30"),
        utc("2026-10-25T01:30"),
    ]
    assert read(["2026-10-25T02:30"], Clock("Europe/Berlin", repeated_hour="first")) == [utc("2026-10-25T00:30")]
    assert read(["2026-10-25T02:30"], Clock("Europe/Berlin", repeated_hour="second")) == [utc("2026-10-25T01:30")]


@pytest.mark.parametrize(
    ("values", "clock", "cause"),
    [
        (["01/02/2026 8:00"], BERLIN, "row 1.*Set DATE_ORDER"),
        (["13/02/2026 8:00", "14/02/2026 8:00", "02/15/2026 8:00"], BERLIN, "row 3.*day first"),
        (["2026-10-25T02:30"], BERLIN, "happens twice"),
        (["2026-03-29T02:30"], BERLIN, "skipped by the clocks"),
        (["2026-03-14T08:00", "2026-02-30T08:00"], BERLIN, "row 2.*not a time"),
        (["2026-03-14T08:00", "soon"], BERLIN, "row 2.*not a time"),
        (["2026-03-14T08:61"], BERLIN, "not a time"),
        (["2026-03-14T08:00 EST"], BERLIN, "not a time"),
        (["202603141500"], BERLIN, "not a time"),
        ([46095.5], BERLIN, "not a time"),
        (["08:00"], BERLIN, "no date"),
        (["2026-03-14"], BERLIN, "no time of day"),
        (["2026-03-14T08:00+01:00", "2026-03-30T08:00+02:00"], Clock(), "Set TIME_ZONE"),
    ],
)
def test_a_doubtful_time_names_its_cause(values, clock, cause):
    with pytest.raises(InputError, match=cause):
        read(values, clock)


def test_without_a_zone_times_are_as_written():
    assert read(["2015-03-07T10:00:00-06:00"], Clock()) == [utc("2015-03-07T10:00")]
    clock, period = Clock().period("2015-03-07T10:00-06:00", None)
    assert read(["2015-03-07T10:00", "2015-03-07T16:00Z"], clock) == [period.start] * 2


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="a process cannot change its zone")
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/St_Johns"])
def test_the_machines_zone_does_not_matter(monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    try:
        assert read(["2026-03-14T14:00Z", "2026-03-14T14:00"], Clock()) == [utc("2026-03-14T14:00")] * 2
    finally:
        monkeypatch.undo()
        time.tzset()


def test_zones_and_periods_are_checked():
    assert Clock("+05:30").tz.utcoffset(None) == timedelta(hours=5, minutes=30)
    with pytest.raises(InputError, match="TIME_ZONE 'Mars/Olympus'"):
        Clock("Mars/Olympus")
    with pytest.raises(InputError, match="must come after START"):
        Clock().period("2026-01-02", "2026-01-01")
    with pytest.raises(InputError, match="START must be a time"):
        Clock().period("01/02/2026", None)


def test_a_time_of_day_on_a_stand_in_date():
    times = ["1900-01-01T06:00:00Z", "1900-01-02T00:10:00Z", "1899-12-30 06:00:00"]
    expected = [utc("2026-03-02T05:00"), utc("2026-03-02T23:10"), utc("2026-03-02T05:00")]
    assert read(times, service_date=["2026-03-02"] * 3) == expected
    assert read(pd.to_datetime(times[:2]), service_date=["2026-03-02"] * 2) == expected[:2]
    with pytest.raises(InputError, match="no date"):
        read(times)


def test_a_year_of_two_digits_may_come_first():
    with pytest.raises(InputError, match="Set DATE_ORDER"):
        read(["26/03/14 08:00"])
    assert read(["26/03/14 08:00"], Clock(date_order="year first")) == [utc("2026-03-14T08:00")]
    assert read(["26/03/14 08:00"], Clock(date_order="day first")) == [utc("2014-03-26T08:00")]


@pytest.mark.parametrize(
    ("value", "word", "expected"),
    [
        (8, "%H", "2026-03-02T08:00"),
        (810, "%H%M", "2026-03-02T08:10"),
        (81000, "%H%M%S", "2026-03-02T08:10"),
        (29170, "seconds", "2026-03-02T08:06:10"),
        ("90000.0", "seconds", "2026-03-03T01:00"),
        (2026030217, "%Y%m%d%H", "2026-03-02T17:00"),
        (2603021710, "%y%m%d%H%M", "2026-03-02T17:10"),
    ],
)
def test_a_number_with_several_readings_is_settled_by_a_format_that_the_message_names(value, word, expected):
    day = {"day": ["02MAR2026:00:00:00"] * 50}
    with pytest.raises(InputError, match=f"Set TIME_FORMAT.* to {word} if"):
        read([value] * 50, Clock(None, "day"), **day)
    clock = Clock(None, None if "%d" in word else "day", time_format=word)
    assert read([value] * 50, clock, **day) == [utc(expected)] * 50


def test_epoch_seconds_that_look_like_a_date_are_settled_by_the_word_or_the_period():
    assert read([2026031317], Clock(time_format="epoch")) == [2026031317000]
    table = as_table(pd.DataFrame({"time": [2026031317]}))
    clock, period = Clock().period("2034-03-15", "2034-03-16")
    assert TimeReader(table, "time", clock, period=period)(table.read(["time"])).tolist() == [2026031317000]


@pytest.mark.parametrize("stand_in", ["1970-01-01", "2000-01-01", "1899-12-31", "2026-09-20"])
def test_a_named_date_field_takes_the_place_of_any_stand_in_date(stand_in):
    times = [f"{stand_in} 08:10:00", "2026-03-14 00:10:00"]  # the second is late on its service day
    expected = [utc("2026-03-13T08:10"), utc("2026-03-14T00:10")]
    for column in (times, pd.to_datetime(times)):
        assert read(column, Clock(None, "day"), day=["2026-03-13"] * 2) == expected


def test_the_first_days_of_1970_are_stand_ins_only_beside_a_date():
    times = ["1970-01-01 08:10:00", "1970-01-02 00:10:00"]
    assert read(times, Clock(), date=["2026-03-13"] * 2) == [utc("2026-03-13T08:10"), utc("2026-03-14T00:10")]
    assert read(times, Clock()) == list(map(utc, times))


@pytest.mark.parametrize(
    ("pattern", "time", "day"),
    [
        ("%d-%b-%y %I.%M.%S %p", "02-MAR-26 01.05.00 AM", None),
        ("%d/%m/%Y %I.%M %p", "02/03/2026 01.05 a. m.", None),
        ("%Y%m%d%H%M", 202603020105, None),
        ("%H%M", 105, "2026-03-02"),
        ("%d%m%Y %Hh%M", "01h05", "02032026"),
        ("%Y-%m-%d %H.%M %z", "2026-03-02 02.05 +0100", None),
    ],
)
def test_a_time_format(pattern, time, day):
    clock = Clock("UTC", day and "day", time_format=pattern)
    assert read([time], clock, day=[day]) == [utc("2026-03-02T01:05")]
    with pytest.raises(InputError, match="does not fit TIME_FORMAT"):
        read(["now"], clock, day=[day])


@pytest.mark.parametrize("pattern", ["dd/MM/yyyy", "%Q", "%d %d"])
def test_a_time_format_is_checked(pattern):
    with pytest.raises(InputError, match=r"TIME_FORMAT .* is not a pattern"):
        read(["2026-03-02"], Clock(time_format=pattern))


def test_utc_without_an_offset_is_reported_in_local_time():
    clock = Clock("Asia/Singapore", times_in_utc=True)
    assert clock.stamps(read(["2026-03-02 10:00", "2026-03-02T18:00+08:00"], clock)).hour.tolist() == [18, 18]
    assert clock.period("2026-03-02T18:00", None)[1].start == utc("2026-03-02T10:00")


@pytest.mark.parametrize("usual", ["2026-03-02T08:05:01", "2026-03-02 08:05", "2026-03-02 08:05:01.250"])
def test_the_short_cut_for_plain_iso_times_changes_no_value(usual):
    """It goes by the first row, which is somebody's."""
    rng, values = random.Random(0), [usual, "now", "today"]
    for _ in range(20_000):
        text = list(usual)
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text) + 1)
            text[place : place + rng.randrange(3)] = rng.choice(["", *"0123456789 -+:.,/TtZ"])
        values.append("".join(text))
    quick = plain_iso(pd.Series(values, dtype=object))
    written = split(np.array([value.strip() for value in values], object))
    taken = ~np.isnan(quick)
    assert taken.sum() > 1000
    assert np.array(values)[taken & (quick != written.dates[0] + written.time)].tolist() == []
