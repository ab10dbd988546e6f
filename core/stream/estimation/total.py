"""The number of people in the whole network: a level with a damped trend, under many models of how fast it changes."""

import numpy as np

from .. import tuning
from ..arrays import Cached

_MEMORY = 256  # measurements kept, to tell how busy the ticks of a long pool were
_LEVEL_CHANGE, _SLOPE_CHANGE, _SLOPE_TICKS, _SCATTER = (
    axis.ravel()
    for axis in np.meshgrid(
        tuning.TOTAL_LEVEL_CHANGES, tuning.TOTAL_SLOPE_CHANGES, tuning.TOTAL_SLOPE_TICKS, tuning.TOTAL_SCATTERS
    )
)


class Total(Cached):
    """One Kalman filter for each model, averaged by how well each has predicted the measurements."""

    CACHED = "_filters _log_likelihood _times _totals _highest _least_noise measurements volume"

    def __init__(self) -> None:
        self._filters = np.zeros((5, _LEVEL_CHANGE.size))  # level, slope, their variances and their covariance
        self._log_likelihood = np.zeros(_LEVEL_CHANGE.size)
        self._times = np.full(_MEMORY, -1.0)
        self._totals = np.zeros(_MEMORY)
        self._highest = 1.0
        self._least_noise = np.inf
        self.measurements = 0
        self.volume = 0.0  # the sum of the totals of all ticks so far

    @property
    def time(self) -> float:
        """The middle of the latest measurement."""
        return float(self._times[-1])

    @property
    def peak(self) -> float:
        """The highest total that was clearly seen, or one that the noise could still hide."""
        return max(self._highest, self._least_noise / 2)

    def update(self, noisy: float, noise: float, length: int, time: float, forgetting: float) -> None:
        """Takes a mean over `length` ticks around `time`, with noise of variance `noise`.

        `forgetting` is the part of each model's earlier log likelihood that still counts.
        """
        if time < self.time:  # a long pool: shorter ones have already covered its ticks
            return
        lower_bound = max(noisy - 2 * noise**0.5, 1.0)
        self._highest, self._least_noise = max(self._highest, lower_bound), min(self._least_noise, noise**0.5)
        first = not self.measurements
        self.measurements += 1
        if first:
            self._filters[2] = 1e6 * (noise + self.peak**2)
            self._filters[3] = (_SLOPE_CHANGE * self.peak) ** 2 * _SLOPE_TICKS / 2
            self._times[:] = time
        elapsed = time - self.time
        level, slope, level_var, slope_var, cross = self._predict(elapsed)
        measurement_var = noise + _SCATTER * np.maximum(level, lower_bound) / length * (elapsed > 0) + 1e-9
        innovation_var, innovation = level_var + measurement_var, noisy - level
        if not first:  # Student's law with 8 degrees of freedom, for the noise's heavy tails
            self._log_likelihood = (
                forgetting * self._log_likelihood
                - np.log(innovation_var) / 2
                - 4.5 * np.log1p(innovation**2 / innovation_var / 7)
            )
        self._filters = np.array(
            [
                level + level_var / innovation_var * innovation,
                slope + cross / innovation_var * innovation,
                level_var * measurement_var / innovation_var,
                slope_var - cross**2 / innovation_var,
                cross * measurement_var / innovation_var,
            ]
        )
        if elapsed:
            self._times, self._totals = np.append(self._times[1:], time), np.roll(self._totals, -1)
        seen = max(float(self._weights() @ (noisy - noise / innovation_var * innovation)), 0.0)
        self._totals[self._times == time] = seen
        self.volume += seen * elapsed

    def forecast(self, time: float) -> tuple[float, float]:
        """The level at `time`, never negative, and its variance."""
        mean, variance = self.forecasts(np.array([time]))
        return max(float(mean[0]), 0.0), float(variance[0])

    def forecasts(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level, _, level_var, _, _ = self._predict(np.maximum(times - self.time, 0)[:, None])
        weights = self._weights()
        mean = level @ weights
        # A mixture's own variance would be ruled by wild models that are all but ruled out.
        return mean, (np.sqrt(level_var + (level - mean[:, None]) ** 2) @ weights) ** 2

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The totals at past or coming times, as they now seem, and their variances."""
        coming, _ = self.forecasts(np.minimum(times, self.time + tuning.LONGEST_TREND))
        past = np.interp(times, self._times, self._totals)
        return np.where(times <= self.time, past, np.maximum(coming, 0)), self.forecasts(times)[1]

    def scatter(self) -> float:
        """The variance of one tick's total around the level, per person."""
        return float(self._weights() @ _SCATTER)

    def during(self, start: float, end: float) -> float:
        """The mean total of the ticks from `start` to `end`, as it now seems."""
        return float(np.interp(np.linspace(start, end, 32), self._times, self._totals).mean())

    def _weights(self) -> np.ndarray:
        weights = np.exp(self._log_likelihood - self._log_likelihood.max())
        return weights / weights.sum()

    def _predict(self, ticks: float | np.ndarray) -> tuple[np.ndarray, ...]:
        level, slope, level_var, slope_var, cross = self._filters
        kept = np.exp(-ticks / _SLOPE_TICKS)
        lasting = _SLOPE_TICKS * (1 - kept)
        level_noise, slope_noise = (_LEVEL_CHANGE * self.peak) ** 2, (_SLOPE_CHANGE * self.peak) ** 2
        return (
            level + lasting * slope,
            kept * slope,
            level_var
            + lasting * (2 * cross + lasting * slope_var + slope_noise * lasting * ticks / 3)
            + level_noise * ticks,
            kept**2 * slope_var + slope_noise * _SLOPE_TICKS * (1 - kept**2) / 2,
            kept * (cross + lasting * slope_var) + slope_noise * lasting**2 / 2,
        )
