"""A bus route along each main road, its stops and its timetable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .streets import MAIN, to_degrees

STOP_GAP = 2  # blocks
HOP = 70  # seconds from stop to stop
FIRST_BUS, LAST_BUS = 5 * 3600 + 1800, 23 * 3600
_HEADWAYS = np.array([[5, 8, 12, 20, 60], [6, 10, 15, 30, 60]])  # minutes; by axis, from the centre outwards


@dataclass(frozen=True)
class Network:
    """Route r runs along `axis[r]` at the other coordinate `offset[r]`, from −`reach[r]` to `reach[r]`."""

    axis: np.ndarray
    offset: np.ndarray
    reach: np.ndarray
    headway: np.ndarray  # seconds
    stops: np.ndarray  # [stop, 2] in grid units, sorted

    @classmethod
    def within(cls, radius: int) -> "Network":
        offsets = np.arange(-(radius // MAIN), radius // MAIN + 1) * MAIN
        axis, offset = np.repeat([0, 1], len(offsets)), np.tile(offsets, 2)
        reach = (np.sqrt((radius + 2) ** 2 - offset**2) // STOP_GAP * STOP_GAP).astype(int)
        ring = np.minimum(4, np.abs(offset) * 3 // offsets.max() + (offset == offsets.min()))
        places = [_along(a, o, np.arange(-r, r + 1, STOP_GAP)) for a, o, r in zip(axis, offset, reach, strict=True)]
        return cls(axis, offset, reach, 60 * _HEADWAYS[axis, ring], np.unique(np.concatenate(places), axis=0))

    @property
    def route_ids(self) -> np.ndarray:
        return np.array([f"R{number}" for number in range(1, len(self.axis) + 1)], object)

    @property
    def stop_ids(self) -> np.ndarray:
        return np.array([f"{number:05}" for number in range(1001, 1001 + len(self.stops))], object)

    @property
    def stop_names(self) -> list[str]:
        return [f"{'EW'[int(i < 0)]} {abs(i)} Ave & {'NS'[int(j < 0)]} {abs(j)} St" for i, j in self.stops]

    def path(self, route: int, gap: int = STOP_GAP) -> np.ndarray:
        reach = self.reach[route]
        return _along(self.axis[route], self.offset[route], np.arange(-reach, reach + 1, gap))

    def stop_at(self, grid: np.ndarray) -> np.ndarray:
        key = (2**20, 1)
        return np.searchsorted(self.stops @ key, grid @ key)

    def first_call(self, route: np.ndarray, forwards: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The second at which the day's first bus leaves the stop at `position` along the route."""
        hops = (self.reach[route] + np.where(forwards, position, -position)) // STOP_GAP
        return FIRST_BUS + 60 * (route % 5) + hops * HOP

    def trips_a_day(self, route: np.ndarray | int) -> np.ndarray:
        return (LAST_BUS - FIRST_BUS) // self.headway[route] + 1

    def gtfs(self) -> dict[str, pd.DataFrame]:
        """The tables of a GTFS feed, by file name without .txt."""
        trips, calls = [], []
        clock = np.array([f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(0, 36 * 3600, 10)], object)
        stop_ids = self.stop_ids
        for route, route_id in enumerate(self.route_ids):
            for direction in (0, 1):
                path = self.path(route)[:: 1 - 2 * direction]
                ids = np.array([f"{route_id}-{direction}-{n}" for n in range(self.trips_a_day(route))], object)
                first = self.first_call(np.array(route), np.array(direction == 0), path[:, self.axis[route]])
                times = clock[(first + self.headway[route] * np.arange(len(ids))[:, None]).ravel() // 10]
                trip = {"route_id": route_id, "service_id": "daily", "trip_id": ids, "direction_id": direction}
                trips.append(pd.DataFrame(trip))
                call = {
                    "trip_id": np.repeat(ids, len(path)),
                    "arrival_time": times,
                    "departure_time": times,
                    "stop_id": np.tile(stop_ids[self.stop_at(path)], len(ids)),
                    "stop_sequence": np.tile(np.arange(1, len(path) + 1), len(ids)),
                }
                calls.append(pd.DataFrame(call))
        longitude, latitude = to_degrees(self.stops).round(6).T
        days = dict.fromkeys(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"), 1)
        agency = {
            "agency_name": "Sample City Transit",
            "agency_url": "https://example.org",
            "agency_timezone": "Etc/UTC",
        }
        return {
            "agency": pd.DataFrame([agency]),
            "calendar": pd.DataFrame([{"service_id": "daily", **days, "start_date": 20260302, "end_date": 20260329}]),
            "routes": pd.DataFrame({"route_id": self.route_ids, "route_short_name": self.route_ids, "route_type": 3}),
            "stops": pd.DataFrame(
                {"stop_id": stop_ids, "stop_name": self.stop_names, "stop_lat": latitude, "stop_lon": longitude}
            ),
            "trips": pd.concat(trips, ignore_index=True),
            "stop_times": pd.concat(calls, ignore_index=True),
        }


def _along(axis: int, offset: int, positions: np.ndarray) -> np.ndarray:
    return np.column_stack([positions, np.full(len(positions), offset)])[:, :: 1 - 2 * axis]
