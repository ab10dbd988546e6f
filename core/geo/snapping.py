"""Finds the cell of each position: the polygon that holds it, else the nearest shape within a distance."""

from functools import cached_property

import numpy as np
import shapely

from ..errors import InputError
from .edges import EdgeGrid, Edges
from .projection import metric_crs, quick_crs, reproject, transform

_FIRST_RADIUS = 16.0  # metres; most positions lie this near to their road
_GROWTH = 4  # of the radius, from one search to the next
_MOST_RADII = 4_000_000  # in the length of all edges together; it bounds the size of a grid


class Snapper:
    """Exact, in metres whatever the CRS. A tie goes to the first shape. `shapes` may hold None."""

    def __init__(self, shapes: np.ndarray, crs: str, max_distance: float) -> None:
        self.crs = metric_crs(shapes[~shapely.is_missing(shapes)], crs)
        self.shapes = reproject(shapes, crs, self.crs)
        if not np.isfinite(shapely.get_coordinates(self.shapes)).all():
            raise InputError("Some places lie half a world from the rest. Check their coordinates and their CRS.")
        self._quick_crs = quick_crs(self.crs, self.shapes)
        self._polygons = np.flatnonzero(shapely.get_dimensions(self.shapes) == 2)
        self._polygon_tree = shapely.STRtree(self.shapes[self._polygons])
        shapely.prepare(self.shapes[self._polygons])
        self._max_distance = float(max_distance)
        self._grids: dict[float, EdgeGrid] = {}

    def cells(self, xy: np.ndarray, crs: str) -> np.ndarray:
        """For positions [n, 2], the index of each one's shape, or −1."""
        return self.cells_at(self.metres(xy, crs))

    def metres(self, xy: np.ndarray, crs: str) -> np.ndarray:
        """The positions in the coordinates of `shapes`."""
        return transform(xy, crs, self._quick_crs)

    def cells_at(self, metres: np.ndarray) -> np.ndarray:
        x, y = metres.T
        found = np.full(len(x), -1, np.int32)
        rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        if self._polygons.size:
            found[rows] = self._holding(x[rows], y[rows])
            rows = rows[found[rows] < 0]
        if self._max_distance > 0 and rows.size:
            found[rows] = self._nearest(x[rows], y[rows], max(_FIRST_RADIUS, self._edges.length / _MOST_RADII))
        return found

    def _holding(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        point, candidate = self._polygon_tree.query(shapely.points(x, y))
        polygon = self._polygons[candidate]
        inside = shapely.intersects_xy(self.shapes[polygon], x[point], y[point])
        return self._first(len(x), point[inside], polygon[inside])

    def _nearest(self, x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
        """Looks within `radius` first, and then ever further for the positions that are left."""
        if radius not in self._grids:
            self._grids[radius] = EdgeGrid(self._edges, radius)
        found, crowded = self._grids[radius].nearest(x, y, min(radius, self._max_distance))
        if radius < self._max_distance and (left := np.flatnonzero((found < 0) & ~crowded)).size:
            found[left] = self._nearest(x[left], y[left], min(_GROWTH * radius, self._max_distance))
        if crowded.any():
            points = shapely.points(x[crowded], y[crowded])
            found[crowded] = self._first(len(points), *self._tree.query_nearest(points, self._max_distance))
        return found

    def _first(self, size: int, point: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """The first shape that is paired with each point, or −1."""
        first = np.full(size, len(self.shapes))
        np.minimum.at(first, point, shape)
        return np.where(first < len(self.shapes), first, -1)

    @cached_property
    def _edges(self) -> Edges:
        return Edges.of(self.shapes)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)
