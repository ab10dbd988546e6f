"""Two audits on neighbouring streams. Each must pass the real code and catch the planted bugs.

Without HOLD, a person adds 1 to a cell in each of w ticks. With HOLD, removing their fixes lets an older one be
held instead, so 1 moves from one cell to another in each of w + h ticks.
"""

from copy import deepcopy
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from support import streams
from support.statistics import proven_loss
from transit_privacy.core.network.graph import Network
from transit_privacy.core.privacy.accountant import Accountant
from transit_privacy.core.privacy.noise import Noise
from transit_privacy.core.privacy.pools import Pools
from transit_privacy.core.stream.mechanism.feed import ALLOCATORS, Feed

EPSILON, WINDOW, TICKS = 1, 2, 36


def feed_for(cells, allocator, hold, **options):
    return Feed(
        cells,
        epsilon=EPSILON,
        window=WINDOW + hold,
        sensitivity=2 if hold else 1,
        allocator=allocator,
        horizon=TICKS,
        seed=3,
        **options,
    )


def halve_the_noise(patch):
    laplace = Noise.laplace
    patch.setattr(Noise, "laplace", lambda self, scale, size: laplace(self, scale / 2, size))


def overlap_the_pools(patch):
    """A pool of the cells keeps its ticks after their release."""
    release = Pools.release

    def leaky(pools, pool, groups=None):
        kept = deepcopy(pools._pools[pool])
        measurement = release(pools, pool, groups)
        if groups is None:
            pools._pools[pool] = kept
        return measurement

    patch.setattr(Pools, "release", leaky)


def empirical_loss(patch, allocator, hold, lanes=10_000):
    """A lower bound on the loss, from the noisy counts of many pairs of cells: half of them have the person.

    Each pair's noise is its own, so each is one trial. The attacker's score is the likelihood ratio.
    """
    measurements, release = [], Pools.release
    patch.setattr(Pools, "release", lambda *args: measurements.append(release(*args)) or measurements[-1])
    without = np.tile([0, 1], (TICKS, 1))
    if allocator in ("distribution", "absorption"):  # they publish only when the stream moves
        without += 1000 * np.arange(TICKS)[:, None]
    present = without.copy()
    present[12 : 12 + WINDOW + hold] += [1, -1 if hold else 0]
    feed = feed_for(4 * lanes, allocator, hold, estimate=False)
    for pair in zip(without, present, strict=True):
        feed.step(np.repeat(pair, lanes, axis=0).ravel())
    score = np.zeros(2 * lanes)
    for measurement in measurements:
        if measurement.groups is None:
            noisy, ticks = measurement.values.reshape(-1, 2), slice(measurement.start, measurement.end + 1)
            gap = np.abs(noisy - without[ticks].sum(0)) - np.abs(noisy - present[ticks].sum(0))
            score += gap.sum(1) / measurement.scale
    cuts = np.quantile(score, [0.5, 0.8, 0.95]) - 1e-9
    return max(proven_loss(score[:lanes] >= cut, score[lanes:] >= cut) for cut in cuts)


def exact_loss(patch, allocator, hold, level, start):
    """The loss of one whole run: zone totals, private tests and every decision included.

    The neighbouring stream is replayed with whatever noise gives the same noisy numbers. Its output must then be
    the same, and the two runs' probabilities differ by at most exp(sum of |change in noise| / scale).
    """
    random = np.random.default_rng(start)
    cells = 64
    centres = np.indices((8, 8)).reshape(2, -1).T * 1000.0
    present = random.poisson(level * (1 + np.arange(TICKS)[:, None] / 9), (TICKS, cells))
    without = present.copy()
    for tick in range(start, start + WINDOW + hold):
        present[tick, 5] += 1
        without[tick, 60] += bool(hold)

    draws, outputs, laplace = [], [], Noise.laplace

    def run(counts, noise, wrap):
        with patch.context() as inner:
            inner.setattr(Noise, "laplace", noise)
            inner.setattr(Pools, "release", wrap(Pools.release))
            inner.setattr(Pools, "distance", wrap(Pools.distance))
            feed = feed_for(cells, allocator, hold, centres=centres, estimate=allocator == "auto")
            ticks = [feed.step(row) for row in counts]
        return [(t.action, t.spent, *(a.tolist() for e in (t.cells, t.zones) for a in vars(e).values())) for t in ticks]

    def recorded(method):
        return lambda *args: outputs.append(method(*args)) or outputs[-1]

    def drawn(self, scale, size):
        draws.append(laplace(self, scale, size))
        return draws[-1]

    first = run(present, drawn, recorded)
    changes = []

    def forced(method):
        def call(*args):
            ours, theirs = method(*args), outputs.pop(0)
            changes.append(np.abs(getattr(ours, "values", ours) - getattr(theirs, "values", theirs)).sum())
            return replace(ours, values=theirs.values) if hasattr(ours, "values") else theirs

        return call

    scales = []
    with patch.context() as inner:
        inner.setattr(Noise, "_laplace", lambda self, scale, size: scales.append(scale) or draws.pop(0))
        assert run(without, laplace, forced) == first
    return sum(int(change) / scale for change, scale in zip(changes, scales, strict=True))


