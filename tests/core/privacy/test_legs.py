"""Neighbours differ by a path that starts and ends at any millisecond."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from support.roads import grid
from support.statistics import proven_loss
from transit_privacy.core.matching.matcher import Matcher
from transit_privacy.core.network.graph import Network
from transit_privacy.core.period import Period
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.batches import LocalBatches
from transit_privacy.core.privacy.ledger import Charge, Windows
from transit_privacy.core.privacy.legs import Legs, Movement, TrackBatch, carry_over_steps
from transit_privacy.core.privacy.lookups import Lookup
from transit_privacy.core.privacy.meter import Meter

MINUTE, NETWORK = 60_000, Network(grid(12))
CELLS, PERIOD, EXACT = len(NETWORK), Period(0, 200 * MINUTE), Fraction(10**12)
MATCHER = Matcher(NETWORK, 50)
BY_CELL_AND_WAY = Lookup(np.arange(2 * CELLS).reshape(-1, 2), ("cell", "against"))


def scrambling(legs):
    """The worst matcher that keeps to the rules: any change in a window sends its leg elsewhere."""
    sums = np.append(0, np.cumsum(legs.time))
    mixed = pd.util.hash_array(sums[legs.latest + 1] - sums[legs.earliest] + 7 * legs.time[legs.start])
    return Movement((mixed % CELLS).astype(np.int64), mixed >> 20 & 1 == 1, (mixed >> 30) % 150 * 1.0)


def meter(length, step=1, seed=0, epsilon=2 * EXACT, period=PERIOD, carry_over=None):
    if not length:
        return Meter.for_release(Charge("test", units.PERSON, epsilon, period), seed=seed)
    windows = Windows(
        "roads", step * MINUTE, carry_over_steps(step) if carry_over is None else carry_over, mid_tick=True
    )
    return Meter.for_release(Charge("test", units.path(length, "a path"), epsilon, period, windows), seed=seed)


def track(time, rng, person=0):
    """A walk over the grid with halts, jumps and fixes off the roads."""
    size = len(time)
    moves = rng.normal(0, 150, (size, 2)) * rng.choice([0, 0.1, 1, 10], (size, 1), p=[0.15, 0.1, 0.7, 0.05])
    xy = (10 * (np.cumsum(moves, axis=0) % 1100)).astype(np.int32)
    places = np.column_stack([np.where(xy[:, 0] % 20, 0, -1), xy])
    people = np.zeros(size, np.uint64) + np.asarray(person, np.uint64)
    return TrackBatch(np.sort(time).astype(np.int64), people, places.astype(np.int32))


def part(fixes, rows):
    return TrackBatch(fixes.time[rows], fixes.person[rows], fixes.places[rows])


def without(fixes, start, length):
    return part(fixes, (fixes.time < start) | (fixes.time > start + length) | (fixes.person != 0))


def table(batches, match, length, step=1, blocking=None):
    legs = Legs(LocalBatches(batches), match, meter(length, step), step * MINUTE, MINUTE, None, CELLS)
    return legs.layers("layers", BY_CELL_AND_WAY, 2 * CELLS, EXACT, (30, 140), blocking).values, legs.sensitivity


@pytest.mark.parametrize("match", [scrambling, MATCHER.movement], ids=["worst", "real"])
@pytest.mark.parametrize(("length", "step"), [(30 * MINUTE, 1), (1000, 1), (100_000, 1), (450_000, 2), (MINUTE, 15)])
def test_the_sensitivity_is_never_passed(match, length, step, monkeypatch):
    monkeypatch.setattr("transit_privacy.core.privacy.noise.Noise.laplace", lambda _, scale, size: 0)
    rng, changes = np.random.default_rng(0), []
    for _ in range(60):
        fixes = track(rng.integers(0, PERIOD.end, rng.choice([20, 150, 400, 3000])), rng)
        start = rng.choice(fixes.time) - rng.choice([0, 1, length // 2, length])
        (one, most), (other, _) = (
            table([each], match, length, step) for each in (fixes, without(fixes, start, length))
        )
        changes.append(np.abs(one - other).sum())
    assert 0 < max(changes) <= most


def test_the_sensitivity_is_nearly_reached():
    """With a fix in every slot, only the leg that could span the gap is missing."""
    fixes = track(np.arange(0, PERIOD.end, 5000), np.random.default_rng(0))
    (one, most), (other, _) = (
        table([each], scrambling, 30 * MINUTE) for each in (fixes, without(fixes, 50 * MINUTE + 12_000, 30 * MINUTE))
    )
    assert most == 42 and 37 < np.abs(one - other).sum() <= most


def test_a_leg_reads_no_other_person_and_no_order_of_rows():
    rng = np.random.default_rng(1)
    fixes = track(rng.integers(0, 300, 3000) * 20_000, rng, rng.integers(0, 6, 3000))
    alone = [part(fixes, rng.permutation(np.flatnonzero(fixes.person == person))) for person in range(6)]
    together, apart = (table(batches, MATCHER.movement, MINUTE)[0] for batches in ([fixes], alone))
    assert (together == apart).all() and together[1:].sum() > 100


def test_a_whole_person_adds_no_more_than_the_cap():
    fixes = track(np.arange(91) * MINUTE, np.random.default_rng(0))
    legs = Legs(LocalBatches([fixes]), scrambling, meter(0), MINUTE, MINUTE, 20, CELLS)
    found = legs.layers("layers", BY_CELL_AND_WAY, 2 * CELLS, EXACT, (30, 140))
    assert found.values.sum() / 20 + found.overflow.values.sum() / legs.bounds.outer_cap <= 1 + 1e-9
    assert found.values.sum() + found.overflow.values.sum() == pytest.approx(90, abs=0.1)


def test_a_charge_that_forgets_the_legs_around_a_path_is_refused():
    with pytest.raises(ValueError, match="around a path"):
        Legs(LocalBatches([]), scrambling, meter(MINUTE, carry_over=0), MINUTE, MINUTE, None, CELLS)


def test_a_period_that_is_shorter_than_the_carry_over_is_debited_in_full():
    debits = meter(30 * MINUTE, epsilon=Fraction(1), period=Period(0, 20 * MINUTE)).record().charge.windows.debits
    assert sum(debit.epsilon for debit in debits) + debits[0].epsilon == 1


def test_audit_of_a_path_that_starts_between_slots():
    """The matcher puts each leg in one of two cells, by whether its window holds a fix of the path."""
    start, runs, epsilon = 10 * MINUTE + 12_000, 4000, Fraction(2)
    fixes, events = track(np.arange(0, 30 * MINUTE, 5000), np.random.default_rng(0)), []

    def telling(legs):
        seen = np.append(0, np.cumsum((legs.time >= start) & (legs.time <= start + 5 * MINUTE)))
        cell = (seen[legs.latest + 1] > seen[legs.earliest]).astype(np.int64)
        return Movement(cell, cell < 0, np.full(len(cell), np.nan))

    for seed, each in enumerate((fixes, without(fixes, start, 5 * MINUTE))):
        release = meter(5 * MINUTE, seed=seed, epsilon=runs * epsilon)
        legs = Legs(LocalBatches([each]), telling, release, MINUTE, MINUTE, None, 2)
        noisy = np.array(
            [legs.layers("", Lookup(np.arange(2), ("cell",)), 2, epsilon, ()).values[0] for _ in range(runs)]
        )
        events.append((noisy[:, 1] > 9) & (noisy[:, 0] < 21))
    assert 0.8 < proven_loss(*events) <= epsilon
