"""Shares out the land around points among their groups. Positions are in metres.

The land is the ground between neighbouring points, with a margin and a straight rim. Each point has the part that is
nearer to it than to any other. A group whose points are joined by `direct_links` gets one polygon.
"""

from collections.abc import Callable

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import cKDTree

from ..progress import Progress
from .neighbours import direct_links, distinct_points, lengths, spacing, triangles
from .projection import centres

_NEIGHBOUR, _QUANTILE, _LEAST_SPACING = 4, 0.75, 100.0  # what is taken as the usual spacing of the points
# In usual spacings
_LONGEST_SIDE = 4.0  # of a triangle of points that is land
_MARGIN, _STRAIGHTENING = 0.6, 0.25
_NARROWEST_BAY = 2.5
_SMALLEST_LAKE = 6.0
_SHAPES_AT_ONCE = 5000
_SLACK = np.array([-1, -1, 1, 1])
_SQUARE = {"cap_style": "square", "join_style": "mitre", "mitre_limit": 1.5}


def land_around(xy: np.ndarray, labels: np.ndarray, count: int, progress: Progress) -> np.ndarray:
    """A multipolygon for each of `count` labels, or None. Points on the same metre share their land."""
    points, which = distinct_points(xy)
    labels, which = np.divmod(np.unique(labels.astype(np.int64) * len(points) + which), len(points))
    usual = max(float(np.quantile(spacing(points, _NEIGHBOUR), _QUANTILE)), _LEAST_SPACING)
    land = _land(points, labels, which, usual)
    progress(0.3)
    cells = _voronoi_cells(points, shapely.envelope(land))
    shapes = unions(cells[which], labels, count, shapely.coverage_union_all, progress.part(0.5, 0.8))
    shapely.prepare(land)
    on_rim = np.flatnonzero(~shapely.contains(land, shapes) & ~shapely.is_missing(shapes))
    near = np.array([shapely.clip_by_rect(land, *box) for box in shapely.bounds(shapes[on_rim]) + _SLACK], object)
    shapes[on_rim] = shapely.intersection(shapely.make_valid(shapes[on_rim]), shapely.make_valid(near))
    progress(0.9)
    # A cell on the rim can reach across a bay. What it gets on the other side holds no point.
    parts, owner = polygons_of(shapes)
    point, part = shapely.STRtree(parts).query(shapely.points(points[which]), "intersects")
    held = np.unique(part[owner[part] == labels[point]])
    return multipolygons(parts[held], owner[held], count)


def _land(points: np.ndarray, labels: np.ndarray, which: np.ndarray, usual: float) -> shapely.Geometry:
    mesh, size = triangles(points), len(points)
    corners = points[mesh] @ [1, 1j]
    sides = corners - np.roll(corners, 1, axis=1)
    flat = (sides[:, 0] * sides[:, 1].conjugate()).imag == 0
    small = mesh[(np.abs(sides).max(axis=1) <= _LONGEST_SIDE * usual) & ~flat]
    # The sides that only one small triangle has are the rim of the ground.
    one, other = small.ravel(), np.roll(small, 1, axis=1).ravel()
    keys, times = np.unique(np.minimum(one, other) * size + np.maximum(one, other), return_counts=True)
    rim = np.column_stack(np.divmod(keys[times == 1], size))
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(shapely.linestrings(points[rim]))]))
    inside = shapely.STRtree(faces).query(shapely.points(points[small].mean(axis=1)), "within")[1]

    # Outside it, the shortest links that keep each group together are land too.
    links = direct_links(points, mesh)
    member = sparse.coo_matrix((np.ones(len(which)), (which, labels))).tocsr()
    links = links[member[links[:, 0]].multiply(member[links[:, 1]]).getnnz(axis=1) > 0]
    tree = minimum_spanning_tree(sparse.coo_matrix((lengths(points, links), tuple(links.T)), (size, size)))
    links = np.sort(np.column_stack(tree.nonzero()).astype(np.int64), axis=1)
    bridges = links[~np.isin(links @ [size, 1], keys)]
    lone = np.setdiff1d(np.arange(size), small)

    ground = [*faces[np.unique(inside)], *shapely.linestrings(points[bridges]), *shapely.points(points[lone])]
    margin, bay = _MARGIN * usual, _NARROWEST_BAY * usual / 2
    least = shapely.union_all(shapely.buffer(ground, margin, **_SQUARE))
    closed = shapely.buffer(shapely.buffer(least, bay, **_SQUARE), -bay, **_SQUARE)
    land = shapely.buffer(shapely.union(least, closed), 1, **_SQUARE)  # a metre closes the cracks between the two
    lakes = shapely.polygons(shapely.get_rings(shapely.get_parts(land)))
    land = shapely.union_all([land, *lakes[shapely.area(lakes) < (_SMALLEST_LAKE * usual) ** 2]])
    return shapely.simplify(land, _STRAIGHTENING * usual)


def _voronoi_cells(points: np.ndarray, frame: shapely.Geometry) -> np.ndarray:
    """In the order of the points."""
    if len(points) == 1:
        return np.array([frame], object)
    unordered = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=frame))
    unordered = unordered[shapely.area(unordered) > 0]
    cells = np.full(len(points), None, object)
    cells[cKDTree(points).query(centres(unordered))[1]] = unordered
    return cells


def unions(
    shapes: np.ndarray, labels: np.ndarray, count: int, union: Callable[..., np.ndarray], progress: Progress
) -> np.ndarray:
    """The `union` of each label's shapes, or None. Labels with equally many shapes are joined in one call."""
    joined, sizes = np.full(count, None, object), np.bincount(labels, minlength=count)
    shapes, starts, done = shapes[np.argsort(labels, kind="stable")], np.cumsum(sizes) - sizes, 0
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for some in np.array_split(alike, min(len(alike), len(alike) * size // _SHAPES_AT_ONCE + 1)):
            progress(done / len(shapes))
            rows = shapes[starts[some, None] + np.arange(size)]
            joined[some], done = rows[:, 0] if size == 1 else union(rows, axis=1), done + rows.size
    return joined


def polygons_of(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The single polygons in these shapes, and the shape that each is from."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    parts, part = shapely.get_parts(parts, return_index=True)
    solid = shapely.area(parts) > 0
    return parts[solid], owner[part[solid]]


def multipolygons(parts: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    shapes = np.full(count, None, object)
    if len(parts):
        shapely.multipolygons(parts, indices=owner, out=shapes)
    return shapes
