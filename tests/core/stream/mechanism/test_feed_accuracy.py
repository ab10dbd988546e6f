"""Seeded checks, with room to spare, that the maps are useful and honest. The figures are the benchmark's job."""

import numpy as np
import pytest

from transit_privacy.core.stream.mechanism.feed import ALLOCATORS, Feed
from transit_privacy.core.stream.mechanism.replay import replay_counts

GRID = np.indices((50, 50)).reshape(2, -1).T
CENTRES = GRID * 200.0 + 77
MAIN_ROADS = (GRID % 17 == 8).any(1)
PEAK = 1 + 2 * np.exp(-(((np.arange(300) - 180) / 40) ** 2))[:, None]


def error(released, counts):
    return np.sqrt(np.mean((released - counts) ** 2))


def test_a_busy_city_shows_its_main_roads_and_its_peak_within_the_margins():
    counts = np.random.default_rng(0).poisson(np.where(MAIN_ROADS, 4, 0.02) * PEAK)
    replay = replay_counts(counts, epsilon=1, window=20, centres=CENTRES, seed=1)
    sample = replay_counts(counts, epsilon=1, window=20, allocator="sample", estimate=False, seed=1)
    assert error(replay.released, counts) < 0.65 * error(sample.released.clip(0), counts)
    assert replay.shown[120:, MAIN_ROADS].mean() > 0.9
    assert replay.shown[:, ~MAIN_ROADS].mean() < 0.02
    assert error(replay.released.sum(1), counts.sum(1)) < 0.05 * counts.sum(1).mean()
    holds = np.abs(replay.released - counts) <= replay.margins
    assert min(holds.mean(), holds[replay.shown].mean()) > 0.93


def test_a_few_buses_are_published_as_zones_and_never_as_streets():
    counts = np.random.default_rng(0).poisson(np.where(GRID[:, 0] < 20, 0.03, 0), (300, len(GRID)))
    feed = Feed(len(GRID), epsilon=1, window=10, centres=CENTRES, seed=1)
    ticks = [feed.step(row) for row in counts]
    assert max(tick.cells.shown.sum() for tick in ticks) <= 3
    assert ticks[-1].zone_side >= 1000
    assert 15 < ticks[-1].zones.values[ticks[-1].zones.shown].sum() < 45


def test_large_counts_that_persist_get_snapshots():
    random = np.random.default_rng(0)
    counts = random.integers(50, 200, 300) + np.cumsum(random.choice([-1, 0, 1], (240, 300), p=[0.05, 0.9, 0.05]), 0)
    replay = replay_counts(counts, epsilon=1, window=40, seed=1)
    sample = replay_counts(counts, epsilon=1, window=40, allocator="sample", estimate=False, seed=1)
    assert "pooled" not in replay.actions
    assert error(replay.released, counts) < 1.05 * error(sample.released, counts)


@pytest.mark.parametrize("allocator", ["auto", "sample"])
def test_a_few_hubs_are_not_drowned_by_the_noise_of_many_empty_cells(allocator):
    counts = np.zeros((60, 20_000), int)
    counts[:, ::5000] = 40
    replay = replay_counts(counts, epsilon=1, window=5, allocator=allocator, seed=1)
    assert np.abs(replay.released[30:, ::5000].mean() - 40) < 4
    assert replay.shown[30:, ::5000].all()


@pytest.mark.parametrize("estimate", [True, False])
@pytest.mark.parametrize("epsilon", [0.5, 8])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_empty_stream_shows_next_to_nothing(allocator, epsilon, estimate):
    options = {"centres": CENTRES, "allocator": allocator, "estimate": estimate, "seed": 1}
    replay = replay_counts(np.zeros((30, len(GRID)), int), epsilon=epsilon, window=3, **options)
    assert replay.shown.any(0).sum() <= 2


def test_margins_keep_holding_while_a_release_is_repeated():
    steps = np.random.default_rng(0).choice([-1, 0, 1], (400, 200), p=[0.1, 0.8, 0.1])
    counts = 100 + steps.cumsum(0)
    feed = Feed(200, epsilon=2, window=10, seed=1)
    last = feed.run(counts[:100])[-1].cells
    for _ in counts[100:]:
        repeated = feed.step(None).cells
    errors = np.abs(repeated.values - counts[-1])
    assert (errors <= last.margins).mean() < 0.7 and (errors <= repeated.margins).mean() > 0.9


def test_smoothing_does_not_spoil_the_hourly_means_of_counts_that_ebb_and_flow():
    random = np.random.default_rng(0)
    counts = np.round(100 + 15 * np.sin(np.arange(600)[:, None] / 100 + random.uniform(0, 7, 200)))
    auto, sample = (
        replay_counts(counts, epsilon=1, window=5, seed=1, **options).released.reshape(10, 60, -1).mean(1)
        for options in ({}, {"allocator": "sample", "estimate": False})
    )
    hours = counts.reshape(10, 60, -1).mean(1)
    assert error(auto, hours) < 1.1 * error(sample, hours)
