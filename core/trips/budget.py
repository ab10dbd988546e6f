"""Splits ε between the tables, by the noisy size of the data.

Where trips are scarce, the counts by place get most of it, because every other figure is built on them. Where they
are plentiful those counts need little, and the finer tables can use the rest.
"""

from dataclasses import dataclass, fields, replace
from fractions import Fraction

import numpy as np

from ..privacy.meter import Meter
from . import tuning
from .request import Request

_PRECISION = 1000


@dataclass(frozen=True)
class Budget:
    """Weights of the tables that are still to be measured. A table of weight zero is left out."""

    places: float
    stops: float
    distances: float
    flows: float
    large_pairs: float
    flow_times: float
    pair_times: float
    arrivals: float
    departures: float

    def without(self, *names: str) -> "Budget":
        return replace(self, **dict.fromkeys(names, 0.0))

    def epsilon(self, name: str, remaining: Fraction) -> Fraction:
        """The part of `remaining` that is due to a table. The last table gets all of it."""
        weights = {field.name: round(_PRECISION * getattr(self, field.name)) for field in fields(self)}
        return remaining * weights[name] / sum(weights.values())


class Spender:
    """Hands out the remaining ε by the weights of a budget. The share `held_back` of it is left for later tables."""

    def __init__(self, budget: Budget, meter: Meter, cap: int, held_back: Fraction = Fraction(0)) -> None:
        self.budget, self._meter, self._cap = budget, meter, cap
        self._held_back = meter.remaining * held_back

    @property
    def remaining(self) -> Fraction:
        return self._meter.remaining - self._held_back

    def scale(self, name: str) -> float:
        """Of the noise that a table would get."""
        return float(self._cap / self.budget.epsilon(name, self.remaining))

    def drop(self, *names: str) -> None:
        self.budget = self.budget.without(*names)

    def take(self, name: str, promised: Fraction = Fraction(0)) -> Fraction:
        """`promised` is ε that has been taken, but not yet spent."""
        epsilon = self.budget.epsilon(name, self.remaining - promised)
        self.drop(name)
        return epsilon


def later_shares(request: Request) -> dict[str, Fraction]:
    """Of the layers that are measured once the model is fitted."""
    return {name: share for name, share in tuning.LATER_SHARES.items() if name in request.layers}


def cells_for_cap(request: Request) -> int:
    """About how many cells will carry noise. Districts keep the fine tables smaller than places × slots."""
    places, slots = len(request.places), len(request.slots)
    fine = (slots > 1 and request.pays_for_model) * min(slots, 100) + request.has_flows * min(places, 100)
    return places * (len(request.sides) + request.stops_within_zones + (slots > 1) + fine // 4)


def split_budget(request: Request, kept: float, cap: int, *, by_slot: bool) -> Budget:
    """The weights of all the tables that the request may use. Those that the data cannot support are dropped later.

    With `by_slot`, the counts by place and slot are the main product and get nearly all.
    """
    density = max(kept, 1) * float(request.epsilon) / (cap * len(request.places))

    def between(weights: tuple[float, float]) -> float:
        return float(np.interp(np.log(density), np.log(tuning.SCARCE_AND_PLENTIFUL), weights))

    places, departures = between(tuning.PLACES), between(tuning.DEPARTURES)
    if request.slots.groups > 1 and request.slots.timed:
        departures *= tuning.BOTH_SPLITS
    if by_slot:
        departures, for_each_side, places = tuning.BY_SLOT
        if "stops" in request.layers and not request.stops_within_zones:
            places = for_each_side * len(request.sides)
    budget = Budget(
        places=places,
        stops=tuning.STOPS_IN_ZONES,
        distances=float(np.clip(1 / (tuning.DISTANCE_NOISE * density * len(request.places)), *tuning.DISTANCES)),
        flows=max(between(tuning.FLOWS), tuning.INFERRED_FLOWS * request.inferred),
        large_pairs=between(tuning.LARGE_PAIRS) if "od" in request.layers else tuning.OTHER_LARGE_PAIRS,
        flow_times=tuning.CORRIDOR_TIMES,
        pair_times=tuning.PAIR_TIMES,
        arrivals=between(tuning.ARRIVALS) if request.pays_for_model else departures,
        departures=departures,
    )
    split = len(request.slots) > 1
    wanted = {
        "stops": request.stops_within_zones,
        **dict.fromkeys(["distances", "flows", "large_pairs"], request.has_flows),
        "flow_times": split and "corridors" in request.layers,
        "pair_times": split and request.pays_for_model and request.destinations,
        "arrivals": split and request.destinations,
        "departures": split,
    }
    return budget.without(*(name for name, used in wanted.items() if not used))
