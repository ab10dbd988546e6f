"""Runs releases on neighbouring inputs, and bounds the privacy loss from what comes out."""

import numpy as np
import pytest

from support.statistics import proven_loss
from support.taps import counts, release, stop_list, taps_at
from transit_privacy.core.privacy import capping, riders
from transit_privacy.core.privacy.batches import LocalBatches
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.privacy.noise import Noise
from transit_privacy.core.taps.records import Batch

EPSILON = 1


def halve_noise(monkeypatch):
    honest = Noise.laplace
    monkeypatch.setattr(Noise, "laplace", lambda self, scale, size: honest(self, scale / 2, size))


def drop_cap(monkeypatch):
    monkeypatch.setattr(riders, "allowances", lambda sizes, bounds: (capping.SHARES * sizes, 0 * sizes))


def unbounded_overflow(monkeypatch):
    def allowances(sizes, bounds):
        kept = capping.allowances(sizes, bounds)[0]
        return kept, capping.SHARES * sizes - kept

    monkeypatch.setattr(riders, "allowances", allowances)


def true_largest_as_outer_cap(monkeypatch):
    monkeypatch.setattr(capping, "private_ceiling", lambda sizes, *_: max(sizes, default=1))


def measure(sizes, noise):
    """Every trip goes from the first stop to the second."""
    first = np.zeros(sum(sizes), np.int8)
    meter = Meter(EPSILON)
    meter._noise = noise
    keys, columns = np.arange(len(sizes), dtype=np.uint64), {"origin": first, "destination": first + 1}
    held = riders.Riders(LocalBatches([Batch(np.array(sizes, np.int64), keys, columns)]), meter, None, 6)
    ends, part = [riders.Lookup(np.arange(3), (side,)) for side in ("origin", "destination")], meter.remaining / 3
    table = held.table("ends", ends, 3, part)
    return held.bounds, table, held.difference("sides", *ends, 3, part), held.large_pairs("pairs", *ends, 3, part)


def largest_loss(one, other):
    """Over the events that one of several statistics lies above one of its quantiles."""
    pooled = np.vstack([one, other])
    levels = np.quantile(pooled, [0.05, 0.25, 0.45, 0.75, 0.95], axis=0)
    return max(proven_loss(a, b) for row in levels for a, b in zip((one > row).T, (other > row).T, strict=True))


def loss_of_measurements(without, rider, runs):
    """Everything that is published is computed from these measurements."""
    noise = Noise(1)

    def statistics(sizes):
        bounds, table, difference, pairs = measure(sizes, noise)
        kept = table.values[:2].sum()
        return (
            bounds.cap,
            bounds.outer_cap,
            bounds.capped,
            kept,
            table.overflow.values.sum(),
            difference,
            pairs.values.sum(),
        )

    return largest_loss(*(np.array([statistics(s) for _ in range(runs)]) for s in (without, [*without, rider])))


@pytest.mark.parametrize(("without", "rider"), [([], 1), ([2] * 3000, 30_000)], ids=["no taps or one", "busy rider"])
def test_repeated_runs_stay_within_epsilon(without, rider):
    assert loss_of_measurements(without, rider, 200) <= EPSILON


@pytest.mark.parametrize("bug", [drop_cap, unbounded_overflow, true_largest_as_outer_cap])
def test_repeated_runs_catch_a_planted_bug(monkeypatch, bug):
    bug(monkeypatch)
    assert loss_of_measurements([2] * 3000, 30_000, 90) > EPSILON


def loss_of_published_counts(trips):
    """Many trials in one whole release: alternate stops have one more rider, and each has noise of its own."""
    stops, others = 8000, 12
    card = np.repeat(np.arange(stops * others // 2), 2)
    extra = np.repeat(np.arange(0, stops, 2), trips)
    taps = taps_at(np.append(card, len(card) + extra), np.append(card % stops, extra))
    published = counts(release(taps, stop_list(stops), epsilon=EPSILON, max_trips=2, target_error=None, seed=2))
    return largest_loss(published[::2, None], published[1::2, None])


@pytest.mark.parametrize(("trips", "least"), [(1, 0.1), (2, 0.5), (60, 0.1)])
def test_published_counts_stay_within_epsilon(trips, least):
    assert least * EPSILON < loss_of_published_counts(trips) <= EPSILON


@pytest.mark.parametrize(("bug", "trips"), [(halve_noise, 2), (drop_cap, 60)])
def test_published_counts_catch_a_planted_bug(monkeypatch, bug, trips):
    bug(monkeypatch)
    assert loss_of_published_counts(trips) > EPSILON
