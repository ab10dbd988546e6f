"""Whole releases of trips on inputs that differ by one unit, with the exact loss between them."""

import numpy as np
import pandas as pd
import pytest

from support.cities import EVERY_LAYER, MODES, city
from support.replay import exact_loss
from transit_privacy.core import privatize_trips
from transit_privacy.core.privacy import crowds, riders

CAP = 16  # no other rider has more trips, so only the added rider's shares are dealt at random
TIMES = {"time_field": "time", "time_band": 360}
GROUPS = {"group_field": "mode", "group_values": list(MODES), "day_types": True}


def loss(monkeypatch, taps, rider, stops, epsilon, **options):
    """As a share of ε, with the names of the tables."""

    def release(records):
        given = {"epsilon": epsilon, "max_trips": CAP, "seed": 0} | options
        return privatize_trips(records, "card", "stop", stops, "stop_id", **given)

    found, result = exact_loss(monkeypatch, release, taps, pd.concat([taps, rider]))
    return found / epsilon, " | ".join(result.statement.to_dict()["tables"])


def one_more(taps, trips):
    """A rider who repeats the busiest trip."""
    busiest = taps.value_counts(["stop", "to"]).index[0]
    return taps[(taps["stop"] == busiest[0]) & (taps["to"] == busiest[1])].iloc[[0] * trips].assign(card=1)


def light(taps):
    return taps[taps.groupby("card").cumcount() < CAP]


@pytest.mark.parametrize("trips", [CAP, 40, 5000])
@pytest.mark.parametrize(
    ("stops", "epsilon", "options", "table"),
    [
        (200, 3, EVERY_LAYER | TIMES, "boardings and alightings together"),
        (12, 60, EVERY_LAYER | TIMES | GROUPS, "corridors × category × day type × 6-hour interval"),
        (200, 30, {"flows": True}, "large flows"),
        (200, 60, {"flows": True, "corridors": True, **TIMES}, "large flows"),
    ],
    ids=["scarce", "plentiful", "flows alone", "tests for large counts"],
)
def test_one_rider_changes_a_release_by_at_most_epsilon(monkeypatch, stops, epsilon, options, table, trips):
    taps, listed = city(3000, stops, 7)
    taps = light(taps)
    found, tables = loss(monkeypatch, taps, one_more(taps, trips), listed, epsilon, destination_field="to", **options)
    assert table in tables
    assert 0.4 < found <= 1 + 1e-9


def entries_and_exits(taps):
    exits = taps.assign(stop=taps["to"], time=taps["time"] + pd.Timedelta(seconds=1), tap="exit")
    return pd.concat([taps.assign(tap="entry"), exits]).drop(columns="to")


def test_a_riders_taps_pair_with_nobody_elses(monkeypatch):
    taps, listed = city(2000, 30, 7)
    taps = light(taps)
    strays = entries_and_exits(taps[:300]).assign(card=1)[::3]  # at the very times of other riders' taps
    options = EVERY_LAYER | TIMES | {"tap_field": "tap"}
    assert 0.3 < loss(monkeypatch, entries_and_exits(taps), strays, listed, 5, **options)[0] <= 1 + 1e-9


def test_one_trip_changes_a_release_by_at_most_epsilon(monkeypatch):
    taps, listed = city(1000, 30, 7)
    options = EVERY_LAYER | TIMES | {"destination_field": "to", "unit": "trip"}
    assert 0.9 < loss(monkeypatch, taps, one_more(taps, 1), listed, 1, **options)[0] <= 1 + 1e-9


def test_the_audit_catches_a_table_that_counts_a_trip_twice(monkeypatch):
    honest = riders.tally
    monkeypatch.setattr(riders, "tally", lambda *given: 2 * honest(*given))
    taps, listed = city(1000, 30, 7)
    taps = light(taps)
    assert np.isclose(loss(monkeypatch, taps, one_more(taps, CAP), listed, 1)[0], 2, atol=0.2)


def with_crowd(taps):
    """600 people travel between two stops at night."""
    first = taps.iloc[[0] * 600]
    return pd.concat([taps, first.assign(card=-1 - np.arange(600), time=pd.Timestamp("2026-03-03 02:00"))])


@pytest.mark.parametrize("others", [0, 1, 12], ids=["joins it", "goes there twice", "travels widely too"])
def test_one_rider_in_a_crowd_changes_a_release_by_at_most_epsilon(monkeypatch, others):
    taps, listed = city(2000, 40, 7)
    taps = with_crowd(light(taps))
    rider = pd.concat([taps[-1:], taps[-1:] if others == 1 else taps[::499][:others]]).assign(card=1)
    options = EVERY_LAYER | TIMES | {"destination_field": "to", "time_band": 60}
    found, tables = loss(monkeypatch, taps, rider, listed, 3, **options)
    assert "crowds" in tables
    assert 0.03 < found <= 1 + 1e-9


def test_the_audit_catches_a_crowd_that_counts_every_trip(monkeypatch):
    monkeypatch.setattr(crowds.Search, "alone_in", lambda self, batch, cell: batch.columns["band"] == 2)
    taps, listed = city(2000, 40, 7)
    taps = with_crowd(light(taps))
    assert loss(monkeypatch, taps, taps.iloc[[-1] * 90].assign(card=1), listed, 3, **TIMES | {"time_band": 60})[0] > 1


WEEKS = {"start": "2026-03-02", "end": "2026-03-16", "destination_field": "to", "max_trips": 3}


@pytest.mark.parametrize("trips", [3, 300])
@pytest.mark.parametrize(("unit", "days"), [("rider-day", 1), ("rider-week", 7)])
def test_one_day_or_week_of_a_regular_changes_a_release_by_at_most_epsilon(monkeypatch, unit, days, trips):
    taps, listed = city(1500, 30, 14)
    regular = taps["card"].value_counts().index[0]
    first, own = pd.Timestamp("2026-03-09"), taps["card"] == regular
    inside = own & taps["time"].between(first, first + pd.Timedelta(days=days), inclusive="left")
    times = first + pd.to_timedelta(np.linspace(0, 24 * days - 0.001, trips), "h").floor("s")
    added = taps[own].iloc[[0] * trips].assign(time=times)
    found = loss(monkeypatch, taps[~inside], added, listed, 4, **EVERY_LAYER | TIMES | WEEKS | {"unit": unit})[0]
    assert 0.3 < found <= 1 + 1e-9


def test_two_days_of_a_rider_cost_more_than_one(monkeypatch):
    taps, listed = city(1500, 30, 14)
    added = one_more(taps, 6).assign(time=pd.to_datetime(["2026-03-04 23:59:59", "2026-03-05 00:00:00"] * 3))
    assert 1.2 < loss(monkeypatch, taps, added, listed, 1, **TIMES | WEEKS | {"unit": "rider-day"})[0] <= 2
