"""What `auto` measures next. It reads the estimator and public parameters only, so any choice here is safe."""

from dataclasses import dataclass

import numpy as np

from ...estimate.products import dot
from ...privacy.noise import variance
from .. import fitted
from ..estimation.baseline import RUNS
from ..estimation.estimator import Estimator

_LENGTHS = np.unique(np.round(1.25 ** np.arange(64)))


@dataclass(frozen=True)
class Schedule:
    """Either `snapshots` of the cells in each window, or pools: long ones at `level`, short ones at `zone_level`.

    A `zone_length` of 0 gives the whole budget to the long pools.
    """

    snapshots: int = 0
    level: int = 0
    length: int = 1
    zone_level: int = 0
    zone_length: int = 0
    zone_share: float = fitted.ZONE_SHARE  # of the budget


class Scheduler:
    """`scale` is the noise scale of a pool that takes the whole budget: Δ × w / ε."""

    def __init__(self, estimator: Estimator, scale: float, window: int, horizon: int | None) -> None:
        self._estimator, self._hierarchy = estimator, estimator.hierarchy
        self._scale, self._window = scale, window
        longest = min(4 * scale + 60, max(horizon / 4, 1) if horizon else np.inf)
        self._lengths = _LENGTHS[longest >= _LENGTHS]

    def next(self, last: Schedule, tick: int, age: int, pooled: int) -> Schedule:
        """The schedule at `tick`, with `pooled` ticks in the long pool and `age` ticks of history before them."""
        network = self._estimator.total
        now, _ = network.forecast(tick)
        total = max(now, network.during(tick - max(pooled, last.length), tick), network.peak / 4)
        if schedule := self.for_baseline(last, total, age, pooled):
            return schedule
        scale = self._scale / (1 - fitted.ZONE_SHARE if last.zone_length else 1)
        history = min(age, max(network.volume / total - pooled, 1))  # quiet hours taught little
        level, needed = self._finest_level(total, scale, age)
        errors = self._pool_errors(level, total, scale)
        steady = self._lengths[errors.argmin()]
        length = max(min(fitted.POOL_GROWTH * history, steady), min(needed, max(age, scale), 2 * steady), 1)
        length = int(min(length, self._lengths[-1]))
        if not pooled and (snapshots := self._snapshots(last.snapshots, level, total, errors.min(), tick)):
            return Schedule(snapshots, level, length)

        forecast_var = network.forecasts(tick + self._lengths / 2)[1]
        cells = self._hierarchy.units(0)
        if cells <= fitted.FEW_CELLS:
            return Schedule(
                0, level, min(length, self._total_length(forecast_var + network.scatter() * now, scale, cells))
            )
        zone_level, zone_length = self._zones(level, length, now, forecast_var)
        wanted = zone_length <= length / 2 and network.forecast(tick + length)[1] > (fitted.STILL_TOTAL * total) ** 2
        if level and not wanted:  # too quiet for the cells, as at night: watch for the morning
            wanted, zone_length = length >= 4, max(min(zone_length, length // 2), 1)
        # The smallest debit sets a pool's noise, so the split of the budget changes only between pools.
        split = wanted if pooled <= 1 else bool(last.zone_length)
        return Schedule(0, level, length, zone_level, zone_length if split else 0)

    def for_baseline(self, last: Schedule, total: float, age: int, pooled: int) -> Schedule | None:
        """Short pools of the total and of squares take turns, and ever longer pools of runs improve the baseline.

        None if there can be no baseline, or once the cells hold enough people to be measured one by one.
        """
        estimator, share = self._estimator, fitted.BASELINE_ZONE_SHARE
        if not estimator.uses_baseline:
            return None
        typical = [total * _typical(shares) for shares in estimator.shares]
        if typical[0] * self._window >= fitted.BUSY_CELL * self._scale or self._scale <= fitted.SMALL_SCALE:
            return None
        needed = [fitted.BASELINE_ZONE_SIGNAL * self._scale / share / people for people in typical]
        top, bearable = self._hierarchy.top, max(self._window, self._scale)
        level = next((level for level in range(1, top) if needed[level] <= bearable), top)
        zone_length = needed[level]
        if level == top or last.zone_level != top or age + pooled < self._scale / 4:
            level, zone_length = top, min(fitted.BASELINE_TOTAL_SIGNAL * self._scale / share / total, bearable)
        zone_length = min(zone_length, max((age + pooled) / 3, self._scale / 8), self._lengths[-1])  # short at first
        shortest = fitted.BASELINE_SIGNAL * self._scale / (1 - share) * self._hierarchy.units(0) / total
        length = min(max(fitted.BASELINE_POOL_GROWTH * age, shortest, self._scale), fitted.LONGEST_POOL * self._scale)
        return Schedule(0, RUNS, int(length) + 1, level, int(zone_length) + 1, share)

    def _finest_level(self, total: float, scale: float, age: int) -> tuple[int, float]:
        """The finest level that a pool of bearable length can measure, and the length that this takes."""
        estimator, top = self._estimator, self._hierarchy.top
        longest = min(max(age, scale, 1), self._lengths[-1])
        crowding, known_units = 1.0, 1
        for level in reversed(range(top)):
            units = self._hierarchy.units(level)
            if estimator.trackers[level].measurements:
                shares = estimator.shares[level]
                crowding, known_units = (
                    units * float(dot(shares, shares) + np.minimum(estimator.variances[level], 3 * shares**2).sum()),
                    units,
                )
            typical = crowding * (units / known_units) ** fitted.CROWDING * total / units
            needed = fitted.SIGNAL * scale / min(typical, total)
            if level == top - 1 or needed <= longest * (1 if level else fitted.SIGNAL / fitted.CELL_SIGNAL):
                choice = level, needed
        return choice

    def _counts(self, level: int, total: float) -> tuple[np.ndarray, float, float]:
        """A few counts that stand for a level's units, with its drift and scatter."""
        tracker = self._estimator.trackers[level]
        counts = np.sort(self._estimator.shares[level][tracker.panel]) * total + 1e-9
        starts = np.arange(0, counts.size, -(-counts.size // 32))
        drift, scatter = tracker.drift_and_scatter()
        return (
            np.add.reduceat(counts, starts) / np.diff(starts, append=counts.size),
            drift + fitted.LEAST_DRIFT,
            scatter,
        )

    def _pool_errors(self, level: int, total: float, scale: float) -> np.ndarray:
        """The mean squared error that each pool length settles to."""
        counts, drift, scatter = self._counts(level, total)
        lengths, noise = self._lengths[:, None], variance(scale)
        moved, scattered = drift * counts * lengths, scatter * counts
        errors = _steady_state(moved, noise / lengths**2 + scattered / lengths) + scattered
        prior = errors[0] + moved[0]
        errors += 5 / 6 * moved * (1 - 1 / lengths)  # a third within the pool, and a half while the next fills
        errors[0] = prior * noise / (prior + noise)  # a pool of one tick sees that tick's scatter too
        return errors.mean(1)

    def _snapshots(self, current: int, level: int, total: float, pool_error: float, tick: int) -> int:
        """The best number of snapshots a window, or 0 for pools. Snapshots suit large counts that persist."""
        window, measurements = self._window, self._estimator.trackers[0].measurements
        if measurements < 3:  # too few to tell drift from scatter
            return current if window <= fitted.LONGEST_PERIOD * current else 0
        counts, drift, scatter = self._counts(0, total)
        numbers = _LENGTHS[(window > _LENGTHS) & (window <= fitted.LONGEST_PERIOD * _LENGTHS)]
        square = np.mean(counts**2)
        numbers = numbers[self._scale / window * numbers <= square**0.5]  # the busy cells must stand above the noise
        if level or not numbers.size:
            return 0
        periods = np.ceil(window / numbers)[:, None]
        noise = np.array([[variance(self._scale / window * number)] for number in numbers])
        moved, scattered = drift * counts, scatter * counts
        errors = (_steady_state(moved * periods, noise + scattered) + moved * (periods - 1) / 2 + scattered).mean(1)
        # Between snapshots nothing follows the total. All cells share that error, so it adds up in a large network.
        total_var = self._estimator.total.forecasts(tick + np.append(periods / 2, 1))[1]
        errors += (
            (total_var[:-1] - total_var[-1])
            * square
            / total**2
            * max(self._hierarchy.units(0) / fitted.LARGE_NETWORK, 1)
        )
        errors[numbers == current] *= fitted.ERROR_TO_SWITCH
        # In a district's sum, scattered moves cancel and noise does not. The moves of a whole crowd add up.
        weight = fitted.NOISE_WEIGHT if self._estimator.pattern_loss < fitted.MOVING_PATTERN else -fitted.NOISE_WEIGHT
        weighted = errors + weight * _steady_state(moved * periods, noise).mean(1)
        return (
            int(numbers[weighted.argmin()])
            if errors.min() < pool_error * (1 / fitted.ERROR_TO_LEAVE_SNAPSHOTS if current else fitted.ERROR_TO_SWITCH)
            else 0
        )

    def _zones(self, above: int, long: int, total: float, forecast_var: np.ndarray) -> tuple[int, int]:
        """The level and length of the short pools: the whole network, or zones if they are clear as quickly."""
        scale, top = self._scale / fitted.ZONE_SHARE, self._hierarchy.top
        chosen, chosen_length = top, max(self._total_length(forecast_var, scale, 1), 2)
        for level in range(top - 1, above, -1):
            units = self._hierarchy.units(level)
            length = max(self._total_length(forecast_var, scale, units), 2)
            if total / units * length < fitted.ZONE_SIGNAL * scale or (chosen < top and length > max(long / 8, 2)):
                break
            chosen, chosen_length = level, length
        return chosen, max(min(chosen_length, int(self._lengths[-1] / 2)), 1)

    def _total_length(self, forecast_var: np.ndarray, scale: float, units: int) -> int:
        """The shortest pool whose sum tells the total as well as the forecast does."""
        enough = units * variance(scale) / self._lengths**2 <= forecast_var
        return int(self._lengths[enough.argmax() if enough.any() else -1])


def _typical(shares: np.ndarray) -> float:
    """The share of the unit that the median person is in."""
    ordered = np.sort(shares)
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def _steady_state(moved: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The variance that a Kalman filter of a random walk settles to, just after a measurement."""
    return np.sqrt(moved**2 / 4 + moved * noise) - moved / 2
