"""Where the second look searches among trips: each side by place and slot, pairs of places, and one-sided places."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..estimate.estimate import OwnCells
from ..estimate.second_look import Crowd, find_crowds
from ..estimate.totals import Total
from ..privacy.batches import Batches
from ..privacy.crowds import Search
from ..privacy.lookups import Batch, Lookup
from ..privacy.meter import Meter
from ..privacy.riders import Riders
from . import tuning
from .request import Request

# The columns that mark a crowd's trips. The tables that a crowd would distort leave them out.
IN_CROWD = {"origin": "boards in a crowd", "destination": "alights in a crowd"}
IN_CROWDED_SLOT = {"origin": "boards in a crowded slot", "destination": "alights in a crowded slot"}
IN_CROWDED_PAIR = "travels in a crowd"


@dataclass(frozen=True)
class SetAside:
    """For each side, the crowds in one cell [row, slot], and those of a row that are `spread` over its slots.

    `pairs` are the crowds between two places [origin, destination].
    """

    sides: list[OwnCells]
    spread: list[OwnCells]
    pairs: OwnCells

    def at(self, side: int) -> OwnCells:
        return self.sides[side] + self.spread[side]


def total_of(*crowds: OwnCells) -> Total:
    """The mean of their totals."""
    values, variances = np.mean([(cells.values.sum(), cells.variances.sum()) for cells in crowds], axis=0)
    return Total(float(values), float(variances))


def set_crowds_aside(batches: Batches[Batch], riders: Riders, meter: Meter, request: Request, kept: float) -> SetAside:
    """One-sided places are searched only where the correction is large, and few riders come to a place only once."""
    places, slots, ends = len(request.places), request.slots, [request.end(side) for side in request.sides]
    usual = tuning.USUAL_IN_SLOT[slots.per_group >= tuning.MANY_BANDS]
    by_slot = [Search([(end, slots.lookup())], (places, len(slots)), usual) for end in ends]
    by_pair = Search([(ends[0], ends[-1])], (places, places), tuning.USUAL_IN_PAIR)
    sided = [(end, Lookup(np.array(side, np.int64))) for side, end in enumerate(ends)]
    by_side = Search(sided, (places, len(ends)), tuning.USUAL_ON_SIDE, whole_row=True)
    searches = [*(by_slot if slots.per_group > 1 else []), *([by_pair] if request.has_flows else [])]
    cap, capped = riders.bounds.cap, riders.bounds.capped
    if request.destinations and cap >= tuning.MANY_TRIPS and cap * capped >= tuning.MANY_CAPPED * kept:
        searches.append(by_side)

    def ends_of(crowd: Crowd) -> list[tuple[int, int]]:
        """Its (side, row) at each end where it is a crowd."""
        row, column = divmod(crowd.cell, crowd.search.shape[1])
        if crowd.search is by_pair:
            return [(0, row), (1, column)]
        return [(column if crowd.search is by_side else by_slot.index(crowd.search), row)]

    def explains(crowd: Crowd) -> list[tuple[Search, int]]:
        return [(by_side, len(ends) * row + side) for side, row in ends_of(crowd) if by_side in searches]

    found = find_crowds(batches, meter, searches, explains, request.units)
    timed = [[crowd for crowd in found if crowd.search is search] for search in by_slot]
    pairs, one_sided = ([crowd for crowd in found if crowd.search is search] for search in (by_pair, by_side))
    # The same people may have been found in several searches. At each end, the one that says most is believed.
    spread: list[list[tuple[int, Crowd]]] = [[] for _ in ends]
    taken = {end for some in timed for crowd in some for end in ends_of(crowd)}
    for some in (one_sided, pairs):
        fresh = [(end, crowd) for crowd in some for end in ends_of(crowd) if end not in taken]
        for (side, row), crowd in fresh:
            spread[side].append((row, crowd))
            taken.add((side, row))

    marks = {IN_CROWDED_PAIR: pairs}
    for name, in_slots, in_rows in zip(request.sides, timed, spread, strict=True):
        marks |= {IN_CROWDED_SLOT[name]: in_slots, IN_CROWD[name]: in_slots + [crowd for _, crowd in in_rows]}
    if found:
        riders.mark(partial(_marks, {name: some for name, some in marks.items() if some}))
    in_rows_alone = [_cells([(row, 0, crowd) for row, crowd in some]) for some in spread]
    own = [_cells([(*divmod(crowd.cell, crowd.search.shape[1]), crowd) for crowd in some]) for some in (*timed, pairs)]
    return SetAside(own[:-1], in_rows_alone, own[-1])


def _marks(crowds: dict[str, list[Crowd]], batch: Batch) -> dict[str, np.ndarray]:
    return {name: np.any([c.search.alone_in(batch, c.cell) for c in some], axis=0) for name, some in crowds.items()}


def _cells(crowds: list[tuple[int, int, Crowd]]) -> OwnCells:
    cells = np.array([(row, column) for row, column, _ in crowds], np.int64).reshape(-1, 2)
    people = np.array([(crowd.people.value, crowd.people.variance) for *_, crowd in crowds]).reshape(-1, 2)
    return OwnCells(*cells.T, *people.T)
