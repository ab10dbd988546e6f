"""How the segments of a public road layer connect."""

from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..estimate.districts import weighted_middles
from ..geo.edges import Edges
from ..reading.ids import texts
from . import tuning

_SAME_JUNCTION = 0.5  # metres between two ends
_SHORTEST = 1.0  # metres; so that every segment has a length to divide by


class Network:
    """`lines` are in metres. `classes` and `names` hold a public label, or a missing value, for each.

    Segment i has the ends 2i and 2i + 1, so `end ^ 1` is the other end and `end >> 1` is the segment.
    A stroke is a longest chain of segments that go straight on into each other. It always has two ends.
    """

    def __init__(self, lines: np.ndarray, classes: pd.Series | None = None, names: pd.Series | None = None) -> None:
        self.lines, self.edges = lines, Edges.of(lines)
        self.lengths = np.maximum(shapely.length(lines), _SHORTEST)
        self.classes, self.names = _codes(classes, len(lines)), _codes(names, len(lines))
        # Of an earlier release. No run or street crosses the end of one.
        self.kept_streets = np.full(len(lines), -1, np.int64)
        self.middles = self._points_at(self.lengths / 2)
        self._ends = self._at_both_ends(np.zeros(len(lines)))
        close = cKDTree(self._ends).query_pairs(_SAME_JUNCTION, output_type="ndarray")
        self.junctions = components(len(self._ends), close[:, 0], close[:, 1])  # of each end
        self.degrees = np.bincount(self.junctions)[self.junctions]  # the ends that meet at each end

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def straight_on(self) -> np.ndarray:
        """For each end, the end that continues it, or −1. Two ends are paired if each is the other's best match."""
        inward = self._at_both_ends(np.minimum(self.lengths, tuning.HEADING_OVER)) - self._ends
        inward /= np.maximum(np.hypot(*inward.T), 1e-9)[:, None]
        at = sparse.csr_matrix((np.ones(len(inward)), self.junctions, np.arange(len(inward) + 1)))
        one, other = (ends.astype(np.int64) for ends in (at @ at.T).nonzero())
        a, b = one >> 1, other >> 1
        turn = np.degrees(np.arccos(np.clip(-(inward[one] * inward[other]).sum(axis=1), -1, 1)))
        same_name = (self.names[a] == self.names[b]) & (self.names[a] >= 0)
        allowed = (a != b) & (turn <= tuning.SHARPEST_TURN * np.where(same_name | (self.degrees[one] == 2), 2.5, 1))
        cost = turn - 180 * same_name + tuning.SHARPEST_TURN * (self.classes[a] != self.classes[b])
        order = np.flatnonzero(allowed)[np.lexsort((np.minimum(one, other)[allowed], cost[allowed]))]
        one, other = one[order], other[order]
        partners = np.full(len(inward), -1, np.int64)
        while one.size:
            best = np.full(len(inward), -1, np.int64)
            ends, first = np.unique(one, return_index=True)
            best[ends] = other[first]
            mutual = ends[best[best[ends]] == ends]
            if not mutual.size:
                break
            partners[mutual] = best[mutual]
            free = (partners[one] < 0) & (partners[other] < 0)
            one, other = one[free], other[free]
        return _without_rings(partners)

    @cached_property
    def strokes(self) -> np.ndarray:
        """Each segment's stroke."""
        return components(len(self), *(self.links >> 1).T)

    @cached_property
    def links(self) -> np.ndarray:
        """[link, 2]: the pairs of ends that go straight on into each other, each pair once."""
        ends = np.flatnonzero(self.straight_on > np.arange(2 * len(self)))
        return np.column_stack([ends, self.straight_on[ends]])

    @cached_property
    def nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """[segment, rank]: the distances to the segments whose middles are nearest, itself included, and their rows."""
        distances, rows = cKDTree(self.middles).query(
            self.middles, np.arange(1, min(tuning.NEAREST_SEGMENTS, len(self)) + 1)
        )
        return distances, rows.astype(np.int32)

    @property
    def exposure(self) -> np.ndarray:
        """The metres of road whose fixes a segment gets. Position errors add a little to its own length."""
        return self.lengths + tuning.EXTRA_EXPOSURE

    @property
    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        return self.classes, self.names

    def middles_of(self, groups: np.ndarray) -> np.ndarray:
        """[group, 2]: the middle of each group of segments."""
        return weighted_middles(self.middles, self.lengths, groups)

    def _at_both_ends(self, distances: np.ndarray) -> np.ndarray:
        return np.stack([self._points_at(distances), self._points_at(self.lengths - distances)], axis=1).reshape(-1, 2)

    def _points_at(self, distances: np.ndarray) -> np.ndarray:
        return self.edges.points_at(np.arange(len(self)), distances)


def components(size: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Labels from 0 for `size` items, equal wherever a chain of the pairs (one, other) links two of them."""
    links = sparse.coo_matrix((np.ones(len(one)), (one, other)), (size, size))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _without_rings(partners: np.ndarray) -> np.ndarray:
    """Cuts each closed chain, such as a roundabout, in one place."""
    ends = np.flatnonzero(partners >= 0)
    chains = components(len(partners) // 2, ends >> 1, partners[ends] >> 1)
    closed = np.bincount(np.repeat(chains, 2), partners < 0) == 0
    cuts = 2 * np.unique(chains, return_index=True)[1][closed]
    opened = partners.copy()
    opened[cuts] = opened[partners[cuts]] = -1
    return opened


def _codes(labels: pd.Series | None, size: int) -> np.ndarray:
    if labels is None:
        return np.full(size, -1, np.int64)
    names = pd.Series(texts(labels))
    return pd.factorize(names.mask(names == ""), sort=True)[0].astype(np.int64)
