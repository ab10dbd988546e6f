import numpy as np
import pandas as pd
import pytest
import shapely

from support.roads import grid
from transit_privacy.core.matching.matcher import Matcher
from transit_privacy.core.network.graph import Network
from transit_privacy.core.privacy.legs import SLOTS, TrackBatch

# A flyover that runs east, and the streets that pass under it every 100 metres
FLYOVER = np.array(
    [
        shapely.LineString([(0, 0), (9000, 0)]),
        *(shapely.LineString([(x, -400), (x, 400)]) for x in range(50, 9000, 100)),
    ]
)


def legs(lines, seconds, xy, error=0.0, one_way=None):
    """A row a leg. Each of the vehicles follows the same path, with errors of its own."""
    rng, vehicles = np.random.default_rng(0), 50
    xy = np.tile(xy, (vehicles, 1)) + rng.normal(0, error, (vehicles * len(xy), 2))
    cell = shapely.STRtree(lines).query_nearest(shapely.points(xy), all_matches=False)[1]
    person = np.repeat(rng.integers(0, 2**62, vehicles).astype(np.uint64), len(seconds))
    batch = TrackBatch(
        np.tile(1000 * np.asarray(seconds, np.int64), vehicles), person, np.c_[cell, 10 * xy].astype(np.int32)
    )
    matcher = Matcher(Network(lines), 50, one_way)
    found = batch.legs(0, 60_000, max(int(np.diff(seconds).max()) // 60, 1), matcher.movement)
    backward = found.columns["against"] ^ (matcher.strokes.sign[found.columns["cell"]] < 0)
    minutes = found.slots / SLOTS / vehicles
    return pd.DataFrame({"cell": found.columns["cell"], "backward": backward, "minutes": minutes, "speed": found.speed})


def along(metres):
    return np.column_stack([metres, np.zeros(len(metres))])


def under_way(rows):
    rows = rows.dropna()
    return rows.minutes.sum(), (rows.minutes * rows.speed).sum() / 60


@pytest.mark.parametrize("interval", [1, 15, 60, 120])
def test_a_vehicle_on_a_flyover_stays_on_it_at_its_speed(interval):
    """Many of its fixes are nearer to a street below."""
    seconds = np.arange(0, 361, interval)
    rows = legs(FLYOVER, seconds, along(8850 - 20 * seconds), error=8).dropna()
    minutes, km = under_way(rows)
    assert ((rows.cell == 0) & rows.backward).mean() > 0.99 and 60 * km / minutes == pytest.approx(72, rel=0.01)


def test_a_vehicle_that_waits_at_a_junction_stays_on_its_road_and_the_wait_counts():
    seconds = np.arange(0, 481, 20)
    metres = 1050 + 10 * (np.minimum(seconds, 200) + np.maximum(seconds - 300, 0))
    rows = legs(FLYOVER, seconds, along(metres), error=8)
    assert (rows.cell == 0).mean() > 0.99
    assert under_way(rows) == pytest.approx((8, 3.8), rel=0.03)


@pytest.mark.parametrize("interval", [5, 60])
def test_parking_does_not_count(interval):
    seconds = np.arange(0, 3001, interval)
    metres = 100 + 10 * (np.minimum(seconds, 300) + np.maximum(seconds - 2700, 0))
    rows = legs(FLYOVER, seconds, along(metres), error=5)
    assert under_way(rows) == pytest.approx((10, 6), rel=0.03) and rows.minutes.sum() == pytest.approx(50)


@pytest.mark.parametrize(("speed", "jump"), [(0, 400), (0, 2500), (10, 2500), (10, 6000)])
def test_a_jump_of_the_receiver_is_not_a_speed(speed, jump):
    seconds = np.arange(0, 601, 60)
    rows = legs(FLYOVER, seconds, along(100 + speed * seconds + jump * (seconds == 240)))
    assert rows.speed.dropna().to_numpy() == pytest.approx(3.6 * speed, abs=0.5) and rows.speed.isna().any()


def test_the_way_round_a_corner_is_measured_along_the_roads():
    rows = legs(grid(5, 400), [0, 60], np.array([(100, 400), (400, 700)]))
    assert rows.speed.to_numpy() == pytest.approx(36, abs=0.1) and rows.cell.nunique() == 2


def test_a_one_way_rule_picks_the_carriageway():
    """The fixes lie nearer to the carriageway that runs the other way."""
    lines = shapely.linestrings([[(0, -4), (9000, -4)], [(9000, 12), (0, 12)]])
    seconds = np.arange(0, 361, 60)
    free, ruled = (legs(lines, seconds, along(8800 - 20 * seconds), one_way=rule) for rule in (None, np.ones(2)))
    assert (free.cell == 0).all() and (ruled.cell == 1).all() and not ruled.backward.any()
