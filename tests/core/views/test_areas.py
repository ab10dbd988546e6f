import json

import numpy as np
import pandas as pd
import pytest
import shapely

from support.statistics import share_bounds
from transit_privacy.core.estimate.shrinkage import MARGIN_PER_SD
from transit_privacy.core.reading.place_list import Places
from transit_privacy.core.result import Layer
from transit_privacy.core.views.areas import merge_areas
from transit_privacy.core.views.outlines import area_layer, neighbours, outlines, positions_in_metres

SCALE = 10


def town(rng, stops):
    xy = rng.normal(0, 3000, (stops, 2))
    return xy, np.round(rng.lognormal(3, 1.2, stops) * np.exp(-np.hypot(*xy.T) / 3000))


def test_areas_hold_nearly_all_trips_and_their_margins_hold_after_merging():
    rng = np.random.default_rng(0)
    xy, true = town(rng, 3000)
    errors, relative, shares = [], [], []
    for _ in range(30):
        noisy, variances = true + rng.laplace(0, SCALE, len(true)), np.full(len(true), 2.0 * SCALE**2)
        areas = merge_areas(xy, noisy, variances, 0.1)
        error = areas.sums(noisy - true)[areas.published]
        errors += list(error / np.sqrt(areas.sums(variances)[areas.published]))
        relative += list(np.abs(error) / areas.sums(noisy)[areas.published])
        shares.append(areas.sums(true)[areas.published].sum() / true.sum())
    assert min(shares) > 0.95
    assert 0.06 < np.mean(relative) < 0.11
    assert share_bounds(np.sum(np.abs(errors) <= MARGIN_PER_SD), len(errors))[0] > 0.9


def test_busy_places_stand_alone_and_noise_is_not_published():
    rng = np.random.default_rng(1)
    xy, noise = rng.random((500, 2)), rng.laplace(0, SCALE, 500)
    assert len(merge_areas(xy, noise + 1000, np.full(500, 200.0), 0.1)) == 500
    assert not merge_areas(xy, noise, np.full(500, 200.0), 0.1).published.any()


def test_every_field_must_meet_the_target_and_links_are_followed():
    xy = np.column_stack([np.arange(4.0), np.zeros(4)])
    counts = np.array([[900, 6]] * 4)
    areas = merge_areas(xy, counts, np.ones((4, 2)), 0.1, links=np.array([[0, 2], [1, 3]]))
    assert areas.of_place.tolist() == [0, 1, 0, 1] and areas.published.all()


@pytest.mark.parametrize(
    "xy",
    [[[4, 45]], [[4, 45]] * 6, [[4 + i / 100, 45] for i in range(9)], [[179.999, 0], [-179.999, 0], [np.nan] * 2]],
    ids=["one", "coincident", "on a line", "antimeridian and unplaced"],
)
def test_outlines_cover_their_stops(xy):
    xy = np.array(xy, float)
    placed = np.isfinite(xy[:, 0])
    ids = pd.Series([f'0"{i}' for i in range(len(xy))])
    stops = Layer(ids.to_frame("id"), np.where(placed, shapely.points(np.nan_to_num(xy)), None), "EPSG:4326")
    areas = merge_areas(positions_in_metres(stops), np.full(len(xy), 6), np.ones(len(xy)), 0.1)
    layer = area_layer(Places(stops, "id"), areas, np.zeros(len(xy)))
    assert sorted(stop for members in layer.table.stop_ids for stop in json.loads(members)) == list(ids)
    drawn = layer.geometry[areas.of_place[placed]]
    assert shapely.contains_xy(drawn, xy[placed, 0] % 360, xy[placed, 1]).all() and (shapely.area(drawn) < 0.1).all()


def test_zones_are_joined_as_they_are():
    zones = Layer(pd.DataFrame({"id": [1, 2]}), shapely.box([0, 100], 0, [100, 200], 100), "EPSG:3857", 2)
    areas = merge_areas(positions_in_metres(zones), np.array([6, 6]), np.ones(2), 0.1)
    assert shapely.equals(
        area_layer(Places(zones, "id"), areas, np.zeros(2)).geometry, shapely.box(0, 0, 200, 100)
    ).all()


