"""Whole releases of loads on inputs that differ by one unit, with the exact loss between them."""

import numpy as np
import pandas as pd
import pytest

from support.replay import exact_loss
from transit_privacy.benchmarks.route_cities import FIELDS, generated
from transit_privacy.core import privatize_loads
from transit_privacy.core.loads import counters, measuring
from transit_privacy.core.privacy import crowds, riders

CITY, CAP = generated(4000, 3, 3), 6  # no rider has more trips, so only the added one's shares are dealt at random
TAPS, NEW = CITY.taps, 10**6


def loss(monkeypatch, taps, more, epsilon, **options):
    """As a share of ε, with the statement, which names the tables."""

    def release(records):
        given = FIELDS | {"epsilon": epsilon, "max_trips": CAP, "seed": 0} | options
        return privatize_loads(records, CITY.feed, **given)

    found, result = exact_loss(monkeypatch, release, taps, pd.concat([taps, more]))
    return found / epsilon, result.statement.to_html()


@pytest.mark.parametrize("trips", [CAP, 40, 3000])
@pytest.mark.parametrize(("epsilon", "band"), [(1, 60), (50, 60), (1, 1440)])
def test_one_rider_changes_a_release_by_at_most_epsilon(monkeypatch, epsilon, band, trips):
    rider = TAPS.iloc[[0] * trips].assign(card_id=NEW)
    assert 0.5 < loss(monkeypatch, TAPS, rider, epsilon, time_band=band)[0] <= 1 + 1e-9


def test_a_riders_taps_chain_with_nobody_elses(monkeypatch):
    strays = TAPS[::40].assign(card_id=NEW)  # at the very times and stops of other riders' taps
    assert 0.5 < loss(monkeypatch, TAPS, strays, 2, destination_field=None)[0] <= 1 + 1e-9


@pytest.mark.parametrize("unit", ["rider-day", "rider-week"])
@pytest.mark.parametrize("destination", ["tap_off_stop", None])
def test_a_day_or_a_week_of_a_regular_changes_a_release_by_at_most_epsilon(monkeypatch, unit, destination):
    """The added taps follow the rider's last one within a day, so they would be chained to it."""
    taps = TAPS.assign(tap_on_time=TAPS["tap_on_time"] + pd.Timedelta(days=4)).query("tap_on_time < '2026-03-09'")
    last = taps.loc[taps["tap_on_time"].idxmax()]
    more = taps[taps["route_id"] == last["route_id"]][:30].assign(card_id=last["card_id"])
    more["tap_on_time"] = pd.date_range("2026-03-09 00:10", periods=30, freq="40min")
    options = {"unit": unit, "destination_field": destination, "start": "2026-03-02", "end": "2026-03-16"}
    assert 0.3 < loss(monkeypatch, taps, more, 4, **options)[0] <= 1 + 1e-9


CROWDED = CITY.with_crowd(900, 0, 1, 4, 2).taps


@pytest.mark.parametrize("trips", [1, 2, 90])
def test_one_rider_in_a_crowd_changes_a_release_by_at_most_epsilon(monkeypatch, trips):
    found, tables = loss(monkeypatch, CROWDED, CROWDED.iloc[[-1] * trips].assign(card_id=NEW), 2)
    assert "the other ends of crowds" in tables
    assert 0.03 < found <= 1 + 1e-9


def test_the_audit_catches_a_crowd_that_counts_every_trip(monkeypatch):
    monkeypatch.setattr(crowds.Search, "alone_in", lambda self, batch, cell: batch.columns["band"] == 2)
    assert loss(monkeypatch, CROWDED, CROWDED.iloc[[-1] * 90].assign(card_id=NEW), 2)[0] > 1


def test_the_audit_catches_a_table_that_counts_a_trip_twice(monkeypatch):
    honest = riders.tally
    monkeypatch.setattr(riders, "tally", lambda *given: 2 * honest(*given))
    assert loss(monkeypatch, TAPS, TAPS.iloc[[0] * CAP].assign(card_id=NEW), 1)[0] > 1.5


def loss_of_a_boarding(monkeypatch):
    ends = [TAPS.assign(stop_id=TAPS[f"tap_{end}_stop"], **{end: 1}) for end in ("on", "off")]
    visits = pd.concat(ends)[["route_id", "direction_id", "stop_id", "tap_on_time", "on", "off"]].fillna(0)
    fields = dict.fromkeys(["person_field", "origin_field", "destination_field"])
    return loss(monkeypatch, visits, visits.loc[[0]], 1, **fields, boardings_field="on", alightings_field="off")[0]


def test_one_counted_boarding_changes_a_release_by_epsilon(monkeypatch):
    assert np.isclose(loss_of_a_boarding(monkeypatch), 1)


def test_the_audit_catches_counters_with_too_little_noise(monkeypatch):
    monkeypatch.setattr(measuring, "STEPS", counters.STEPS // 2)
    assert np.isclose(loss_of_a_boarding(monkeypatch), 2)
