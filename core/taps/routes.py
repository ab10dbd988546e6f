"""Where a rider of each route can get off. It is all public, and it judges each trip by itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

NO_ROUTE = NO_POINT = -1
_CELLS_AT_ONCE = 1 << 17  # of a table of trips × stops, so that it stays in the processor's cache


@dataclass(frozen=True)
class _Route:
    points: np.ndarray  # sorted rows of `Routes.xy`
    barred: np.ndarray | None  # [boarding, alighting]: 0 where a vehicle goes from one to the other, else infinite
    tree: Any = None  # of the points, where their order is not known


@dataclass(frozen=True)
class Routes:
    """`xy` has stops, or points along lines, in metres. Routes are numbered from 0."""

    xy: np.ndarray
    routes: list[_Route]

    @classmethod
    def of_paths(cls, xy: np.ndarray, paths: Sequence[np.ndarray], route_of_path: np.ndarray, count: int) -> "Routes":
        """A rider gets off at a stop that comes after their own on any path of the route."""
        routes = []
        for own in _by_route(xy, paths, route_of_path, count):
            points = _distinct(own)
            barred = np.full((len(points), len(points)), np.inf, np.float32)
            for path in own:
                calls = np.searchsorted(points, path)
                earlier, later = np.triu_indices(len(path), 1)
                barred[calls[earlier], calls[later]] = 0
            np.fill_diagonal(barred, np.inf)
            routes.append(_Route(points, barred))
        return cls(xy, routes)

    @classmethod
    def of_points(cls, xy: np.ndarray, parts: Sequence[np.ndarray], route_of_part: np.ndarray, count: int) -> "Routes":
        """For taps whose direction is not known: a rider gets off at any point of the route."""
        from scipy.spatial import cKDTree

        points = map(_distinct, _by_route(xy, parts, route_of_part, count))
        return cls(xy, [_Route(own, None, cKDTree(xy[own], 32, balanced_tree=False)) for own in points])

    def nearest(self, route: np.ndarray, boarding: np.ndarray | None, goal: np.ndarray, reach: float) -> np.ndarray:
        """For each trip, the point nearest to its `goal` [trip, 2] at which it can end, or NO_POINT.

        It looks no further than `reach` metres, which is much quicker.
        `boarding` has rows of `xy`. Only routes that were made of paths need it.
        """
        found = np.full(len(route), NO_POINT, np.int64)
        route = np.where(np.isfinite(goal[:, 0] + goal[:, 1]), route, NO_ROUTE)
        order = np.argsort(route.astype(np.min_scalar_type(-len(self.routes) - 1)), kind="stable")
        edges = np.searchsorted(route[order], np.arange(len(self.routes) + 1))
        for number in np.flatnonzero(np.diff(edges)):
            own, trips = self.routes[number], order[edges[number] : edges[number + 1]]
            if not len(own.points):
                continue
            if own.barred is None or boarding is None:
                best = own.tree.query(goal[trips], distance_upper_bound=reach)[1]
                found[trips] = np.append(own.points, NO_POINT)[best]
                continue
            start = np.minimum(np.searchsorted(own.points, boarding[trips]), len(own.points) - 1)
            served = own.points[start] == boarding[trips]
            trips, start, (x, y) = trips[served], start[served], self.xy[own.points].T.astype(np.float32)
            step = _CELLS_AT_ONCE // len(x) + 1
            for first in range(0, len(trips), step):
                some, squares = trips[first : first + step], own.barred[start[first : first + step]]
                to = goal[some].astype(np.float32)
                squares += np.square(x - to[:, :1])
                squares += np.square(y - to[:, 1:])
                best = squares.argmin(axis=1)
                found[some] = np.where(squares[np.arange(len(some)), best] <= reach**2, own.points[best], NO_POINT)
        return found


def _by_route(xy: np.ndarray, parts: Sequence[np.ndarray], route: np.ndarray, count: int) -> list[list[np.ndarray]]:
    """The parts of each route, without the points that have no position."""
    placed, routes = np.isfinite(xy).all(axis=1), [list[np.ndarray]() for _ in range(count)]
    for part, number in zip(parts, route, strict=True):
        routes[number].append(part[placed[part]])
    return routes


def _distinct(parts: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))
