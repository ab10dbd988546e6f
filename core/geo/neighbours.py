"""Which places are neighbours. Positions are in metres."""

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, cKDTree

_GAP, _FAR = 5.0, 20.0  # lengths of a link, in the spacing of the places around its ends
_AROUND = 9  # the places whose median spacing that is
_FEW = 4  # so many places beyond a gap are no settlement of their own
_RIGHT_ANGLE = 1e-4  # the largest cosine that counts as one


def distinct_points(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different positions, to a metre, and the one that each point has."""
    positions, which = np.unique(np.round(xy[:, 0]) + 1j * np.round(xy[:, 1]), return_inverse=True)
    return np.column_stack([positions.real, positions.imag]), which


def triangles(points: np.ndarray) -> np.ndarray:
    """The Delaunay triangulation [triangle, 3] of distinct points. They may lie on one line."""
    if len(points) < 4:
        return np.resize(np.arange(len(points), dtype=np.int64), (len(points) // 2, 3))
    return np.asarray(Delaunay(points - points.mean(axis=0), qhull_options="QJ").simplices, np.int64)


def spacing(points: np.ndarray, nearest: int) -> np.ndarray:
    """The distance from each point to its `nearest`-th neighbour, or to its last if it has fewer."""
    return np.asarray(cKDTree(points).query(points, [min(nearest + 1, len(points))])[0][:, 0])


def lengths(points: np.ndarray, links: np.ndarray) -> np.ndarray:
    return np.asarray(np.hypot(*(points[links[:, 0]] - points[links[:, 1]]).T))


def direct_links(points: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """[link, 2]: the edges of `mesh` that pass no other point (Gabriel's graph), and that cross no gap.

    Such a link stays on the land that is nearest to one of its two ends.
    """
    one, other, third = (np.roll(mesh, turn, axis=1).ravel() for turn in range(3))
    places = points[:, 0] + 1j * points[:, 1]
    sides = (places[one] - places[third]) * (places[other] - places[third]).conjugate()
    keys = np.minimum(one, other) * len(points) + np.maximum(one, other)
    passes = (sides.real < _RIGHT_ANGLE * np.abs(sides)) | (one == other)
    links = np.column_stack(np.divmod(np.setdiff1d(keys, keys[passes]), len(points)))
    return _without_gaps(points, links)


def _without_gaps(points: np.ndarray, links: np.ndarray) -> np.ndarray:
    """A few outlying points keep their shortest link to the others. So they never join two settlements together."""
    around = cKDTree(points).query(points, np.arange(min(_AROUND, len(points))) + 1)[1]
    length = lengths(points, links)
    stretch = length / np.median(spacing(points, 3)[around], axis=1)[links].max(axis=1)
    kept = stretch <= _GAP
    while True:
        island = _islands(links[kept], len(points))
        gaps = np.flatnonzero((island[links[:, 0]] != island[links[:, 1]]) & (stretch <= _FAR))
        gaps = gaps[np.argsort(length[gaps], kind="stable")]
        ends, first = np.unique(island[links[gaps]], return_index=True)
        shortest = gaps[first[np.bincount(island)[ends] <= _FEW] // 2]
        if not shortest.size:
            return links[kept]
        kept[shortest] = True


def _islands(links: np.ndarray, size: int) -> np.ndarray:
    graph = sparse.coo_matrix((np.ones(len(links)), tuple(links.T)), (size, size))
    return np.asarray(connected_components(graph, directed=False)[1])


def point_links(xy: np.ndarray) -> np.ndarray:
    """The `direct_links` of points that may coincide, or have no position."""
    placed = np.flatnonzero(np.isfinite(xy).all(axis=1))
    if not placed.size:
        return np.zeros((0, 2), np.int64)
    points, which = distinct_points(xy[placed])
    first = placed[np.unique(which, return_index=True)[1]]
    twins = np.column_stack([first[which], placed])[first[which] != placed]
    return np.vstack([first[direct_links(points, triangles(points))], twins])


def polygon_links(shapes: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Polygons that share a border. Those that do not reach each other in this way are linked by their centres."""
    shapes = shapely.make_valid(shapes)
    pairs = shapely.STRtree(shapes).query(shapes, "intersects").T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    pairs = pairs[~shapely.relate_pattern(shapes[pairs[:, 0]], shapes[pairs[:, 1]], "F***0****")]
    island, near = _islands(pairs, len(shapes)), point_links(xy)
    return np.vstack([pairs, near[island[near[:, 0]] != island[near[:, 1]]]])
