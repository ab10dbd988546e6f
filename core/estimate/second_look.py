"""The second look: asks privately where a model would be most wrong, and measures there.

A model is accurate because it assumes that places are usual. A crowd is not. It is many people with one record each,
so it can be counted with little noise. The look comes before the main tables, which then leave the crowds out. So a
crowd does not distort its neighbours, and where there is none, the look costs only its one test.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..privacy.batches import Batches
from ..privacy.crowds import Crowds, Search
from ..privacy.lookups import Batch
from ..privacy.meter import Meter
from . import tuning
from .totals import Total

_PRECISION = 10_000


@dataclass(frozen=True)
class Crowd:
    """Public: the people who have exactly one record in a `cell` of a `search`."""

    search: Search
    cell: int
    people: Total


def smallest_crowd(epsilon: Fraction) -> float:
    return max(tuning.SMALLEST_CROWD[0] / float(epsilon), tuning.SMALLEST_CROWD[1])


def find_crowds(
    batches: Batches[Batch],
    meter: Meter,
    searches: Sequence[Search],
    explains: Callable[[Crowd], list[tuple[Search, int]]],
    units: int = 1,
) -> list[Crowd]:
    """A crowd `explains` the cells of other searches that hold the same people, and that need no look.

    One person may be so many `units`, such as days. Their routine is no crowd.
    """
    if not searches:
        return []
    epsilon, (most_at_once, most_in_all) = meter.epsilon, tuning.LOOKING_SHARES
    smallest = smallest_crowd(epsilon) + units - 1
    crowds = Crowds(batches, meter, searches, int(max(tuning.LARGEST_SCORE[0] * smallest, tuning.LARGEST_SCORE[1])))

    def cost(wanted: float) -> Fraction:
        return epsilon * math.ceil(_PRECISION * min(wanted / epsilon, most_at_once)) / _PRECISION

    found: list[Crowd] = []
    before = meter.remaining
    while len(found) < tuning.MOST_CROWDS and before - meter.remaining < most_in_all * epsilon:
        score = float(crowds.highest_score(cost(tuning.CROWD_SCALES / smallest)).values[0])
        if score < smallest:
            break
        if not (picked := crowds.pick(cost(crowds.cost_of_picking(score, tuning.PICKING_SCALES)))):
            continue
        search, cell = searches[picked[0]], picked[1]
        people = crowds.people("crowds", search, cell, cost(1 / (tuning.CROWD_NOISE * score)))
        known = any(crowd.search is search and crowd.cell == cell for crowd in found)
        if people.values[0] >= units - 1 + tuning.CROWD_SCALES * people.scale and not known:
            found.append(Crowd(search, cell, Total.of(people)))
            for other, same in [(search, cell), *explains(found[-1])]:
                crowds.forget(searches.index(other), same)
    return found
