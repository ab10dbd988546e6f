"""The nearest few roads of each fix. They depend on that fix alone."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..geo.edges import EdgeGrid, Edges
from ..network.graph import Network
from . import tuning
from .strokes import Strokes

_NONE = np.float32(1e12)  # square metres, for a candidate that is missing


@dataclass(frozen=True)
class Candidates:
    """Each field is [candidate, fix]. `east` and `north` are the heading of the stroke at the fix."""

    cost: np.ndarray
    stroke: np.ndarray
    metres: np.ndarray
    east: np.ndarray
    north: np.ndarray
    allowed: np.ndarray

    def of(self, fixes: np.ndarray) -> "Candidates":
        return Candidates(*(values.take(fixes, axis=1) for values in vars(self).values()))


class RoadIndex:
    def __init__(self, network: Network, strokes: Strokes, max_distance: float) -> None:
        edges = Edges.of(shapely.simplify(network.lines, tuning.SIMPLIFIED_BY))
        segment, drawn = edges.owner, np.maximum(np.hypot(*edges.along.T), 1e-9)
        lengths = drawn * (network.lengths[segment] / np.bincount(segment, drawn)[segment])
        passed = np.cumsum(lengths) - lengths
        passed -= passed[np.searchsorted(segment, segment)]
        sign, self._stroke = strokes.sign[segment], strokes.of_segment[segment].astype(np.int32)
        begin = strokes.start[segment] + np.where(sign > 0, passed, network.lengths[segment] - passed)
        gain = tuning.LENGTH_GAIN * np.log(np.clip(strokes.lengths[self._stroke], 100, 5000) / 100)
        columns = [begin, sign * lengths, *(edges.along.T * sign / drawn), strokes.allowed[segment], gain]
        self._table = np.array(columns, np.float32)
        self._edges, self._max_distance = edges, max_distance
        self._wide: EdgeGrid | None = None
        self._near = EdgeGrid(edges, tuning.SEARCH_RADIUS)

    def candidates(self, x: np.ndarray, y: np.ndarray) -> Candidates:
        edge, share, squares = self._nearest(self._near, x, y)
        if (far := np.flatnonzero(squares[0] > tuning.SEARCH_RADIUS**2)).size:
            wide = self._wide = self._wide or EdgeGrid(self._edges, self._max_distance + tuning.SEARCH_RADIUS)
            edge[:, far], share[:, far], squares[:, far] = self._nearest(wide, x[far], y[far])
        begin, length, east, north, allowed, gain = (column.take(edge) for column in self._table)
        cost = squares / np.float32(2 * tuning.POSITION_ERROR**2) - gain
        return Candidates(cost, self._stroke.take(edge), begin + share * length, east, north, allowed)

    def _nearest(self, grid: EdgeGrid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[candidate, fix]: the nearest edge of each of the nearest strokes, the place on it, and distance²."""
        edge = np.zeros((tuning.CANDIDATES, len(x)), np.intp)
        shares, found = np.zeros(edge.shape, np.float32), np.full(edge.shape, _NONE)
        for rows, edges in grid.listed(x, y):
            share, squares = grid.offsets(edges, x.take(rows), y.take(rows))
            strokes, places = self._stroke.take(edges), np.arange(edges.size, dtype=np.int64).reshape(edges.shape)
            # A float's bits sort as it does. With the place in the low bits, a minimum is far quicker than argmin.
            keys = squares.astype(np.float32).view(np.int32).astype(np.int64) << 32 | places
            taken = int(_NONE.view(np.int32)) << 32 | places
            for rank in range(min(tuning.CANDIDATES, len(edges))):
                least = keys.min(axis=0)
                best = least & 0xFFFFFFFF
                edge[rank, rows], shares[rank, rows] = edges.take(best), share.take(best)
                found[rank, rows] = (least >> 32).astype(np.int32).view(np.float32)
                np.putmask(keys, strokes == strokes.take(best), taken)
        return edge, shares, found
