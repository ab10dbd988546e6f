import numpy as np
import shapely

from transit_privacy.core.geo.edges import Edges


def test_points_along_lines_are_those_of_shapely():
    rng = np.random.default_rng(0)
    lines = shapely.linestrings(rng.normal(0, 50, (200, 5, 2)).cumsum(axis=1))
    lines[:20] = shapely.multilinestrings(lines[20:60].reshape(20, 2))
    lines[60] = shapely.LineString([(0, 0), (0, 0), (3, 4), (3, 4)])
    rows = rng.integers(0, len(lines), 2000)
    distances = rng.choice([0, 0.3, 0.77, 1, 1.5], len(rows)) * shapely.length(lines[rows])
    expected = shapely.get_coordinates(shapely.line_interpolate_point(lines[rows], distances))
    assert np.abs(Edges.of(lines).points_at(rows, distances) - expected).max() < 1e-6


def test_a_line_of_no_length_has_its_point_everywhere():
    edges = Edges.of(shapely.linestrings([[(0, 0), (1, 0)], [(5, 6), (5, 6)], [(7, 7), (7, 9)]]))
    assert edges.points_at(np.array([1, 1]), np.array([0, 0.5])).tolist() == [[5, 6], [5, 6]]
