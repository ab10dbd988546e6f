"""Joins the fitted tables into whole trips, each with an origin, a destination and a slot."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..estimate.rounding import Bundles, evenly_spread, match, round_to_totals, split_whole
from ..progress import Progress
from .bundling import pieces_of

Weights = Callable[[np.ndarray], Callable[[slice], np.ndarray]]  # for some pairs, their weights summed over some slots
_MOST_SLOTS, _STRETCHES = 32, 8


@dataclass(frozen=True)
class Pairs:
    """Whole trips between rows of the places, in the order of their origins. Pairs with no trips are left out."""

    origins: np.ndarray
    destinations: np.ndarray
    trips: np.ndarray

    @classmethod
    def summed(cls, origins: np.ndarray, destinations: np.ndarray, trips: np.ndarray, rows: int) -> "Pairs":
        pairs, which = np.unique((origins.astype(np.int64) * rows + destinations)[trips > 0], return_inverse=True)
        return cls(pairs // rows, pairs % rows, np.bincount(which, trips[trips > 0], len(pairs)).astype(np.int64))

    def ends(self, rows: int) -> list[np.ndarray]:
        return [np.bincount(end, self.trips, rows).astype(np.int64) for end in (self.origins, self.destinations)]


@dataclass(frozen=True)
class Rows:
    """`trips[i]` of the pair `pair[i]` are in `slot[i]`. They were kept together `weight` at a time."""

    pair: np.ndarray
    slot: np.ndarray
    trips: np.ndarray
    weight: int


def whole_pairs(
    flows: np.ndarray,
    node: np.ndarray,
    boardings: np.ndarray,
    alightings: np.ndarray,
    weight: int = 1,
    own: Pairs | None = None,
) -> Pairs:
    """From trips [node, node]. Beside the `own` pairs, they add up to exactly the `boardings` and `alightings`."""
    size, rows = len(flows), len(node)
    trips = round_to_totals(flows.ravel(), np.repeat(np.arange(size), size), np.bincount(node, boardings))
    cells = np.flatnonzero(trips)
    piece_of = np.repeat(np.arange(len(cells)), pieces_of(trips[cells], cells, node, weight))
    counts = round_to_totals(np.ones(len(piece_of)), piece_of, trips[cells])
    ends, by_node = list(np.divmod(cells[piece_of], size)), np.argsort(node, kind="stable")
    for side, totals in enumerate((boardings, alightings)):
        # Nodes are numbered along the tour, so what rounding left over at one node goes to a neighbour.
        order = np.argsort(ends[side] + evenly_spread(np.arange(len(counts)) * (1 + 6 * side)))
        piece, place, counts = match(counts[order], totals[by_node])
        ends = [end[order[piece]] for end in ends]
        ends[side] = by_node[place]
    if own is not None:
        ends, counts = (
            [np.append(ends[0], own.origins), np.append(ends[1], own.destinations)],
            np.append(counts, own.trips),
        )
    return Pairs.summed(ends[0], ends[1], counts, rows)


def split_pairs(
    pairs: Pairs, boardings: np.ndarray, weights: Weights, bundles: Bundles | None, progress: Progress
) -> Rows:
    """Splits each pair between the slots: exactly as the whole `boardings` [row, slot], and nearly as its `weights`.

    Most pairs have no trip in most of many slots. So they are first split between a few stretches of slots, and each
    stretch goes on with its own pairs alone.
    """
    slots, done = boardings.shape[1], 0

    def split(
        some: np.ndarray, trips: np.ndarray, bundles: Bundles | None, within: slice
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        nonlocal done
        count = within.stop - within.start
        edges = np.linspace(0, count, 1 + (count if count <= _MOST_SLOTS else _STRETCHES)).astype(np.int64)
        stretches = [slice(*ends) for ends in pairwise((within.start + edges).tolist())]
        quotas, weight_in = np.add.reduceat(boardings[:, within], edges[:-1], axis=1), weights(some)

        def weight(number: int) -> np.ndarray:
            progress(done / slots)
            return weight_in(stretches[number])

        for number, part in split_whole(trips, pairs.origins[some], quotas, weight, bundles):
            used, stretch = np.flatnonzero(part), stretches[number]
            if stretch.stop - stretch.start > 1:
                yield from split(some[used], part[used], bundles and bundles.of(part > 0), stretch)
            else:
                done += 1
                yield some[used] * slots + stretch.start, part[used]

    parts = split(np.arange(len(pairs.trips), dtype=np.int64), pairs.trips, bundles, slice(0, slots))
    cells, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(cells)
    pair, slot = np.divmod(cells[order], slots)
    return Rows(pair, slot, counts[order], bundles.size if bundles else 1)
