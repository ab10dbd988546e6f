"""What a release of trips would publish of riders who are only described. No record is read, and nothing is spent.

The bounds, the budget and the thresholds are those of a real run. What a run would measure is assumed instead.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..errors import InputError
from ..privacy.capping import SHARES, Bounds, allowances, choose_bounds
from ..privacy.meter import Meter
from ..privacy.threshold import chance_of_passing
from ..publishing.published import TRIPS, PublishedRelease
from . import tuning
from .budget import Spender, cells_for_cap, split_budget
from .measuring import drop_unsupported
from .place_views import least_count
from .request import Request

_DRAWS = 7  # of the bounds; the middle one is taken
_DOUBTFUL = (0.8, 1.6)  # imbalance ÷ its limit; tuned on Singapore, Guadalajara and a generated city
_MEANS = np.geomspace(1, 5000, 240)
_STEPS = 2000  # the most sizes that a population is told by


@dataclass(frozen=True)
class Population:
    """`trips` is by place, and `slots` is the share of each slot. `mean` is the trips of a unit, such as a rider."""

    trips: np.ndarray
    slots: np.ndarray
    mean: float
    balanced: bool = True  # a place has about as many alightings as boardings


@dataclass(frozen=True)
class Forecast:
    """Shares are of all trips. A threshold is None where nothing would be published, or there are no slots."""

    cap: int
    threshold: int | None = None
    places: int = 0
    share: float = 0
    slot_threshold: int | None = None
    share_in_slots: float = 0


def unit_sizes(mean: float) -> tuple[np.ndarray, np.ndarray]:
    """Numbers of trips, and the share of the units that make each. They are taken to be geometric."""
    sizes = np.unique(np.linspace(1, 15 * mean, _STEPS).round().astype(np.int64))
    shares = (1 - 1 / mean) ** (sizes - 1.0)
    return sizes, shares / shares.sum()


def correction_for(mean: float, bounds: Bounds) -> float:
    sizes, shares = unit_sizes(mean)
    kept, overflow = allowances(sizes, bounds)
    return float((kept + overflow) @ shares / max(kept @ shares, 1 / SHARES))


def require_trips(earlier: PublishedRelease) -> None:
    if earlier.algorithm != TRIPS:
        raise InputError("EARLIER must be a release of Privatize trip records. Give stop counts in INPUT.")


def mean_behind(bounds: Bounds, correction: float, request: Request, trips: np.ndarray) -> float:
    """The trips of a unit, given a release's bounds and correction. It is the least that explains both.

    The correction alone would be misread where few riders are far above the others, and the cap if it was set by hand.
    """

    def explains(mean: float) -> bool:
        chosen = _bounds(request, Population(trips, np.ones(1), mean))[1]
        noise = chosen.cap * correction_for(mean, chosen)
        return correction_for(mean, bounds) >= correction - 0.005 and noise >= bounds.cap * correction

    return float(_MEANS[bisect_left(_MEANS[:-1], True, key=explains)])


def forecast(request: Request, people: Population) -> Forecast:
    """For a request that pays for its model, as the dialog's does."""
    meter, bounds = _bounds(request, people)
    if np.isinf(bounds.uncounted):
        return Forecast(bounds.cap)
    factor, places = correction_for(people.mean, bounds), len(people.trips)
    kept = people.trips.sum() / factor
    spender = Spender(split_budget(request, kept, bounds.cap, by_slot=False), meter, bounds.cap, tuning.FOR_CHOICES)
    optional = drop_unsupported(spender, request, kept)
    spender.drop("flow_times", *["large_pairs"] * optional)
    scale = spender.scale("places")
    if request.destinations:
        # One table may serve both sides, with half the noise. Near the limit of that test, either may happen.
        imbalance = np.sqrt(people.trips / factor / np.pi).sum() + tuning.IMBALANCE[0] * kept
        of_limit = imbalance / (tuning.IMBALANCE_PER_SCALE * places * scale) if people.balanced else np.inf
        scale *= float(np.interp(of_limit, _DOUBTFUL, (float(1 / (1 - tuning.DIFFERENCE_SHARE)), 2)))
    least = least_count(request, factor, scale)
    chance = chance_of_passing(people.trips, least, scale * factor)
    whole = bounds.cap, least, round(chance.sum()), float(np.average(chance, weights=people.trips))
    if len(request.slots) == 1:
        return Forecast(*whole)
    scale = spender.scale("departures")
    in_slot = least_count(request, factor, scale, request.one_person(bounds.cap))
    needed = scale * max(tuning.HUB_CELL_SCALES * len(people.slots), tuning.LEAST_HUB_SCALES)
    cells = np.outer(people.trips[people.trips >= factor * needed], people.slots)
    return Forecast(
        *whole, in_slot, float((cells * chance_of_passing(cells, in_slot, scale * factor)).sum() / people.trips.sum())
    )


def _bounds(request: Request, people: Population) -> tuple[Meter, Bounds]:
    """The meter is a scratch one, with a fixed seed."""
    sizes, shares = unit_sizes(people.mean)
    units = np.diff(np.round(np.cumsum(shares) * people.trips.sum() / people.mean), prepend=0).astype(np.int64)
    histogram = Counter(dict(zip(sizes[units > 0].tolist(), units[units > 0].tolist(), strict=True)))
    draws = []
    for seed in range(_DRAWS):
        meter = Meter(request.epsilon, seed=seed)
        meter.accountant.advance(0)
        if not request.units:
            return meter, Bounds(1, 1, 0, Fraction(0))
        draws.append((meter, choose_bounds(histogram, None, cells_for_cap(request), meter)))
    return sorted(draws, key=lambda draw: (np.isinf(draw[1].uncounted), draw[1].cap))[_DRAWS // 2]