def test_an_empty_town_is_not_joined_to_a_busy_one_across_a_gap():
    xy = np.random.default_rng(2).random((60, 2)) * 1000 + np.repeat([0, 20_000], 30)[:, None]
    areas = merge_areas(xy, np.repeat([5000, 0], 30), np.full(60, 200.0), 0.1)
    assert areas.published[areas.of_place].tolist() == [True] * 30 + [False] * 30


@pytest.mark.parametrize("spread", [0, 1, 150], ids=["grid", "nearly a grid", "scattered"])
def test_outlines_are_valid_and_share_out_the_land_near_the_stops(spread):
    rng = np.random.default_rng(3)
    xy = np.mgrid[:30, :30].reshape(2, -1).T * 300 + rng.normal(0, spread, (900, 2))
    stops = Layer(pd.DataFrame({"id": range(900)}), shapely.points(xy), "EPSG:3857")
    areas = merge_areas(xy, rng.poisson(20, 900), np.full(900, 200.0), 0.1)
    shapes = area_layer(Places(stops, "id"), areas, np.zeros(900)).geometry
    assert areas.published.all() and shapely.is_valid(shapes).all()
    assert shapely.contains_xy(shapes[areas.of_place], *xy.T).all()
    assert shapely.area(shapes).sum() == pytest.approx(shapely.union_all(shapes).area)
    assert shapely.contains(shapely.union_all(shapes).buffer(0.01), shapely.buffer(stops.geometry, 100)).all()


def settlements(rng):
    """A town, villages, a rural route, a grid and outliers, with twin stops across the street."""
    town, villages = rng.normal(0, 1500, (150, 2)), rng.normal(0, 9000, (4, 1, 2)) + rng.normal(0, 300, (4, 8, 2))
    route = np.cumsum(rng.normal(700, 400, (15, 2)), axis=0)
    grid = np.mgrid[:5, :5].reshape(2, -1).T * 250 - 6000
    xy = np.vstack([town, *villages, route, grid, rng.normal(0, 8000, (4, 2))])
    return np.vstack([xy, xy[::3] + rng.normal(0, 15, xy[::3].shape), xy[:5]])


@pytest.mark.parametrize("seed", range(25))
def test_every_area_is_one_valid_piece_that_holds_its_stops(seed):
    rng = np.random.default_rng(seed)
    points = shapely.points(settlements(rng))
    stops = Layer(pd.DataFrame(index=range(len(points))), points, "EPSG:3857")
    counts = rng.lognormal(rng.uniform(1, 4), 1.5, len(points))
    areas = merge_areas(positions_in_metres(stops), counts, np.full(len(points), 200.0), 0.1)
    shapes = outlines(stops, areas)
    assert (shapely.get_num_geometries(shapes) == 1).all() and shapely.is_valid(shapes).all()
    assert shapely.dwithin(shapes[areas.of_place], points, 1).all()


def test_outliers_do_not_join_a_quiet_village_to_the_town_and_it_is_published_alone():
    grid = np.mgrid[:6, :6].reshape(2, -1).T * 200.0
    xy = np.vstack([grid, grid + np.array([7000, 0]), [[2800, 500], [5300, 500]]])
    areas = merge_areas(xy, np.repeat([5000, 12, 0], [36, 36, 2]), np.full(74, 200.0), 0.1)
    assert np.flatnonzero(areas.of_place == areas.of_place[36]).tolist() == [*range(36, 72), 73]
    assert areas.published.all()


def test_zones_are_merged_with_those_that_they_border():
    """The centres of the outer two are nearest, but a long zone lies between them."""
    shapes = shapely.box([0, 100, 110], 0, [100, 110, 210], [100, 3000, 100])
    zones = Layer(pd.DataFrame(index=range(3)), shapes, "EPSG:3857", 2)
    xy = positions_in_metres(zones)
    areas = merge_areas(xy, np.array([6, 100, 6]), np.ones(3), 0.1, neighbours(zones, xy))
    assert (shapely.get_num_geometries(outlines(zones, areas)) == 1).all()
