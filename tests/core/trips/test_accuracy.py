import runpy

import geopandas
import numpy as np
import pandas as pd
import pytest

from support.cities import EVERY_LAYER, NAMES, city
from support.statistics import Z, share_bounds
from support.taps import counts, release, stop_list, taps_at, town, true_counts
from transit_privacy.benchmarks.trip_sums import KINDS, check_sums, coded
from transit_privacy.core.estimate.shrinkage import MARGIN_PER_SD
from transit_privacy.core.trips.sum_errors import CLAIMED_ERROR


def rmse(taps, stops, runs=3, **options):
    found = [counts(release(taps, stops, target_error=None, seed=seed, **options)) for seed in range(runs)]
    return np.sqrt(np.mean((found - true_counts(taps, stops)) ** 2))


def best_plain_cap(taps, stops):
    """The error of a plain cap with Laplace noise at ε = 1, tuned on the truth. Its sampling error is left out."""
    sizes = taps.groupby("card")["card"].transform("size")
    lost = (((1 - cap / sizes).clip(0).groupby(taps["stop"]).sum(), cap) for cap in range(1, 41))
    return min(np.sqrt((bias**2).sum() / len(stops) + 2 * cap**2) for bias, cap in lost)


def commuters_and_visitors(commuters):
    """Commuters make 40 trips at two stops. Visitors make one, half of them from ten sights."""
    rng = np.random.default_rng(0)
    visits = np.where(rng.random(20_000) < 0.5, rng.integers(0, 10, 20_000), rng.integers(0, 800, 20_000))
    homes = (800 * rng.random(2 * commuters) ** 2).astype(int)
    cards = np.append(np.repeat(np.arange(commuters), 40), commuters + np.arange(20_000))
    return taps_at(cards, np.append(np.repeat(homes, 20), visits)), stop_list(800)


def test_singapore_beats_the_best_plain_cap(shared):
    folder = shared / "data" / "taps"
    taps = pd.read_csv(folder / "singapore_trips.csv", dtype=str).rename(
        columns={"card_id": "card", "tap_on_stop": "stop"}
    )
    stops = geopandas.read_file(folder / "singapore_stops.gpkg").sort_values("stop_id")
    assert rmse(taps, stops) < 0.9 * best_plain_cap(taps, stops)


def test_a_town_beats_the_best_plain_cap():
    taps, stops = town(15_000, 1000)
    assert rmse(taps, stops) < 0.85 * best_plain_cap(taps, stops)


def test_the_correction_restores_what_a_low_cap_removes():
    taps, stops = town()
    result = release(taps, stops, max_trips=2, target_error=None, seed=0)
    assert result.figures["correction"] > 2
    assert counts(result).sum() == pytest.approx(len(taps), rel=0.1)


def test_the_correction_does_not_inflate_stops_that_only_visitors_use():
    taps, stops = commuters_and_visitors(600)
    result = release(taps, stops, max_trips=1, seed=0)
    assert result.figures["correction"] > 1.8
    sights = slice(3, 10)
    assert counts(result)[sights].sum() == pytest.approx(true_counts(taps, stops)[sights].sum(), rel=0.25)


@pytest.mark.parametrize("max_trips", [None, 2])
@pytest.mark.parametrize("population", [lambda: town(15_000, 600), lambda: commuters_and_visitors(3000)])
def test_margins_hold(population, max_trips):
    taps, stops = population()
    results = [release(taps, stops, max_trips=max_trips, target_error=0.3, seed=seed) for seed in range(5)]
    spare = np.array([counts(r, "margin95") - np.abs(counts(r) - true_counts(taps, stops)) for r in results])
    spare = spare[~np.isnan(spare)]
    assert len(spare) >= 50
    assert share_bounds(np.sum(spare >= 0), len(spare))[1] >= 0.95


def test_an_empty_city_is_not_a_map_of_noise():
    taps, stops = town(10, 1000)
    options = {"destination_field": "to", "time_field": "time", "time_band": 120, "flows": True}
    results = [release(taps[:1], stops, seed=seed, **options) for seed in range(10)]
    assert sum(np.isfinite(counts(result, "boardings_noisy_count")).sum() for result in results) <= 3
    assert not any(len(result.layers["od"].table) for result in results)


HOURLY = {"destination_field": "to", "time_field": "time", "time_band": 60}
EVERYTHING = EVERY_LAYER | HOURLY
CITIES = {
    "scarce": lambda: city(5000, 200, 15, seed=1),
    "one-way stops": lambda: city(15_000, 400, one_way=True, seed=2),
    "plentiful": lambda: city(40_000, 30, seed=3),
}