def worst_exact_loss(patch, allocator, hold):
    return max(exact_loss(patch, allocator, hold, level, start) for level in (1, 300) for start in (0, 16))


@pytest.mark.parametrize("hold", [0, 1])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_the_loss_stays_within_epsilon(monkeypatch, allocator, hold):
    assert EPSILON / 2 < worst_exact_loss(monkeypatch, allocator, hold) <= EPSILON
    assert 0 < empirical_loss(monkeypatch, allocator, hold) <= EPSILON


@pytest.mark.parametrize("hold", [0, 1])
@pytest.mark.parametrize("bug", [halve_the_noise, overlap_the_pools])
@pytest.mark.parametrize("allocator", ["auto", "uniform", "sample"])
def test_the_empirical_audit_catches_a_planted_bug(monkeypatch, allocator, bug, hold):
    bug(monkeypatch)
    assert empirical_loss(monkeypatch, allocator, hold, lanes=30_000) > EPSILON


@pytest.mark.parametrize("bug", [halve_the_noise, overlap_the_pools])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_the_exact_audit_catches_a_planted_bug(monkeypatch, allocator, bug):
    bug(monkeypatch)
    assert exact_loss(monkeypatch, allocator, 0, 300, 0) > EPSILON


@pytest.mark.parametrize("level", [0, 1, 300])
@pytest.mark.parametrize("allocator", [*ALLOCATORS, "auto on roads"])
def test_every_draw_is_matched_by_an_earlier_debit_to_each_tick_that_it_reads(monkeypatch, allocator, level):
    unused, scales = {}, []
    debit, laplace, release, distance = Accountant.debit, Noise.laplace, Pools.release, Pools.distance

    def paid(self, request):
        granted = debit(self, request)
        unused[self.tick] = unused.get(self.tick, 0) + granted
        return granted

    def charge(first, last):
        cost = 2 / Fraction(scales.pop())
        for tick in range(first, last + 1):
            unused[tick] -= cost
            assert unused[tick] >= 0

    def released(*args):
        measurement = release(*args)
        charge(measurement.start, measurement.end)
        return measurement

    def tested(self, *args):
        value = distance(self, *args)
        charge(self.accountant.tick, self.accountant.tick)
        return value

    monkeypatch.setattr(Accountant, "debit", paid)
    monkeypatch.setattr(Noise, "laplace", lambda *args: scales.append(args[1]) or laplace(*args))
    monkeypatch.setattr(Pools, "release", released)
    monkeypatch.setattr(Pools, "distance", tested)
    if allocator in ALLOCATORS:
        feed = feed_for(200, allocator, 2, estimate=False)
    else:
        network = Network(streams.street_grid(10).geometry.to_numpy())
        feed = feed_for(200, "auto", 2, centres=network.middles)
        feed.estimator.on_roads(network)
    spent = sum(feed.step(row).spent for row in np.random.default_rng(0).poisson(level, (TICKS, 200)))
    assert not scales
    assert sum(unused.values()) < spent * 0.6  # only what is still in a pool, or was paid above its smallest debit
