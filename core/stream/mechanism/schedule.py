"""What `auto` measures next. It reads the estimator and public parameters only, so any choice here is safe."""

from dataclasses import dataclass

import numpy as np

from ...privacy.noise import variance
from .. import tuning
from ..estimation.estimator import Estimator

_LENGTHS = np.unique(np.round(1.25 ** np.arange(64)))


@dataclass(frozen=True)
class Schedule:
    """Either `snapshots` of the cells in each window, or pools of so many ticks.

    The `long` ones are of the cells, or of groups while those are `faint`. The `short` ones are of districts; with 0,
    the long ones get the whole budget.
    """

    snapshots: int = 0
    long: int = 1
    short: int = 0
    faint: bool = False


class Scheduler:
    """`scale` is the noise scale of a pool that takes the whole budget: Δ × w / ε."""

    def __init__(self, estimator: Estimator, scale: float, window: int, horizon: int | None) -> None:
        self._estimator, self._scale, self._window = estimator, scale, window
        self._longest = max(horizon / 4, 1) if horizon else np.inf
        self._lengths = _LENGTHS[min(4 * scale + 60, self._longest) >= _LENGTHS]

    def next(self, last: Schedule, tick: int, age: int, pooled: int) -> Schedule:
        """The schedule at `tick`, with `pooled` ticks in the long pool and `age` ticks of history before them."""
        estimator, whole = self._estimator, self._estimator.total
        now, _ = whole.forecast(tick)
        total = max(now, whole.during(tick - max(pooled, last.long), tick), whole.peak / 4)
        scale = self._scale / (1 - tuning.SHORT_SHARE)
        short = tuning.SHORT_LENGTHS[estimator.busy] * self._scale / tuning.SHORT_SHARE / total**0.5
        short = int(max(min(short, max(tuning.SHORT_GROWTH * (age + pooled), self._scale / 8), self._longest / 2), 2))
        needed = tuning.CELL_SIGNAL * scale / (total * _typical(estimator.shares))  # ticks, to measure the cells
        if estimator.centres is not None and not estimator.busy:
            bearable = (
                self._window / 2 if estimator.network or estimator.from_earlier else tuning.CROWDING * max(age, scale)
            )
            if needed > min(bearable, self._lengths[-1]) and self._scale > tuning.SMALL_SCALE:
                return Schedule(0, self._faint_length(total / scale, age), short, faint=True)

        history = min(age, max(whole.volume / total - pooled, 1))  # quiet hours taught little
        errors = self._pool_errors(total, scale if last.short else self._scale)
        steady = self._lengths[errors.argmin()]
        long = max(min(tuning.POOL_GROWTH * history, steady), min(2 * needed, max(age, scale), 2 * steady), 1)
        long = int(min(long, self._lengths[-1]))
        if not pooled and (snapshots := self._snapshots(last.snapshots, total, errors.min(), tick)):
            return Schedule(snapshots, long)
        forecast_var = whole.forecasts(tick + self._lengths / 2)[1]
        if len(estimator.shares) <= tuning.FEW_CELLS:  # their own pool follows the total
            enough = len(estimator.shares) * variance(scale) / self._lengths**2 <= forecast_var + whole.scatter() * now
            return Schedule(0, int(self._lengths[enough].min(initial=long)))
        short = min(short, long // 2)
        wanted = long >= 4 and whole.forecast(tick + long)[1] > (tuning.STILL_TOTAL * total) ** 2
        # The smallest debit sets a pool's noise, so the split of the budget changes only between pools.
        return Schedule(0, long, max(short, 1) if (wanted if pooled <= 1 else last.short) else 0)

    def _faint_length(self, per_tick: float, age: int) -> int:
        """Of a long pool that gains this signal `per_tick`. It is to say more than the pattern does."""
        estimator, known = self._estimator, self._estimator.pattern.signal
        first, patience = tuning.FIRST_POOLS[bool(known and estimator.network)]
        least, most = tuning.LEAST_SIGNALS[estimator.from_earlier] * known, tuning.MOST_SIGNAL * known
        signal = max(
            np.clip(tuning.POOL_GROWTH * age * per_tick, least, most), min(first, patience * self._scale * per_tick)
        )
        return int(max(min(signal / per_tick, tuning.LONGEST_POOL * self._scale, self._longest), 2))

    def _counts(self, total: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A few counts that stand for the cells, with the variances of their drift in a tick and of their scatter."""
        tracker = self._estimator.cells
        counts = np.sort(self._estimator.shares[tracker.panel]) * total + 1e-9
        starts = np.arange(0, counts.size, -(-counts.size // 32))
        counts = np.add.reduceat(counts, starts) / np.diff(starts, append=counts.size)
        drift, scatter = tracker.drift_and_scatter()
        return counts, (drift + tuning.LEAST_DRIFT) * counts, scatter * counts

    def _pool_errors(self, total: float, scale: float) -> np.ndarray:
        """The mean squared error that each pool length settles to."""
        _, drift, scatter = self._counts(total)
        lengths, noise = self._lengths[:, None], variance(scale)
        errors = _steady_state(drift * lengths, noise / lengths**2 + scatter / lengths) + scatter
        prior = errors[0] + drift
        errors += 5 / 6 * drift * (lengths - 1)  # a third within the pool, and a half while the next fills
        errors[0] = prior * noise / (prior + noise)  # a pool of one tick sees that tick's scatter too
        return errors.mean(1)

    def _snapshots(self, current: int, total: float, pool_error: float, tick: int) -> int:
        """The best number of snapshots a window, or 0 for pools. Snapshots suit large counts that persist."""
        window, estimator = self._window, self._estimator
        if estimator.cells.measurements < 3:  # too few to tell drift from scatter
            return current if window <= tuning.LONGEST_PERIOD * current else 0
        counts, drift, scatter = self._counts(total)
        numbers = _LENGTHS[(window > _LENGTHS) & (window <= tuning.LONGEST_PERIOD * _LENGTHS)]
        square = np.mean(counts**2)
        numbers = numbers[self._scale / window * numbers <= square**0.5]  # the busy cells must stand above the noise
        if not numbers.size:
            return 0
        periods = np.ceil(window / numbers)[:, None]
        noise = np.array([[variance(self._scale / window * number)] for number in numbers])
        errors = (_steady_state(drift * periods, noise + scatter) + drift * (periods - 1) / 2 + scatter).mean(1)
        # Between snapshots nothing follows the total. All cells share that error, so it adds up in a large network.
        total_var = estimator.total.forecasts(tick + np.append(periods / 2, 1))[1]
        errors += (
            (total_var[:-1] - total_var[-1]) * square / total**2 * max(len(estimator.shares) / tuning.MANY_CELLS, 1)
        )
        errors[numbers == current] *= tuning.ERROR_TO_SWITCH
        if errors.min() >= pool_error * (1 / tuning.ERROR_TO_LEAVE_SNAPSHOTS if current else tuning.ERROR_TO_SWITCH):
            return 0
        # In a district's sum, scattered moves cancel and noise does not.
        return int(numbers[(errors + tuning.NOISE_WEIGHT * _steady_state(drift * periods, noise).mean(1)).argmin()])


def _typical(shares: np.ndarray) -> float:
    """The share of the cell that the median person is in."""
    ordered = np.sort(shares)
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def _steady_state(moved: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The variance that a Kalman filter of a random walk settles to, just after a measurement."""
    return np.sqrt(moved**2 / 4 + moved * noise) - moved / 2
