"""Noisy tables of the time on the legs between fixes, divided by speed. They hide a path, or a whole person.

Time is cut into slots, three to a tick, and a person keeps their last fix in each. A leg joins two kept fixes in a row
that are at most H slots apart, and weighs the slots between them. So a person's legs never overlap. A leg's cell and
speed depend only on its window: the kept fixes from H slots before its end to H slots after its start.

Remove a path that runs from slot p to slot q. Kept fixes change in those slots only, so a leg whose window holds none
of them stays as it is. Every other leg, before or after the removal, lies between p − H and q + H.
- Before, those legs weigh q − p + 2H at most.
- After, they weigh H at most on each side. One more leg may span the gap, and it weighs H at most.

So a table changes by q − p + 5H at most, for a path of any length and whatever is worked out from a window.
`carry_over_steps` makes the `ticks_touched` of the charge cover that. A leg's weight is divided between the
layers of a table, in whole numbers that add up to it, so the layers together cost one ε. A whole person is bounded as a
rider is.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd

from ..progress import SILENT, Progress
from .batches import Batches
from .capping import SHARES, Bounds, allowances, choose_bounds, histogram
from .dominance import Contributions
from .lookups import Axis, Lookup, along, owners
from .measurement import Measurement
from .meter import Meter, add_noise
from .paths import FixBatch, enough_people
from .riders import Blocking
from .ticks import ends_tick, fix_order

SLOTS = 3  # in a tick
_LEAST_WINDOW, _WINDOW_STEPS = 7, Fraction(7, 5)  # H is so many slots or steps, whichever is more
_STEPS = 256  # into which a share of a slot is divided between speeds
_TICK = SLOTS * SHARES * _STEPS
Speeds = Sequence[float | Lookup]  # rising, in km/h


def window_slots(step_ticks: int) -> int:
    return max(_LEAST_WINDOW, math.ceil(_WINDOW_STEPS * SLOTS * step_ticks))


def carry_over_steps(step_ticks: int) -> int:
    """The steps that 5H adds to the two which every charge with `mid_tick` has."""
    return math.ceil(Fraction(5 * window_slots(step_ticks), SLOTS * step_ticks)) - 2


@dataclass(frozen=True)
class Window:
    """Private: kept fixes, and for each leg the rows of those that it may depend on.

    `before` and `after` are its neighbours, or its own ends where they lie outside the window.
    `chance` is spread evenly between 0 and 1, and depends on the leg's person and slot alone.
    """

    time: np.ndarray
    x: np.ndarray
    y: np.ndarray
    cell: np.ndarray
    earliest: np.ndarray
    start: np.ndarray
    latest: np.ndarray
    chance: np.ndarray

    @property
    def end(self) -> np.ndarray:
        return self.start + 1

    @property
    def before(self) -> np.ndarray:
        return np.maximum(self.start - 1, self.earliest)

    @property
    def after(self) -> np.ndarray:
        return np.minimum(self.start + 2, self.latest)

    @property
    def duration(self) -> np.ndarray:
        return np.asarray(self.time[self.end] - self.time[self.start])

    def between(self, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The metres to the east and to the north."""
        east, north = ((each.take(other) - each.take(one)).astype(np.float32) for each in (self.x, self.y))
        return east, north

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        east, north = self.between(one, other)
        return np.sqrt(east**2 + north**2)

    def take(self, legs: np.ndarray) -> "Window":
        return replace(self, **{name: vars(self)[name][legs] for name in ("earliest", "start", "latest", "chance")})


@dataclass(frozen=True)
class Movement:
    """Of each leg. `cell` is −1 off the network, and `speed` is NaN unless the vehicle is known to be under way."""

    cell: np.ndarray
    against: np.ndarray
    speed: np.ndarray


