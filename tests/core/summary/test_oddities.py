"""Summaries where something is unusual, unknown or protected by the day."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support import taps
from support.statistics import share_bounds
from transit_privacy.core import InputError, summarize_release
from transit_privacy.core.packaging.memo import protection

STOPS = 200
DAYS = {"start": "2026-03-02", "end": "2026-03-05"}
FIELDS = {"time_field": "time", "destination_field": "to", "areas": True, "totals": True, "model": True, **DAYS}
_WEST, _SOUTH = (each.ravel() - 0.005 for each in np.meshgrid(10 + np.arange(4) / 20, 50 + np.arange(2) / 20))
ZONES = geopandas.GeoDataFrame(
    {"zone_id": np.arange(8)}, geometry=shapely.box(_WEST, _SOUTH, _WEST + 0.05, _SOUTH + 0.05), crs=4326
)


def zone_of(stops):
    return stops.astype(int) // 100 * 4 + stops.astype(int) % 20 // 5


@pytest.fixture(scope="module")
def town():
    return taps.town(8000, STOPS)


def test_a_crowd_that_the_model_smooths_is_within_the_margin_or_marked_as_modelled(town):
    records, stops = town
    held, missed = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        ends, hours = rng.choice(STOPS, (2, 3), replace=False), rng.choice([2, 7, 9, 13, 16, 18], 3)
        crowd = np.repeat(np.arange(3), [200, 250, 350])
        times = pd.Timestamp(DAYS["start"]) + pd.to_timedelta(hours[crowd], "h")
        both = pd.concat([records, taps.taps_at(10**6 + np.arange(len(crowd)), *ends[:, crowd], time=times)])
        release = taps.release(both, stops, **FIELDS, time_band=60, seed=seed)
        summary = summarize_release(release, ZONES, zone_id_field="zone_id", time_band=60, flows=True)
        origin, destination, rows = zone_of(both["stop"]), zone_of(both["to"]), 24 * zone_of(ends[0]) + hours
        sums = summary.output.iloc[rows]
        errors = np.abs(sums["boardings_noisy_count"] - np.bincount(24 * origin + both["time"].dt.hour)[rows])
        modelled = sums["boardings_basis"] == "modelled"
        assert modelled.equals(sums["boardings_margin95"].isna())
        held += list(modelled | (errors <= sums["boardings_margin95"]))
        missed += list(errors > 100)
        flows = summary.layers["od"].table
        true = np.bincount(8 * origin + destination, minlength=64)[8 * flows["origin"] + flows["destination"]]
        assert share_bounds(np.sum(np.abs(flows["noisy_count"] - true) <= flows["margin95"]), len(true))[1] >= 0.95
        assert summary.output["boardings_basis"].eq("measured").any()
        assert summary.layers["totals"].table["boardings_basis"][:24].eq("measured").all()
    assert np.mean(missed) > 0.3  # or the crowds would test nothing
    assert np.mean(held) >= 0.9


def test_with_no_noise_every_sum_by_time_is_measured(town):
    release = taps.release(*town, **FIELDS, time_band=360, epsilon=taps.EXACT, max_trips=500, seed=0)
    table = summarize_release(release, ZONES, zone_id_field="zone_id", time_band=360).output
    true = np.bincount(4 * zone_of(town[0]["stop"]) + town[0]["time"].dt.hour // 6)
    assert table["boardings_noisy_count"].tolist() == true.tolist()
    assert set(table["boardings_basis"]) == {"measured"}


@pytest.mark.parametrize(("model", "totals"), [(True, True), (False, True), (True, False), (False, False)])
def test_a_mode_with_no_exits_has_no_alightings(town, model, totals):
    records, stops = town
    rail = (zone_of(records["stop"]) < 4) & (zone_of(records["to"]) < 4)
    records = records.assign(mode=np.where(rail, "rail", "bus"), to=records["to"].where(rail, ""))
    options = FIELDS | {"model": model, "totals": totals, "group_field": "mode", "group_values": ["bus", "rail"]}
    summary = summarize_release(taps.release(records, stops, **options, seed=0), ZONES, zone_id_field="zone_id")
    assert summary.output["boardings_noisy_count"].notna().all()
    assert summary.output[["alightings_noisy_count", "alightings_margin95"]][4:].isna().all(axis=None)
    everything, in_no_zone = summary.layers["totals"].table["alightings_noisy_count"]
    assert pd.isna(in_no_zone)
    assert everything == pytest.approx(rail.sum(), rel=0.2) if model or totals else pd.isna(everything)
    assert "no known alightings" in summary.statement.to_text()


def test_a_release_with_no_counts_is_refused_and_can_be_repeated():
    records, stops = taps.town(12)
    release = taps.release(records, stops, **FIELDS, epsilon=0.1, seed=0)
    with pytest.raises(InputError, match=r"too few riders.*at least"):
        summarize_release(release)
    assert taps.release(*taps.town(), same_as=release, epsilon=1, seed=0).figures["total"]


def test_the_loss_of_a_regular_reaches_the_statement_and_the_memo():
    earlier, later = (taps.release(*taps.town(500), **FIELDS, unit="rider-day", seed=seed) for seed in (0, 1))
    assert summarize_release(later).statement.value("epsilon_regular") == 3
    statement = summarize_release(later, earlier=earlier).statement
    assert (statement.value("epsilon"), statement.value("epsilon_regular")) == (2, 6)
    assert "all through both periods loses ε = 6" in statement.protected
    assert protection(later.statement)["Privacy loss ε of a regular rider"].startswith("3 ")
