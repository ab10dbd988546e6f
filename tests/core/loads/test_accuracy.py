"""At ε = 1 on generated networks: figures agree with each other, margins hold, and what is unusual is measured."""

from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support.statistics import share_bounds
from transit_privacy.benchmarks.load_margins import at_crowd, beside_truth, by_hour
from transit_privacy.benchmarks.route_cities import FIELDS, LINK, generated
from transit_privacy.core import privatize_loads, summarize_release

CITY = generated(40_000, 12, 1, seed=21)


def released(city, seed=0, **options):
    return privatize_loads(city.taps, city.feed, **FIELDS | options, seed=seed)


@pytest.fixture(scope="module")
def releases():
    return [released(CITY, seed) for seed in range(6)]


def assert_nine_in_ten(held):
    assert share_bounds(np.sum(held), len(held))[1] >= 0.9


@pytest.mark.parametrize("epsilon", [0.05, 1])
def test_loads_boardings_and_alightings_agree(epsilon):
    release = released(CITY, epsilon=epsilon)
    links, stops, model, bands = (release.layers[name].table for name in ("output", "stops", "model", "bands"))
    aboard = (stops["boardings"] - stops["alightings"]).cumsum()
    is_last = ~stops.duplicated(LINK[:2], keep="last")
    assert [*aboard[~is_last]] == [*links["passengers"]] and not aboard[is_last].any()
    assert stops["boardings"].sum() == release.figures["total"]
    for table in (links, stops, model, bands):
        assert (table.select_dtypes("number").fillna(0) >= 0).all(axis=None)
    assert np.allclose(
        model.groupby("link_id")["passengers"].sum().reindex(links["link_id"]).fillna(0), links["passengers"]
    )
    assert (bands["passengers"] * bands["links"]).sum() == pytest.approx(links["passengers"].sum(), rel=0.002)
    keys = [model[name] for name in (*LINK[:2], "band")]
    leaving = (model["passengers"] - model["boardings"]).groupby([*keys, model["from_stop_id"].rename("stop")]).sum()
    staying = (model["passengers"] - model["alightings"]).groupby([*keys, model["to_stop_id"].rename("stop")]).sum()
    assert leaving.sub(staying, fill_value=0).abs().max() < 0.01


def test_margins_hold_on_all_rows_and_on_the_busiest(releases):
    figures = pd.concat(beside_truth(release, CITY.loads) for release in releases)
    for _, rows in figures.groupby("layer"):
        assert_nine_in_ten(rows["held"])
        assert_nine_in_ten(rows["held"][rows["busiest"]])
    busiest = figures[figures["busiest"] & (figures["layer"] == "links")]
    assert (busiest["margin95"] / busiest["true"]).median() < 0.15


@pytest.mark.parametrize("people", [300, 1500])
def test_margins_hold_at_a_crowd_and_the_model_has_a_large_one(people):
    shares, figures = zip(*(at_crowd(CITY, people, run, seed=run) for run in range(6)), strict=True)
    assert_nine_in_ten(pd.concat(figures)["held"])
    assert people < 400 or np.median(np.abs(np.array(shares) - 1)) < 0.1


def test_a_crowd_with_no_exits_is_spread_along_its_line():
    city = CITY.with_crowd(3000, 0, 2, 5, 3)
    taps = city.taps.assign(tap_off_stop=city.taps["tap_off_stop"].where(city.taps["card_id"] >= 0))
    release = privatize_loads(taps, city.feed, **FIELDS, seed=0)
    night = by_hour(release, city.loads)[3].to_numpy()[: len(city.lines[0]) - 1]
    assert night[:2].max() < 100 and night[2] == pytest.approx(3000, rel=0.15) and 0 < night[-1] < night[2]


def test_a_busy_routes_hours_are_measured_and_not_taken_from_the_others():
    trips = CITY.trips
    route = (trips["line"] // 2).mode()[0]
    later = trips["time"] + pd.to_timedelta(3 * (trips["line"] // 2 == route), "h")
    city = replace(CITY, trips=trips.assign(time=later))
    ours, true = (table.loc[str(route)].sum() for table in (by_hour(released(city), city.loads), city.loads))
    assert ours.idxmax() in true.nlargest(2).index
    assert (ours - true).abs().sum() < 0.3 * (CITY.loads.loc[str(route)].sum() - true).abs().sum()


@pytest.mark.parametrize("minutes", [None, 120])
def test_the_margins_of_summaries_hold(releases, minutes):
    corners = 10 + 0.016 * np.arange(5) - 0.001, 0.016 * np.arange(5) - 0.001
    squares = [shapely.box(x, y, x + 0.016, y + 0.016) for x in corners[0] for y in corners[1]]
    zones = geopandas.GeoDataFrame({"zone": range(len(squares))}, geometry=squares, crs=4326)
    true, *found = (
        summarize_release(release, zones, zone_id_field="zone", time_band=minutes).layers["output"].table
        for release in (released(CITY, epsilon=10**5), *releases)
    )
    rows = (
        pd.concat(table.assign(true=true["passenger_km"]) for table in found)
        .query("true > 0")
        .dropna(subset="margin95")
    )
    assert len(rows) > 50
    assert_nine_in_ten((rows["passenger_km"] - rows["true"]).abs() <= rows["margin95"])


def test_margins_hold_where_the_noise_hides_the_total():
    city = generated(1500, 3, 7, seed=2)
    figures = pd.concat(beside_truth(released(city, seed, max_trips=150), city.loads) for seed in range(4))
    assert_nine_in_ten(figures["held"])


def test_a_route_that_nobody_rides_reads_as_empty():
    city = replace(CITY, trips=CITY.trips[CITY.trips["line"] > 1])
    layers = [released(city, seed).layers for seed in range(6)]
    routes, bands = (
        pd.concat(each[name].table for each in layers).query("route_id == '0'") for name in ("routes", "bands")
    )
    assert_nine_in_ten(routes["boardings"] <= routes["boardings_margin95"])
    assert routes["boardings"].mean() < routes["boardings_margin95"].mean() / 2
    assert_nine_in_ten(routes["peak_band"].isna())
    assert bands["margin95"].min() > 1


def test_margins_of_the_system_hold_in_the_hours_with_no_service():
    city = generated(100_000, 80, 1, seed=11)
    true = city.trips["time"].dt.hour.value_counts().reindex(range(24), fill_value=0).to_numpy()
    rows = pd.concat(released(city, seed).layers["totals"].table[1:].assign(true=true) for seed in range(2))
    rows = rows.query("true == 0")
    assert len(rows) >= 6
    assert rows["boardings"].mean() < rows["boardings_margin95"].mean()


def test_margins_hold_on_the_links_of_a_shift_of_regulars():
    shift = CITY.with_crowd(150, CITY.trips["line"].value_counts().index[-1], 2, 9, 6).trips.query("card < 0")
    city = replace(CITY, trips=pd.concat([CITY.trips, *[shift] * 16], ignore_index=True))
    ridden = (city.loads - CITY.loads).sum(axis=1).loc[lambda added: added > 0].index
    links = pd.concat(released(city, seed, max_trips=4).output.set_index(LINK).loc[ridden] for seed in range(3))
    true = np.tile(city.loads.loc[ridden].sum(axis=1), 3)
    assert_nine_in_ten((links["passengers"] - true).abs() <= links["margin95"])
