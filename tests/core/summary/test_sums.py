"""Sums of one release, by zones and by time."""

from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support import cities, roads, taps
from support.statistics import assert_mean, share_bounds
from support.summaries import GAP, by_square, city, counted, quiet_counts, squares
from support.taps import EXACT
from transit_privacy.core import Clock, InputError, privatize_traffic, summarize_release
from transit_privacy.core.publishing.schema import Ratio
from transit_privacy.core.stops import kind

DAYS = {"start": "2026-03-02", "end": "2026-03-05"}
HALVES = geopandas.GeoDataFrame(geometry=shapely.box([9, 10.095], 49, [10.095, 11], 51), crs=4326)


def assert_covers(published, margins, true):
    """Of the sums that have a margin."""
    assert margins.notna().any()
    assert share_bounds(np.sum(np.abs(published - true) <= margins), margins.count())[1] >= 0.95


@pytest.mark.parametrize("areas", [True, False])
def test_withheld_stops_are_counted_and_margins_hold(areas):
    true, tables = quiet_counts(), []
    for seed in range(4):
        release = counted(city(true), seed=seed, areas=areas)
        tables.append(summarize_release(release, squares(4)).output)
        assert release.figures["share_published"] < 0.7
        assert abs(tables[-1]["noisy_count"].sum() - release.layers["totals"].table["noisy_count"][0]) <= 50
    table, sums = pd.concat(tables), np.tile(by_square(true, 4), 4)
    assert_covers(table["noisy_count"], table["margin95"], sums)
    assert_mean(table["noisy_count"] - sums, 0)
    assert table["margin95"].mean() < (0.5 if areas else 0.9) * sums.mean()


def test_with_the_release_alone_the_rows_are_its_areas():
    release = counted(city(quiet_counts(), m=quiet_counts(seed=1) / 20), ["n", "m"], days=[1, 20])
    summary, areas = summarize_release(release.public), release.layers["areas"].table
    shown = ~areas["m_suppress"]
    assert summary.output["area_id"].tolist() == areas["area_id"].tolist()
    for field in ("m_noisy_count", "m_margin95"):
        assert np.allclose(summary.output[field][shown], areas[field][shown], atol=0.011)
    facts = summary.statement.to_dict()
    assert (facts["epsilon_added"], facts["epsilon"], facts["publishable"]) == (0, 1, False)
    assert release.statement.summary in summary.statement.to_text()


def test_zones_may_overlap_touch_be_empty_and_have_another_crs():
    release = counted(city([10, 200, 3000, 40000]), epsilon=EXACT)
    edges = 10 + GAP * np.array([[-0.5, 1], [1, 2.5], [-0.5, 0.5], [8, 9]])
    zones = geopandas.GeoDataFrame(
        {"name": list("abcd")}, geometry=shapely.box(edges[:, 0], 49, edges[:, 1], 51), crs=4326
    )
    summary = summarize_release(release, zones, zone_id_field="name")
    assert summary.output["noisy_count"].tolist() == [210, 3000, 10, 0]
    assert summary.layers["totals"].table["noisy_count"].tolist() == [43210, 40000]
    assert any("overlap" in line for line in summary.private.log)
    assert summarize_release(release, squares(2, 2).to_crs(3857)).output["noisy_count"][:2].tolist() == [210, 43000]
    with pytest.raises(InputError, match="No stop of the release lies"):
        summarize_release(release, zones.set_geometry(zones.translate(20)))


@pytest.fixture(scope="module")
def town():
    return taps.town()


def trips(town, **options):
    fields = {"time_field": "time", "destination_field": "to", "areas": True, "totals": True, "model": True}
    return taps.release(*town, **{**fields, "time_band": 60, "seed": 0, **DAYS, **options})


