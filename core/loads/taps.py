"""Puts the trips of fare taps on the network. All of it is private, and one rider's trips never affect another's."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..privacy.batches import Batches
from ..privacy.lookups import Batch, owners
from ..privacy.rider_days import RiderDays
from ..reading.clock import Clock
from ..reading.left_out import LARGE_SHARE
from ..taps.chains import Taps, infer, service_days
from ..taps.routes import Routes
from ..views.outlines import positions_in_metres
from .network import OFF, ON, Network
from .placing import Choices

EXIT_KINDS = ("recorded", "inferred", "unknown")
_FEWEST_EXITS = 0.1  # of the trips; with fewer, the loads would be a guess


class Placer:
    """Gives each trip of a batch the cells "on" and "off" and the kind of its "exit", or −1 for all three.

    With a `clock`, an exit that is missing or not on the route is inferred from the times "at".
    """

    def __init__(self, network: Network, choices: Choices, clock: Clock | None) -> None:
        self._choices, self._clock, hops = choices, clock, network.hops
        self._cells = np.pad(network.ends, ((0, 0), (0, 1)), constant_values=-1).astype(np.int32)
        self._no_exit = np.append(network.no_exit[hops["line"]], -1).astype(np.int32)
        self._starts, self._xy = np.append(choices.stops["start"], -1), positions_in_metres(network.stops.layer)
        if clock:
            first, ends = np.flatnonzero(np.diff(hops["pattern"], prepend=-1)), hops["end"].to_numpy()
            paths = list(map(np.append, self._starts[first], np.split(ends, first[1:])))
            # Each choice is a route twice: by platforms, and by stations for the taps that name no platform of it.
            stations = network.stops.stations()
            self._stations = np.unique(stations, return_index=True)[1][stations]  # one of its stops stands for each
            own, count = choices.of_hop[:, first].ravel(), len(choices.route)
            paths = 3 * paths + 3 * [self._stations[path] for path in paths]
            self._routes = Routes.of_paths(self._xy, paths, np.append(own, own + count), 2 * count)

    def __call__(self, batch: Batch) -> RiderDays:
        columns = dict(batch.columns)
        choice, origin, times = columns.pop("choice"), columns.pop("origin"), columns.pop("at", None)
        destination = columns.pop("destination", np.full(len(origin), -1))
        turn = np.arange(len(origin)) - np.repeat(np.cumsum(batch.sizes) - batch.sizes, batch.sizes)
        lot = pd.util.hash_array(np.repeat(batch.keys, batch.sizes) + turn.astype(np.uint64), categorize=False)
        hops = self._choices.rides(choice, origin, destination, lot)
        # A direction that does not fit the stops is often one that was not switched over at the terminus.
        odd = np.flatnonzero(((hops[ON] < 0) | (hops[OFF] < 0) & (destination >= 0)) & (choice >= 0))
        again = self._choices.rides(self._choices.route[choice[odd]], origin[odd], destination[odd], lot[odd])
        better = (again[OFF] >= 0) | (hops[ON, odd] < 0)
        hops[:, odd[better]] = again[:, better]
        recorded = hops[OFF] >= 0
        if self._clock and times is not None and not recorded.all():
            choice = np.where(hops[ON] < 0, -1, choice)
            choice[odd[better]] = np.where(again[ON, better] < 0, -1, self._choices.route[choice[odd[better]]])
            by_station = (choice >= 0) & (self._starts[hops[ON]] != origin)
            stop, route = (
                np.where(by_station, self._stations[origin], origin),
                choice + by_station * len(self._choices.route),
            )
            taps = Taps(owners(batch), times, service_days(self._clock, times), self._xy[stop], route, stop)
            rest, exits = np.flatnonzero(~recorded & (choice >= 0)), infer(taps, self._routes).point
            hops[:, rest] = self._choices.rides(choice[rest], stop[rest], exits[rest], lot[rest])
        columns["exit"] = np.select([hops[ON] < 0, recorded, hops[OFF] >= 0], [-1, 0, 1], 2).astype(np.int8)
        off = np.where(hops[OFF] < 0, self._no_exit[hops[ON]], self._cells[OFF, hops[OFF]])
        return RiderDays(batch.sizes, batch.keys, columns | {"on": self._cells[ON, hops[ON]], "off": off})


@dataclass(frozen=True)
class Placed:
    """`trips` has the true trips of each cell."""

    trips: np.ndarray
    log: list[str]
    warnings: list[str]


def judge_places(batches: Batches[RiderDays], network: Network) -> Placed:
    """Refuses taps that plainly do not fit the feed."""
    size = len(network.cells) + 1
    trips = batches.sum(lambda batch: np.bincount(np.append(batch.columns["on"], batch.columns["off"]) + 1, None, size))
    lost, placed = int(trips[0]) // 2, Placed(trips[1:], [], [])
    total, exits = int(placed.trips.sum()) // 2, int(placed.trips[network.cells["side"] == OFF].sum())
    if lost:
        line = (
            f"{lost:,} of {lost + total:,} trips do not begin at a stop of their route in the GTFS feed. "
            "Check ROUTE_FIELD and ORIGIN_FIELD, and that the feed is of the same period."
        )
        if lost > total:
            raise InputError(line)
        (placed.warnings if lost > LARGE_SHARE * total else placed.log).append(f"{line} They were left out.")
    line = f"{exits:,} of {total:,} trips have a recorded or inferred exit further along their route."
    if exits < _FEWEST_EXITS * total:
        remedy = "An exit is inferred from the same card's other taps of the day. "
        raise InputError(f"Only {line} That is too few for loads. {remedy}Check DESTINATION_FIELD and PERSON_FIELD.")
    return replace(placed, log=[*placed.log, line])
