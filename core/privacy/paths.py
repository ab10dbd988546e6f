"""Noisy tables of the ticks that people spend on a network. They hide a stretch of a path, or a whole person.

A person counts in the cell of their last fix in each tick. That fix stands for the ticks until the next one, if that
comes within a step of k ticks. The last fix of a journey stands for as long as the one before it, and a lone fix for a
step. So no fix stands for more than k ticks, or for more than the time until the next.

A path of w ticks' length touches w + 1 ticks at most. Removing it changes a table in three ways:
- The removed fixes before the last one lose the ticks between them: w at most.
- The last one stood for g ≤ k ticks. The fix after it changes only if it ends a journey, from g to k at most: k in all.
- An earlier fix of the first tick may come to count, or else the fix before the path may change: by k at most.

So a table changes by w + 2k at most. That is within the `ticks_touched` of a charge with `mid_tick`, which counts whole
steps, for a path of any length. A whole person is bounded as a rider is, with steps for trips.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from .batches import Batches
from .capping import CHOOSING, Bounds
from .dominance import Contributions
from .lookups import Axis, Batch, Lookup, along, owners, tally
from .measurement import Measurement
from .meter import Meter
from .riders import Blocking, Riders
from .ticks import ends_tick, fix_order

_LONGEST_INTERVAL = 1.2  # times the longest step; a longer silence is a break, and no interval between reports
# Shares of ε for counting the people, each with the count × ε from which a cap can be chosen. The second is a recount.
_PEOPLE_FOR_A_CAP = ((Fraction(1, 100), 1200), (Fraction(1, 25), 380))


class FixBatch:
    """Private: all the fixes of some people. `cell` is −1 off the network."""

    def __init__(self, time: np.ndarray, person: np.ndarray, cell: np.ndarray) -> None:
        order = fix_order(time, person, cell)
        self.time, self.person, self.cell = time[order], person[order], cell[order]

    def by_tick(self, start: int, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tick, the person and the cell of each person's last fix in each tick, in order of person and tick."""
        tick = (self.time - start) // step
        last = ends_tick(tick, self.person)
        return tick[last], self.person[last], self.cell[last]

    def timed(self, start: int, tick_length: int, step_ticks: int) -> "_TickBatch":
        """The fixes that count on the network, each with the ticks that it stands for."""
        tick, person, cell = self.by_tick(start, tick_length)
        gaps = np.zeros(len(tick) + 1, np.int64)  # before each fix; 0 between journeys
        gaps[1:-1] = np.diff(tick) * (person[1:] == person[:-1])
        gaps[gaps > step_ticks] = 0
        lengths = np.where(gaps[1:], gaps[1:], np.where(gaps[:-1], gaps[:-1], step_ticks))
        counted = cell >= 0
        keys, sizes = np.unique(person[counted], return_counts=True)
        columns = {"cell": cell[counted], "tick": tick[counted].astype(np.int32)}
        return _TickBatch(sizes.astype(np.int64), keys, columns, lengths[counted].astype(np.int32))


@dataclass(frozen=True)
class _TickBatch:
    sizes: np.ndarray
    keys: np.ndarray
    columns: Mapping[str, np.ndarray]
    lengths: np.ndarray

    def in_steps(self, step_ticks: int) -> "_TickBatch":
        """One fix for each step's worth of a person's ticks: systematic sampling, which starts by their key."""
        person, passed = owners(self), np.cumsum(self.lengths, dtype=np.int64)
        before = (passed - self.lengths)[np.cumsum(self.sizes) - self.sizes]
        passed += ((self.keys % np.uint64(step_ticks)).astype(np.int64) - before)[person]
        chosen = passed % step_ticks < self.lengths
        people, sizes = np.unique(person[chosen], return_counts=True)
        columns = {name: column[chosen] for name, column in self.columns.items()}
        return _TickBatch(
            sizes.astype(np.int64), self.keys[people], columns, np.full(sizes.sum(), step_ticks, np.int32)
        )


def count_intervals(
    batches: Batches[FixBatch], start: int, steps: Sequence[int], by_person: bool, hours: int = 1
) -> np.ndarray:
    """Private: how many intervals between reports are nearest to each of the rising `steps`, in milliseconds.

    Intervals are whole ticks of `steps[0]`. With `by_person`, each person's mean interval is counted once.
    With several `hours`, they are counted apart for each hour of a cycle of that length, one hour after another.
    """
    edges = np.append([(low + high - 1) / 2 for low, high in pairwise(steps)], _LONGEST_INTERVAL * steps[-1])

    def count(batch: FixBatch) -> np.ndarray:
        tick, person, _ = batch.by_tick(start, steps[0])
        intervals = np.diff(tick) * steps[0]
        kept = (person[1:] == person[:-1]) & (intervals <= edges[-1])
        intervals, hour = intervals[kept], tick[:-1][kept] * steps[0] // 3_600_000 % hours if hours > 1 else 0
        if by_person:
            people = np.unique(person[1:][kept], return_inverse=True)[1]
            intervals = np.bincount(people, intervals) / np.bincount(people)
        cells = hour * len(steps) + np.searchsorted(edges, intervals)
        return np.bincount(cells, minlength=hours * len(steps)).astype(np.int64)

    return batches.sum(count)