def test_trips_by_zone_and_wider_band_and_their_flows(town):
    records, release = town[0], trips(town)
    summary = summarize_release(release, HALVES, time_band=360, flows=True)
    origin, destination = (records[end].astype(int) % 20 >= 10 for end in ("stop", "to"))
    for side, east in (("boardings", origin), ("alightings", destination)):
        true = pd.crosstab(east, records["time"].dt.hour // 6).to_numpy().ravel()
        assert_covers(summary.output[f"{side}_noisy_count"], summary.output[f"{side}_margin95"], true)
        assert summary.output[f"{side}_noisy_count"].sum() == release.figures["total"]
        assert np.abs(summary.output[f"{side}_noisy_count"] - true).sum() < 0.2 * len(records)
    assert summary.output["band"][:2].tolist() == ["00:00-06:00", "06:00-12:00"]
    flows = summary.layers["od"].table.sort_values(["origin", "destination"])
    assert np.allclose(flows["noisy_count"], pd.crosstab(origin, destination).to_numpy().ravel(), rtol=0.25)


def test_dates_become_times_of_day_or_days_in_the_releases_own_zone(town):
    release = trips(town, by_date=True, epsilon=1000, max_trips=200, clock=Clock("Asia/Kolkata"))
    times = town[0]["time"].dt
    for options, labels in (({"time_band": 720}, times.hour // 12), ({"by_date": True}, times.day)):
        totals = summarize_release(release, **options).layers["totals"].table.query("total_of == 'everything'")
        assert np.allclose(totals["boardings_noisy_count"], np.unique(labels, return_counts=True)[1], rtol=0.01)
    assert totals["band"].tolist() == ["2026-03-02", "2026-03-03", "2026-03-04"]


@pytest.mark.parametrize("model", [False, "free"])
def test_trips_whose_model_lacks_a_side_use_the_areas(town, model):
    release = trips(town, model=model)
    table = summarize_release(release, HALVES).output
    true = np.bincount(town[0]["to"].astype(int) % 20 >= 10)
    assert np.allclose(table["alightings_noisy_count"], true, rtol=0.2)
    if model:
        assert summarize_release(release, time_band=180).output["noisy_count"].sum() == release.figures["total"]


def test_what_a_release_cannot_give_is_refused(town):
    release, counts = trips(town), counted(city(quiet_counts(80)))
    for given, options, message in (
        (release, {"time_band": 90}, "multiple of 60"),
        (release, {"by_date": True}, "one typical day"),
        (release, {"flows": True}, "Set ZONES"),
        (counts, {"time_band": 60}, "no model by time"),
        (counts, {"zones": squares(4), "flows": True}, "no flows"),
        (summarize_release(counts), {}, "start from its release"),
        (counts.output, {}, "not a table"),
    ):
        with pytest.raises(InputError, match=message):
            summarize_release(given, **options)


@pytest.mark.parametrize("people", [120, 3])
def test_traffic_on_no_street_is_counted_and_a_cut_segment_is_shared(people):
    network = roads.road_layer(16)
    fixes, segments = roads.fleet(network, people, 4, 60)
    end = roads.START + pd.Timedelta(hours=4)
    release = privatize_traffic(fixes, "person", "time", network, roads.START, end, cell_id_field="segment_id", seed=1)
    own = summarize_release(release, time_band=120).output
    assert own["vehicle_minutes"].sum() == pytest.approx(release.figures["vehicle_minutes"], rel=0.002, abs=1)
    assert own.iloc[:, 0].isna().sum() == own.geometry.isna().sum() == 2

    west, south, east, north = network.total_bounds
    cuts = [west - 1, west + 425, west + 1000, east + 1]  # through segments, and along a road
    zones = geopandas.GeoDataFrame(geometry=shapely.box(cuts[:-1], south - 1, cuts[1:], north + 1), crs=roads.CRS)
    table, model = summarize_release(release, zones).output, release.layers["segments"].to_frame()
    assert table["vehicle_minutes"].sum() == pytest.approx(model["vehicle_minutes"].sum(), abs=0.2)
    inside = model.intersection(zones.geometry[0]).length / 100
    assert table["vehicle_minutes"][0] == pytest.approx(inside @ model["vehicle_minutes"], abs=0.1)
    assert abs(table["vehicle_minutes"][0] - inside[segments].sum()) <= 3 * table["margin95"][0]


def test_margins_hold_where_the_dates_of_a_release_are_added_up():
    records, stops = cities.city(40_000, 400, 10, seed=5)
    edges = [np.quantile(stops[axis], np.linspace(0, 1, 6)) + np.linspace(-1e-5, 1e-5, 6) for axis in stops.columns[1:]]
    (x, y), cells = edges, np.divmod(np.arange(25), 5)
    boxes = shapely.box(x[cells[0]], y[cells[1]], x[cells[0] + 1], y[cells[1] + 1])
    zones = geopandas.GeoDataFrame({"zone_id": np.arange(10, 35)}, geometry=boxes, crs=4326)
    zone = 5 * np.searchsorted(x, stops.stop_lon) + np.searchsorted(y, stops.stop_lat) - 6
    true = np.bincount(zone[records["to"].astype(int)] * 8 + records["time"].dt.hour // 3, minlength=200)
    options = {"time_band": 180, "by_date": True, "end": "2026-03-12"}
    releases = [trips((records, stops), **options, seed=seed) for seed in range(4)]
    sums = pd.concat(summarize_release(each, zones, zone_id_field="zone_id", time_band=180).output for each in releases)
    assert_covers(sums["alightings_noisy_count"], sums["alightings_margin95"], np.tile(true, 4))
    assert true[sums["alightings_basis"][:200] == "measured"].sum() > 0.8 * true.sum()


def test_a_ratio_is_that_of_the_sums_and_its_margin_holds(monkeypatch):
    schema = replace(kind.STOP_COUNTS.schema, ratios=[Ratio("speed", "speed_kmh", "n", "m", factor=60)])
    monkeypatch.setattr(kind, "STOP_COUNTS", replace(kind.STOP_COUNTS, schema=schema))
    minutes = np.repeat([0, 90], [160, 1440])
    earlier, later = (counted(city(minutes // part, m=minutes), ["n", "m"], seed=part) for part in (2, 3))
    summary = summarize_release(later, squares(4), earlier=earlier)
    empty, table = summary.output[:10], summary.output[10:]
    assert empty[["speed_kmh", "speed_kmh_margin95"]].isna().all(axis=None)
    assert_covers(table["speed_kmh"], table["speed_kmh_margin95"], np.full(90, 20))
    assert table["speed_kmh_margin95"].max() < 2
    assert set(table["speed_kmh_verdict"]) == {"fall"}
    assert summary.figures["overall_change"]["speed"].startswith("a fall (-33")
