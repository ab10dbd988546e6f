"""Corridors: the flows between districts that meet the target error, and their split by slot."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..estimate.districts import districts, filled, weighted_middles, with_elsewhere
from ..estimate.estimate import OwnCells
from ..estimate.updating import TINY, summed
from ..privacy.lookups import Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Riders
from ..progress import Progress
from ..views.areas import meets_target
from ..views.widening import widen
from . import tuning
from .flows import Flows
from .request import SIDES, Request

_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Corridors:
    """`district` is by row of the places. The other arrays are by corridor, the largest first."""

    district: np.ndarray
    origins: np.ndarray
    destinations: np.ndarray
    kept: np.ndarray
    noisy: np.ndarray  # what the table measured of `kept`
    noise: np.ndarray  # the variance of that

    def numbers(self, count: int) -> np.ndarray:
        """[district, district]: the number of each of the first `count` corridors, and `count` for other pairs."""
        size = int(self.district.max()) + 1
        numbers = np.full((size, size), count, np.int64)
        numbers[self.origins[:count], self.destinations[:count]] = np.arange(count)
        return numbers


@dataclass(frozen=True)
class CorridorTimes:
    """`part[corridor, slot]` is the cell of `table`, for the largest corridors. A last row holds all other trips."""

    part: np.ndarray
    table: Measurement


def choose_corridors(
    request: Request, flows: Flows, busy: np.ndarray, crowds: OwnCells, cap: int, fewest: float = 0
) -> Corridors:
    """At the finest level of districts that shows a good part of the trips.

    `busy` is kept trips by row, and a corridor has at least `fewest` of them.
    """
    of_row = flows.district[flows.node]
    xy, weights = weighted_middles(filled(request.xy), busy[:-1], of_row[:-1]), np.bincount(of_row, busy)[:-1]
    fitted, count = summed(flows.kept, flows.district, flows.district), len(xy)
    np.add.at(fitted, (of_row[crowds.rows], of_row[crowds.columns]), crowds.values)
    levels: list[Corridors] = []
    while not levels or count >= 3:
        merged = with_elsewhere(districts(xy, weights, count))
        tables = fitted, flows.noisy, flows.noise, flows.expected
        kept, noisy, noise, expected = (summed(table, merged, merged)[:-1, :-1] for table in tables)
        least = max(1, 2 * np.log(len(kept)) * request.merging_target)  # so that noise alone seldom makes a corridor
        np.fill_diagonal(kept, 0)
        largest = kept >= np.sort(kept, axis=None)[-tuning.MAIN_CORRIDORS :][0]
        tolerance = np.where(largest & (kept <= tuning.PLAUSIBLE * expected), tuning.MAIN_TOLERANCE, 1)
        shown = meets_target(kept * tolerance / least, noise, request.merging_target)
        shown &= kept >= max(request.one_person(cap) + 0.5, fewest)
        origins, destinations = np.nonzero(shown)
        order = np.argsort(-kept[origins, destinations], kind="stable")
        pairs = origins[order], destinations[order]
        levels.append(Corridors(merged[of_row], *pairs, kept[pairs], noisy[pairs], noise[pairs]))
        count = int(count * tuning.COARSENING)
    held = np.array([level.kept.sum() for level in levels])
    return levels[int(np.argmax(held >= tuning.CORRIDOR_SHARE * held.max()))]


def divisible(request: Request, corridors: Corridors, scale: float) -> int:
    """How many corridors have enough trips for two parts or more, or 0 if they are too few to be worth a table."""
    large = int(np.count_nonzero(corridors.kept >= 2 * tuning.SPARE * scale / request.merging_target))
    return min(large, _MOST_CELLS // len(request.slots)) if large >= tuning.FEWEST_SPLIT else 0


def measure_corridor_times(
    riders: Riders,
    request: Request,
    corridors: Corridors,
    departures: np.ndarray,
    epsilon: Fraction,
    progress: Progress,
) -> CorridorTimes:
    """A corridor's bands are widened before they are measured, by its origin's kept `departures` [row, slot]."""
    scale, slots = float(riders.bounds.cap / epsilon), request.slots
    count = divisible(request, corridors, scale)
    profiles = summed(departures, corridors.district, np.arange(len(slots)))[corridors.origins[:count]] + TINY
    expected = profiles * (corridors.kept[:count] / profiles.sum(axis=1))[:, None]
    least = tuning.SPARE * scale / request.merging_target
    part = widen(expected[..., None], slots.per_group, lambda sums: sums[..., 0] >= least)
    part = np.vstack([part, np.full(len(slots), part.max(initial=-1) + 1)])
    corridor = Lookup(corridors.numbers(count), tuple(request.end(side, corridors.district) for side in SIDES))
    name = " × ".join(["corridors", *slots.names])
    lookup = Lookup(part, (corridor, slots.lookup()))
    return CorridorTimes(part, riders.table(name, [lookup], int(part.max()) + 1, epsilon, progress=progress))
