"""A fleet of cars that reports its positions once a minute."""

import numpy as np
import pandas as pd
import shapely

from ..geo.projection import WGS84
from ..result import Layer
from .streets import BLOCK, MAIN, scattered, to_degrees

_REPORT = 60  # seconds
_GPS_ERROR = 4.0  # metres


def fixes(rng: np.random.Generator, radius: int, departures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(journey, second, longitude and latitude) of every fix of the journeys that leave at these seconds."""
    size = len(departures)
    origin, destination = scattered(rng, size, radius, 0.6), scattered(rng, size, radius, 0.33)
    # Drive to a main road, along it to another, and along that to the destination's street. Of the two
    # ways round, take the one nearer the centre.
    flip = np.hypot(origin[:, 0], destination[:, 1]) > np.hypot(destination[:, 0], origin[:, 1])
    origin[flip], destination[flip] = origin[flip, ::-1], destination[flip, ::-1]
    (i0, j0), (i1, j1) = origin.T, destination.T
    avenue, street = np.round(i0 / MAIN) * MAIN, np.round(j1 / MAIN) * MAIN
    corners = np.stack([[i0, avenue, avenue, i1, i1], [j0, j0, street, street, j1]]).T
    corners[flip] = corners[flip, :, ::-1]

    legs = np.abs(np.diff(corners, axis=1)).sum(axis=2) * BLOCK / rng.uniform(3.5, 6.5, (size, 1))
    reached = np.cumsum(legs, axis=1)
    reports = (reached[:, -1] // _REPORT).astype(np.int64) + 1
    journey = np.repeat(np.arange(size), reports)
    elapsed = (np.arange(len(journey)) - (np.cumsum(reports) - reports)[journey]) * _REPORT
    leg = (elapsed[:, None] > reached[journey, :-1]).sum(axis=1)
    left = ((reached[journey, leg] - elapsed) / np.maximum(legs[journey, leg], 1))[:, None]
    grid = corners[journey, leg] * left + corners[journey, leg + 1] * (1 - left)
    return journey, departures[journey] + elapsed, to_degrees(grid + rng.normal(0, _GPS_ERROR / BLOCK, grid.shape))


def morning(rng: np.random.Generator, radius: int, journeys: int, day: np.datetime64) -> Layer:
    """`vehicle_id` and `timestamp`, from 06:00 to 10:00 with a peak at 08:00."""
    hours = np.where(rng.random(journeys) < 0.65, rng.normal(7.9, 0.45, journeys), rng.uniform(5.8, 10, journeys))
    journey, second, xy = fixes(rng, radius, np.sort(hours * 3600).astype(np.int64))
    rows = np.flatnonzero((second >= 6 * 3600) & (second < 10 * 3600))
    rows = rows[np.argsort(second[rows], kind="stable")]
    names = np.array([f"car-{number:06}" for number in range(journeys)], object)
    table = pd.DataFrame({"vehicle_id": names[journey[rows]], "timestamp": day + second[rows].astype("m8[s]")})
    return Layer(table, shapely.points(xy[rows].round(6)), WGS84)
