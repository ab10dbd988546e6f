"""Simulated vehicles whose paths and speeds are known, seen through a receiver with errors."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from transit_privacy.core.network.graph import Network

_DESTINATIONS, _DRIVES = 60, 3
_RED_LIGHTS, _LONGEST_RED = 0.08, 60.0  # the share of junctions at which a vehicle waits, and the most seconds
_PARKED = (600.0, 1200.0)  # seconds after each drive
_JUMP = (300.0, 3000.0)  # metres


@dataclass(frozen=True)
class Drives:
    """`fixes` has `vehicle`, `second`, `x` and `y`, and the true `segment`, `backward` and `parked`.

    `km` and `minutes` are the true sums of each segment while vehicles are under way, [segment, backward].
    """

    fixes: pd.DataFrame
    km: np.ndarray
    minutes: np.ndarray


def road_speeds(network: Network, rng: np.random.Generator) -> np.ndarray:
    """In km/h for each segment. Long roads are faster, and some of the longest are motorways."""
    lengths = np.bincount(network.strokes, network.lengths)
    motorway = (lengths >= np.quantile(lengths[network.strokes], 0.97)) & (rng.random(len(lengths)) < 0.5)
    usual = 28 * (lengths / 500) ** 0.15 * rng.lognormal(0, 0.25, len(lengths))
    return np.where(motorway, 90, usual)[network.strokes]


def drives(
    network: Network, vehicles: int, interval: int, error: float = 8.0, jumps: float = 0.0, seed: int = 0
) -> Drives:
    """Each vehicle takes the fastest way to a few destinations, waits at red lights, and parks at each destination.

    Fixes come every `interval` seconds, with a normal `error` in metres on each axis. The share `jumps` is far off.
    """
    rng, size = np.random.default_rng(seed), int(network.junctions.max()) + 1
    speeds, (a, b) = road_speeds(network, rng), network.junctions.reshape(-1, 2).T
    links, first = np.unique(np.r_[a * size + b, b * size + a], return_index=True)
    seconds = 3.6 * network.lengths / speeds
    graph = sparse.coo_matrix((seconds[first % len(network)], np.divmod(links, size)), (size, size)).tocsr()
    part = connected_components(graph)[1]
    destinations = rng.choice(np.flatnonzero(part == np.bincount(part).argmax()), _DESTINATIONS, replace=False)
    onward = dijkstra(graph, indices=destinations, return_predecessors=True)[1]
    km, minutes, tables = np.zeros((len(network), 2)), np.zeros((len(network), 2)), []
    for vehicle in range(vehicles):
        stops = rng.choice(_DESTINATIONS, _DRIVES + 1, replace=False)
        nodes, arrivals = [destinations[stops[0]]], []
        for _, target in pairwise(stops):
            while (following := onward[target, nodes[-1]]) >= 0:
                nodes.append(following)
            arrivals.append(len(nodes) - 2)
        path = np.array(nodes, np.int64)
        backward, segment = np.divmod(first[np.searchsorted(links, path[:-1] * size + path[1:])], len(network))
        lengths, driving = network.lengths[segment], seconds[segment] * rng.lognormal(0, 0.1)
        red = (rng.random(len(segment)) < _RED_LIGHTS) & (speeds[segment] < 80)
        waiting, parked = red * rng.uniform(0, _LONGEST_RED, len(segment)), np.zeros(len(segment))
        waiting[arrivals], parked[arrivals] = 0, rng.uniform(*_PARKED, _DRIVES)
        np.add.at(km, (segment, backward), lengths / 1000)
        np.add.at(minutes, (segment, backward), (driving + waiting) / 60)

        begins = np.append(0, np.cumsum(driving + waiting + parked))
        second = np.arange(rng.uniform(0, interval), begins[-1], interval)
        on = np.searchsorted(begins, second, "right") - 1
        share = np.minimum((second - begins[on]) / driving[on], np.maximum(1 - 10 / lengths[on], 0.5))
        xy = network.edges.points_at(segment[on], lengths[on] * np.where(backward[on], 1 - share, share))
        at_rest = (parked[on] > 0) & (second - begins[on] > driving[on])
        tables.append(
            (np.full(len(on), vehicle), second + rng.uniform(0, 7200), xy, segment[on], backward[on], at_rest)
        )
    vehicle, second, xy, segment, backward, parked = map(np.concatenate, zip(*tables, strict=True))
    jump = (rng.random(len(xy)) < jumps) * rng.uniform(*_JUMP, len(xy)) * np.exp(2j * np.pi * rng.random(len(xy)))
    x, y = (xy + rng.normal(0, error, xy.shape) + np.column_stack([jump.real, jump.imag])).T
    fixes = {"vehicle": vehicle, "second": second, "x": x, "y": y, "segment": segment, "backward": backward}
    return Drives(pd.DataFrame(fixes | {"parked": parked}), km, minutes)
