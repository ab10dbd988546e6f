"""Spreads the trips that could not be chained over the destinations, like those of the same origin that could."""

from dataclasses import dataclass

import numpy as np

from ..estimate.updating import TINY
from . import tuning
from .measuring import Measured
from .places import ByPlace
from .request import Request


@dataclass(frozen=True)
class Spread:
    """The alightings with those trips. The flows of each row grow `by_origin` times, and all of them `factor` times."""

    alightings: ByPlace
    by_origin: np.ndarray
    factor: float = 1.0


def spread_unchained(side: ByPlace, measured: Measured, request: Request) -> Spread:
    """`side` has the alightings, with those trips elsewhere. Where flows were not measured, all origins are alike."""
    total, moved, unchained = side.trips.sum(), side.trips[-1], measured.unchained
    if request.ends_elsewhere:
        moved = min(moved, unchained * total)
    if not unchained or not 0.5 < moved <= tuning.UNKNOWN_SHARES[1] * total:
        return Spread(side, np.ones(request.rows))
    chained, factor = np.append(side.trips[:-1], side.trips[-1] - moved + TINY), float(total / (total - moved))
    by_origin, gained = np.full(request.rows, factor), chained
    if flows := measured.flows:
        known = flows.kept + TINY * np.bincount(flows.node, chained) / total
        lost = flows.kept[:, -1] * moved / side.trips[-1]
        known[:, -1] -= lost
        growth = lost / known.sum(axis=1)
        by_origin = 1 + growth[flows.node]
        gained = chained * ((growth @ known + TINY**2) / np.bincount(flows.node, chained + TINY))[flows.node]
    added = moved * gained / gained.sum()
    variance = side.variance * factor**2 + (tuning.UNCHAINED_SPREAD * added) ** 2
    return Spread(ByPlace(side.kept, chained + added, variance, side.from_noise * factor**2), by_origin, factor)
