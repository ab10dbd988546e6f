"""Where the second look searches among trips: each side by place and slot, and the pairs of places."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from ..estimate.estimate import OwnCells
from ..estimate.second_look import Crowd, find_crowds
from ..estimate.totals import Total
from ..privacy.batches import Batches
from ..privacy.crowds import Search
from ..privacy.lookups import Batch
from ..privacy.meter import Meter
from ..privacy.riders import Riders
from .request import Request

# The columns that mark a crowd's trips. The tables that a crowd would distort leave them out.
IN_CROWD = {"origin": "boards in a crowd", "destination": "alights in a crowd"}
IN_CROWDED_PAIR = "travels in a crowd"
_MANY_BANDS = 12


@dataclass(frozen=True)
class SetAside:
    """The crowds of each side [row, slot], and those between two places [origin, destination]."""

    sides: list[OwnCells]
    pairs: OwnCells


def total_of(*crowds: OwnCells) -> Total:
    """The mean of their totals."""
    values, variances = np.mean([(cells.values.sum(), cells.variances.sum()) for cells in crowds], axis=0)
    return Total(float(values), float(variances))


def set_crowds_aside(batches: Batches[Batch], riders: Riders, meter: Meter, request: Request) -> SetAside:
    places, slots, searches = len(request.places), request.slots, {}
    if slots.per_group > 1:
        usual = Fraction(1, 2) if slots.per_group >= _MANY_BANDS else Fraction(1)
        for side in request.sides:
            searches[IN_CROWD[side]] = Search(request.end(side), slots.lookup(), (places, len(slots)), usual)
    if request.has_flows:
        ends = request.end("origin"), request.end("destination")
        searches[IN_CROWDED_PAIR] = Search(*ends, (places, places), Fraction(1, 4))
    found = find_crowds(batches, meter, list(searches.values()))
    crowds = {name: [crowd for crowd in found if crowd.search is search] for name, search in searches.items()}
    if found:
        riders.mark(partial(_marks, {name: some for name, some in crowds.items() if some}))
    sides = [_cells(crowds.get(IN_CROWD[side], [])) for side in request.sides]
    return SetAside(sides, _cells(crowds.get(IN_CROWDED_PAIR, [])))


def _marks(crowds: dict[str, list[Crowd]], batch: Batch) -> dict[str, np.ndarray]:
    return {name: np.any([c.search.alone_in(batch, c.cell) for c in some], axis=0) for name, some in crowds.items()}


def _cells(crowds: list[Crowd]) -> OwnCells:
    if not crowds:
        return OwnCells()
    rows, columns = np.divmod(np.array([crowd.cell for crowd in crowds], np.int64), crowds[0].search.shape[1])
    return OwnCells(rows, columns, *np.array([(crowd.people.value, crowd.people.variance) for crowd in crowds]).T)
