"""Shapes as their straight edges, and a grid that finds the edges near a position."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely

from .ranges import ranges

_PAIRS_AT_ONCE = 1 << 14  # of a position and an edge; keeps the work in the processor's cache
_MOST_CANDIDATES = 256  # edges in a square; beyond that, a tree is quicker
_TIE = 1e-7  # square metres


@dataclass(frozen=True)
class Edges:
    """Each goes from `start` to `start + along`, both [edge, 2]. `owner` is its shape, and never falls."""

    start: np.ndarray
    along: np.ndarray
    owner: np.ndarray

    @classmethod
    def of(cls, shapes: np.ndarray) -> "Edges":
        """A polygon gives its boundary, and a point an edge of no length."""
        parts, owner = shapes.copy(), np.arange(len(shapes))
        while ((kinds := shapely.get_type_id(parts)) >= shapely.GeometryType.POLYGON).any():
            is_polygon = kinds == shapely.GeometryType.POLYGON
            parts[is_polygon] = shapely.boundary(parts[is_polygon])
            parts, whole = shapely.get_parts(parts, return_index=True)
            owner = owner[whole]
        xy, part = shapely.get_coordinates(parts, return_index=True)
        goes_on = np.append(part[1:] == part[:-1], False)
        first = np.flatnonzero(goes_on | (shapely.get_num_coordinates(parts) == 1)[part])
        return cls(xy[first], xy[first + goes_on[first]] - xy[first], owner[part[first]])

    @property
    def length(self) -> float:
        return float(self._passed[-1])

    def points_at(self, shapes: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """[n, 2]: the point at each distance along each of `shapes`, or its nearer end. Each must have an edge."""
        firsts = np.append(0, np.cumsum(np.bincount(self.owner)))
        first, passed = firsts[shapes], self._passed
        edge = np.clip(np.searchsorted(passed, passed[first] + distances, "right") - 1, first, firsts[shapes + 1] - 1)
        share = np.clip((distances - (passed[edge] - passed[first])) / np.maximum(self._lengths[edge], 1e-9), 0, 1)
        return self.start.take(edge, axis=0) + share[:, None] * self.along.take(edge, axis=0)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.hypot(*self.along.T)

    @cached_property
    def _passed(self) -> np.ndarray:
        """The length of all edges before each one."""
        return np.append(0, np.cumsum(self._lengths))


class EdgeGrid:
    """Lists, for each square of a grid, every edge that comes within `radius` of it.

    Squares are hashed, so the size follows the edges and not their extent. Squares that share a slot only list more.
    """

    def __init__(self, edges: Edges, radius: float) -> None:
        self._owner, self._side = edges.owner, 2 * radius
        (x, y), (dx, dy) = edges.start.T, edges.along.T
        self._table = np.array([x, y, dx, dy, 1 / np.maximum(dx * dx + dy * dy, 1e-18)])
        margin = radius + 1e-3
        across = self._side + 2 * margin
        edge, column = self._squares(x, x + dx, margin)
        # Where each edge enters and leaves each of its columns, margins included.
        left, width = column * self._side - margin - x[edge], np.where(dx == 0, 1e-12, dx)[edge]
        one, other = (np.clip(side / width, 0, 1) * dy[edge] + y[edge] for side in (left, left + across))
        pair, row = self._squares(one, other, margin)
        self._stride = int(row.max(initial=0) - row.min(initial=0)) | 1
        self._mask = (1 << len(row).bit_length()) - 1
        slot = self._slots(column[pair], row)
        self._edges = (np.sort(slot << 32 | edge[pair]) & 0xFFFFFFFF).astype(np.int32)
        self._starts = np.cumsum(np.bincount(slot + 1, minlength=self._mask + 2), dtype=np.int32)

    def nearest(self, x: np.ndarray, y: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
        """Each position's first nearest shape within `distance`, or −1; and whether its square was too full to tell.

        `distance` is at most the radius.
        """
        found, crowded = np.full(len(x), -1, np.int32), np.zeros(len(x), bool)
        for rows, edges in self.listed(x, y):
            if len(edges) > _MOST_CANDIDATES:
                crowded[rows] = True
                continue
            squares = self.offsets(edges, x.take(rows), y.take(rows))[1]
            best = squares.min(axis=0)
            first = (edges + (squares > best + _TIE) * self._table.shape[1]).min(axis=0)
            found[rows] = np.where(best <= distance**2, self._owner.take(first), -1)
        return found, crowded

    def listed(self, x: np.ndarray, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some rows of the positions at a time, with their edges [candidate, position]. A very full list is cut."""
        slot = self._slots(self._square(x), self._square(y))
        starts = self._starts.take(slot)
        counts = np.minimum(self._starts[1:].take(slot) - starts, _MOST_CANDIDATES + 1).astype(np.uint16)
        order, ends = np.argsort(counts, kind="stable"), np.cumsum(np.bincount(counts)).tolist()
        for count, (begin, end) in enumerate(pairwise(ends), 1):
            for first in range(begin, end, size := _PAIRS_AT_ONCE // count):
                rows = order[first : min(first + size, end)]
                yield rows, self._edges.take(starts.take(rows) + np.arange(count)[:, None]).astype(np.intp)

    def offsets(self, edges: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For `edges` [candidate, position]: the share of each at which it is nearest, and that distance squared."""
        x0, y0, dx, dy, inverse = (values.take(edges) for values in self._table)
        x, y = x - x0, y - y0
        share = np.clip((x * dx + y * dy) * inverse, 0, 1)
        return share, (x - share * dx) ** 2 + (y - share * dy) ** 2

    def _square(self, coordinates: np.ndarray) -> np.ndarray:
        return np.floor(np.clip(coordinates / self._side, -(2**31), 2**31)).astype(np.int64)

    def _squares(self, one: np.ndarray, other: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a stretch, from `one` to `other`, and a square within `margin` of it."""
        first, last = self._square(np.minimum(one, other) - margin), self._square(np.maximum(one, other) + margin)
        sizes = last - first + 1
        return np.repeat(np.arange(len(sizes)), sizes), ranges(first, sizes)

    def _slots(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        return (column * self._stride + row) & self._mask
