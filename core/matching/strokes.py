"""The public roads as strokes, on which a place is one number: the metres from the stroke's start."""

import numpy as np
from scipy import sparse

from ..network.graph import Network

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Strokes:
    """`one_way` is 1 for a segment that may only be driven as it is drawn, −1 for the reverse, and otherwise 0.

    By segment, `sign` is 1 if it is drawn along its stroke and −1 if against it, `start` is where it begins on its
    stroke, and `allowed` is `one_way` as seen along the stroke.
    """

    def __init__(self, network: Network, one_way: np.ndarray | None = None) -> None:
        entries = _entries(network.straight_on)
        self._order, self.of_segment = entries >> 1, network.strokes
        self.lengths = np.bincount(network.strokes, network.lengths)
        self._passed = np.cumsum(network.lengths[self._order])
        self.sign, begins = np.empty((2, len(network)))
        self.sign[self._order], begins[self._order] = 1 - 2 * (entries & 1), self._passed
        begins -= network.lengths
        self._base = np.full(len(self.lengths), np.inf)
        np.minimum.at(self._base, network.strokes, begins)
        self.start = begins - self._base[network.strokes]
        self.allowed = (self.sign * (0 if one_way is None else one_way)).astype(np.int8)
        self._index_turns(network)

    def segments_at(self, strokes: np.ndarray, metres: np.ndarray) -> np.ndarray:
        inside = np.clip(metres, 0.1, self.lengths[strokes] - 0.1)
        return np.asarray(self._order[np.searchsorted(self._passed, self._base[strokes] + inside)])

    def turns(self, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether two strokes are known to meet, and where on each. Of several such junctions, one is known."""
        keys = one.astype(np.int64) * len(self.lengths) + other
        turn = self._turn_in_slot.take(self._slots(keys)).astype(np.intp)
        return self._turn_keys.take(turn) == keys, self._turn_from.take(turn), self._turn_to.take(turn)

    def _index_turns(self, network: Network) -> None:
        """A hash table without chains. The few turns that lose their slot are treated as unknown ways."""
        ends = np.arange(2 * len(network))
        segment = ends >> 1
        metres = self.start[segment] + network.lengths[segment] * ((ends & 1) == (self.sign[segment] > 0))
        at = sparse.csr_matrix((np.ones(len(ends)), network.junctions, np.arange(len(ends) + 1)))
        one, other = (at @ at.T).nonzero()
        strokes = self.of_segment[segment]
        keys, first = np.unique(strokes[one] * len(self.lengths) + strokes[other], return_index=True)
        self._turn_keys, self._bits = keys, len(keys).bit_length() + 3
        self._turn_from, self._turn_to = (metres[side[first]].astype(np.float32) for side in (one, other))
        self._turn_in_slot = np.zeros(1 << self._bits, np.int32)
        self._turn_in_slot[self._slots(keys)] = np.arange(len(keys))

    def _slots(self, keys: np.ndarray) -> np.ndarray:
        return (keys.view(np.uint64) * _GOLDEN >> np.uint64(64 - self._bits)).view(np.int64)


def _entries(straight_on: np.ndarray) -> np.ndarray:
    """The end by which each segment is entered, when the strokes are walked one after the other."""
    onward, entries, walked = straight_on.tolist(), [], set()
    for end in np.flatnonzero(straight_on < 0).tolist():
        if end not in walked:
            while end >= 0:
                entries.append(end)
                end = onward[end ^ 1]
            walked.add(entries[-1] ^ 1)
    return np.array(entries, np.int64)
