"""The riders that a preview plans for: those of an earlier release, or a declared number. Nothing here is true data."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..checks import Number, positive, whole
from ..errors import InputError
from ..period import Period
from ..privacy.capping import Bounds
from ..privacy.local_days import DAY
from ..privacy.units import DAYS_OF
from ..publishing.published import AnyRelease, PublishedRelease, as_published
from ..reading.clock import Clock
from ..reading.place_list import Places
from ..result import Layer
from ..summary.sources import estimates_of
from ..trips.forecast import mean_behind, require_trips
from ..trips.request import Request
from ..views.bands import time_bands
from ..views.slots import Slots

# Assumptions, set beforehand and not fitted to any data
_UNEVENNESS = 1.3  # the standard deviation of the logarithm of the places' trips
_IN_A_DAY = 2  # the trips that a rider makes together, if the period has days to spare
BY_HOUR = np.array([1, 0.5, 0.5, 0.5, 1, 3, 8, 16, 16, 10, 8, 8, 9, 9, 10, 12, 15, 17, 13, 9, 6, 5, 4, 2])


@dataclass(frozen=True)
class Riders:
    """`trips` is by place. `means` has the trips of one unit, for each value of UNIT where that can be told."""

    trips: np.ndarray
    means: dict[str, float]
    days: int | None
    noun: str
    destinations: bool
    balanced: bool  # unless the earlier release had to measure its alightings apart
    notes: list[str]


def described_riders(
    earlier: AnyRelease | None, riders: Number | None, trips: Number | None, places: Number | None, days: Number | None
) -> Riders:
    """What is declared takes the place of what the earlier release shows."""
    given = {"RIDERS": (riders, 10**9), "TRIPS": (trips, 10**11), "PLACES": (places, 10**6), "DAYS": (days, 1000)}
    people, total, count, span = (
        None if value is None else int(positive(name, whole(name, value), at_most=most))
        for name, (value, most) in given.items()
    )
    release = None if earlier is None else as_published(earlier, "EARLIER")
    means, notes, noun, destinations = {}, [], "stop", False
    if release:
        require_trips(release)
        sides = estimates_of(release, "EARLIER", timed=False)
        by_place, noun, destinations = sides["boardings"].counts[:-1], release.places.noun, len(sides) > 1
        means = _earlier_mean(release, by_place, destinations)
        span, total = span or _days(release), total or release.facts["total"]
    elif not (total and count):
        raise InputError("A preview needs an EARLIER release of trips, or the numbers of TRIPS and PLACES.")
    if count:
        by_place = np.exp(_UNEVENNESS * ndtri((np.arange(count) + 0.5) / count))
        notes.append(
            f"The busiest tenth of the {noun}s is taken to have half of the trips. Where trips are spread otherwise, "
            "the thresholds hold, but the shares do not. An earlier release gives the real spread."
        )
    if people:
        if people > total:
            raise InputError(f"RIDERS cannot be more than the {total:,} trips.")
        means["rider"] = total / people
    if "rider" not in means:
        notes.append("To compare every unit, set RIDERS.")
    elif not span:
        notes.append("To compare a rider's day and week too, set DAYS.")
    else:
        means = {unit: _in_span(means["rider"], math.ceil(span / length)) for unit, length in DAYS_OF.items()} | means
    means["trip"] = 1.0
    balanced = not (release and f"alightings by {noun}" in release.facts["tables"])
    units = [unit for unit in ("rider", "rider-week", "rider-day", "trip") if unit in means]
    by_place = np.maximum(by_place, 0) + 1e-9
    return Riders(
        by_place * total / by_place.sum(),
        {unit: means[unit] for unit in units},
        span,
        noun,
        destinations,
        balanced,
        notes,
    )


def request_for(
    places: int, slots: Slots, destinations: bool, epsilon: Fraction, target_error: Number, units: int
) -> Request:
    """What the dialog asks for by default, at so many places."""
    listed = Places(Layer(pd.DataFrame(index=range(places))), None)
    layers = frozenset(["model", "areas", *["corridors"] * destinations])
    return Request(listed, listed, slots, destinations, layers, epsilon, target_error, Period(), units=units)


def _earlier_mean(release: PublishedRelease, trips: np.ndarray, destinations: bool) -> dict[str, float]:
    facts = release.facts
    if "cap" not in facts:
        return {}
    slots = Slots(time_bands(min(facts.get("time_band", 0), 720) or None, False, Clock(), Period()))
    request = request_for(len(trips), slots, destinations, positive("ε", facts["epsilon"]), 1, 1)
    unit = next((name for name in DAYS_OF if f"rider's {name.removeprefix('rider-')}" in facts["unit"]), "rider")
    return {
        unit: mean_behind(Bounds(facts["cap"], facts["reach"], 0, Fraction(0)), facts["correction"], request, trips)
    }


def _days(release: PublishedRelease) -> int | None:
    period = release.period()[1]
    return None if period.start is None or period.end is None else math.ceil((period.end - period.start) / DAY)


def _in_span(mean: float, spans: int) -> float:
    """The trips of a rider in a day or a week with any, where the period has so many `spans`."""
    outings = max(mean / _IN_A_DAY, 1)
    return mean / (spans * (1 - (1 - 1 / spans) ** outings))
