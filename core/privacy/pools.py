"""The only code that measures a stream's true counts. Every read is debited first, and only noisy numbers leave.

If one person changes a tick's counts by at most Δ in all, a noisy number at scale b loses at most Δ/b for each
tick that it reads. Here each tick read is debited d, and b is Δ over the smallest such d.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import SaturatedError
from .accountant import Accountant
from .measurement import Measurement
from .meter import Meter, add_noise
from .noise import Noise

LONG, SHORT = 0, 1  # the two pools


@dataclass(frozen=True, kw_only=True)
class Pooled(Measurement):
    """The noisy sums of a `pool` of `length` ticks from `start` to `end`: by each cell's group, or else by cell."""

    pool: int
    groups: np.ndarray | None
    length: int
    start: int
    end: int


class Pool:
    """The true counts of the ticks that were paid for and not yet released. Private."""

    def __init__(self, cells: int) -> None:
        self.sums = np.zeros(cells, np.int64)
        self.length = 0
        self.start = 0
        self.smallest_debit = Fraction(0)

    def empty(self) -> None:
        self.sums.fill(0)
        self.length = 0


class Pools:
    """Takes noisy measurements of the current tick for an allocator, which never sees the counts."""

    def __init__(self, meter: Meter, cells: int, sensitivity: int) -> None:
        self._meter, self.cells, self.sensitivity = meter, cells, sensitivity
        self._pools = [Pool(cells) for _ in (LONG, SHORT)]
        self._counts = np.zeros(self.cells, np.int64)

    @property
    def accountant(self) -> Accountant:
        return self._meter.accountant

    def load(self, counts: np.ndarray) -> None:
        """Sets the counts of the accountant's current tick."""
        self._counts = counts

    def pooled(self, pool: int) -> int:
        """The number of ticks in a pool."""
        return self._pools[pool].length

    def require(self, amount: Fraction) -> None:
        """Raises SaturatedError unless the window has all of `amount` left."""
        if self.accountant.remaining < amount:
            raise SaturatedError(f"The window that ends at tick {self.accountant.tick} has too little ε left.")

    def add(self, pool: int, request: Fraction) -> None:
        """Pays `request`, or what is left of it, and adds this tick's counts to a pool."""
        debit = self._pay(request)[0]
        target = self._pools[pool]
        if not target.length:
            target.start, target.smallest_debit = self.accountant.tick, debit
        target.smallest_debit = min(target.smallest_debit, debit)
        target.sums += self._counts
        target.length += 1

    def release(self, pool: int, groups: np.ndarray | None = None) -> Pooled:
        """Adds noise to a pool's sums, and empties it: pools never overlap.

        `groups` puts each cell in one group. It must be public, and may follow from earlier noisy sums.
        """
        source = self._pools[pool]
        sums = source.sums
        if groups is not None:
            sums, occupied = np.zeros(groups.max() + 1, np.int64), np.flatnonzero(source.sums)
            np.add.at(sums, groups[occupied], source.sums[occupied])
        noisy = add_noise(sums, self.sensitivity, source.smallest_debit, self._noise)
        length, start, end = source.length, source.start, self.accountant.tick
        source.empty()
        return Pooled(noisy.values, noisy.scale, pool=pool, groups=groups, length=length, start=start, end=end)

    def measure(self, request: Fraction) -> Pooled:
        """The cells at this tick."""
        self.add(LONG, request)
        return self.release(LONG)

    def distance(self, reference: np.ndarray, request: Fraction) -> int:
        """The sum of |count − reference| over the cells, with noise. `reference` holds public integers."""
        distance = np.abs(self._counts - reference).sum(keepdims=True)
        return int(add_noise(distance, self.sensitivity, *self._pay(request)).values[0])

    def _pay(self, request: Fraction) -> tuple[Fraction, Noise]:
        """Debits `request`, or what the window has left of it. No noise can be drawn before a first debit."""
        debit = min(request, self._meter.remaining) or request
        self._noise = self._meter.pay("the counts", debit)
        return debit, self._noise

    def drop(self, pool: int) -> None:
        """Forgets what a pool holds. Its debits stand."""
        if self.pooled(pool):
            self._pools[pool].empty()

    def skip(self, debits: Sequence[Fraction]) -> None:
        """Passes over ticks that another run has drawn, and charges the window what that run spent on each."""
        for amount in debits:
            self.accountant.advance(self.accountant.tick + 1)
            self.accountant.record(amount)
        if debits:  # that run may have released these sums
            self.drop(LONG)
            self.drop(SHORT)

    def saved(self) -> dict[str, Any]:
        """All that the guarantee needs in a later run: the next tick, the window's debits and the pools. Private."""
        debits = self.accountant.debits
        return {
            "tick": self.accountant.tick + 1,
            "debit_ticks": np.array([tick for tick, _ in debits], np.int64),
            "debits": np.array([str(amount) for _, amount in debits], str),
            "pools": {
                str(number): {
                    "sums": pool.sums,
                    "length": pool.length,
                    "start": pool.start,
                    "smallest_debit": str(pool.smallest_debit),
                }
                for number, pool in enumerate(self._pools)
            },
        }

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Goes on from `saved`, whose debits also cover a window that is one tick longer than it was."""
        debits = zip(saved["debit_ticks"].tolist(), map(Fraction, saved["debits"].tolist()), strict=True)
        self._meter.accountant = Accountant(self.accountant.epsilon, self.accountant.window, debits, saved["tick"] - 1)
        for number, pool in enumerate(self._pools):
            kept = saved["pools"][str(number)]
            pool.sums[:], pool.length, pool.start = kept["sums"], kept["length"], kept["start"]
            pool.smallest_debit = Fraction(kept["smallest_debit"])
