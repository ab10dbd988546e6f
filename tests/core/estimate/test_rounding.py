import numpy as np
import pytest

from support.statistics import assert_mean
from transit_privacy.core.estimate.rounding import Bundles, split_whole
from transit_privacy.core.progress import SILENT
from transit_privacy.core.trips.joining import Pairs, split_pairs, whole_pairs
from transit_privacy.core.trips.slot_weights import slot_weights


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("weight", [1, 3, 1000])
def test_a_split_keeps_both_margins_whatever_the_weights(seed, weight):
    rng = np.random.default_rng(seed)
    table = rng.poisson(rng.lognormal(-1, 2, (60, 7)))
    groups = np.sort(rng.integers(0, 9, 60))
    quotas = np.array([table[groups == group].sum(axis=0) for group in range(9)])
    weights, found = rng.lognormal(0, 6, (7, 60)), np.zeros_like(table)
    bundles = Bundles(weight, rng.permutation(60)) if weight > 1 else None
    for slot, part in split_whole(table.sum(axis=1), groups, quotas, weights.__getitem__, bundles):
        found[:, slot] = part
    assert found.min() >= 0 and np.array_equal(found.sum(axis=1), table.sum(axis=1))
    assert np.array_equal([found[groups == group].sum(axis=0) for group in range(9)], quotas)


@pytest.mark.parametrize("seed", range(10))
def test_whole_pairs_keep_both_ends_and_stay_near_the_flows(seed):
    rng = np.random.default_rng(seed)
    node, true = np.append(np.arange(12), rng.integers(0, 12, 30)), rng.poisson(rng.lognormal(0, 1.5, (42, 42)))
    between = np.zeros((12, 12))
    np.add.at(between, np.ix_(node, node), true)
    pairs = whole_pairs(between, node, true.sum(axis=1), true.sum(axis=0))
    assert np.array_equal(np.bincount(pairs.origins, pairs.trips, 42), true.sum(axis=1))
    assert np.array_equal(np.bincount(pairs.destinations, pairs.trips, 42), true.sum(axis=0))
    np.subtract.at(between, (node[pairs.origins], node[pairs.destinations]), pairs.trips)
    assert not between.any()


def test_bundles_are_few_and_follow_the_weights():
    rng = np.random.default_rng(0)
    totals, groups = rng.integers(1, 30, 20_000), np.arange(20_000) // 500
    shares = rng.dirichlet(np.ones(6), len(totals)).T
    quotas = np.array([np.bincount(groups, totals * share) for share in shares]).T.astype(np.int64)
    quotas[:, 0] += np.bincount(groups, totals).astype(np.int64) - quotas.sum(axis=1)
    parts = dict(split_whole(totals, groups, quotas, shares.__getitem__, Bundles(10, rng.permutation(len(totals)))))
    assert sum(map(np.count_nonzero, parts.values())) <= np.maximum(totals // 10, 1).sum() + 2 * quotas.size
    for slot, part in parts.items():
        for some in (totals < 10, shares[slot] > 0.3):
            assert_mean((part - totals * shares[slot])[some], 0)


@pytest.mark.parametrize("weight", [1, 4])
@pytest.mark.parametrize("slots", [33, 300])
def test_many_slots_keep_their_totals_and_a_crowd_stays_with_its_pair(slots, weight):
    rng = np.random.default_rng(slots)
    true = rng.poisson(0.02, (70, 70, slots))
    true[3, 68, slots - 2] += 500
    origins, destinations = np.nonzero(true.any(axis=2))
    pairs, boardings = Pairs(origins, destinations, true.sum(axis=2)[origins, destinations]), true.sum(axis=1)
    weights = slot_weights(pairs, boardings, true.sum(axis=0), None, None, SILENT)
    rows = split_pairs(pairs, boardings, weights, Bundles(weight, rng.permutation(len(origins))), SILENT)
    found = np.zeros_like(true)
    found[origins[rows.pair], destinations[rows.pair], rows.slot] = rows.trips
    assert rows.trips.min() > 0 and (np.diff(rows.pair * slots + rows.slot) > 0).all()
    assert np.array_equal(found.sum(axis=1), boardings) and np.array_equal(found.sum(axis=2), true.sum(axis=2))
    assert found[3, 68, slots - 2] > 450
