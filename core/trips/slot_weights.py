"""When the trips of each pair of places are made: weights by slot, from iterative proportional fitting."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from ..estimate.updating import TINY, summed
from ..progress import Progress
from .corridors import Corridors, CorridorTimes
from .joining import Pairs, Weights

_FITTING_WORK, _ROUNDS = 2_000_000_000, (4, 12)  # pairs × slots × rounds; the fewest and the most rounds
_MOST_CELLS, _ORIGINS = 8_000_000, 64  # kinds × slots, and origins, that are worked on at a time
_FEW_SLOTS = 32


def slot_weights(
    pairs: Pairs,
    boardings: np.ndarray,
    alightings: np.ndarray,
    corridor_times: tuple[Corridors, CorridorTimes, np.ndarray] | None,
    measured: np.ndarray | None,
    progress: Progress,
) -> Weights:
    """Gives the weight of each pair in any slots. It starts from `measured` [slot, pair] where that is known.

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

    def weights_of(chosen: np.ndarray) -> Callable[[slice], np.ndarray]:
        origins, kinds = pairs.origins[chosen], kind[chosen]

        @cache
        def tiles() -> list[tuple[slice, np.ndarray, np.ndarray]]:
            """Some origins, the kinds of their pairs, and where each pair lies in a table of the two."""
            firsts, found = range(0, rows, _ORIGINS), []
            for first, ends in zip(firsts, pairwise(np.searchsorted(origins, [*firsts, rows])), strict=True):
                column, used = pd.factorize(kinds[slice(*ends)])
                found.append(
                    (slice(first, first + _ORIGINS), used, (origins[slice(*ends)] - first) * len(used) + column)
                )
            return found

        def weights(some: slice) -> np.ndarray:
            if some.stop - some.start == 1:
                return np.asarray(of_origin[:, some.start].take(origins) * of_kind(some).ravel().take(kinds))
            total = np.zeros(len(chosen))
            for block in _blocks(some, _MOST_CELLS // len(keys)):
                arriving = of_kind(block)
                total += np.concatenate(
                    [(of_origin[few, block] @ arriving[used].T).take(at) for few, used, at in tiles()]
                )
            return total

        return weights

    every_slot, of_all = slice(0, slots), weights_of(np.arange(len(kind)))
    rounds = int(np.clip(_FITTING_WORK // (len(kind) * slots), *_ROUNDS))
    for done in range(rounds):
        progress(done / rounds)
        totals, in_corridors = of_all(every_slot), np.zeros(of_corridor.shape)
        per_weight.data = pairs.trips / totals
        for some in _blocks(every_slot, min(_MOST_CELLS // len(keys), _FEW_SLOTS)):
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
    return weights_of


def _blocks(whole: slice, size: int) -> list[slice]:
    return [slice(first, min(first + size + 1, whole.stop)) for first in range(whole.start, whole.stop, size + 1)]


def _change(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip((wanted + TINY) / (found + TINY), 1e-3, 1e3))
