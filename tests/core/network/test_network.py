import json

import numpy as np
import pandas as pd
import pytest
import shapely

from support.roads import grid, main_road_counts
from transit_privacy.core.estimate.districts import compact_districts, equal_districts
from transit_privacy.core.estimate.shrinkage import Posterior, shrink
from transit_privacy.core.network.features import features
from transit_privacy.core.network.graph import Network
from transit_privacy.core.network.joining import join_streets, runs_for
from transit_privacy.core.network.prior import estimate_counts
from transit_privacy.core.network.street_layer import street_layer
from transit_privacy.core.result import Layer


def lines(*texts):
    return shapely.from_wkt([text if "(" in text else f"LINESTRING ({text})" for text in texts])


def test_strokes_go_straight_through_junctions_whatever_the_direction_of_the_lines():
    network = Network(lines("0 0, 100 0", "200 5, 100 0", "100 0, 100 100", "100.2 -100, 100.2 0", "100 0, 170 70"))
    a, b, c, d, e = network.strokes
    assert a == b and c == d and len({a, c, e}) == 3


def test_a_name_carries_a_street_round_a_corner():
    shapes = lines("0 0, 100 0", "100 0, 200 0", "100 0, 130 100")
    strokes = Network(shapes, names=pd.Series(["High", "Mill", "High "])).strokes
    assert strokes[0] == strokes[2] != strokes[1]


def test_runs_are_long_where_traffic_is_faint_and_stop_where_the_class_changes():
    network = Network(grid(11)[:10], classes=pd.Series(["a"] * 7 + ["b"] * 3))
    assert len(set(runs_for(network, np.full(10, 5.0), 10))) == 10
    runs = runs_for(network, np.zeros(10), 10)
    assert len(set(runs[:7])) == 1 and len(set(runs[7:])) == 1 and runs[0] != runs[-1]


def test_no_feature_depends_on_the_count_of_its_own_run():
    rng = np.random.default_rng(0)
    roundabout = lines("-90 0, -60 0", "-60 0, -60 30", "-60 30, -90 30", "-90 30, -90 0")
    labels = pd.Series([*rng.choice(["a", "b", None], 2 * 7 * 6), *"aaaa"])
    network = Network(np.append(grid(7), roundabout), labels, labels)
    runs = runs_for(network, np.full(len(network), 0.005), 1)
    noisy = rng.laplace(2, 1, runs.max() + 1)
    for run in range(len(noisy)):
        tables = [features(network, runs, noisy + change * (np.arange(len(noisy)) == run)).T for change in (0, 9)]
        assert tables[0][runs == run] == pytest.approx(tables[1][runs == run], abs=1e-4)
        assert tables[0][runs != run] != pytest.approx(tables[1][runs != run], abs=1e-4)


def test_the_network_prior_beats_one_prior_for_all_and_its_streets_keep_their_margins():
    rng, network = np.random.default_rng(1), Network(grid(50))
    true = main_road_counts(50, rng)
    noisy = true + rng.laplace(0, 30, len(true))
    counts = estimate_counts(network, noisy, 30).counts
    assert np.abs(counts.mean - true).mean() < 0.5 * np.abs(shrink(noisy, 30).mean - true).mean()
    streets = join_streets(network, counts, 3, correlation=0.3)
    sums = np.bincount(streets.of_segment, true)
    assert sums[streets.published].sum() > 0.7 * true.sum()
    assert (np.abs(sums - streets.counts.mean) <= streets.counts.margin)[streets.published].mean() > 0.9


def test_large_counts_are_left_as_they_are():
    true = main_road_counts(12, np.random.default_rng(2)) * 1e4 + 1e3
    counts = estimate_counts(Network(grid(12)), true, 1).counts
    assert counts.mean == pytest.approx(true, abs=1) and counts.sd == pytest.approx(2**0.5, abs=0.1)


def test_a_quiet_stretch_is_not_joined_to_a_busy_street():
    counts = Posterior(np.array([20.0, 20, 20, 20, 1, 1]), np.full(6, 8.0))
    streets = join_streets(Network(grid(7)[:6]), counts, 3, correlation=0.3)
    assert streets.published[streets.of_segment].tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize(
    "shapes",
    [
        ["0 0, 10 0"],
        ["0 0, 0 0", "0 0, 50 0"],
        ["0 0, 50 0, 50 50, 0 0", "0 0, 50 0", "0 0, 50 0"],
        ["0 0, 50 0", "50 0, 25 40", "25 40, 0 0"],
        ["MULTILINESTRING ((0 0, 50 0), (90 0, 200 0))", "200 0, 300 0", "900000 0, 900100 0"],
    ],
)
def test_odd_networks_give_finite_estimates_and_a_shape_for_every_street(shapes):
    network = Network(lines(*shapes))
    estimate = estimate_counts(network, np.full(len(network), 100.0), 5)
    assert estimate.counts.mean == pytest.approx(100, abs=10)
    streets = join_streets(network, estimate.counts, 3)
    segments = Layer(pd.DataFrame({"id": [f"0{i}" for i in range(len(network))]}), network.lines, "EPSG:3857")
    layer = street_layer(segments, streets.of_segment, np.flatnonzero(streets.published))
    assert sorted(name for ids in layer.table.segment_ids for name in json.loads(ids)) == list(segments.table.id)
    assert shapely.length(layer.geometry).sum() == pytest.approx(shapely.length(network.lines).sum())


def test_districts_share_the_weight_equally():
    rng = np.random.default_rng(3)
    xy, weights = rng.normal(0, 1000, (5000, 2)), rng.exponential(1, 5000)
    assert np.bincount(equal_districts(xy, weights, 7), weights) == pytest.approx(weights.sum() / 7, rel=0.02)
    assert set(compact_districts(xy[:3], np.zeros(3), 7)) == {0, 1, 2}
