"""The only code that reads true counts. Every read is debited first, and only noisy numbers leave.

If one person changes a tick's counts by at most Δ in all, a noisy number at scale b loses at most Δ/b for each
tick that it reads. Here each tick read is debited d, and b is Δ over the smallest such d.
"""

from fractions import Fraction

import numpy as np

from ...errors import SaturatedError
from ...estimate.hierarchy import Hierarchy
from ...estimate.reading import Reading
from ...privacy.accountant import Accountant
from ...privacy.noise import Noise

POOLS = 2


class Pool:
    """The true counts of the ticks that were paid for and not yet released. Private."""

    SAVED = ("sums", "length", "start", "smallest_debit")

    def __init__(self, cells: int) -> None:
        self.sums = np.zeros(cells, np.int64)
        self.length = 0
        self.start = 0
        self.smallest_debit = Fraction(0)

    def empty(self) -> None:
        self.sums.fill(0)
        self.length = 0


class Meter:
    """Takes noisy measurements of the current tick for an allocator, which never sees the counts."""

    SAVED = ("_pools",)

    def __init__(self, accountant: Accountant, hierarchy: Hierarchy, sensitivity: int, noise: Noise) -> None:
        self.accountant = accountant
        self.sensitivity = sensitivity
        self.cells = hierarchy.units(0)
        self._hierarchy = hierarchy
        self._noise = noise
        self._pools = [Pool(self.cells) for _ in range(POOLS)]
        self._counts = np.zeros(self.cells, np.int64)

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
        debit = self.accountant.debit(request)
        target = self._pools[pool]
        if not target.length:
            target.start, target.smallest_debit = self.accountant.tick, debit
        target.smallest_debit = min(target.smallest_debit, debit)
        target.sums += self._counts
        target.length += 1

    def release(self, pool: int, level: int = 0) -> Reading:
        """Adds noise to a pool's sums over the units of `level`, and empties it: pools never overlap."""
        source = self._pools[pool]
        scale = self.sensitivity / source.smallest_debit
        sums = self._hierarchy.up(source.sums, 0, level)
        noisy = sums + self._noise.laplace(scale, sums.size)
        reading = Reading(level, noisy, float(scale), source.length, source.start, self.accountant.tick)
        source.empty()
        return reading

    def measure(self, request: Fraction, level: int = 0) -> Reading:
        """A pool of this tick alone."""
        self.add(0, request)
        return self.release(0, level)

    def distance(self, reference: np.ndarray, request: Fraction) -> int:
        """The sum of |count − reference| over the cells, with noise. `reference` holds public integers."""
        scale = self.sensitivity / self.accountant.debit(request)
        return int(np.abs(self._counts - reference).sum()) + int(self._noise.laplace(scale, 1)[0])

    def drop(self, pool: int) -> None:
        """Forgets what a pool holds. Its debits stand."""
        if self.pooled(pool):
            self._pools[pool].empty()
