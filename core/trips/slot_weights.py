"""When the trips of each pair of places are made: weights by slot, from iterative proportional fitting."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..estimate.updating import TINY, summed
from ..progress import Progress
from .corridors import Corridors, CorridorTimes
from .joining import Pairs

_FITTING_WORK, _ROUNDS = 2_000_000_000, (4, 12)  # pairs × slots × rounds; the fewest and the most rounds
_MOST_CELLS, _CACHED_CELLS = 8_000_000, 50_000  # kinds × slots, and pairs × slots, that are held at a time


def slot_weights(
    pairs: Pairs,
    boardings: np.ndarray,
    alightings: np.ndarray,
    corridor_times: tuple[Corridors, CorridorTimes, np.ndarray] | None,
    measured: np.ndarray | None,
    progress: Progress,
) -> Callable[[int], np.ndarray]:
    """Gives the weight of each pair in a slot. It starts from `measured` [slot, pair] where that is known.

    Trips that are split by these weights nearly add up to the `boardings` and the `alightings` [row, slot], and to the
    trips in each part of the corridors. A weight is a factor of the origin times a factor of the pair's *kind*: its
    corridor and its destination. So all sums are products with one sparse matrix [origin, kind].
    """
    from scipy.sparse import csr_matrix

    (rows, slots), keys = boardings.shape, pairs.destinations
    of_origin, of_destination, of_corridor = np.ones((rows, slots)), np.ones((rows, slots)), np.ones((1, slots))
    if corridor_times:
        corridors, times, in_parts = corridor_times
        ends = corridors.district[pairs.origins], corridors.district[pairs.destinations]
        keys, of_corridor = keys + rows * corridors.numbers(len(times.part) - 1)[ends], np.ones(times.part.shape)
    kind = np.arange(len(keys))
    if measured is None:
        kind, keys = pd.factorize(keys)
        of_origin = (boardings + TINY) / (boardings + TINY).sum(axis=1, keepdims=True)
    corridor, destination = np.divmod(keys, rows)
    starts = np.searchsorted(pairs.origins, np.arange(rows + 1))
    per_weight = csr_matrix((np.ones(len(kind)), kind, starts), (rows, len(keys)))

    def of_kind(some: slice) -> np.ndarray:
        factors = of_destination[destination, some] * of_corridor[corridor, some]
        return np.asarray(factors if measured is None else factors * measured[some].T)

    def sums(table: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
        found = summed(table, labels, np.arange(table.shape[1]))
        return np.pad(found, [(0, size - len(found)), (0, 0)])

    blocks = _blocks(slots, _MOST_CELLS // len(keys))
    rounds = int(np.clip(_FITTING_WORK // (len(kind) * slots), *_ROUNDS))
    for done in range(rounds):
        totals, in_corridors = np.zeros(len(kind)), np.zeros(of_corridor.shape)
        for some in blocks:
            leaving, arriving = of_origin[:, some].copy(), of_kind(some)
            for few in _blocks(len(kind), _CACHED_CELLS // leaving.shape[1]):
                progress(done / rounds)
                totals[few] += np.einsum("ij,ij->i", leaving.take(pairs.origins[few], 0), arriving.take(kind[few], 0))
        per_weight.data = pairs.trips / totals
        for some in blocks:
            progress((done + 0.5) / rounds)
            found = sums(per_weight.T @ of_origin[:, some] * of_kind(some), destination, rows)
            of_destination[:, some] *= _change(alightings[:, some], found)
            arriving = of_kind(some)
            of_origin[:, some] *= _change(boardings[:, some], per_weight @ arriving * of_origin[:, some])
            if corridor_times:
                in_corridors[:, some] = sums(per_weight.T @ of_origin[:, some] * arriving, corridor, len(of_corridor))
        if corridor_times:
            found = np.bincount(times.part.ravel(), in_corridors.ravel()) + TINY
            of_corridor[:-1] *= np.clip(in_parts / found, 0.1, 10)[times.part[:-1]]
    return lambda slot: of_origin[:, slot].take(pairs.origins) * of_kind(slice(slot, slot + 1)).ravel().take(kind)


def _blocks(count: int, size: int) -> list[slice]:
    return [slice(first, first + size + 1) for first in range(0, count, size + 1)]


def _change(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip((wanted + TINY) / (found + TINY), 1e-3, 1e3))
