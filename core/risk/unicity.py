"""How many people fit what an onlooker knows of one of them. A point is a place in a time window."""

import numpy as np
import pandas as pd

from ..geo.ranges import ranges
from ..gtfs.calls import changes
from ..progress import Progress
from ..taps.grouping import group, person_batches

MOST_KNOWN = 4
_MOST_TARGETS, _FEWEST_TARGETS = 100_000, 1000
_COMPARISONS, _AT_ONCE = 200_000_000, 3_000_000


def singled_out(person: np.ndarray, point: np.ndarray, crowd: np.ndarray, progress: Progress) -> pd.DataFrame:
    """For 1 to 4 known points: the people `tested`, who have as many, and those of them whom nobody else fits.

    Rows are the distinct pairs of person and point, with the `crowd` at that point. A hash picks the points that
    are known and, from very many people, a sample, so the same records always give the same figures.
    """
    known = _draw(person, point, crowd, progress.part(0, 0.3))
    points = pd.Index(pd.unique(known[known >= 0]))
    wanted = np.where(known >= 0, points.get_indexer(known.ravel()).reshape(known.shape), -1)
    fits, waiting = np.zeros(known.shape, np.int64), Progress(cancelled=progress.cancelled)
    for rows in person_batches(person, progress.part(0.3, 1)):
        seen = points.get_indexer(point[rows])
        visits = np.sort(seen[seen >= 0] << 32 | pd.factorize(person[rows[seen >= 0]])[0])
        first = np.searchsorted(visits, np.arange(len(points) + 1, dtype=np.int64) << 32)
        sizes = np.diff(first)[wanted[:, 0]]
        fits[:, 0] += sizes
        for targets in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(np.cumsum(sizes) // _AT_ONCE)) + 1):
            waiting(1)
            target = np.repeat(targets, sizes[targets])
            other = visits[ranges(first[wanted[targets, 0]], sizes[targets])] & 0xFFFFFFFF
            for column in range(1, MOST_KNOWN):
                sought = wanted[target, column] << 32 | other
                also = visits[np.minimum(np.searchsorted(visits, sought), len(visits) - 1)] == sought
                target, other = target[also], other[also]
                fits[:, column] += np.bincount(target, minlength=len(fits))
    return pd.DataFrame(
        {"tested": (known >= 0).sum(axis=0), "alone": (fits == 1).sum(axis=0)}, range(1, MOST_KNOWN + 1)
    )


def _draw(person: np.ndarray, point: np.ndarray, crowd: np.ndarray, progress: Progress) -> np.ndarray:
    """[target, 4]: each target's known points, and −1 where they have no more."""
    people = sum(len(pd.unique(person[rows])) for rows in person_batches(person, progress))
    affordable = _COMPARISONS / max(1, crowd.mean()) if len(crowd) else 0
    share = np.clip(affordable, _FEWEST_TARGETS, _MOST_TARGETS) / max(1, people)
    rows = np.flatnonzero(person <= share * 2.0**64)  # keys are hashes, so their size is as good as random
    priority = pd.util.hash_array(person[rows] ^ pd.util.hash_array(point[rows]))
    target = group(person[rows])[0]
    order = np.argsort(target << 40 | (priority >> np.uint64(24)).astype(np.int64))
    target, rows = target[order], rows[order]
    first = np.flatnonzero(changes(target))
    rank = np.arange(len(rows)) - first[target]
    known = np.full((len(first), MOST_KNOWN), -1, np.int64)
    known[target[rank < MOST_KNOWN], rank[rank < MOST_KNOWN]] = point[rows[rank < MOST_KNOWN]]
    return known
