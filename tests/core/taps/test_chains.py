"""Inferring where trips ended."""

import numpy as np
import pytest

from transit_privacy.core.taps.chains import Taps, infer
from transit_privacy.core.taps.routes import Routes

HOUR = 3_600_000
LINE = np.column_stack([np.arange(10) * 1000.0, np.zeros(10)])  # stops a kilometre apart


def taps(hours, xy, route=None, stop=None, rider=None):
    time = np.round(np.array(hours) * HOUR).astype(np.int64)
    optional = (None if values is None else np.array(values) for values in (route, stop))
    return Taps(np.array(rider or [0] * len(time)), time, time // (24 * HOUR), np.array(xy, float), *optional)


@pytest.mark.parametrize(
    ("hours", "stops", "chained_to"),
    [
        ([8, 17], [0, 5], [1, 0]),
        ([8], [0], [-1]),
        ([8, 8, 17, 17], [3, 0, 3, 9], [3, 0, 1, 2]),  # whole hours hide the order of the legs
        ([8, 8.01, 17], [0, 0, 5], [2, 2, 0]),  # one card pays for two
        ([8, 8.5], [0, 3], [1, -1]),  # one journey with a transfer does not lead back
        ([17, 32], [5, 0], [1, -1]),  # the next morning
        ([17, 80], [5, 0], [-1, -1]),
        ([8, 17], [4, 4], [-1, -1]),
    ],
)
def test_trips_end_at_the_tap_that_follows(hours, stops, chained_to):
    assert infer(taps(hours, LINE[stops])).tap.tolist() == chained_to


def test_a_trip_ends_at_a_later_stop_of_its_route_within_a_walk():
    xy = np.vstack([LINE, [[6100, 300], [6000, 9000]]])
    routes = Routes.of_paths(xy, [np.arange(10), np.arange(10)[::-1]], np.array([0, 1]), 2)

    def first_end(route, stop, then):
        return infer(taps([8, 17], xy[[stop, then]], [route, -1], [stop, then]), routes).point[0]

    assert first_end(0, 2, 10) == 6
    assert first_end(1, 2, 10) == -1  # the wrong way
    assert first_end(0, 2, 11) == -1  # too far to walk
    assert first_end(0, 10, 2) == -1  # the route does not call there


def test_a_line_is_used_only_where_it_passes_both_taps():
    routes = Routes.of_points(LINE, [np.arange(10)], np.array([0]), 1)
    for start, then, point in [([0, 0], [6100, 700], 6), ([0, 5000], [6100, 700], -1), ([0, 0], [6100, 7000], -1)]:
        ends = infer(taps([8, 17], [start, then], [0, -1]), routes)
        assert (ends.tap[0], ends.point[0]) == (1, point)


@pytest.mark.parametrize("made", [Routes.of_paths, Routes.of_points])
def test_no_rider_affects_another(made):
    rng = np.random.default_rng(1)
    xy = np.vstack([rng.integers(0, 8, (29, 2)) * 500.0, [np.nan, np.nan]])
    routes = made(xy, [rng.permutation(30)[:15] for _ in range(6)], np.arange(6) // 2, 4)
    rider, hours, stop, route = (rng.integers(0, top, 400) for top in (60, 12, 30, 5))

    def ends(rows):
        stops = stop[rows] if made == Routes.of_paths else None
        found = infer(taps(hours[rows] * 4, xy[stop[rows]], route[rows] - 1, stops, list(rider[rows])), routes)
        return np.column_stack([np.append(rows, -1)[found.tap], found.point])

    together = ends(np.arange(400))
    assert (together >= 0).any(axis=0).all()
    for one in np.unique(rider):
        assert np.array_equal(ends(np.flatnonzero(rider == one)), together[rider == one])


def test_no_taps():
    assert not len(infer(taps([], np.zeros((0, 2)))).tap)
