"""The four allocators of Kellaris, Papadopoulos, Xiao and Papadias (PVLDB 7(12), 2014)."""

from fractions import Fraction

import numpy as np

from ...privacy.pools import Pooled, Pools
from ..arrays import Cached

_PARTS = 2**40  # budget distribution rounds down to ε / _PARTS, or its fractions would grow for ever


class Allocator(Cached):
    """Decides what is measured. It sees noisy values only."""

    def __init__(self, pools: Pools) -> None:
        self.pools = pools
        self.epsilon = pools.accountant.epsilon
        self.window = pools.accountant.window

    def read(self, tick: int) -> list[Pooled]:
        """The measurements of this tick, if any. Raises SaturatedError where the window cannot pay."""
        raise NotImplementedError

    def schedule(self, tick: int) -> int:
        """Called once the estimator has this tick's measurements. Returns the ticks expected until the next."""
        return self.window

    def flush(self) -> list[Pooled]:
        """Releases the open pool of the cells, if there is one. Its ticks are paid for."""
        return []


class Uniform(Allocator):
    """ε/w at every tick."""

    def read(self, tick: int) -> list[Pooled]:
        return [self.pools.measure(self.epsilon / self.window)]

    def schedule(self, tick: int) -> int:
        return 1


class Sample(Allocator):
    """All of ε, once in w ticks. A sample that falls in a gap is taken at the next tick with data."""

    CACHED = "due"
    due = 0

    def read(self, tick: int) -> list[Pooled]:
        if tick < self.due:
            return []
        # A remainder left by an earlier run would be all that each later window had, too.
        self.pools.require(self.epsilon)
        self.due = tick + self.window
        return [self.pools.measure(self.epsilon)]


class _Tested(Allocator):
    """Half of ε pays for a test at every tick: has the stream moved further than fresh noise would move it?"""

    def __init__(self, pools: Pools) -> None:
        super().__init__(pools)
        self.share = self.epsilon / (2 * self.window)
        self.last = np.zeros(pools.cells, np.int64)

    def read(self, tick: int) -> list[Pooled]:
        distance = self.pools.distance(self.last, self.share)
        offer = min(self._offer(tick), self.pools.accountant.remaining)
        if offer <= 0 or distance <= self.pools.cells * self.pools.sensitivity / offer:
            return []
        measurement = self.pools.measure(offer)
        self.last = measurement.values
        self._record(tick, offer)
        return [measurement]

    def schedule(self, tick: int) -> int:
        return (self.window + 1) // 2

    def _offer(self, tick: int) -> Fraction:
        """What a publication at this tick would spend."""
        raise NotImplementedError

    def _record(self, tick: int, spent: Fraction) -> None:
        raise NotImplementedError


class Distribution(_Tested):
    """A publication spends half of what the window has left of its other half."""

    CACHED = "last publications"

    def __init__(self, pools: Pools) -> None:
        super().__init__(pools)
        self.publications = np.zeros((0, 2), np.int64)  # tick, parts of ε

    def _offer(self, tick: int) -> Fraction:
        self.publications = self.publications[self.publications[:, 0] > tick - self.window]
        left = _PARTS // 2 - int(self.publications[:, 1].sum())
        return self.epsilon * (left // 2) / _PARTS

    def _record(self, tick: int, spent: Fraction) -> None:
        self.publications = np.vstack([self.publications, [tick, int(spent / self.epsilon * _PARTS)]])


class Absorption(_Tested):
    """A publication spends the shares of the k ≤ w ticks since the last, then sits out k − 1 ticks."""

    CACHED = "last used_until"
    used_until = -1  # the last tick whose share was spent or forfeited

    def _offer(self, tick: int) -> Fraction:
        return self.share * min(tick - self.used_until, self.window)

    def _record(self, tick: int, spent: Fraction) -> None:
        self.used_until = tick + min(tick - self.used_until, self.window) - 1
