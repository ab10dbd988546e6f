from fractions import Fraction

import numpy as np
import pytest

from support.statistics import assert_fits
from transit_privacy.core.privacy.capping import SHARES, Bounds, allowances, choose_bounds, deal, histogram
from transit_privacy.core.privacy.meter import Meter


@pytest.mark.parametrize(("cap", "outer_cap"), [(1, 4), (1, 4000), (5, 48), (7, 30), (40, 160), (100_000, 400_000)])
def test_no_rider_adds_more_than_the_bounds_allow(cap, outer_cap):
    sizes = np.append(np.arange(1, 5000), 500_000_000)
    kept, overflow = allowances(sizes, Bounds(cap, outer_cap, 1, Fraction(0)))
    assert min(kept.min(), overflow.min()) >= 0
    assert (kept * outer_cap + overflow * cap <= SHARES * cap * outer_cap).all()
    assert (kept + overflow == SHARES * np.minimum(sizes, outer_cap)).all()
    assert not overflow[sizes <= cap].any()


def test_shares_are_dealt_in_full_and_evenly():
    rng = np.random.default_rng(0)
    sizes, shares = rng.integers(1, 200, 500), rng.integers(0, 900, 500)
    dealt, first = deal(shares, sizes, np.arange(500, dtype=np.uint64), np.uint64(0)), np.cumsum(sizes) - sizes
    assert (np.add.reduceat(dealt, first) == shares).all()
    assert (np.maximum.reduceat(dealt, first) - np.minimum.reduceat(dealt, first) <= 1).all()


def test_early_and_late_trips_are_as_likely_to_be_kept():
    dealt = deal(np.full(20_000, 3), np.full(20_000, 7), np.arange(20_000, dtype=np.uint64), np.uint64(1))
    assert_fits(dealt.reshape(-1, 7).sum(axis=0), np.full(7, 1 / 7))


def test_a_riders_shares_follow_the_salt_and_no_other_rider():
    keys, shares, sizes = np.arange(300, dtype=np.uint64), np.full(300, 3), np.full(300, 7)
    whole, other_salt = (deal(shares, sizes, keys, np.uint64(salt)).reshape(-1, 7) for salt in (5, 2**40))
    some = np.arange(299, 0, -3)
    assert (deal(shares[some], sizes[some], keys[some], np.uint64(5)).reshape(-1, 7) == whole[some]).all()
    assert (whole != other_salt).any()


def test_the_cap_fits_commuters_and_ignores_a_few_outliers():
    sizes = np.repeat([1, 40, 5000], [20_000, 20_000, 3])
    bounds = choose_bounds(histogram(sizes), None, 1000, Meter(1, seed=2))
    assert bounds.cap == 40
    assert 160 <= bounds.outer_cap < 5000


@pytest.mark.parametrize("riders", [2, 300, 100_000])
@pytest.mark.parametrize("epsilon", [Fraction(1, 10), Fraction(1), Fraction(50)])
def test_choosing_takes_a_small_part_of_epsilon_unless_riders_are_few(riders, epsilon):
    bounds = choose_bounds(histogram(np.full(riders, 3)), None, 400, Meter(epsilon, seed=3))
    assert Fraction(4, 100) <= bounds.epsilon / epsilon <= Fraction(21 if riders * epsilon > 1000 else 38, 100)
    assert np.isfinite(bounds.uncounted) == (riders * epsilon >= 200)


def test_many_visitors_do_not_push_the_cap_far_under_the_regulars():
    sizes = np.repeat([1, 60], [20_000, 2000])
    assert choose_bounds(histogram(sizes), None, 4000, Meter(1, seed=0)).cap >= 5
