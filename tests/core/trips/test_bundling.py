"""A model that would have too many rows keeps more trips in each, and says so."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support.cities import EVERY_LAYER, city, limit_rows
from support.statistics import share_bounds
from support.taps import release
from transit_privacy.benchmarks.trip_sums import KINDS, check_sums, coded
from transit_privacy.core import summarize_release
from transit_privacy.core.trips import model, slot_weights, tuning
from transit_privacy.core.trips.sum_errors import CLAIMED_ERROR

TAPS, STOPS = city(30_000, 200, seed=4)
OPTIONS = EVERY_LAYER | {"destination_field": "to", "time_field": "time", "time_band": 60, "epsilon": 30, "seed": 0}
ROWS = 15_000


def released(rows=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "MOST_NODES", 60)
        if rows:
            limit_rows(patch, rows)
        return release(TAPS, STOPS, **OPTIONS)


@pytest.fixture(scope="module")
def fine():
    return released()


@pytest.fixture(scope="module")
def coarse():
    return released(ROWS)


def assert_held(errors, margins):
    assert len(errors) > 100
    assert share_bounds(np.sum(np.abs(errors) <= margins), len(errors))[1] >= 0.95


def test_only_the_model_and_the_times_of_corridors_change(fine, coarse):
    assert ROWS / 2 < len(coarse.layers["model"].table) <= ROWS < len(fine.layers["model"].table) / 3
    for name in ("output", "stops", "areas", "totals"):
        pd.testing.assert_frame_equal(coarse.layers[name].table, fine.layers[name].table)
    found, expected = (each.layers["corridors"].table["corridor_total"] for each in (coarse, fine))
    assert np.abs(found - expected).sum() <= 0.01 * expected.sum()  # what rounding leaves over goes to a neighbour
    assert "grain" not in fine.statement.to_dict() and coarse.statement.to_dict()["grain"] > 1
    assert "trips were shared out in bundles" in coarse.statement.to_text()


def test_more_trips_than_the_limit_stay_apart_if_their_rows_fit(fine):
    rows = int(1.05 * len(fine.layers["model"].table))
    assert rows < len(TAPS)
    pd.testing.assert_frame_equal(released(rows).layers["model"].table, fine.layers["model"].table)


def test_a_weight_that_turns_out_too_fine_gives_way_to_the_next(monkeypatch):
    monkeypatch.setattr(model, "sample_weights", lambda *_: iter([2, 50, 60]))
    assert released(ROWS).statement.to_dict()["grain"] == 50


def test_the_fit_does_not_depend_on_how_many_slots_are_held_at_a_time(monkeypatch, fine):
    monkeypatch.setattr(slot_weights, "_MOST_CELLS", 1)
    found, expected = (each.layers["corridors"].table["noisy_count"] for each in (released(), fine))
    assert np.abs(found - expected).sum() <= 0.01 * expected.sum()


def test_sums_of_the_stated_size_can_be_trusted(coarse):
    ids, xy = pd.Index(STOPS["stop_id"]), STOPS[["stop_lon", "stop_lat"]].to_numpy() * (0.76, 1)
    table = coarse.layers["model"].table
    rows = coded(ids, table["origin"], table["destination"], table["start_time"], table["trips"])
    sums = check_sums(coded(ids, TAPS["stop"], TAPS["to"], TAPS["time"], 1), rows, xy, coarse.statement.to_dict())
    assert set(sums["kind"]) == set(KINDS)
    assert (sums.groupby("kind")["error"].mean() <= CLAIMED_ERROR).all()


def test_the_margins_of_corridors_hold(coarse):
    assert coarse.layers["corridors"].table["corridor_id"].duplicated().sum() > 100
    _, published, _, _, held = coarse.private.diagnostics().sections[0].table.set_index("Table").loc["corridors"]
    assert share_bounds(round(published * held / 100), int(published))[1] >= 0.95


def test_the_margins_of_summaries_hold(coarse):
    square = ((STOPS[["stop_lon", "stop_lat"]] + 1e-7) // 0.04).to_numpy()
    corners, zone = np.unique(square, axis=0, return_inverse=True)
    zones = geopandas.GeoDataFrame(geometry=shapely.box(*(0.04 * corners).T, *(0.04 * corners + 0.04).T), crs=4326)
    origin, destination = (zone.ravel()[TAPS[end].astype(int)] for end in ("stop", "to"))
    summary = summarize_release(coarse, zones, time_band=60, flows=True)
    true = np.bincount(24 * destination + TAPS["time"].dt.hour, minlength=24 * len(zones))
    by_hour, od = summary.output[true > 0], summary.layers["od"].table
    assert_held(by_hour["alightings_noisy_count"] - true[true > 0], by_hour["alightings_margin95"])
    true = np.bincount(origin * len(zones) + destination, minlength=len(zones) ** 2).reshape(len(zones), -1)
    assert_held(od["noisy_count"] - true[od["origin"] - 1, od["destination"] - 1], od["margin95"])
