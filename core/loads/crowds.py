"""The second look for loads: crowds that board, or alight, at one stop of a line in one interval.

A crowd's people have one trip each in it, so its other ends are counted with little noise, in a table of its own.
The main tables leave its trips out, and they are added to what was fitted from those.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..estimate.second_look import Crowd, find_crowds
from ..estimate.shrinkage import shrink
from ..estimate.totals import Total
from ..estimate.tuning import LOOKING_SHARES
from ..estimate.updating import TINY, whole_if_certain
from ..privacy.batches import Batches
from ..privacy.crowds import Search
from ..privacy.lookups import Batch, Lookup, tally
from ..privacy.meter import Meter
from ..privacy.riders import Riders
from . import tuning
from .balancing import conditioned
from .network import NO_EXIT, OFF, ON, Network

IN_CROWD = "travels in a crowd"
ENDS = ("on", "off")  # the columns with a trip's cells


@dataclass(frozen=True)
class Rides:
    """Public: the trips of one crowd, by the `hops` [ON or OFF, ride] at their ends. An unknown exit is −1."""

    line: int
    band: int
    hops: np.ndarray
    trips: np.ndarray
    covariance: np.ndarray

    @property
    def total(self) -> Total:
        return Total(float(self.trips.sum()), max(float(self.covariance.sum()), 0))

    def ends(self, hops: slice, usual: np.ndarray, pattern: np.ndarray) -> np.ndarray:
        """[end of the line, ride]: where one trip of each ride boards and alights. `usual` has all hops' alightings."""
        ends, (first, last) = np.zeros((2, len(pattern), len(self.trips))), self.hops
        known, each = last >= 0, np.arange(len(first))
        ends[ON, first - hops.start, each] = ends[OFF, last[known] - hops.start, each[known]] = 1
        for ride in each[~known]:
            start = first[ride] - hops.start
            later = (pattern == pattern[start]) & (np.arange(len(pattern)) >= start)
            others = later * (np.maximum(usual[hops], 0) + TINY)
            weights = later * (ends[OFF] @ (self.trips * known))
            weights += tuning.LIKE_OTHERS * (self.trips[ride] + TINY) * others / others.sum()
            ends[OFF, :, ride] = weights / weights.sum()
        return ends.reshape(-1, len(each))


def set_crowds_aside(
    batches: Batches[Batch], riders: Riders, meter: Meter, network: Network, bands: int
) -> list[Rides]:
    """Marks the crowds' trips in the column IN_CROWD."""
    cells, side = len(network.cells), network.cells["side"].to_numpy()
    rows, band = np.append(np.where(side == NO_EXIT, cells, np.arange(cells)), cells), np.arange(bands)
    ends = [(Lookup(rows, (end,)), Lookup(band, ("band",))) for end in ENDS]
    searches = [Search([end], (cells, bands), tuning.USUAL_IN_BAND[bands >= tuning.MANY_BANDS]) for end in ends]
    found, counted = list[Rides](), set[tuple[int, int]]()

    def follow(crowd: Crowd) -> list[tuple[Search, int]]:
        own, (cell, band) = searches.index(crowd.search), divmod(crowd.cell, bands)
        line, (hops, others) = int(network.cells["line"][cell]), _rides_at(network, own, cell)
        wanted = len(others) ** 0.5 / (tuning.RIDE_NOISE * crowd.people.value * meter.epsilon)
        epsilon = meter.epsilon * math.ceil(1000 * min(wanted, LOOKING_SHARES[0])) / 1000
        lookup = Lookup(pd.Index(others).get_indexer(pd.RangeIndex(cells + 1)), (ENDS[1 - own],))
        true = batches.sum(lambda batch: tally(batch, lookup, len(others), crowd.search.alone_in(batch, crowd.cell))[0])
        table = meter.counts("the other ends of crowds", true, 1, epsilon)
        prior, people = shrink(table.values, max(table.scale, TINY)), crowd.people
        mean, sums = whole_if_certain(prior.mean, table.values, table.variance**0.5), np.ones((1, len(others)))
        given = sums, np.array([people.value]), np.eye(1) * people.variance
        trips = conditioned(mean, prior.sd**2, *given)[0]
        covariance = conditioned(mean, prior.sd**2 + table.variance, *given)[1]
        new = np.array([(other, band) not in counted for other in others])  # an earlier crowd has the others
        counted.add((cell, band))
        found.append(Rides(line, band, hops, trips * new, covariance * np.outer(new, new)))
        return [(searches[1 - own], int(other) * bands + band) for other in others[trips > trips.sum() / 2]]

    if crowds := find_crowds(batches, meter, searches, follow):
        riders.mark(partial(_marks, crowds))
    return found


def _marks(crowds: list[Crowd], batch: Batch) -> dict[str, np.ndarray]:
    return {IN_CROWD: np.any([crowd.search.alone_in(batch, crowd.cell) for crowd in crowds], axis=0)}


def _rides_at(network: Network, side: int, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The hops [ON or OFF, ride] of a ride between this cell and each other one, and those other cells."""
    pattern, lap = network.hops["pattern"].to_numpy(), network.hops["lap"].to_numpy()
    line = network.cells["line"][cell]
    hops = np.flatnonzero(network.hops["line"] == line)
    rides = hops[np.array(np.triu_indices(len(hops)))]
    rides = rides[:, (pattern[rides[ON]] == pattern[rides[OFF]]) & (lap[rides[ON]] == 0)]
    rides = rides[:, network.ends[side, rides[side]] == cell]
    others, first = np.unique(network.ends[1 - side, rides[1 - side]], return_index=True)
    if side == OFF:
        return rides[:, first], others
    return np.column_stack([rides[:, first], [rides[ON, 0], -1]]), np.append(others, network.no_exit[line])
