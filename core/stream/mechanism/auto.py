"""The default allocator: it opens with a look at the total, then follows the scheduler."""

from fractions import Fraction

import numpy as np

from ...privacy.pools import LONG, SHORT, Pooled, Pools
from .. import tuning
from ..estimation.estimator import Estimator
from .allocators import Allocator
from .schedule import Schedule, Scheduler


class Auto(Allocator):
    """Spends ε/w a tick on pools, or ε/k on each of k snapshots a window."""

    CACHED = "_schedule _first _due"

    def __init__(self, pools: Pools, estimator: Estimator, horizon: int | None) -> None:
        super().__init__(pools)
        if horizon and horizon > self.window:  # a replay must publish what an endless feed would have
            horizon = None
        self.window, self._estimator = horizon or self.window, estimator
        self._unit = float(pools.sensitivity / self.epsilon)  # the noise scale of all of ε
        self._scheduler = Scheduler(estimator, self._unit * self.window, self.window, horizon)
        self._schedule = Schedule()
        self._first = -1  # the first tick that was read
        self._due = 0  # nothing is read before this tick

    def read(self, tick: int) -> list[Pooled]:
        pools, schedule = self.pools, self._schedule
        if self._first < 0:
            return self._open(tick)
        if tick < self._due:
            return []
        if schedule.snapshots:
            pools.require(self.epsilon / schedule.snapshots * Fraction(3, 4))
            self._wait(tick)
            return [pools.measure(self.epsilon / schedule.snapshots)]
        self._pool(tick, split=schedule.short > 0)
        estimator, released = self._estimator, []
        if 0 < schedule.short <= pools.pooled(SHORT):
            released.append(pools.release(SHORT, estimator.districts_for(self._signal(SHORT, tuning.SHORT_SHARE))))
        return released + self.flush() if schedule.long <= pools.pooled(LONG) else released

    def flush(self) -> list[Pooled]:
        if not self.pools.pooled(LONG):
            return []
        signal = self._signal(LONG, 1 - tuning.SHORT_SHARE)
        return [self.pools.release(LONG, self._estimator.groups_for(signal) if self._schedule.faint else None)]

    def schedule(self, tick: int) -> int:
        pools, pooled = self.pools, self.pools.pooled(LONG)
        age = max(tick + 1 - self._first - pooled, 0)
        self._schedule = schedule = self._scheduler.next(self._schedule, tick, age, pooled)
        if not schedule.short:
            pools.drop(SHORT)
        if schedule.snapshots:
            self._wait(tick)
            return self._due - tick
        left = min(schedule.long - pooled, schedule.short - pools.pooled(SHORT) if schedule.short else schedule.long)
        return max(left, 1) + max(self._due - tick - 1, 0)

    def _open(self, tick: int) -> list[Pooled]:
        """A cheap total tells whether the cells are full enough for a snapshot."""
        pools, unit, window = self.pools, self._unit, self.window
        pools.require(self.epsilon * tuning.FIRST_TOTAL * 5)
        self._first = tick
        if unit * window <= (1 if window == 1 else tuning.NEGLIGIBLE_SCALE):  # even ε/w measures every cell well
            self._schedule = Schedule(snapshots=window)
            return [pools.measure(self.epsilon / window)]
        pools.add(SHORT, self.epsilon * tuning.FIRST_TOTAL)
        probe = pools.release(SHORT, np.zeros(pools.cells, np.int64))
        mean = max(float(probe.values[0]) - 2 * probe.variance**0.5, 0.0) / probe.length / pools.cells
        # k snapshots a window have a squared error of 2(k × unit)² from noise and drift × mean × w / 2k from age.
        best = round((tuning.USUAL_DRIFT * mean * window / 8 / unit**2) ** (1 / 3))
        snapshots = min(max(best, -(-window // tuning.LONGEST_PERIOD)), window, tuning.MOST_FIRST_SNAPSHOTS)
        if mean >= unit * snapshots:
            self._schedule = Schedule(snapshots)
            self._wait(tick)
            return [probe, pools.measure(self.epsilon / snapshots - self.epsilon * tuning.FIRST_TOTAL)]
        self._schedule = Schedule(short=1)
        if pools.accountant.remaining >= self._rate(tick):
            self._pool(tick, split=True)
        return [probe]

    def _signal(self, pool: int, share: Fraction) -> float:
        """The noise scales that all cells together are expected to hold in a pool that gets this `share` of ε."""
        total, ticks = self._estimator.total, self.pools.pooled(pool)
        return max(total.during(total.time - ticks, total.time), 1.0) * ticks * share / (self._unit * self.window)

    def _rate(self, tick: int) -> Fraction:
        """The first window has paid for the first total too."""
        return self.epsilon * (1 - tuning.FIRST_TOTAL * (tick < self._first + self.window)) / self.window

    def _pool(self, tick: int, *, split: bool) -> None:
        rate = long = self._rate(tick)
        self.pools.require(rate)  # a smaller debit would raise the noise of the whole pool
        if split:
            long = self.epsilon / self.window * (1 - tuning.SHORT_SHARE)
            self.pools.add(SHORT, rate - long)
        self.pools.add(LONG, long)

    def _wait(self, tick: int) -> None:
        self._due = max(self._due, tick - (-self.window // self._schedule.snapshots))
