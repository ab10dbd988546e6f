"""A road layer that has each road in both directions gives the same release as one that has it once."""

import numpy as np
import pandas as pd
import pytest
import shapely

from support.roads import START, fleet, road_layer
from transit_privacy.core import FeedState, privatize_traffic, replay_trajectory_stream
from transit_privacy.core.reading import cells
from transit_privacy.core.reading.cells import Cells
from transit_privacy.core.reading.table import as_table

ROADS = road_layer(10)
FIXES = fleet(ROADS, 150, 2, 60)[0]


def with_copies(shapes):
    copies = ROADS.set_geometry(shapes, crs=ROADS.crs).assign(segment_id=ROADS.segment_id + len(ROADS))
    return pd.concat([ROADS, copies], ignore_index=True)


def release(job, roads, first=0, last=120, **options):
    start, end = (START + pd.Timedelta(minutes=minutes) for minutes in (first, last))
    return job(FIXES, "person", "time", roads, start, end, cell_id_field="segment_id", seed=1, **options)


@pytest.mark.parametrize("job", [privatize_traffic, replay_trajectory_stream])
def test_both_directions_give_the_layers_of_one(job):
    once, twice = release(job, ROADS), release(job, with_copies(ROADS.reverse()))
    for key, layer in once.layers.items():
        pd.testing.assert_frame_equal(layer.table, twice.layers[key].table)


@pytest.mark.parametrize(
    ("shapes", "repeated"),
    [
        (ROADS.geometry, True),
        (ROADS.reverse().segmentize(30).translate(0.1, 0.1), True),
        (shapely.multilinestrings(ROADS.geometry.to_numpy()[:, None]), True),
        (ROADS.translate(4, 4), False),
    ],
)
def test_a_copy_counts_with_its_road_and_a_second_carriageway_does_not(shapes, repeated):
    assert len(Cells(as_table(with_copies(shapes)), "segment_id", 50)) == len(ROADS) * (1 if repeated else 2)


def test_lines_that_cross_in_the_same_bounds_stay_apart():
    cross = shapely.linestrings([[(0, 0), (90, 90)], [(0, 90), (90, 0)]])
    roads = ROADS.iloc[:2].set_geometry(shapely.transform(cross, lambda xy: xy + ROADS.total_bounds[:2]), crs=ROADS.crs)
    assert len(Cells(as_table(roads), "segment_id", 50)) == 2


def test_a_live_feed_that_had_a_cell_for_each_direction_goes_on_within_its_window(tmp_path, monkeypatch):
    roads, state = with_copies(ROADS.reverse()), tmp_path / "state.npz"
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr(cells, "repeated_lines", lambda shapes: np.zeros(len(shapes), bool))
        first = release(replay_trajectory_stream, roads, 0, 60, state=state)
    second = release(replay_trajectory_stream, roads, 60, 120, state=state)
    budget = pd.concat([each.layers["budget"].table for each in (first, second)])
    assert budget.tick.tolist() == list(range(120)) and budget.epsilon_spent.rolling(31).sum().max() <= 1 + 1e-9
    assert FeedState.load(state).feed.cells == len(ROADS)
    assert second.layers["model"].table.vehicle_minutes.sum() > 0
