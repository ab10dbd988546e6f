"""Neighbours differ by a path that starts and ends at any millisecond."""

from fractions import Fraction

import numpy as np
import pytest

from support.statistics import proven_loss
from transit_privacy.core.period import Period
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.batches import LocalBatches
from transit_privacy.core.privacy.ledger import Charge, Windows
from transit_privacy.core.privacy.lookups import Axis
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.privacy.paths import FixBatch, Paths, count_intervals, noisy_intervals

MINUTE, CELLS = 60_000, 400
PERIOD = Period(0, 90 * MINUTE)
BY_CELL = [Axis("cell", np.arange(CELLS), CELLS)]
STEPS = [minutes * MINUTE for minutes in (1, 2, 3, 5, 10, 15)]


def meter(length, seed=0, mid_tick=True):
    unit, windows = units.PERSON, None
    if length:
        unit, windows = units.path(length, "a path"), Windows("roads", MINUTE, mid_tick=mid_tick)
    return Meter.for_release(Charge("test", unit, Fraction(1), PERIOD, windows), seed=seed)


def batch(time, cell, person=0):
    return FixBatch(
        np.asarray(time, np.int64), np.zeros(len(time), np.uint64) + np.asarray(person, np.uint64), np.asarray(cell)
    )


def without(fixes, start, length):
    kept = (fixes.time < start) | (fixes.time > start + length) | (fixes.person != 0)
    return FixBatch(fixes.time[kept], fixes.person[kept], fixes.cell[kept])


