"""Splits each cell's count in two, so that one person alone cannot make a place stand out.

Let t be a cell's total and m its largest contribution by one person. For a public allowance a,

    shared = min(t, t − m + a),    excess = t − shared = max(m − a, 0).

When one person's count in the cell rises by 1, m rises by 0 or 1. So one of the two parts rises by 1, and the other
stays as it is. Both parts together therefore have the sensitivity of the plain table, and cost one ε.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

_ALLOWANCE = 0.5  # noise scales
_NO_NOISE = 0.1  # records; at a smaller scale under one draw in 10,000 is not 0, so nothing is hidden anyway


@dataclass(frozen=True)
class Contributions:
    """Private: each cell's `totals`, and the `largest` part that one person has in it. Batches add up."""

    totals: np.ndarray
    largest: np.ndarray

    @classmethod
    def of(cls, cell: np.ndarray, weights: np.ndarray, sizes: np.ndarray, cells: int) -> "Contributions":
        """The records are in order of person: `sizes[0]` of the first, and so on."""
        starts = np.append(0, np.cumsum(sizes))
        by_cell = sparse.csr_matrix((weights.astype(np.int64), cell, starts), (len(sizes), cells)).tocsc()
        by_cell.has_canonical_format = False  # SciPy 1.13.0 takes it for granted
        by_cell.sum_duplicates()
        largest, filled = np.zeros(cells, np.int64), np.flatnonzero(np.diff(by_cell.indptr))
        largest[filled] = np.maximum.reduceat(by_cell.data, by_cell.indptr[filled])
        return cls(np.bincount(cell, weights, cells).astype(np.int64), largest)

    def __add__(self, other: "Contributions") -> "Contributions":
        return Contributions(self.totals + other.totals, np.maximum(self.largest, other.largest))

    def split(self, scale: float, record: int = 1) -> np.ndarray:
        """[shared or excess, cell], for noise of this `scale`. One whole record weighs `record`."""
        excess = np.maximum(self.largest - math.ceil(_ALLOWANCE * scale), 0) * (scale >= _NO_NOISE * record)
        return np.array([self.totals - excess, excess])
