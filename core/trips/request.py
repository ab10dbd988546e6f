"""Everything about a release that follows from its parameters and its public lists."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..checks import Number
from ..period import Period
from ..privacy.lookups import Lookup
from ..reading.place_list import Places
from ..views.fields import Fields
from ..views.kept_groups import KeptGroups
from ..views.outlines import positions_in_metres
from ..views.slots import Slots

SIDES = {"origin": "boardings", "destination": "alightings"}
_USUAL_TARGET = 0.1
_NO_PRIVACY = 100  # an ε at which nobody is hidden, and which serves to check the settings


@dataclass(frozen=True)
class Request:
    """`layers` names those that are wanted beside "output". `days` is set where means per day are wanted."""

    stops: Places
    places: Places  # the stops again, or zones
    slots: Slots
    destinations: bool
    layers: frozenset[str]
    epsilon: Fraction
    target_error: Number | None
    period: Period
    days: np.ndarray | None = None  # in the period, of each day type
    free_model: bool = False  # the model is written, but no table is measured for its sake
    kept: KeptGroups | None = None  # the areas of an earlier release
    units: int = 1  # the most that one person has: days or weeks. It is 0 where people are not known.
    inferred: bool = False  # destinations that were not recorded
    ends_elsewhere: bool = False  # a trip whose end is known may end in none of the places

    @property
    def sides(self) -> list[str]:
        return list(SIDES)[: 1 + self.destinations]

    @property
    def rows(self) -> int:
        """Of a table by place. The last row is *elsewhere*: an unknown stop, or a stop in no zone."""
        return len(self.places) + 1

    @property
    def pays_for_model(self) -> bool:
        return "model" in self.layers and not self.free_model

    @property
    def may_favour_slots(self) -> bool:
        """Whether the counts by place and slot may take nearly all of ε, if enough of them can then be published."""
        return len(self.slots) > 1 and not self.pays_for_model

    @property
    def models_flows(self) -> bool:
        """Whether every trip needs both of its ends."""
        return self.destinations and (self.pays_for_model or "corridors" in self.layers)

    @property
    def has_flows(self) -> bool:
        return self.models_flows or "od" in self.layers

    @property
    def stops_within_zones(self) -> bool:
        return "stops" in self.layers and self.places is not self.stops

    @property
    def merging_target(self) -> float:
        """Areas and corridors need a target also where nothing is withheld."""
        return float(self.target_error or _USUAL_TARGET)

    @property
    def fields(self) -> Fields:
        return Fields([SIDES[side] for side in self.sides], self.days)

    def one_person(self, cap: int) -> int:
        """The kept trips that one person can have, which alone must not put anything on the map."""
        return self.units * cap if self.epsilon < _NO_PRIVACY else 0

    @cached_property
    def xy(self) -> np.ndarray:
        """The places in metres; NaN where one has no position."""
        return positions_in_metres(self.places.layer)

    @cached_property
    def stop_xy(self) -> np.ndarray:
        return positions_in_metres(self.stops.layer)

    def end(self, side: str, labels: np.ndarray | None = None) -> Lookup:
        """The row of each trip's "origin" or "destination", or the label of that row."""
        return Lookup(self.places.of_stop if labels is None else labels[self.places.of_stop], (side,))
