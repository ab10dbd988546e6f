"""`privatize` gives each job's function the arguments that mean the same thing."""

import pandas as pd
import pytest

from support.taps import town
from transit_privacy import core

CITY = core.sample_city(0.05)
TAPS = {"person_field": "card_id", "origin_field": "tap_on_stop", "time_field": "tap_on_time"}
TAPS |= {"start": "2026-03-02", "end": "2026-03-07"}
FIXES = {"person_field": "vehicle_id", "time_field": "timestamp", "start": "2026-03-02T07:00"}
FIXES |= {"end": "2026-03-02T08:00"}


def released(job, **more):
    if job in ("trips", "loads"):
        places = {"stops": CITY.stops.to_frame(), "stop_id_field": "stop_id"}
        places = places if job == "trips" else {"gtfs": CITY.gtfs, "route_field": "route_id"}
        return core.privatize(job, CITY.taps.table, **TAPS, **places, destination_field="tap_off_stop", **more)
    return core.privatize(job, CITY.positions.to_frame(), **FIXES, cells=CITY.streets.to_frame(), **more)


@pytest.mark.parametrize(
    ("job", "given", "words"),
    [
        ("trips", {}, "one rider"),
        ("trips", {"protect": "day"}, "one rider's day"),
        ("trips", {"protect": "record"}, "one trip"),
        ("loads", {"protect": "week", "epsilon": 10}, "one rider's week"),
        ("traffic", {"protect": "person"}, "whole presence"),
        ("stream", {"protect": "person"}, "whole presence"),
        ("stream", {"protect": "record"}, "one fix"),
        ("speeds", {"path_minutes": 10}, "any 10 minutes"),
        ("stream", {"path_minutes": 9, "step": 120}, "any 10 minutes"),
        ("stream", {"step": 300}, "any 30 minutes"),
    ],
)
def test_protect_means_the_same_in_every_job(job, given, words):
    assert words in released(job, **given).statement.to_dict()["unit"]


def test_free_layers_are_always_made_and_a_series_keeps_the_others():
    assert set(released("trips").layers) == {"output", "areas", "totals", "model"}
    first = released("trips", protect="day", layers=["od", "model"])
    second = released("trips", same_as=first)
    assert set(second.layers) == set(first.layers) >= {"od"}
    assert second.public.settings == first.public.settings


def test_a_release_is_recorded_unless_the_caller_says_otherwise():
    stops = town(100, 20)[1].assign(boardings=500)
    for more in ({}, {"ledger": None}):
        core.privatize("stop_counts", stops, count_fields="boardings", **more)
    assert len(core.manage_ledger(core.Ledger()).output) == 1


@pytest.mark.parametrize(
    ("job", "given", "words"),
    [
        ("buses", {}, "must be one of stop_counts, trips"),
        ("stop_counts", {"protect": "person"}, "must be one of record"),
        ("stream", {"unit": "person"}, "in place of `unit`"),
        ("stream", {"window": 5}, "in place of `window`"),
        ("trips", {"path_minutes": 5}, "goes with"),
        ("trips", {"layers": "flows"}, "can add od, stops"),
    ],
)
def test_what_a_job_cannot_do_is_refused(job, given, words):
    with pytest.raises(core.InputError, match=words):
        core.privatize(job, pd.DataFrame(), **given)


def test_stop_counts_keep_the_fields_that_the_manual_of_0_2_shows():
    output = core.privatize_stop_counts(CITY.stops.to_frame(), "boardings", id_field="stop_id").output
    assert list(output) == ["stop_id", "noisy_count", "suppress", "margin95", "geometry"]
