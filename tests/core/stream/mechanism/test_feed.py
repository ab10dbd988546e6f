import io
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from transit_privacy.core.errors import InputError
from transit_privacy.core.privacy.noise import Noise
from transit_privacy.core.stream.mechanism.feed import ALLOCATORS, Feed
from transit_privacy.core.stream.mechanism.replay import replay_counts

RANDOM = np.random.default_rng(0)
CENTRES = RANDOM.uniform(0, 9000, (250, 2))
RATES = RANDOM.lognormal(-1, 1.5, 250)
COUNTS = RANDOM.poisson(RATES * np.linspace(1, 3, 80)[:, None])


def reopened(state):
    file = io.BytesIO()
    np.savez(file, **state)
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def everything(tick):
    arrays = [*vars(tick.cells).values(), *vars(tick.zones).values(), tick.zone_of]
    return tick.index, tick.action, tick.spent, tick.window_spent, [array.tolist() for array in arrays]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_release_does_not_depend_on_later_data(allocator):
    changed = np.vstack([COUNTS[:30], COUNTS[30:45, ::-1] * 50])
    one, other = (
        replay_counts(counts, epsilon=1, window=5, centres=CENTRES, allocator=allocator, seed=1)
        for counts in (COUNTS[:60], changed)
    )
    for name in ("released", "margins", "shown", "spent"):
        assert np.array_equal(getattr(one, name)[:30], getattr(other, name)[:30], equal_nan=True)
    assert not np.array_equal(one.released[30:45], other.released[30:])


@pytest.mark.parametrize("ticks", [10, 11, 25])
def test_a_shorter_replay_is_the_start_of_a_longer_one(ticks):
    options = {"epsilon": 1, "window": 10, "centres": CENTRES, "seed": 1}
    short, long = replay_counts(COUNTS[:ticks], **options), replay_counts(COUNTS, **options)
    for name in ("released", "margins", "shown", "spent"):
        assert np.array_equal(getattr(short, name), getattr(long, name)[:ticks])


def test_a_horizon_beyond_the_window_changes_nothing_and_nor_do_batches():
    ending, endless = (Feed(250, epsilon=1, window=10, centres=CENTRES, horizon=end, seed=1) for end in (24, None))
    batches = ending.run(COUNTS[:7]) + ending.run(COUNTS[7:24])
    assert [everything(tick) for tick in batches] == [everything(endless.step(row)) for row in COUNTS[:24]]


def test_a_batch_with_a_bad_count_releases_nothing():
    feed = Feed(3, epsilon=1, window=2)
    with pytest.raises(InputError, match="cell 0 at tick 1"):
        feed.run([[1, 1, 1], [-1, 1, 1]])
    assert feed.tick == 0


@pytest.mark.parametrize("estimate", [True, False])
@pytest.mark.parametrize(("allocator", "base"), [("auto", 0), *((name, 40) for name in ALLOCATORS)])
def test_a_restored_feed_goes_on_exactly(allocator, base, estimate):
    options = {"centres": CENTRES, "sizes": RATES, "allocator": allocator, "estimate": estimate}
    feed = Feed(250, epsilon=0.7, window=6, seed=1, **options)
    for row in COUNTS[:23]:
        feed.step(row + base)
    restored = Feed.restore(reopened(feed.state()), seed=2)
    feed.meter._noise = Noise(2)
    for row in COUNTS[23:45]:
        assert everything(restored.step(row + base)) == everything(feed.step(row + base))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_without_its_cache_a_feed_keeps_its_window_and_measures_again(allocator):
    feed = Feed(250, epsilon=1, window=6, centres=CENTRES, allocator=allocator, seed=1)
    ticks = feed.run(COUNTS[:23] + 40)
    feed = Feed.restore({name: array for name, array in feed.state().items() if not name.startswith("cache/")}, seed=2)
    ticks += feed.run(COUNTS[23:] * 50 + 40)
    assert [tick.index for tick in ticks] == list(range(80))
    assert max(sum(tick.spent for tick in ticks[start : start + 6]) for start in range(80)) <= 1
    assert ticks[-1].cells.shown.any()


def test_the_state_does_not_grow():
    feed = Feed(250, epsilon=1, window=6, centres=CENTRES, seed=1)
    sizes = []
    for _ in range(3):
        for row in COUNTS:
            feed.step(row)
        sizes.append(sum(array.size for array in feed.state().values()))
    assert max(sizes) < 1.1 * min(sizes)  # the number of districts varies


