"""A working week of fare taps: commuters and occasional riders, on the buses of the timetable."""

import numpy as np
import pandas as pd

from .network import HOP, STOP_GAP, Network

DAYS = 5


def taps(rng: np.random.Generator, network: Network, radius: int, riders: int, monday: np.datetime64) -> pd.DataFrame:
    """`card_id`, `tap_on_time`, `tap_on_stop`, `route_id`, `tap_off_time` and `tap_off_stop`, a row a boarding."""
    distance = np.hypot(*network.stops.T) / radius
    appeal = rng.lognormal(0, 1, len(distance))
    home, work = (
        network.stops[rng.choice(len(distance), riders, p=weight / weight.sum())]
        for weight in (appeal * np.exp(-4 * distance**2), appeal * np.exp(-12 * distance**2))
    )
    commutes = rng.random(riders) < 0.4
    rider, day = np.nonzero(rng.random((riders, DAYS)) < np.where(commutes, 0.85, 0.2)[:, None])
    usual = rng.normal(7.9, 0.7, riders)[rider] + rng.normal(0, 0.15, len(rider))
    out = np.where(commutes[rider], usual, rng.uniform(7, 17, len(rider)))
    back = out + np.where(commutes[rider], rng.normal(9.2, 0.9, len(rider)), rng.uniform(1.5, 5, len(rider)))

    rider, day, ready = np.tile(rider, 2), np.tile(day, 2), (np.append(out, back) * 3600).astype(np.int64)
    returning = (np.arange(len(rider)) >= len(out))[:, None]
    here, goal = np.where(returning, work[rider], home[rider]), np.where(returning, home[rider], work[rider])
    legs, stop_ids = [], network.stop_ids
    axis = np.where(_route_at(network, 0, here) >= 0, 0, 1)
    for _ in range(2):  # ride as near as this route goes, then change to the route that crosses there
        route = _route_at(network, axis, here)
        rows = np.arange(len(here))
        start, end = here[rows, axis], np.clip(goal[rows, axis], -network.reach[route], network.reach[route])
        first = network.first_call(route, end > start, start)
        bus = np.clip(-((first - ready) // network.headway[route]), 0, network.trips_a_day(route) - 1)
        boards = first + bus * network.headway[route]
        ready = boards + np.abs(end - start) // STOP_GAP * HOP
        there = here.copy()
        there[rows, axis] = end
        rides = (route >= 0) & (end != start)
        midnight = monday + day[rides].astype("m8[D]")
        leg = {
            "card_id": rider[rides],
            "tap_on_time": midnight + (boards[rides] - rng.integers(0, 25, rides.sum())).astype("m8[s]"),
            "tap_on_stop": stop_ids[network.stop_at(here[rides])],
            "route_id": network.route_ids[route[rides]],
            "tap_off_time": midnight + ready[rides].astype("m8[s]"),
            "tap_off_stop": stop_ids[network.stop_at(there[rides])],
        }
        legs.append(pd.DataFrame(leg))
        here, axis, ready = there, 1 - axis, ready + 60
    table = pd.concat(legs).sort_values("tap_on_time", kind="stable", ignore_index=True)
    cards = np.array([f"card-{number:07}" for number in range(riders)], object)
    return table.assign(card_id=cards[table["card_id"]])


def _route_at(network: Network, axis: np.ndarray | int, grid: np.ndarray) -> np.ndarray:
    """The route along `axis` that calls at each place, or −1."""
    along, across = np.where(np.reshape(axis, (-1, 1)) == 0, grid, grid[:, ::-1]).T
    per_axis = len(network.axis) // 2
    route = np.minimum(np.searchsorted(network.offset[:per_axis], across), per_axis - 1) + axis * per_axis
    return np.where((network.offset[route] == across) & (np.abs(along) <= network.reach[route]), route, -1)
