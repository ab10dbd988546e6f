"""Joins the fitted tables into whole trips, each with an origin, a destination and a slot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..estimate.rounding import Bundles, evenly_spread, match, round_to_totals, split_whole
from ..progress import Progress
from .bundling import pieces_of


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
    pairs: Pairs,
    boardings: np.ndarray,
    weights: Callable[[int], np.ndarray],
    bundles: Bundles | None,
    progress: Progress,
) -> Rows:
    """Splits each pair between the slots: exactly as the whole `boardings` [row, slot], and nearly as its `weights`."""
    slots = boardings.shape[1]
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    for slot, trips in split_whole(pairs.trips, pairs.origins, boardings, weights, bundles):
        progress(len(parts) / slots)
        used = np.flatnonzero(trips)
        parts.append((used, np.full(len(used), slot), trips[used]))
    pair, slot_of_row, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
    parts.clear()
    order = np.argsort(pair * slots + slot_of_row)
    return Rows(pair[order], slot_of_row[order], counts[order], bundles.size if bundles else 1)
