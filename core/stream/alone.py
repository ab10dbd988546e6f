"""Keeps one person alone off a stream's map, such as a vehicle that is parked at home with its device on.

A person adds 1 at most to any count. So a place that may hold no more than that is shown only as part of a street that
is busy along its length. This reads noisy values only. `person` is 1, or 0 where there is no noise to hide anyone.
"""

import numpy as np

from ..network.graph import Network
from . import fitted


def several_people(values: np.ndarray, margins: np.ndarray, person: float) -> np.ndarray:
    return values - margins > person if person else np.ones(len(values), bool)


def spread_out(values: np.ndarray, streets: np.ndarray) -> np.ndarray:
    """By street: whether no one of its segments has half of the `values`."""
    return np.bincount(streets, values > np.bincount(streets, values)[streets] / 2) == 0


def without_spots(values: np.ndarray, network: Network, person: float) -> np.ndarray:
    """Lowers each segment that stands out from its road and its surroundings by about one person. The total stays."""
    least, most = (person * size for size in fitted.SPOT_SIZES)
    spots = np.flatnonzero((values > least) & (values < most))
    density, onward = np.append(values / network.exposure, 0), np.append(network.straight_on, [-1, -1])
    ends = onward[2 * spots[:, None] + np.arange(2)]
    # Position errors put some of a parked vehicle on the next segment, so the second busiest of four counts.
    along = np.sort(density[np.hstack([ends, onward[ends ^ 1]]) >> 1], axis=1)[:, -2]
    usual = np.maximum(along, np.median(density[network.nearest[1][spots]], axis=1)) * network.exposure[spots]
    lowered = values.copy()
    lowered[spots] = np.where(values[spots] > fitted.ABOVE_EXPECTED * usual, usual, values[spots])
    return lowered * (values.sum() / max(lowered.sum(), 1e-300))