class TrackBatch(FixBatch):
    """`cell` [fix, 3] has each fix's cell, and then its x and y in decimetres."""

    def __init__(self, time: np.ndarray, person: np.ndarray, cell: np.ndarray) -> None:
        order = fix_order(time, person, (cell[:, 1].astype(np.int64) << 32) + cell[:, 2])
        self.time, self.person, self.places = time[order], person[order], cell.take(order, axis=0)
        self.cell = self.places[:, 0]

    def legs(self, start: int, tick_length: int, step_ticks: int, match: Callable[[Window], Movement]) -> "LegBatch":
        """The legs that count on the network, each in the tick in which its middle lies."""
        slot, most = (self.time - start) * SLOTS // tick_length, window_slots(step_ticks)
        kept = np.flatnonzero(ends_tick(slot, self.person))
        slot, person = slot[kept], self.person[kept]
        gaps = np.where(person[1:] == person[:-1], np.minimum(np.diff(slot), most + 1), most + 1)
        first, clock = np.flatnonzero(gaps <= most), np.append(0, np.cumsum(gaps))
        earliest = np.searchsorted(clock, clock[first + 1] - most)
        latest = np.searchsorted(clock, clock[first] + most, "right") - 1
        chance = pd.util.hash_array(person[first].astype(np.int64) + slot[first], categorize=False) / 2.0**64
        x, y = (self.places[kept, axis] / 10 for axis in (1, 2))
        found = match(Window(self.time[kept], x, y, self.cell[kept], earliest, first, latest, chance))
        counted = found.cell >= 0
        first = first[counted]
        keys, sizes = np.unique(person[first], return_counts=True)
        columns = {
            "cell": found.cell[counted].astype(np.int32),
            "against": found.against[counted].astype(np.int8),
            "tick": ((slot[first] + slot[first + 1]) // (2 * SLOTS)).astype(np.int32),
            "slots": gaps[first].astype(np.min_scalar_type(-most - 1)),
        }
        return LegBatch(
            sizes.astype(np.int64), keys, columns, found.speed[counted], SHARES * gaps[first].astype(np.int32)
        )


@dataclass(frozen=True)
class LegBatch:
    """`kept` is the part of each leg's `slots` that a cap leaves, in shares of a slot."""

    sizes: np.ndarray
    keys: np.ndarray
    columns: Mapping[str, np.ndarray]
    speed: np.ndarray
    kept: np.ndarray
    overflow: np.ndarray | None = None

    @property
    def slots(self) -> np.ndarray:
        return self.columns["slots"]

    def steps(self, step_ticks: int) -> np.ndarray:
        """Of each person, rounded up."""
        return -(-np.bincount(owners(self), self.slots, len(self.sizes)).astype(np.int64) // (SLOTS * step_ticks))

    def capped(self, bounds: Bounds, step_ticks: int) -> "LegBatch":
        """Each person's allowances are spread over their legs. Rounding the running sum down keeps within them."""
        person, steps, running = owners(self), self.steps(step_ticks), np.cumsum(self.slots, dtype=np.int64)
        running -= (running - self.slots)[np.cumsum(self.sizes) - self.sizes][person]
        kept, overflow = (
            running * shares[person] // steps[person] - (running - self.slots) * shares[person] // steps[person]
            for shares in allowances(steps, bounds)
        )
        return replace(self, kept=kept.astype(np.int32), overflow=overflow.astype(np.int32))

    def layered(self, speeds: Speeds) -> list[np.ndarray]:
        """What is `kept`, in steps, divided between the layers: not under way, the speed 0, and each of `speeds`.

        A speed between two of them is shared so that its mean stays. A higher one counts as the highest.
        """
        moving = ~np.isnan(self.speed)
        speed, above = np.where(moving, self.speed, 0), [moving * np.int32(_STEPS)]
        lower: np.ndarray | np.float32 = np.float32(0)
        for each in speeds:
            upper = each.of(self) if isinstance(each, Lookup) else np.float32(each)
            above.append((np.clip((speed - lower) / (upper - lower), 0, 1) * _STEPS + 0.5).astype(np.int32))
            lower = upper
        return [
            self.kept * (one - other) for one, other in pairwise([np.array(_STEPS, np.int32), *above, 0 * above[0]])
        ]


class Legs:
    """Holds the true legs. Tables are described by look-ups of the columns "cell", "against", "tick" and "slots",
    and are in ticks. The unit and the `cap` are as for `Paths`.
    """

    def __init__(
        self,
        batches: Batches[TrackBatch],
        match: Callable[[Window], Movement],
        meter: Meter,
        step: int,
        tick: int,
        cap: int | None,
        places: int,
        progress: Progress = SILENT,
    ) -> None:
        windows, start, step_ticks = meter.charge.windows, int(meter.charge.period.first), step // tick
        self._meter, self._legs = meter, batches.map(lambda batch: batch.legs(start, tick, step_ticks, match), progress)
        self.bounds: Bounds | None = None
        if windows is not None:
            if not windows.mid_tick or windows.carry_over < carry_over_steps(step_ticks):
                raise ValueError("The charge does not allow for the legs around a path.")
            meter.set_step(step, carry_over_steps(step_ticks))
        else:
            steps = meter.charge.period.ticks(step)
            self.bounds = Bounds(steps, steps, 0, Fraction(0))
            if cap is not None or enough_people(self._legs, meter):
                bounds = choose_bounds(
                    self._legs.sum(lambda legs: histogram(legs.steps(step_ticks))), cap, places, meter
                )
                if math.isfinite(bounds.uncounted):
                    self._legs, self.bounds = self._legs.map(lambda legs: legs.capped(bounds, step_ticks)), bounds
        self.sensitivity = (self.bounds.cap if self.bounds else meter.charge.ticks_touched) * step_ticks

    def table(self, name: str, axes: Sequence[Axis], epsilon: Fraction) -> Measurement:
        """The time under way."""
        lookup, cells = along(axes)
        table = self.layers(name, lookup, cells.size, epsilon, ())
        return replace(table, values=table.values[1][cells])

    def places(self, name: str, places: np.ndarray, epsilon: Fraction) -> Measurement:
        """The same, where each cell lies in one of `places`."""
        return self.table(name, [Axis("cell", places, int(places.max()) + 1)], epsilon)

    def layers(
        self, name: str, lookup: Lookup, cells: int, epsilon: Fraction, speeds: Speeds, blocking: Blocking | None = None
    ) -> Measurement:
        """[layer, cell], as `LegBatch.layered` divides them. The overflow is that of the legs that are under way.

        With a `blocking` the table is for a map, so the `excess` of single people is kept apart.
        """
        noise, sensitivity = self._meter.pay(name, epsilon), _TICK * self.sensitivity

        def layers(legs: LegBatch) -> tuple[np.ndarray, list[np.ndarray]]:
            return lookup.of(legs) + 1, legs.layered(speeds)

        if blocking:
            parts = self._legs.sum(lambda legs: _contributions(*layers(legs), legs.sizes, cells + 1))
            true = parts.split(float(sensitivity / epsilon), _TICK).reshape(2, -1, cells + 1)[..., 1:]
            both = add_noise(true, sensitivity, epsilon, noise)
            kept = replace(both, values=both.values[0], excess=replace(both, values=both.values[1]))
        else:
            kept = add_noise(self._legs.sum(lambda legs: _tally(*layers(legs), cells)), sensitivity, epsilon, noise)
        if self.bounds is None or self.bounds.outer_cap == self.bounds.cap:
            return kept.times(1 / _TICK)
        outer = sensitivity // self.bounds.cap * self.bounds.outer_cap
        blocks = (
            blocking(kept.values[1:].sum(axis=0), float(outer / epsilon)) if blocking else np.zeros(cells, np.int64)
        )
        left = self._legs.sum(
            lambda legs: _tally(lookup.of(legs) + 1, [legs.overflow * np.isfinite(legs.speed) * _STEPS], cells)[0]
        )
        overflow = add_noise(np.bincount(blocks, left).astype(np.int64), outer, epsilon, noise)
        return replace(kept, overflow=overflow, blocks=blocks).times(1 / _TICK)

    def true_table(self, axes: Sequence[Axis]) -> np.ndarray:
        """Private: all time, with no cap and no noise."""
        lookup, cells = along(axes)
        return np.asarray(self.true_sums(lookup, cells.size)[0][cells])

    def true_sums(self, lookup: Lookup, cells: int) -> np.ndarray:
        """Private: [all ticks, ticks under way, and those times their speed; cell]."""

        def sums(legs: LegBatch) -> np.ndarray:
            cell, factors = lookup.of(legs) + 1, (1, np.isfinite(legs.speed), np.nan_to_num(legs.speed))
            return np.array([np.bincount(cell, legs.slots * each, cells + 1)[1:] for each in factors]) / SLOTS

        return self._legs.sum(sums)


def _tally(cell: np.ndarray, layers: list[np.ndarray], cells: int) -> np.ndarray:
    return np.array([np.bincount(cell, weights, cells + 1)[1:] for weights in layers], np.int64)


def _contributions(cell: np.ndarray, layers: list[np.ndarray], sizes: np.ndarray, cells: int) -> Contributions:
    each = [Contributions.of(cell, weights, sizes, cells) for weights in layers]
    return Contributions(np.concatenate([one.totals for one in each]), np.concatenate([one.largest for one in each]))
