"""Nested groupings of the cells, from public geometry alone."""

import numpy as np

from .. import tuning

_KILOMETRE = 1000.0
_SMALLEST_SIDE = _KILOMETRE / 64
_LEAST_MERGE = 2.5  # the mean number of units of the level below that a unit must hold


class Hierarchy:
    """Level 0 is the cells, and the top level is the whole network. Between them lie squares of the map grid.

    Their sides are 1 km times a power of two. Without `centres` there are only the cells and the whole.
    `zone_of[level]` has each cell's unit, and `members[level]` counts the cells of each unit.
    """

    def __init__(self, cells: int, centres: np.ndarray | None = None) -> None:
        self._parents: list[np.ndarray] = []
        self.zone_of, self.members, self.sides = [np.arange(cells)], [np.ones(cells)], [0.0]
        if centres is not None:
            self._add_squares(centres)
        self._add(np.zeros(len(self.members[-1]), np.intp), np.inf)

    @property
    def top(self) -> int:
        return len(self._parents)

    def all_levels(self, cells: np.ndarray) -> list[np.ndarray]:
        """The cells' values, and their sums at each level above."""
        levels = [cells]
        for parents in self._parents:
            levels.append(np.bincount(parents, levels[-1]))
        return levels

    def surroundings(self, values: np.ndarray) -> np.ndarray:
        """For each cell, a weighted mean of the other cells in the squares that hold it."""
        sums, near, number = self.all_levels(values), np.zeros(len(values)), np.ones(len(values))
        for level in range(1, min(tuning.SURROUNDING_LEVELS + 1, self.top)):
            weight, zones = tuning.SURROUNDING_WEIGHT ** (level - 1), self.zone_of[level]
            near += weight * (sums[level][zones] - values)
            number += weight * (self.members[level] - 1)[zones]
        return near / number

    def _add(self, parents: np.ndarray, side: float) -> None:
        self._parents.append(parents)
        self.zone_of.append(parents[self.zone_of[-1]])
        self.members.append(np.bincount(parents, self.members[-1]))
        self.sides.append(side)

    def _add_squares(self, centres: np.ndarray) -> None:
        side, extent = _SMALLEST_SIDE, np.ptp(centres, axis=0).max()
        while side * len(centres) < extent or side * 2**30 < extent:
            side *= 2
        squares = np.floor(centres / side).astype(np.int64)
        parents = np.arange(len(centres))
        while side < extent:
            shifted = squares - squares.min(0)
            _, first, merged = np.unique(shifted[:, 0] << 31 | shifted[:, 1], return_index=True, return_inverse=True)
            squares, parents = squares[first], merged[parents]
            if 4 < len(squares) <= len(parents) / _LEAST_MERGE:
                self._add(parents, side)
                parents = np.arange(len(squares))
            squares, side = squares >> 1, side * 2
