import numpy as np
import pyproj
import pytest
import shapely
from pyproj import Geod

from transit_privacy.core.geo import projection
from transit_privacy.core.geo.flows import flow_lines
from transit_privacy.core.geo.projection import WGS84, reproject, transform
from transit_privacy.core.geo.snapping import Snapper


def _by_brute_force(snapper, points, reach):
    distances = shapely.distance(shapely.points(transform(points, WGS84, snapper.crs))[:, None], snapper.shapes)
    distances = np.nan_to_num(distances, nan=np.inf)
    nearest = (distances <= distances.min(axis=1, keepdims=True) + 1e-9).argmax(axis=1)
    return np.where(distances.min(axis=1) <= reach, nearest, -1)


@pytest.mark.parametrize("seed", range(6))
def test_the_nearest_shape_is_found_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    walks = rng.random((150, 1, 2)) * 0.02 + rng.normal(0, rng.choice([1e-4, 2e-3]), (150, 4, 2)).cumsum(axis=1)
    lines = shapely.linestrings(walks + np.array([10, 50]))
    lines[:10] = shapely.multilinestrings(lines[:20].reshape(10, 2))
    lines[10:13] = None, shapely.Point(10.01, 50.01), lines[0]
    snapper, points = Snapper(lines, WGS84, 50), rng.random((3000, 2)) * 0.02 + (10, 50)
    assert (snapper.cells(points, WGS84) == _by_brute_force(snapper, points, 50)).all()


@pytest.mark.parametrize(("longitude", "latitude"), [(23.7, 38), (19, 70), (179.9995, -17), (-70, -54)])
@pytest.mark.parametrize("crs", [WGS84, "EPSG:3857"])
def test_distances_are_true_metres_anywhere(longitude, latitude, crs):
    def moved(azimuth, metres):
        return Geod(ellps="WGS84").fwd(longitude, latitude, azimuth, metres)[:2]

    road = np.array([shapely.LineString([moved(0, 300), moved(180, 300)]), shapely.Point(moved(90, 900))])
    snapper = Snapper(reproject(road, WGS84, crs), crs, 100)
    points = np.array([moved(90, 99), moved(90, 101), moved(270, 99), moved(90, 950), (0, 0), (np.nan, np.nan)])
    assert snapper.cells(points, WGS84).tolist() == [0, -1, 0, 1, -1, -1]


def test_a_position_gets_one_polygon_even_where_they_overlap():
    zones = np.array([shapely.box(1, 1, 1.02, 1.02), shapely.box(1.01, 1, 1.03, 1.02)])
    points = np.array([(1.015, 1.01), (1.025, 1.01), (1.0302, 1.01), (1.04, 1.01)])
    assert Snapper(zones, WGS84, 50).cells(points, WGS84).tolist() == [0, 1, 1, -1]
    assert Snapper(zones, WGS84, 0).cells(points, WGS84).tolist() == [0, 1, -1, -1]


def test_flows_part_ways_and_cross_the_antimeridian():
    ends = np.array([(179.9, 0), (-179.9, 0), (np.nan, 0)])
    east, west, unknown = flow_lines(ends, ends[[1, 0, 0]], WGS84)
    assert east.length < 0.3
    assert east.centroid.y < 0 < west.centroid.y
    assert unknown is None


def test_no_datum_grid_is_downloaded_even_where_proj_is_set_to():
    before = pyproj.network.is_network_enabled()
    pyproj.network.set_network_enabled(True)
    try:
        assert not projection._with_pyproj(lambda module: module.Transformer.from_crs(WGS84, 3857).is_network_enabled)
        assert pyproj.network.is_network_enabled()
    finally:
        pyproj.network.set_network_enabled(before)


@pytest.mark.parametrize("reach", [5, 300, 20_000])
def test_crowded_and_far_flung_shapes_are_found_as_by_brute_force(reach):
    rng = np.random.default_rng(reach)
    stops = shapely.points(np.r_[rng.normal(0, 5e-5, (400, 2)), rng.normal(0, 0.05, (100, 2))] + (10, 50))
    level, upright = shapely.linestrings([[(9, 50.01), (11, 50.01)], [(10, 49), (10, 51)]])
    snapper = Snapper(np.r_[stops, stops[:5], [level, upright]], WGS84, reach)
    points = rng.normal(0, 1, (2000, 2)) * rng.choice([1e-4, 1e-2, 0.3], (2000, 1)) + (10, 50)
    expected = _by_brute_force(snapper, points, reach)
    assert (snapper.cells(points, WGS84) == expected).all()
    assert len(np.unique(expected)) > 100


@pytest.mark.parametrize("latitude", [0, 45, 70])
def test_the_quick_projection_is_the_same_nearby_and_puts_no_far_place_there(latitude):
    shapes = shapely.points([(10, latitude)])
    crs = projection.metric_crs(shapes, WGS84)
    quick = projection.quick_crs(crs, reproject(shapes, WGS84, crs))
    nearby = transform(np.random.default_rng(0).uniform(-2e5, 2e5, (1000, 2)), crs, WGS84)
    assert np.abs(transform(nearby, WGS84, quick) - transform(nearby, WGS84, crs)).max() < 0.01
    world = np.mgrid[-180:180:0.5, -90:90:0.5].reshape(2, -1).T
    here, truly = (np.hypot(*transform(world, WGS84, one).T) for one in (quick, crs))
    assert truly[here < 3e5].max() < 3.01e5
    assert projection.quick_crs(crs, shapely.points([(3e5, 0)])) == crs


def test_shapes_inside_a_collection_are_snapped_to_as_they_are():
    lines = shapely.MultiLineString([[(1, 1), (1.001, 1)], [(1.009, 1), (1.01, 1)]])
    shapes = np.array([shapely.GeometryCollection([shape]) for shape in (lines, shapely.box(1, 1.01, 1.01, 1.02))])
    points = np.array([(1.0005, 1.0001), (1.005, 1), (1.005, 1.0098), (1.005, 1.015)])
    assert Snapper(shapes, WGS84, 50).cells(points, WGS84).tolist() == [0, -1, 1, 1]
