"""Gives each leg between two fixes a segment, a direction and a speed. All that it reads and returns is private."""

from dataclasses import replace

import numpy as np

from ..network.graph import Network
from ..privacy.legs import Movement, Window
from . import tuning
from .candidates import Candidates, RoadIndex
from .strokes import Strokes
from .ways import Ways, likeliest_ways

_LEGS_AT_ONCE = 4096  # keeps the work in the processor's cache
_KMH = 3600.0  # for one metre a millisecond


class Matcher:
    """Holds public roads only. A leg's result depends on no fix but those that its `Window` names."""

    def __init__(self, network: Network, max_distance: float, one_way: np.ndarray | None = None) -> None:
        self.strokes = Strokes(network, one_way)
        self._index = RoadIndex(network, self.strokes, max_distance)

    def movement(self, legs: Window) -> Movement:
        """A leg is counted at one point of its way, drawn evenly. So each segment gets its part, on average."""
        segment, against = legs.cell[legs.end], np.zeros(len(legs.end), bool)
        speed, moving = np.full(len(segment), np.nan, np.float32), np.flatnonzero(_moving(legs))
        placed = np.flatnonzero(legs.cell >= 0)
        row = np.cumsum(legs.cell >= 0) - 1  # a fix that is off the roads has no candidates
        found = self._index.candidates(legs.x[placed], legs.y[placed])
        for first in range(0, len(moving), _LEGS_AT_ONCE):
            rows = moving[first : first + _LEGS_AT_ONCE]
            segment[rows], against[rows], speed[rows] = self._matched(legs.take(rows), found, row)
        return Movement(segment, against, speed)

    def _matched(self, legs: Window, found: Candidates, row: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A short leg has no heading of its own. It goes on along the way by which the vehicle came."""
        east, north = legs.between(legs.start, legs.end)
        short = east**2 + north**2 < tuning.LEAST_MOVE**2
        origin = np.where(short & (legs.cell[legs.earliest] >= 0), legs.earliest, legs.start)
        a = _with_neighbour(legs, found, row, origin, legs.before)
        b = _with_neighbour(legs, found, row, legs.end, legs.after)
        ways = likeliest_ways(self.strokes, a, b, *legs.between(origin, legs.end))
        rank = (b.stroke == ways.last.stroke).argmax(axis=0)[None]
        onward = np.take_along_axis(b.east * east + b.north * north, rank, 0)[0] * ways.last.sign
        metres = np.where(short, np.maximum(onward, 0), ways.length)
        stroke, place, sign = _point_on(ways, legs.chance, short, metres)
        segment = self.strokes.segments_at(stroke, place)
        allowed = self.strokes.allowed[segment]
        return segment, np.where(allowed == 0, sign, allowed) < 0, _KMH * metres / legs.duration


def _point_on(
    ways: Ways, chance: np.ndarray, short: np.ndarray, metres: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A stroke, the place on it and the direction. Each end of an unknown way stands for half of it."""
    first, last = ways.first, ways.last
    of_first = np.where(ways.known, first.length / np.maximum(ways.length, 1e-3), 0.5) * ~short
    on_first = chance < of_first
    from_first = first.metres + first.sign * first.length * chance / np.maximum(of_first, 1e-6)
    back = np.where(short, metres, last.length) * (1 - chance) / np.maximum(1 - of_first, 1e-6)
    return (
        np.where(on_first, first.stroke, last.stroke),
        np.where(on_first, from_first, last.metres - last.sign * back),
        np.where(on_first, first.sign, last.sign),
    )


def _with_neighbour(legs: Window, found: Candidates, row: np.ndarray, fix: np.ndarray, other: np.ndarray) -> Candidates:
    """The candidates of each fix. Those that the `other` fix shares are cheaper, if that lies elsewhere."""
    own, near = found.of(row[fix]), row[other]
    telling = (legs.distance(fix, other) > tuning.LEAST_MOVE) & (legs.cell[other] >= 0)
    costs = found.cost.take(near, axis=1)
    likely = np.where(costs < costs[0] + tuning.UNKNOWN_WAY_COST, found.stroke.take(near, axis=1), -1)
    shared = (own.stroke[:, None] == likely).any(axis=1) & telling
    return replace(own, cost=own.cost - np.float32(tuning.NEIGHBOUR_GAIN) * shared)


def _moving(legs: Window) -> np.ndarray:
    """Whether the vehicle came from elsewhere and goes elsewhere within the window, and the receiver did not jump."""
    length = legs.distance(legs.start, legs.end)
    came, goes = legs.distance(legs.earliest, legs.end), legs.distance(legs.start, legs.latest)
    # A vehicle may drive round a block. A parked one whose receiver jumps is at rest on the leg's other side.
    earlier, later = legs.distance(legs.earliest, legs.start), legs.distance(legs.end, legs.latest)
    turning = np.minimum(np.maximum(came, later), np.maximum(goes, earlier)) > tuning.LEAST_MOVE
    onward = np.minimum(came, goes) > tuning.LEAST_MOVE
    return np.asarray(
        (onward | np.where(length < tuning.LEAST_MOVE, _queuing(legs, came, goes), turning))
        & (np.minimum(legs.cell[legs.start], legs.cell[legs.end]) >= 0)
        & (_KMH * length < tuning.FASTEST * legs.duration)
        & ~_hairpin(legs, legs.before, legs.start, legs.end)
        & ~_hairpin(legs, legs.start, legs.end, legs.after)
    )


def _queuing(legs: Window, came: np.ndarray, goes: np.ndarray) -> np.ndarray:
    """A long leg's window has few fixes. So it is enough that the vehicle moves on one side, and creeps on the other.

    It is also enough if the other side has no fix.
    """
    before = (came > tuning.LEAST_CREEP) | (legs.earliest == legs.start)
    after = (goes > tuning.LEAST_CREEP) | (legs.latest == legs.end)
    return np.asarray((np.maximum(came, goes) > tuning.LEAST_MOVE) & before & after & (legs.duration > tuning.LONG_LEG))


def _hairpin(legs: Window, one: np.ndarray, tip: np.ndarray, other: np.ndarray) -> np.ndarray:
    out, back = legs.distance(one, tip), legs.distance(tip, other)
    fast = _KMH * out > tuning.HAIRPIN_SPEED * (legs.time[tip] - legs.time[one])
    fast &= _KMH * back > tuning.HAIRPIN_SPEED * (legs.time[other] - legs.time[tip])
    return np.asarray(fast & (out**2 + back**2 > tuning.HAIRPIN * legs.distance(one, other) ** 2))
