"""Infers where trips ended: a rider's next boarding is usually near their last alighting.

Every step compares taps of one rider with each other, or with public routes. So no rider's rows affect another's
trips, and the bound on what a rider adds to a table is unchanged.
"""

from dataclasses import dataclass

import numpy as np

from ..privacy.local_days import DAY
from ..reading.clock import Clock
from .routes import NO_POINT, NO_ROUTE, Routes

NO_TAP = -1
_DAY_BEGINS = 3 * 3_600_000  # after midnight, so that a late ride home belongs to its evening
_TOGETHER = 120_000  # milliseconds; taps this near in time and place pay for people who travel together
_ONE_JOURNEY = 3_600_000  # milliseconds; a day's taps on other routes within this time do not lead back
_SAME_PLACE = 250.0  # metres; nobody rides less far than this
_LONGEST_WALK = 2000.0  # metres, from the route to the next boarding
_OFF_ROUTE = 1000.0  # metres, from a tap to the line of its route
_PER_GUESS = 400.0  # metres; a later guess must lie this much nearer to the route than the one before it


@dataclass(frozen=True)
class Taps:
    """Boardings, in any order. `xy` is in metres, and NaN where it is not known. `stop` has rows of `Routes.xy`."""

    rider: np.ndarray
    time: np.ndarray
    day: np.ndarray
    xy: np.ndarray
    route: np.ndarray | None = None
    stop: np.ndarray | None = None


@dataclass(frozen=True)
class Ends:
    """For each tap: the `tap` that it was chained to, or NO_TAP, and the `point` of its route nearest to that one.

    A trip with no route ends at the other tap itself, and has NO_POINT. `order` has the taps of each rider in turn.
    """

    tap: np.ndarray
    point: np.ndarray
    order: np.ndarray


def service_days(clock: Clock, times: np.ndarray) -> np.ndarray:
    return np.asarray((clock.to_local(times) - _DAY_BEGINS) // DAY, np.int32)


def infer(taps: Taps, routes: Routes | None = None) -> Ends:
    order = in_order(taps)
    rider, time, day, at = taps.rider[order], taps.time[order], taps.day[order], as_complex(taps.xy)[order]
    route = taps.route[order] if routes and taps.route is not None else np.full(len(order), NO_ROUTE)
    leads = leaders(taps, order, route)
    rows, leader = order[leads], np.cumsum(leads) - 1
    rider, time, day, at, route = (values[leads] for values in (rider, time, day, at, route))

    boarding = None if taps.stop is None else taps.stop[rows]
    points = np.append(as_complex(routes.xy), np.nan) if routes else np.array([np.nan])
    if routes and boarding is None:  # a line that lacks the rider's branch says nothing
        route = np.where(routes.nearest(route, None, taps.xy[rows], _OFF_ROUTE) == NO_POINT, NO_ROUTE, route)

    best, tap, point = np.full(len(rows), np.inf), np.full(len(rows), NO_TAP), np.full(len(rows), NO_POINT)
    for turn, guess in enumerate(_guesses(rider, time, day, route)):
        trips = np.flatnonzero((guess != NO_TAP) & (best > turn * _PER_GUESS))
        trips = trips[np.abs(at[guess[trips]] - at[trips]) >= _SAME_PLACE]
        goal, near = at[guess[trips]], np.full(len(trips), NO_POINT)
        if routes:
            boarded = None if boarding is None else boarding[trips]
            near = routes.nearest(route[trips], boarded, taps.xy[rows[guess[trips]]], _LONGEST_WALK)
        walk = np.where(route[trips] == NO_ROUTE, 0, np.abs(points[near] - goal))
        if boarding is None:  # and one that passes far from the next tap may lack a branch too
            walk = np.fmin(walk, _LONGEST_WALK)
        end = np.where(near == NO_POINT, goal, points[near])
        better = (walk <= _LONGEST_WALK) & (walk + turn * _PER_GUESS < best[trips])
        better &= np.abs(end - at[trips]) >= _SAME_PLACE
        trips = trips[better]
        best[trips], tap[trips], point[trips] = walk[better] + turn * _PER_GUESS, rows[guess[trips]], near[better]
    of_tap = np.empty(len(order), np.int64)
    of_tap[order] = leader
    return Ends(tap[of_tap], point[of_tap], order)


def in_order(taps: Taps) -> np.ndarray:
    """By rider and time. Where times are tied, as with whole hours, the rider moves towards their next taps."""
    order = np.lexsort((taps.time, taps.rider))
    new_time = starts(taps.rider[order], taps.time[order])
    if new_time.all():
        return order
    at, new_day = as_complex(taps.xy)[order], starts(taps.rider[order], taps.day[order])
    first, instant = np.flatnonzero(new_time), np.cumsum(new_time) - 1
    placed = np.isfinite(at)
    middle = np.add.reduceat(np.where(placed, at, 0), first) / np.maximum(np.add.reduceat(placed, first, dtype=int), 1)
    tied = np.flatnonzero(~(new_time & np.roll(new_time, -1)))
    at, goal = at[tied], middle[_following(new_day[first])][instant[tied]]
    order[tied] = order[tied[np.lexsort((at.imag, at.real, -np.abs(at - goal), instant[tied]))]]
    return order


def leaders(taps: Taps, order: np.ndarray, route: np.ndarray) -> np.ndarray:
    """For the taps in `order`, as `route` is: False where one only pays for a companion of the tap before it."""
    near = np.abs(np.diff(as_complex(taps.xy)[order], prepend=0)) < _SAME_PLACE
    soon = np.diff(taps.time[order], prepend=0) <= _TOGETHER
    return np.asarray(starts(taps.rider[order], taps.day[order], route) | ~(near & soon))


def _guesses(rider: np.ndarray, time: np.ndarray, day: np.ndarray, route: np.ndarray) -> list[np.ndarray]:
    """The taps near which each trip may have ended, the likeliest first."""
    own, following = np.arange(len(rider)), _following(starts(rider, day))
    next_day = (following <= own) & (np.roll(rider, -1) == rider) & (np.roll(day, -1) == day + 1) & (own + 1 < len(own))
    guesses = [following, np.where(next_day, own + 1, following[following])]
    for guess in guesses:
        onward = (time - time[guess] <= _ONE_JOURNEY) & ((route != route[guess]) | (route == NO_ROUTE))
        guess[(guess < own) & onward] = NO_TAP
    return guesses


def _following(first_of_day: np.ndarray) -> np.ndarray:
    """The next item of the same day. The day's first follows its last."""
    following, firsts = np.arange(1, len(first_of_day) + 1), np.flatnonzero(first_of_day)
    following[np.roll(first_of_day, -1)] = firsts
    return following


def starts(*keys: np.ndarray) -> np.ndarray:
    """Whether each row is the first of a run with equal keys."""
    new = np.ones(len(keys[0]), bool)
    new[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return new


def as_complex(xy: np.ndarray) -> np.ndarray:
    """Positions as x + iy, so that a distance is the absolute value of a difference."""
    return np.ascontiguousarray(xy, np.float64).view(np.complex128)[:, 0]