def test_a_seed_marks_a_feed_for_good_and_its_state_holds_no_noise():
    seeded = Feed(250, epsilon=1, window=1, allocator="uniform", estimate=False, seed=1)
    one, other = Feed.restore(seeded.state()), Feed.restore(seeded.state())
    assert not (seeded.publishable or one.publishable)
    assert not np.array_equal(one.step(COUNTS[0]).cells.values, other.step(COUNTS[0]).cells.values)
    assert Feed.restore(Feed(3, epsilon=1, window=1).state()).publishable
    assert replay_counts(COUNTS[:2], epsilon=1, window=5).publishable


def test_skipping_crashed_ticks_charges_them_and_drops_the_open_pools():
    feed = Feed(250, epsilon=1, window=20, seed=1)
    while feed.step(COUNTS[feed.tick]).action != "pooled":
        pass
    before, tick = feed.step(None).window_spent, feed.tick
    assert any(array.any() for name, array in feed.state().items() if name.endswith("/sums"))
    feed.skip([Fraction(1, 20), Fraction(0)])
    assert not any(array.any() for name, array in feed.state().items() if name.endswith("/sums"))
    after = feed.step(None)
    assert (after.index, after.window_spent) == (tick + 2, before + Fraction(1, 20))


def test_unchanged_releases_are_the_same_objects():
    feed = Feed(250, epsilon=1, window=20, centres=CENTRES, seed=1)
    ticks = [feed.step(row) for row in COUNTS]
    assert {tick.action for tick in ticks} == {"measured", "pooled"}
    for last, tick in pairwise(ticks):
        assert (tick.cells is last.cells) == (tick.zones is last.zones) == (tick.action != "measured")
        assert (tick.zone_of is last.zone_of) == (tick.zone_side == last.zone_side)
        assert np.allclose(np.bincount(tick.zone_of, tick.cells.values), tick.zones.values)


def test_a_tick_of_zeros_gets_noise():
    tick = Feed(250, epsilon=1, window=1, allocator="uniform", estimate=False).step(np.zeros(250, int))
    assert (tick.action, tick.spent, tick.zones, tick.zone_of) == ("measured", 1, None, None)
    assert tick.cells.values.any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("epsilon", "window"), [(1e-6, 3), (0.1, 1), (1, 10**6), (5, 4), (1e6, 2)])
@pytest.mark.parametrize("level", [0, 1, 10**8])
@pytest.mark.parametrize("centres", [np.zeros((1, 2)), np.ones((30, 2)), CENTRES[:60] * [1, 0] - 5000])
def test_odd_networks_and_extreme_settings_give_finite_estimates(centres, level, epsilon, window):
    counts = np.random.default_rng(0).poisson(level, (12, len(centres)))
    options = {"centres": centres, "sizes": np.arange(len(centres)), "seed": 1}
    replay = replay_counts(counts, epsilon=epsilon, window=window, **options)
    assert np.isfinite(replay.margins).all()
    assert (replay.released >= 0).all()
    if epsilon == 1e6:
        assert np.allclose(replay.released, counts, rtol=1e-6, atol=0.01)


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, np.inf, 2.0**40])
def test_a_bad_count_is_named_and_costs_nothing(value):
    feed = Feed(3, epsilon=1, window=2)
    feed.step(np.array([0.0, 1.0, 2.0]))
    with pytest.raises(InputError, match="cell 2 at tick 1"):
        feed.step(np.array([0, 1, value]))
    assert feed.tick == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"counts": np.zeros(3)}, "ticks × cells"),
        ({"counts": [["a", "b", "c"]]}, "must be numbers"),
        ({"counts": np.zeros((2, 0))}, "number of cells"),
        ({"epsilon": np.nan}, "ε"),
        ({"window": 0}, "window"),
        ({"sensitivity": 0.5}, "sensitivity"),
        ({"allocator": "best"}, "allocator"),
        ({"centres": np.zeros((2, 2))}, "centres"),
        ({"centres": [[0, 0], [np.nan, 0], [0, 0]]}, "centre of cell 1"),
        ({"sizes": [1, 1, -1]}, "size of cell 2"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        replay_counts(**{"counts": np.zeros((2, 3)), "epsilon": 1, "window": 2, **options})
