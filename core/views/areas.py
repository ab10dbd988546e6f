"""Merges quiet neighbouring places into areas whose counts meet the target error.

Positions alone choose which neighbour an area takes next. The noisy counts decide only when it is large enough.
The noise of a sum that is stopped in this way still has a mean of zero (Wald's identity), which it would not have
if busy-looking neighbours were preferred. So an area's margin is simply that of its sum.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..geo.neighbours import point_links
from ..geo.pairing import cheapest_of_both, scattered
from ..progress import SILENT, Progress

MEAN_ERROR_PER_SD = math.sqrt(0.5)  # of Laplace noise, so a place that is published alone is also an area alone
_JOINING_COST = 15.0  # two quiet areas are merged across this much more cost than a quiet one and a finished one
_LAST_RESORT = 200.0  # added to the logarithm of the cost where a finished area would no longer be so
_TIED = 0.003  # costs that differ by this share count as equal
_SIGNIFICANT_SDS = 3.0
ISOLATED = 2.0  # times the target error, for a settlement that has no neighbour to be merged with


@dataclass(frozen=True)
class Areas:
    """`of_place` numbers each place's area, in the order of the places. `published` is by area."""

    of_place: np.ndarray
    published: np.ndarray

    def __len__(self) -> int:
        return len(self.published)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Values [place, ...] summed by area. Counts and independent variances both add up so."""
        sums = np.zeros((len(self), *values.shape[1:]), np.result_type(values, np.int64))
        np.add.at(sums, self.of_place, values)
        return sums

    def members(self) -> list[np.ndarray]:
        """The places of each area."""
        return np.split(np.argsort(self.of_place, kind="stable"), np.cumsum(np.bincount(self.of_place))[:-1])


def meets_target(counts: np.ndarray, variances: np.ndarray, target_error: float | np.ndarray) -> np.ndarray:
    """Whether the mean error of each count is within the share `target_error` of it."""
    return target_error * counts >= MEAN_ERROR_PER_SD * np.sqrt(variances)


def merge_areas(
    xy: np.ndarray,
    counts: np.ndarray,
    variances: np.ndarray,
    target_error: float,
    links: np.ndarray | None = None,
    progress: Progress = SILENT,
) -> Areas:
    """Areas of neighbouring places, about as small as the target allows.

    `xy` is [place, 2], in metres. `counts` are unbiased (not clamped at zero), with independent errors of these
    `variances`. Both are [place], or [place, field] if every field must meet the target. `links` [link, 2] says
    which places are neighbours; by default they are those that `point_links` gives.

    An area that noise alone could explain is left unpublished rather than spoil a neighbour. A settlement
    that is too quiet, and has no neighbour, may have ISOLATED times the target error.
    Quiet places that have no position share one area.
    """
    counts = np.asarray(counts, float).reshape(len(xy), -1)
    variances = np.broadcast_to(np.asarray(variances, float).T, counts.T.shape).T
    placed = np.isfinite(xy).all(axis=1)
    if links is None:
        links = point_links(xy)
    progress(0)
    roots = _Merger(xy, counts, variances, target_error).roots(links[placed[links].all(axis=1)], progress)
    unplaced = np.flatnonzero(~placed & ~meets_target(counts, variances, target_error).all(axis=1))
    roots[unplaced] = unplaced[:1]
    _, first, numbers = np.unique(roots, return_index=True, return_inverse=True)
    areas = Areas(np.argsort(np.argsort(first))[numbers], np.ones(len(first), bool))
    sums, errors = areas.sums(counts), areas.sums(variances)
    isolated = (np.bincount(areas.of_place) > 1) & _reaches(sums, errors, _SIGNIFICANT_SDS)
    targets = np.where(isolated, ISOLATED, 1)[:, None] * target_error
    return Areas(areas.of_place, meets_target(sums, errors, targets).all(axis=1))


class _Merger:
    """Ward's agglomerative clustering along the links, in rounds. An area has the number of one of its places."""

    def __init__(self, xy: np.ndarray, counts: np.ndarray, variances: np.ndarray, target_error: float) -> None:
        self._xy, self._needed_sds = xy, MEAN_ERROR_PER_SD / target_error
        self._sizes, self._centres = np.ones(len(xy)), xy[:, 0] + 1j * xy[:, 1]
        self._counts, self._variances = counts.copy(), variances.copy()
        self._finished = _reaches(counts, variances, self._needed_sds)
        self._significant = _reaches(counts, variances, _SIGNIFICANT_SDS)

    def roots(self, links: np.ndarray, progress: Progress) -> np.ndarray:
        """Each place's area. A round merges every two areas whose link is the cheapest of both."""
        size = len(self._xy)
        parent, merged = np.arange(size), np.ones(size, bool)
        a, b = links.T
        costs, quiet = np.zeros(len(a)), max(1, int(np.count_nonzero(~self._finished)))
        while True:
            changed = merged[a] | merged[b]
            fresh = _distinct(parent[a[changed]], parent[b[changed]], size)
            a, b, costs = (
                np.append(old[~changed], new)
                for old, new in zip((a, b, costs), (*fresh, self._costs(*fresh)), strict=True)
            )
            allowed = np.flatnonzero(np.isfinite(costs))
            if not allowed.size:
                break
            chosen = allowed[cheapest_of_both(a[allowed], b[allowed], costs[allowed], size)]
            kept, gone = a[chosen], b[chosen]
            self._merge(kept, gone)
            parent[gone], merged[:] = kept, False
            merged[kept] = merged[gone] = True
            progress(1 - np.count_nonzero(~self._finished) / quiet)
        while (parent[parent] != parent).any():
            parent = parent[parent]
        return parent

    def _costs(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """As logarithms, and infinite where two areas may not merge."""
        finished, significant, sizes = self._finished, self._significant, self._sizes
        joins = finished[a] != finished[b]
        allowed = ~(finished[a] & finished[b])
        spoils, tried = np.zeros(len(a), bool), np.flatnonzero(joins & allowed)
        sums = (values[a[tried]] + values[b[tried]] for values in (self._counts, self._variances))
        spoils[tried] = ~_reaches(next(sums), next(sums), self._needed_sds)
        allowed &= ~spoils | significant[np.where(finished[a], b, a)]
        ward = np.abs(self._centres[a] - self._centres[b]) ** 2 / (1 / sizes[a] + 1 / sizes[b])
        costs = np.log(np.where(joins, _JOINING_COST, 1) * ward + 1e-30) + _TIED * scattered(len(a))
        return np.where(allowed, costs + _LAST_RESORT * spoils, np.inf)

    def _merge(self, kept: np.ndarray, gone: np.ndarray) -> None:
        share = self._sizes[gone] / (self._sizes[kept] + self._sizes[gone])
        self._centres[kept] += share * (self._centres[gone] - self._centres[kept])
        for values in (self._sizes, self._counts, self._variances):
            values[kept] += values[gone]
        counts, variances = self._counts[kept], self._variances[kept]
        self._finished[kept], self._finished[gone] = _reaches(counts, variances, self._needed_sds), True
        self._significant[kept] = _reaches(counts, variances, _SIGNIFICANT_SDS)


def _reaches(counts: np.ndarray, variances: np.ndarray, sds: float) -> np.ndarray:
    """For each area, whether every count is at least this many standard deviations above zero."""
    return np.asarray((counts >= sds * np.sqrt(variances)).all(axis=1))


def _distinct(a: np.ndarray, b: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """One link for each two areas."""
    keys = np.sort((np.minimum(a, b).astype(np.int64) * size + np.maximum(a, b))[a != b])
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
