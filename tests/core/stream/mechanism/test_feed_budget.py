from fractions import Fraction

import numpy as np
import pytest

from support.statistics import assert_mean
from transit_privacy.core.privacy.noise import variance
from transit_privacy.core.stream.mechanism.feed import ALLOCATORS, Feed
from transit_privacy.core.stream.mechanism.replay import replay_counts


def window_sums(debits, window):
    running = np.cumsum([Fraction(0)] * window + list(debits))
    return running[window:] - running[:-window]


def restless(ticks, cells, seed=0):
    """Counts that are in turn empty, still and wild, so that the allocators keep changing their minds."""
    random = np.random.default_rng(seed)
    phase = np.arange(ticks)[:, None] // 150 % 3
    return np.select([phase == 1, phase == 2], [400, random.integers(0, 900, (ticks, cells))])


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_no_window_overspends_in_ten_thousand_ticks_with_gaps(allocator):
    feed = Feed(9, epsilon=0.3, window=37, allocator=allocator, estimate=False, seed=1)
    gaps = (np.random.default_rng(2).random(10_000) < 0.05) | (np.arange(10_000) % 1000 > 900)
    ticks = [feed.step(None if gap else row) for gap, row in zip(gaps, restless(10_000, 9), strict=True)]
    sums = window_sums([tick.spent for tick in ticks], 37)
    assert Fraction(15, 100) < max(sums) <= Fraction(3, 10)
    assert list(sums) == [tick.window_spent for tick in ticks]
    assert all((tick.action == "gap") == gap for tick, gap in zip(ticks, gaps, strict=True))
    assert not any(tick.spent for tick in ticks if tick.action == "gap")
    assert any(tick.action == "measured" for tick in ticks[-500:])


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("window", [20, 500])
@pytest.mark.parametrize("level", [0, 500])
def test_a_stream_no_longer_than_its_window_spends_at_most_epsilon(allocator, window, level):
    counts = np.random.default_rng(0).poisson(level, (20, 12))
    replay = replay_counts(counts, epsilon=2, window=window, allocator=allocator, seed=1)
    assert 0 < sum(replay.debits) <= 2


@pytest.mark.parametrize("allocator", ["auto", "uniform", "sample"])
@pytest.mark.parametrize("level", [0, 2, 500])
def test_event_level_spends_all_of_epsilon_at_each_tick(allocator, level):
    counts = np.random.default_rng(0).poisson(level, (30, 40))
    replay = replay_counts(counts, epsilon=0.7, window=1, allocator=allocator, seed=1)
    assert set(replay.debits) == {Fraction(7, 10)}


@pytest.mark.parametrize(("allocator", "scale"), [("uniform", 2 * 5 / 0.5), ("sample", 2 / 0.5)])
def test_the_noise_matches_the_sensitivity_over_the_debit(allocator, scale):
    counts = np.full((10, 20_000), 7)
    replay = replay_counts(counts, epsilon=0.5, window=5, sensitivity=2, allocator=allocator, estimate=False, seed=1)
    noise = (replay.released - counts)[replay.spent > 0]
    assert set(2 / replay.spent[replay.spent > 0]) == {scale}
    assert_mean(noise, 0)
    assert_mean(noise**2, variance(scale))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_saturated_feed_repeats_its_last_release_and_recovers(allocator):
    feed = Feed(12, epsilon=1, window=6, allocator=allocator, seed=1)
    counts = restless(450, 12)[300:]
    for row in counts[:20]:
        last = feed.step(row)
    feed.skip([Fraction(0)] * 6 + [Fraction(1)])
    ticks = [feed.step(row) for row in counts[20:50]]
    assert [(tick.action, tick.spent) for tick in ticks[:5]] == [("saturated", 0)] * 5
    assert all(tick.cells.values is last.cells.values and tick.cells.shown is last.cells.shown for tick in ticks[:5])
    assert (ticks[4].cells.margins > last.cells.margins).all()
    assert ticks[5].spent > 0
    assert "measured" in [tick.action for tick in ticks[5:]]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_earlier_run_shares_the_window(allocator):
    earlier = [(tick, Fraction(1, 8)) for tick in range(-8, 0)]
    feed = Feed(12, epsilon=1, window=8, allocator=allocator, earlier=earlier, seed=1)
    ticks = [feed.step(row) for row in restless(340, 12)[300:]]
    assert max(window_sums([amount for _, amount in earlier] + [tick.spent for tick in ticks], 8)) <= 1
    assert "measured" in [tick.action for tick in ticks]


def jumps_at(*ticks, length):
    return 10**6 * np.searchsorted(ticks, np.arange(length), "right")[:, None] + np.zeros(2000, int)


def publications(allocator, counts, window):
    """What each tick spent beyond its test. Between jumps, 2,000 cells leave the test no room for chance."""
    replay = replay_counts(counts, epsilon=1, window=window, allocator=allocator, estimate=False, seed=1)
    return [debit - Fraction(1, 2 * window) for debit in replay.debits]


def test_distribution_halves_what_is_left_and_takes_back_what_leaves_the_window():
    spent = publications("distribution", jumps_at(1, 2, 3, 4, length=5), window=3)
    assert spent == [0, Fraction(1, 4), Fraction(1, 8), Fraction(1, 16), Fraction(5, 32)]


def test_absorption_takes_the_skipped_shares_and_then_sits_out():
    spent = publications("absorption", jumps_at(2, 3, 4, 5, 6, length=7), window=4)
    assert spent == [0, 0, Fraction(3, 8), 0, 0, Fraction(1, 8), Fraction(1, 8)]


def test_absorption_takes_at_most_a_window_of_shares():
    spent = publications("absorption", jumps_at(9, 10, 11, 12, 13, length=14), window=4)
    assert spent == [0] * 9 + [Fraction(1, 2), 0, 0, 0, Fraction(1, 8)]
