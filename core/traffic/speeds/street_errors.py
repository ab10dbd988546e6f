"""How far map matching may be off on each street, whatever ε is. It is told from the public roads and the estimate."""

from dataclasses import dataclass

import numpy as np
import shapely

from ...estimate.updating import TINY
from ...network.graph import Network
from . import tuning
from .flow import HOUR, Flow, Sums


@dataclass(frozen=True)
class StreetErrors:
    """Relative standard deviations."""

    km: np.ndarray
    speed: np.ndarray

    def take(self, streets: np.ndarray) -> "StreetErrors":
        return StreetErrors(self.km[streets], self.speed[streets])


def street_errors(flow: Flow, network: Network, streets: np.ndarray, sums: Sums, lengths: np.ndarray) -> StreetErrors:
    """`streets` has each segment's row of `sums` and of `lengths` in km, or −1.

    A street trades vehicles with a road close beside it. And a leg has one speed, so a street that is short against a
    leg takes on the speed of the roads around it.
    """
    pace, speed = flow.pace, np.maximum(sums.speed, TINY)
    beside = _beside(flow, network, streets, sums.km / lengths)
    leg = pace.speed * pace.leg_minutes / HOUR
    outside = leg / (leg + lengths)  # the share of a leg that lies on other roads
    contrast = np.hypot(tuning.OUTSIDE_SPEED * np.maximum(speed, pace.speed), tuning.CONTRAST * (speed - pace.speed))
    of_km = np.hypot(tuning.BESIDE_KM * beside, tuning.OUTSIDE_KM * outside)
    of_speed = np.hypot(tuning.BESIDE_SPEED * beside, outside * contrast / speed)
    return StreetErrors(np.hypot(pace.street_error, of_km), np.hypot(pace.street_error, of_speed))


def _beside(flow: Flow, network: Network, streets: np.ndarray, vehicles: np.ndarray) -> np.ndarray:
    """The vehicles on other roads that a fix could be taken for, as a share of each street's own, up to 1."""
    on = np.flatnonzero(streets >= 0)
    street, near = streets[on], network.nearest[1][on, : tuning.RIVALS]
    passing = (1000 * flow.km / network.lengths)[near] / (vehicles[street, None] + TINY)
    other = (network.strokes[near] != network.strokes[on, None]) & (streets[near] != street[:, None])
    row, rank = np.nonzero(other & (passing > tuning.LEAST_RIVAL))
    metres = shapely.distance(shapely.points(network.middles[on])[row], network.lines[near[row, rank]])
    shares = np.zeros(len(on))
    np.maximum.at(shares, row, np.minimum(passing[row, rank] * np.exp(-((metres / tuning.BESIDE) ** 2)), 1))
    sums, lengths = (np.bincount(street, each * network.lengths[on], len(vehicles)) for each in (shares, 1))
    return np.asarray(sums / (lengths + TINY))
