"""Asks for the noisy tables. Each request depends on the noisy answers before it, and on no more.

A trip adds to every link that it rides, but to only one boarding and one alighting. So the ends are measured:
at each stop, as a pair of stretches of the line, and by stretch and time interval.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ..estimate.correction import Correction, blocks_along
from ..estimate.means import apart, shares
from ..estimate.second_look import smallest_crowd
from ..estimate.shrinkage import shrink
from ..estimate.totals import Total
from ..estimate.updating import TINY
from ..privacy.batches import Batches
from ..privacy.capping import Bounds
from ..privacy.lookups import Batch, Lookup
from ..privacy.measurement import Measurement
from ..privacy.meter import Meter
from ..privacy.riders import Blocking, Riders
from . import tuning
from .counters import STEPS, Counted
from .crowds import ENDS, IN_CROWD, Rides, set_crowds_aside
from .network import NO_EXIT, OFF, ON, Network
from .taps import EXIT_KINDS

_BY_STOP, _BY_BAND = "boardings and alightings by line and stop", "trips by stretch of a line and time interval"


@dataclass(frozen=True)
class Pairs:
    """Kept trips from one stretch of a line to another. A second lap, and no exit, are stretches too."""

    stretch: np.ndarray  # of each cell
    entry: np.ndarray  # [line, from, to]: the cell of `table`, or −1 where no trip is possible
    table: Measurement


@dataclass(frozen=True)
class ByBand:
    """Kept trips by interval of boarding, in rows of cells that are on one side of one stretch."""

    stretch: np.ndarray  # of each link
    row: np.ndarray  # of each cell
    entry: np.ndarray  # of each row: its row in `table`, or −1 if it was not measured
    weight: np.ndarray  # of each row: 2 where a trip is divided between its ends
    table: Measurement


@dataclass(frozen=True)
class Measured:
    """Public: differentially private as a whole. `noisy` has the kept trips in each cell."""

    noisy: np.ndarray
    noise: float  # its variance
    table: Measurement
    correction: Correction
    bounds: Bounds | None = None  # None for counters
    pairs: Pairs | None = None
    by_band: ByBand | None = None
    exits: Measurement | None = None  # kept trips by EXIT_KINDS, crowds included
    crowds: tuple[Rides, ...] = ()  # no other table has their trips
    unseen: float = np.inf  # the largest crowd that may be missing from those

    @property
    def usual(self) -> Total:
        """The trips outside crowds. Margins grow with it, so it is never less than the noise could hide."""
        total = self.correction.total
        return Total(max(total.value, total.variance**0.5), total.variance)

    @property
    def total(self) -> Total:
        return sum((crowd.total for crowd in self.crowds), self.usual)

    @property
    def exit_shares(self) -> dict[str, float]:
        """By EXIT_KINDS, with 0 for what may be noise. Empty for counters, and where the trips are too few to tell."""
        if self.exits is None or not (found := shares(self.exits, self.correction)).shown.all():
            return {}
        clear = np.where(found.values > tuning.CLEAR_SDS * found.variances**0.5, found.values, 0)
        return dict(zip(EXIT_KINDS, map(float, np.round(clear / max(clear.sum(), TINY), 2)), strict=True))

    @property
    def per_trip(self) -> float:
        """The variance of a count for each of its trips."""
        return max(1.0, self.bounds.cap / tuning.REPEATS) if self.bounds else 1.0


def measure_taps(
    batches: Batches[Batch], riders: Riders, meter: Meter, network: Network, bands: int, one_person: int
) -> Measured:
    """Spends all that is left of ε. The trips have the columns "on" and "off", which are cells, "exit" and "band".

    `one_person` is the most kept trips that a person can have.
    """
    cells, cap = len(network.cells), riders.bounds.cap
    kind = Lookup(np.append(np.arange(len(EXIT_KINDS)), -1), ("exit",))
    exits = riders.table(
        "trips by their kind of exit", [kind], len(EXIT_KINDS), meter.epsilon * tuning.SIZE_SHARE, apart
    )
    crowds = tuple(set_crowds_aside(batches, riders, meter, network, bands)) if bands > 1 else ()
    density = max(exits.values.sum(), 1) * float(meter.epsilon) / cap / len(network.hops)
    for_pairs, for_bands = (
        Fraction(round(100 * np.interp(np.log(density), np.log(tuning.SCARCE_AND_PLENTIFUL), weights)), 100)
        for weights in (tuning.PAIRS, tuning.BANDS)
    )
    whole = meter.remaining if bands > 1 else meter.remaining / (1 - for_bands)
    pairs = _measure_pairs(riders, network, whole * for_pairs)

    epsilon, each = whole * (1 - for_pairs - for_bands), np.arange(cells)
    dominance = tuning.ALLOWANCE if one_person > tuning.ALLOWANCE * cap / epsilon else 0
    ends = [Lookup(np.append(each, -1), (end,), IN_CROWD) for end in ENDS]
    table = riders.table(_BY_STOP, ends, cells, epsilon, _blocks_within_lines(network), dominance=dominance)
    noisy, noise, tables = table.values, table.variance, [pairs.table, table]
    if table.excess:
        excess = shrink(table.excess.values, table.scale)
        noisy = noisy + excess.mean * (noisy > tuning.SHARED_SCALES * table.scale)
        noise += float(np.mean(excess.sd**2))

    by_band = None
    if bands > 1:
        line, possible = np.nonzero(pairs.entry >= 0)[0], pairs.table.values
        trips = np.bincount(line, possible) / (bands * 2 * 2**0.5 * cap / float(meter.remaining))
        stretch, row = _stretches(network, noisy, trips)
        first = network.cells.iloc[np.unique(row, return_index=True)[1]]
        # On a line that is one stretch, both halves of a trip go to its boarding. That halves the noise.
        line, is_on = first["line"].to_numpy(), first["side"].to_numpy() == ON
        is_whole = (np.bincount(line, is_on) == 1)[line]
        entry = np.where(is_on | ~is_whole, np.cumsum(is_on | ~is_whole) - 1, -1)
        numbers = np.arange((entry.max() + 1) * bands).reshape(bands, -1).T
        numbers = np.vstack([numbers[np.maximum.accumulate(entry)[row]], np.full(bands, -1)])
        ends = [Lookup(numbers, (end, "band"), IN_CROWD) for end in ENDS]
        cells = (entry.max() + 1) * bands
        tables.append(riders.table(_BY_BAND, ends, cells, meter.remaining, blocks_along(np.arange(cells))))
        by_band = ByBand(stretch, row, entry, np.where(is_whole, 1, 2), tables[-1])
    correction = Correction.of(tables, riders.bounds)
    return Measured(
        2 * noisy,
        4 * noise,
        table,
        correction,
        riders.bounds,
        pairs,
        by_band,
        exits,
        crowds,
        smallest_crowd(meter.epsilon),
    )


def measure_counters(counted: Counted, meter: Meter, network: Network) -> Measured:
    """One boarding adds 1 to a count of boardings, and 1 to a count of alightings."""
    bands, is_on = counted.trips.shape[1], network.cells["side"].to_numpy() == ON
    share = 1 - Fraction(str(tuning.COUNTER_BANDS)) if bands > 1 else 1
    table = meter.counts(_BY_STOP, counted.trips.sum(axis=1), 2 * STEPS, meter.remaining * share).times(1 / STEPS)
    tables, by_band = [replace(table, values=table.values[is_on])], None
    if bands > 1:
        trips = np.bincount(network.cells["line"], table.values * is_on) / (bands * 2**0.5 / float(meter.remaining))
        stretch, row = _stretches(network, table.values, trips)
        boards = np.bincount(row, is_on) > 0
        entry = np.where(boards, np.cumsum(boards) - 1, -1)
        true = np.zeros((entry.max() + 1, bands), np.int64)
        np.add.at(true, entry[row[is_on]], counted.trips[is_on])
        tables.append(meter.counts(_BY_BAND, true.T.ravel(), STEPS, meter.remaining).times(1 / STEPS))
        by_band = ByBand(stretch, row, entry, np.ones(len(entry)), tables[-1])
    return Measured(table.values, table.variance, table, Correction.of(tables, None), by_band=by_band)


def _blocks_within_lines(network: Network) -> Blocking:
    """What the cap removed from one line must not be added to the line that happens to be listed next."""

    def blocking(noisy: np.ndarray, scale: float) -> np.ndarray:
        blocks = [
            own.start + blocks_along(np.arange(own.stop - own.start))(noisy[own], scale)
            for own in network.by_line(network.cells)
        ]
        return np.unique(np.concatenate(blocks), return_inverse=True)[1]

    return blocking


def _lookup(of_cell: np.ndarray, end: str) -> Lookup:
    """A trip that is on no line has the cell −1, and keeps it."""
    return Lookup(np.append(of_cell, -1), (end,))


def _measure_pairs(riders: Riders, network: Network, epsilon: Fraction) -> Pairs:
    """A trip is in one pair, so this has half the noise of a table of ends."""
    hops, cells, count = network.hops, network.cells, tuning.PAIR_STRETCHES
    along = hops["position"] * count // (hops.groupby("pattern")["position"].transform("max") + 1)
    stretch = np.select([cells["side"] == NO_EXIT, cells["lap"] > 0], [count + 1, count], along[cells["hop"]])
    possible = np.zeros((len(network.lines), count, count + 2), bool)
    for start in range(count):
        boards = (stretch[hops["on"]] == start) & (hops["lap"] == 0)
        later = hops[boards.groupby(hops["pattern"]).cummax()]
        possible[later["line"], start, stretch[later["off"]]] = possible[later["line"], start, count + 1] = True
    entry = np.where(possible, np.cumsum(possible).reshape(possible.shape) - 1, -1)
    keys = _lookup(cells["line"].to_numpy(), "on"), _lookup(stretch, "on"), _lookup(stretch, "off")
    lookup = Lookup(np.concatenate([entry, np.full_like(entry[:1], -1)]), keys, IN_CROWD)
    return Pairs(stretch, entry, riders.table("trips between stretches of a line", [lookup], entry.max() + 1, epsilon))


def _stretches(network: Network, noisy: np.ndarray, trips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cuts each line into stretches of about equal use. Returns each link's stretch, and each cell's row.

    `trips` are those of a line in an average interval, in standard deviations of the noise.
    """
    links, cells, line = network.links, network.cells, network.links["line"].to_numpy()
    link = network.hops["link"].to_numpy()[cells["hop"]]
    use = np.bincount(link, np.maximum(noisy, 0) * (cells["side"] <= OFF), len(links)) + 1e-9
    use = use / np.bincount(line, use)[line] + tuning.EVEN_WEIGHT / np.bincount(line)[line]
    count = np.floor(trips / tuning.CELL_SDS)
    is_cut = (count >= tuning.FEWEST_STRETCHES)[line]
    part = np.floor(
        (np.cumsum(use) - use / 2 - line * (1 + tuning.EVEN_WEIGHT)) * count[line] / (1 + tuning.EVEN_WEIGHT)
    )
    branches = links["start"].to_numpy() != np.roll(links["end"], 1)
    stretch = np.cumsum((np.diff(line, prepend=-1) > 0) | is_cut & (branches | (np.diff(part, prepend=0) != 0))) - 1
    return stretch, cells.assign(stretch=stretch[link]).groupby(["line", "side", "lap", "stretch"]).ngroup().to_numpy()