def noisy_intervals(batches: Batches[FixBatch], meter: Meter, steps: Sequence[int], epsilon: Fraction) -> Measurement:
    """`count_intervals` with noise, for a meter whose ticks are `steps[0]` long.

    Removing a path takes away the interval after each of its w + 1 ticks at most, and changes the one before them:
    w + 3 in all. The sensitivity is larger, so that the ledger's debits also cover this table for paths of every
    other length, whichever step is then chosen: with k ticks to a step, k·w + 3 ≤ max(k, 1.5) × (w + 2).
    """
    charge = meter.charge
    true = count_intervals(batches, int(charge.period.first), steps, by_person=charge.windows is None)
    sensitivity = Fraction(1)
    if charge.windows is not None:
        sensitivity = max(
            max(Fraction(math.ceil(Fraction(step, steps[0]))), Fraction(3, 2)) * charge.with_step(step).ticks_touched
            for step in steps
        )
    return meter.counts("the time between reports", true, sensitivity, epsilon)


def enough_people(batches: Batches[Batch], meter: Meter) -> bool:
    """Whether a noisy count finds enough people for a cap to be chosen."""
    people, epsilon = batches.sum(lambda batch: np.array([len(batch.sizes)], np.int64)), meter.epsilon
    return any(
        int(meter.counts(CHOOSING, people, 1, share * epsilon).values[0]) * epsilon >= least
        for share, least in _PEOPLE_FOR_A_CAP
    )


class Paths:
    """Holds the true ticks. A table is described by `Axis` look-ups of the columns "cell" and "tick".

    The meter's charge decides the unit: a path if it has windows, and otherwise a person. `cap` is the most steps
    that a person keeps, or None to have it chosen for a table of about `places` cells. Among few people, a chosen
    cap would leave out nearly everything, so they keep every tick of the period, and the noise allows for that.
    """

    def __init__(
        self, batches: Batches[FixBatch], meter: Meter, step: int, tick: int, cap: int | None, places: int
    ) -> None:
        windows, start = meter.charge.windows, int(meter.charge.period.first)
        if windows is not None:
            if not windows.mid_tick:
                raise ValueError("The charge does not allow for the fix that removing a path can expose.")
            meter.set_step(step)
        self._meter, self._step_ticks = meter, step // tick
        self._batches = batches.map(lambda batch: batch.timed(start, tick, step // tick))
        self._riders: Riders | None = None
        self.bounds: Bounds | None = None
        if windows is None:
            steps = meter.charge.period.ticks(step) + (step > tick)  # the last fix may stand for time after the end
            self.bounds = Bounds(steps, steps, 0, Fraction(0))
            if cap is not None or enough_people(self._batches, meter):
                riders = Riders(self._batches.map(lambda batch: batch.in_steps(step // tick)), meter, cap, places)
                if math.isfinite(riders.bounds.uncounted):
                    self._riders, self.bounds = riders, riders.bounds
        self.sensitivity = (
            self.bounds.cap if self.bounds else meter.charge.ticks_touched
        ) * self._step_ticks  # in ticks

    def table(self, name: str, axes: Sequence[Axis], epsilon: Fraction) -> Measurement:
        if self._riders is None:
            return self._meter.counts(name, self.true_table(axes), self.sensitivity, epsilon)
        lookup, cells = along(axes)
        table = self._riders.table(name, [lookup], cells.size, epsilon)
        return replace(table, values=table.values[cells]).times(self._step_ticks)

    def places(self, name: str, places: np.ndarray, epsilon: Fraction, blocking: Blocking | None = None) -> Measurement:
        """A table for a map, with the `excess` of single people kept apart. Each cell lies in one of `places`."""
        lookup, size = Lookup(places, ("cell",)), int(places.max()) + 1
        if self._riders is not None:
            return self._riders.table(name, [lookup], size, epsilon, blocking, dominance=1).times(self._step_ticks)
        true = self._batches.sum(lambda batch: Contributions.of(lookup.of(batch), batch.lengths, batch.sizes, size))
        both = self._meter.counts(name, true.split(float(self.sensitivity / epsilon)), self.sensitivity, epsilon)
        return replace(both, values=both.values[0], excess=replace(both, values=both.values[1]))

    def true_table(self, axes: Sequence[Axis]) -> np.ndarray:
        """Private: with no cap and no noise."""
        lookup, cells = along(axes)
        size = cells.size
        return self._batches.sum(lambda batch: tally(batch, lookup, size, batch.lengths)[0])[cells]
