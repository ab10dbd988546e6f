"""Noisy tests of whether a fine table is worth its ε. The mean count cannot tell, as a few hubs may hold most trips."""

import math

from ..privacy.lookups import Lookup
from ..privacy.riders import Riders
from . import tuning
from .request import Request

LARGE_CELLS = "the share of trips in large counts"


def slots_are_publishable(riders: Riders, request: Request, kept: float, scale: float) -> bool:
    """Whether a good part of the trips is in counts by place and slot that pass the threshold at this noise scale."""
    if request.target_error is None:
        return True
    slots = request.slots
    enough = kept * (tuning.ENOUGH_BY_GROUP if slots.groups > 1 else tuning.ENOUGH_BY_BAND)
    size = max(request.rows, len(slots))
    return _holds(riders, request, slots.lookup(), size, scale / request.merging_target, enough)


def pairs_are_publishable(riders: Riders, request: Request, kept: float, scale: float) -> bool:
    """The same for pairs of places."""
    places = len(request.places)
    threshold = scale * max(1 / request.merging_target, 2 * math.log(places))
    return _holds(riders, request, request.end("destination"), places, threshold, kept * tuning.ENOUGH_IN_PAIRS)


def _holds(riders: Riders, request: Request, column: Lookup, size: int, threshold: float, enough: float) -> bool:
    """Whether the large cells of origin × `column` hold `enough` trips.

    A false yes would spend most of ε on an empty table, so a yes that noise could explain must be confirmed.
    """
    cap, step = riders.bounds.cap, request.epsilon * tuning.LARGE_STEP
    first = step * min(math.ceil(tuning.LARGE_SCALES / 2 * cap / (enough * float(step))), tuning.MOST_LARGE_STEPS)
    for epsilon in (first, 2 * first):
        level = int(tuning.LARGE_LEVEL * threshold)
        excess = riders.excess(LARGE_CELLS, request.end("origin"), column, size, level, epsilon)
        scale = float(cap / epsilon)
        if excess < max(enough, 2 * scale):
            return False
        if excess >= tuning.LARGE_SCALES * scale:
            break
    return True
