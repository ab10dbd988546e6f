"""The default allocator: it opens with a look at the total, then follows the planner."""

from fractions import Fraction

from ...estimate.estimator import Estimator
from ...estimate.reading import Reading
from .allocators import Allocator
from .meter import Meter
from .planning import LONGEST_PERIOD, ZONE_SHARE, Plan, Planner

_LONG, _SHORT = 0, 1  # the meter's pools
_PROBE, _FIRST_ZONES = Fraction(1, 40), Fraction(1, 10)  # of ε, once; together less than ZONE_SHARE
_EXACT = 0.25  # a noise scale that leaves nearly every count as it is
_MOST_AT_FIRST = 16  # snapshots a window: the first one pays for the probe too
_USUAL_DRIFT = 0.002  # assumed until there are readings to learn from


class Auto(Allocator):
    """Spends ε/w a tick on pools, or ε/k on each of k snapshots a window."""

    SAVED = ("_plan", "_first", "_opening", "_due")

    def __init__(self, meter: Meter, estimator: Estimator, horizon: int | None) -> None:
        super().__init__(meter)
        if horizon and horizon > self.window:  # a replay must publish what an endless feed would have
            horizon = None
        self.window = horizon or self.window
        self._hierarchy = estimator.hierarchy
        self._unit = float(meter.sensitivity / self.epsilon)  # the noise scale of all of ε
        self._planner = Planner(estimator, self._unit * self.window, self.window, horizon)
        self._plan = Plan()
        self._first = -1  # the first tick that was read
        self._opening = Fraction(0)  # what that tick took from the pools of the first window
        self._due = 0  # nothing is read before this tick

    def read(self, tick: int) -> list[Reading]:
        meter, plan = self.meter, self._plan
        if self._first < 0:
            return self._open(tick)
        if tick < self._due:
            return []
        if plan.snapshots:
            meter.require(self.epsilon / plan.snapshots * Fraction(3, 4))
            self._wait(tick)
            return [meter.measure(self.epsilon / plan.snapshots)]
        self._pool(tick, split=plan.zone_length > 0)
        pools = ((_SHORT, plan.zone_level, plan.zone_length), (_LONG, plan.level, plan.length))
        return [meter.release(pool, level) for pool, level, length in pools if 0 < length <= meter.pooled(pool)]

    def plan(self, tick: int) -> int:
        meter = self.meter
        pooled = meter.pooled(_LONG)
        self._plan = plan = self._planner.plan(self._plan, tick, tick + 1 - self._first - pooled, pooled)
        if not plan.zone_length:
            meter.drop(_SHORT)
        if plan.snapshots:
            self._wait(tick)
            return self._due - tick
        left = plan.length - pooled
        if plan.zone_length:
            left = min(left, plan.zone_length - meter.pooled(_SHORT))
        return max(left, 1) + max(self._due - tick - 1, 0)

    def _open(self, tick: int) -> list[Reading]:
        """A cheap total tells whether the cells are full enough for a snapshot, or only some zones."""
        meter, unit, window = self.meter, self._unit, self.window
        meter.require(self.epsilon * (_PROBE + _FIRST_ZONES))
        self._first = tick
        if unit * window <= (1 if window == 1 else _EXACT):  # even ε/w measures every cell well
            self._plan = Plan(snapshots=window)
            return [meter.measure(self.epsilon / window)]
        probe = meter.measure(self.epsilon * _PROBE, self._hierarchy.top)
        total = max(float(probe.sums[0]) - 2 * probe.variance**0.5, 0.0)
        mean = total / meter.cells
        # k snapshots a window have a squared error of 2(k × unit)² from noise and drift × mean × w / 2k from age.
        best = round((_USUAL_DRIFT * mean * window / 8 / unit**2) ** (1 / 3))
        snapshots = min(max(best, -(-window // LONGEST_PERIOD)), window, _MOST_AT_FIRST)
        if mean >= unit * snapshots:
            self._plan = Plan(snapshots)
            self._wait(tick)
            return [probe, meter.measure(self.epsilon / snapshots - self.epsilon * _PROBE)]

        readings, self._opening = [probe], self.epsilon * _PROBE
        enough = 3 * unit / _FIRST_ZONES
        levels = [level for level in range(self._hierarchy.top) if total >= enough * self._hierarchy.units(level)]
        if levels:
            readings.append(meter.measure(self.epsilon * _FIRST_ZONES, levels[0]))
            self._opening += self.epsilon * _FIRST_ZONES
        if meter.accountant.remaining >= self._rate(tick):
            self._pool(tick, split=True)
        return readings

    def _rate(self, tick: int) -> Fraction:
        return (self.epsilon - (self._opening if tick < self._first + self.window else 0)) / self.window

    def _pool(self, tick: int, *, split: bool) -> None:
        rate = long = self._rate(tick)
        self.meter.require(rate)  # a smaller debit would raise the noise of the whole pool
        if split:
            long = self.epsilon / self.window * (1 - Fraction(ZONE_SHARE))
            self.meter.add(_SHORT, rate - long)
        self.meter.add(_LONG, long)

    def _wait(self, tick: int) -> None:
        self._due = max(self._due, tick - (-self.window // self._plan.snapshots))
