"""Estimates the withheld stops of a release that has no model, from what its areas and its total leave over."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from . import tuning


@dataclass(frozen=True)
class Pools:
    """Sets of withheld stops of which only the sum is known. Each stop is given the mean of its set.

    `members` is [place, pool]. `means` are upper estimates, and `spreads` the variance among a pool's stops.
    """

    members: sparse.csr_matrix
    means: np.ndarray
    spreads: np.ndarray

    def variances(self, shares: sparse.csr_matrix) -> np.ndarray:
        """Of each zone's sum, from the pools that its boundary cuts. A pool that it holds whole adds nothing."""
        inside = (shares @ self.members).tocoo()
        size = self.members.getnnz(axis=0)[inside.col]
        cut = inside.data * np.maximum(size - inside.data, 0) / size
        by_chance = self.spreads[inside.col] * cut * size / np.maximum(size - 1, 1)
        by_side = (tuning.POOL_CLUSTERING * self.means[inside.col] * cut) ** 2 * (size > 2)
        return np.bincount(inside.row, by_chance + by_side, shares.shape[0])


def share_out(
    stops: np.ndarray, areas: np.ndarray, area_sums: np.ndarray, total: float, noise: float, most: float
) -> tuple[np.ndarray, Pools]:
    """`stops` and `area_sums` are NaN where they are withheld, and `areas` is each stop's area or −1.

    `noise` is the variance of one stop's count, and `most` is what a withheld stop has at most.
    The counts that are returned have one more row, which is 0, for unknown places.
    """
    hidden, shown, outside = np.isnan(stops), np.nan_to_num(stops), len(area_sums)
    pool = np.where(np.isnan(np.append(area_sums, np.nan)[areas]), outside, areas)
    left = np.append(np.nan_to_num(area_sums), total - np.nansum(area_sums)) - np.bincount(pool, shown, outside + 1)
    sizes = np.maximum(np.bincount(pool, hidden, outside + 1), 1)
    means = np.maximum(left / sizes, 0) + np.sqrt(noise / sizes)
    spreads = np.minimum(tuning.POOL_SPREAD * means**2, means * np.maximum(most - means, means / 4))
    rows = np.flatnonzero(hidden)
    members = sparse.coo_matrix((np.ones(len(rows)), (rows, pool[rows])), (len(stops) + 1, outside + 1)).tocsr()
    return np.append(np.where(hidden, (left / sizes)[pool], shown), 0), Pools(members, means, spreads)