@pytest.fixture(scope="module", params=CITIES)
def releases(request):
    taps, stops = CITIES[request.param]()
    return taps, stops, [release(taps, stops, seed=seed, **EVERYTHING) for seed in range(4)]


def test_margins_hold_in_every_view_after_selection(releases):
    tables = pd.concat([result.private.diagnostics().sections[0].table for result in releases[2]]).dropna()
    tables["held"] = tables["Published"] * tables["Published and within their margin, %"] / 100
    views = tables.groupby("Table")[["held", "Published"]].sum().round().astype(int)
    assert {"boardings by area", "alightings by area", "corridors"} <= set(views.index)
    assert all(share_bounds(*view)[1] >= 0.93 for view in views.to_numpy())
    assert share_bounds(*views.sum())[0] >= 0.85
    assert tables.query("Table == 'boardings by area'")["Mean error of the published, %"].mean() < 12
    assert all(result.figures["share_in_areas"] >= 0.95 for result in releases[2])


def test_sums_of_the_stated_size_can_be_trusted(releases):
    taps, stops, results = releases
    ids, xy = pd.Index(stops["stop_id"]), stops[["stop_lon", "stop_lat"]].to_numpy() * (0.76, 1)
    model = results[0].layers["model"].table
    rows = coded(ids, model["origin"], model["destination"], model["start_time"], model["trips"])
    sums = check_sums(coded(ids, taps["stop"], taps["to"], taps["time"], 1), rows, xy, results[0].statement.to_dict())
    assert set(sums["kind"]) == set(KINDS)
    assert (sums.groupby("kind")["error"].mean() <= CLAIMED_ERROR).all()


def test_an_empty_grid_around_a_town_does_not_break_the_margins_of_areas():
    rng = np.random.default_rng(0)
    stops = stop_list(4000).assign(lon=10 + np.arange(4000) % 64 / 100, lat=50 + np.arange(4000) // 64 / 100)
    column, row = np.clip(rng.laplace(32, 4, (2, 8000)), 0, 61).astype(int)
    taps = taps_at(np.arange(8000) // 2 + 1, 64 * row + column)
    results = [release(taps, stops, areas=True, epsilon=0.7, seed=seed) for seed in range(6)]
    areas = pd.concat([result.private.diagnostics().sections[0].table.iloc[1:] for result in results])
    held = round((areas["Published"] * areas["Published and within their margin, %"]).sum() / 100)
    assert share_bounds(held, areas["Published"].sum())[1] >= 0.95


def test_the_model_meets_the_yardstick(shared):
    yardstick = runpy.run_path(str(shared / "yardstick" / "questions.py"))
    for (_, taps, stops), asked in zip(yardstick["trip_sets"](), (0.2, 0.18), strict=False):
        named = taps.rename(columns=NAMES)
        model = release(named, stops, seed=0, **EVERYTHING).layers["model"].table
        assert yardstick["TripQuestions"](taps, stops).score(model)["score"] <= asked


def test_a_hub_keeps_its_own_boardings_where_one_table_serves_both_sides():
    taps, stops = city(40_000, 800, 10, seed=3)
    hub = taps["stop"].value_counts().index[0]
    taps = taps[(taps["stop"] != hub) | (taps.index % 3 == 0)]
    result = release(taps, stops, seed=0, target_error=None, stop_totals=True, **HOURLY)
    assert "boardings and alightings together, by stop" in result.statement.to_dict()["tables"]
    row = result.layers["stops"].table.set_index("stop_id").loc[hub]
    true = {"boardings": (taps["stop"] == hub).sum(), "alightings": (taps["to"] == hub).sum()}
    for side, count in true.items():
        allowed = Z * row[f"{side}_margin95"] / MARGIN_PER_SD
        assert abs(row[f"{side}_noisy_count"] - count) <= allowed
    difference = row["alightings_noisy_count"] - row["boardings_noisy_count"]
    assert difference > row["alightings_margin95"] + row["boardings_margin95"]


def test_a_town_in_a_far_too_fine_grid_still_has_areas_by_hour():
    rng = np.random.default_rng(0)
    stops = stop_list(22_500).assign(lon=10 + np.arange(22_500) % 150 / 200, lat=50 + np.arange(22_500) // 150 / 200)
    column, row = np.clip(rng.laplace(75, 10, (2, 24_000)), 0, 149).astype(int)
    times = pd.Timestamp("2026-03-02") + pd.to_timedelta(rng.integers(6, 22, 24_000), "h")
    taps = taps_at(np.arange(24_000) // 2 + 1, 150 * row + column).assign(time=times)
    for seed in range(2):
        figures = release(taps, stops, areas=True, time_field="time", time_band=60, seed=seed).figures
        assert figures["areas_published"] >= 2 and figures["share_in_areas"] > 0.9