def random_journeys(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        size = rng.choice([8, 30, 100, 1000])
        yield batch(rng.integers(0, PERIOD.end, size), rng.integers(-1, CELLS, size)), rng.integers(0, 50 * MINUTE)


def change(fixes, start, length, step, measure=lambda paths: paths.true_table(BY_CELL)):
    """How far removing a path moves a table, and the sensitivity."""
    both = [
        Paths(LocalBatches([each]), meter(length), step, MINUTE, None, CELLS)
        for each in (fixes, without(fixes, start, length))
    ]
    return np.abs(measure(both[0]) - measure(both[1])).sum(), both[0].sensitivity


@pytest.mark.parametrize(
    ("length", "step"), [(30 * MINUTE, MINUTE), (30 * MINUTE, 5 * MINUTE), (450_000, 2 * MINUTE), (1000, 15 * MINUTE)]
)
def test_the_sensitivity_is_never_passed(length, step):
    changes = [change(fixes, start, length, step) for fixes, start in random_journeys(300)]
    assert 0 < max(changes)[0] <= changes[0][1] == (-(-length // step) + 2) * step // MINUTE


@pytest.mark.parametrize("step", [1, 5, 15])
def test_the_sensitivity_is_reached(step):
    """The path hides an earlier fix, which then stands for a whole step, as the path's own last fix did."""
    times = [10_000, *range(40_000, 30 * MINUTE, MINUTE), 30 * MINUTE + 20_000, (30 + step) * MINUTE + 40_000]
    assert change(batch(times, np.arange(len(times))), 30_000, 30 * MINUTE, step * MINUTE) == (30 + 2 * step,) * 2


def test_keeping_the_excess_apart_keeps_the_sensitivity():
    """One seed gives both neighbours the same noise. Two people share three places, so either may have the most."""

    def both_parts(paths):
        table = paths.places("places", np.arange(CELLS) % 3, Fraction(1))
        return np.array([table.values, table.excess.values])

    rng, changes = np.random.default_rng(2), []
    for _ in range(100):
        fixes = batch(rng.integers(0, PERIOD.end, 900), rng.integers(0, CELLS, 900), rng.integers(0, 2, 900))
        changes.append(change(fixes, rng.integers(0, 50 * MINUTE), 30 * MINUTE, MINUTE, both_parts))
    assert 30 <= max(changes)[0] <= changes[0][1] == 32


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [([0, 1, 2], [1, 1, 1]), ([0, 5, 10], [5, 5, 5]), ([7], [5]), ([0, 1, 4, 20, 22], [1, 3, 3, 2, 2])],
)
def test_a_fix_stands_for_the_time_until_the_next_one(minutes, expected):
    fixes = batch(np.array(minutes) * MINUTE, np.arange(len(minutes)))
    paths = Paths(LocalBatches([fixes]), meter(MINUTE), 5 * MINUTE, MINUTE, None, CELLS)
    assert paths.true_table(BY_CELL)[: len(minutes)].tolist() == expected


@pytest.mark.parametrize("length", [1000, 5 * MINUTE, 30 * MINUTE, 80 * MINUTE])
def test_the_ledger_covers_the_intervals_for_a_path_of_any_length_at_any_step(length):
    most = max(
        np.abs(
            count_intervals(LocalBatches([fixes]), 0, STEPS, False)
            - count_intervals(LocalBatches([without(fixes, start, length)]), 0, STEPS, False)
        ).sum()
        for fixes, start in random_journeys(200)
    )
    assert 0 < most <= -(-length // MINUTE) + 3
    release = meter(30 * MINUTE)
    scale = noisy_intervals(LocalBatches([batch([], [])]), release, STEPS, Fraction(1)).scale
    for step in STEPS:
        debit = Fraction(1, release.charge.with_step(step).ticks_touched)
        assert (-(-length // MINUTE) + 3) / scale <= debit * meter(length).charge.with_step(step).ticks_touched


def test_a_person_is_one_interval():
    for fixes, _ in random_journeys(20):
        assert count_intervals(LocalBatches([fixes]), 0, STEPS, by_person=True).sum() <= 1


def test_neither_the_order_of_rows_nor_the_batches_change_a_table():
    rng = np.random.default_rng(1)
    time, cell, person = rng.integers(0, 50, 900) * 20_000, rng.integers(-1, CELLS, 900), rng.integers(0, 6, 900)
    parts = [rng.permutation(np.flatnonzero(person % 3 == part)) for part in range(3)]
    ways = [[batch(time, cell, person)], [batch(time[rows], cell[rows], person[rows]) for rows in parts]]
    one, other = (
        Paths(LocalBatches(way), meter(MINUTE), MINUTE, MINUTE, None, CELLS).true_table(BY_CELL) for way in ways
    )
    assert (one == other).all() and one.sum() > 80


def test_a_charge_that_forgets_the_exposed_fix_is_refused():
    with pytest.raises(ValueError, match="expose"):
        Paths(LocalBatches([batch([], [])]), meter(MINUTE, mid_tick=False), MINUTE, MINUTE, None, CELLS)


def test_audit_of_a_path_that_starts_between_ticks():
    """One minute from 0:30 has fixes in two ticks and hides one at 0:10: three counts change, each at its worst."""
    fixes, runs = batch([10_000, 40_000, 80_000], [0, 1, 2]), 12_000
    axes, events = [Axis("cell", np.arange(3), 3)], []
    for seed, each in enumerate((fixes, without(fixes, 30_000, MINUTE))):
        unit, windows = units.path(MINUTE, "a path"), Windows("roads", MINUTE, mid_tick=True)
        release = Meter.for_release(Charge("test", unit, Fraction(2 * runs), PERIOD, windows), seed=seed)
        paths = Paths(LocalBatches([each]), release, MINUTE, MINUTE, None, 3)
        noisy = np.array([paths.table("cells", axes, Fraction(2)).values for _ in range(runs)])
        events.append((noisy[:, 0] <= 0) & (noisy[:, 1] >= 1) & (noisy[:, 2] >= 1))
    assert 1.5 < proven_loss(*events) <= 2


def test_a_whole_person_adds_no_more_than_the_cap():
    fixes, noise_free = batch(np.arange(90) * MINUTE, np.arange(90)), Fraction(10**7)
    release = Meter.for_release(Charge("test", units.PERSON, 2 * noise_free, PERIOD), seed=0)
    paths = Paths(LocalBatches([fixes]), release, MINUTE, MINUTE, 20, CELLS)
    table = paths.table("cells", BY_CELL, noise_free)
    assert table.values.sum() / 20 + table.overflow.values.sum() / paths.bounds.outer_cap <= 1
    assert table.values.sum() + table.overflow.values.sum() == pytest.approx(90)
