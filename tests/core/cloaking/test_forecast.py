"""What a run says before a period's one feed is made."""

import re

import numpy as np
import pandas as pd
import pytest

from support.cloaking import cloak
from support.gtfs import every, feed, save, taps
from transit_privacy.core import InputError, Ledger, cloaking_window_band
from transit_privacy.core.gtfs.schedule import Schedule
from transit_privacy.core.progress import SILENT
from transit_privacy.core.taps import day_store


@pytest.fixture
def options(tmp_path):
    routes = "route_id,route_short_name\nR,1\nH,Hourly\n"
    gtfs = save(feed(every(10) + every(60, route="H"), routes=routes), tmp_path / "feed.zip")
    return {"gtfs": gtfs, "band": cloaking_window_band(gtfs=gtfs, window_sizes="round").output}


RECORDS = taps(
    (12, "12:11", "A", {"route_id": "R"}), (6, "12:01", "A", {"route_id": "H"}), (2, "15:11", "B", {"route_id": "R"})
)


@pytest.mark.parametrize("in_memory", [0, 1000])
def test_a_large_loss_stops_the_run_and_the_advice_comes_true(options, monkeypatch, in_memory):
    monkeypatch.setattr(day_store, "MOST_IN_MEMORY", in_memory)
    with pytest.raises(InputError) as stopped:
        cloak(RECORDS, **options, max_loss=0.25, ledger=Ledger())
    text = str(stopped.value)
    assert "withhold 40% of the taps" in text and "lost whole: Hourly." in text
    assert "6 taps (30%) are withheld: their route runs too seldom" in text
    assert "- Set EXPOSED to widen: 10% withheld, and no route lost whole." in text
    assert "- Set CELL_SIZE" not in text  # it keeps no more
    assert len(cloak(RECORDS, **options, max_loss=0.25, exposed="widen", ledger=Ledger()).output) == 18
    assert len(cloak(RECORDS, **options, max_loss=float(re.findall(r"MAX_LOSS to ([\d.]+\d)", text)[0])).output) == 12


def test_taps_outside_the_period_are_no_loss():
    records = taps((5, "08:07", "A"), (50, "2026-04-01T08:07", "A"))
    result = cloak(records, start="2026-03-02", end="2026-03-03", max_loss=0)
    assert len(result.output) == 5 and not any("are withheld" in line for line in result.private.warnings)


def test_a_moved_peak_comes_with_a_setting_that_holds_it():
    with pytest.raises(InputError, match=r"Set WINDOW to 30: 0% withheld\. The peak hour holds"):
        cloak(taps((9, "07:50", "A")), window=240, accept_moved_peak=False)


def test_a_near_tie_for_the_peak_is_called_that():
    records = taps((97, "08:10", "A"), (96, "07:10", "A"), (4, "07:10", "B"))
    log = " ".join(cloak(records, accept_moved_peak=False).private.log)
    assert "08:00–09:00 in the feed, and 07:00–08:00 in the taps. The two are nearly tied: 08:00–09:00 has 97%" in log


def test_seattles_sparse_routes_are_named_and_widening_keeps_them(shared):
    """Taps follow the departures, with two peaks and with stops of very different sizes."""
    gtfs, random, size = shared / "data/gtfs/seattle.zip", np.random.default_rng(0), 100_000
    schedule = Schedule(gtfs)
    day = schedule.service_day(None)
    calls = schedule.timetable([day], [], SILENT)
    hour = calls.time / 3600
    weight = 0.35 + np.exp(-(((hour - 7.9) / 1.2) ** 2)) + 0.9 * np.exp(-(((hour - 17) / 1.5) ** 2))
    weight *= random.lognormal(0, 1, len(calls.stops))[calls.stop]
    rows = random.choice(len(weight), size, p=weight / weight.sum())
    columns = {
        "card": random.integers(45_000, size=size),
        "time": pd.Timestamp(day, unit="D") + pd.to_timedelta(calls.time[rows] - random.integers(0, 40, size), "s"),
        "stop": calls.stops.ids.to_numpy()[calls.stop[rows]],
        "route_id": calls.lines["route_id"].to_numpy()[calls.series_line[calls.series[rows]]],
    }
    band = cloaking_window_band(gtfs=gtfs, window_sizes="round")
    with pytest.raises(InputError, match=r"(?s)withhold 28%.*widen: 5% withheld, and no route lost") as stopped:
        cloak(pd.DataFrame(columns), gtfs=gtfs, band=band.output, max_loss=0.25)
    foreseen = re.search(r"routes \((.*?)\)", band.private.warnings[0])[1]
    assert set(re.search(r"lost whole: (.*)\.", str(stopped.value))[1].split(", ")) == set(foreseen.split(", "))
