"""Follows each unit's share of the total through time, with one Kalman filter a unit.

A count of x drifts by a variance of `drift` × x per tick, and a single tick scatters around it by `scatter` × x
(1 for Poisson counts). Both are learnt on a fixed panel of units, from a filter for each candidate pair.
"""

import numpy as np

from ...privacy.pools import Pooled
from .. import tuning
from ..arrays import Cached
from .significance import certainly_not_empty

_DRIFT, _SCATTER = (axis.reshape(-1, 1) for axis in np.meshgrid(tuning.DRIFTS, tuning.SCATTERS))
_LOG_PRIOR = -0.5 * (np.log(_DRIFT[:, 0] / tuning.PRIOR_DRIFT) / tuning.PRIOR_DRIFT_LOG_SD) ** 2
_LOG_PRIOR -= np.log(2) * (_SCATTER[:, 0] < 0.1)  # the two smallest scatters count as one
_PANEL = 768
_GOLDEN_RATIO = 0.6180339887498949  # spreads the panel evenly, whatever pattern the order of the units has
_LAPLACE_INFORMATION = 0.4  # a squared Laplace draw tells 2/5 as much about its variance as a squared normal one
_UNKNOWN = 1e20


def variance_scale(expected: np.ndarray, noisy: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The size that a unit's variances scale with: what was expected, raised where the measurement is far higher."""
    size = expected + tuning.EMPTY_UNIT_SHARE * expected.mean()
    clearly = max(3, np.log(expected.size) / 2**0.5)  # standard deviations: one empty unit in all gets this far
    return size + np.maximum(noisy - clearly * np.sqrt(noise) - size, 0) / 2


class Filters(Cached):
    """Weighted means of past measurements. The variance of their error is `noise` + `process` × the unit's size."""

    CACHED = "share noise process"

    def __init__(self, shape: int | tuple[int, int]) -> None:
        self.share, self.noise, self.process = np.zeros(shape), np.full(shape, _UNKNOWN), np.zeros(shape)

    def update(
        self,
        noisy: np.ndarray,
        noise: float,
        size: np.ndarray,
        drift_and_scatter: tuple[np.ndarray | float, np.ndarray | float],
        since: int,
        span: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Takes a mean over the last `span` ticks, `since` ticks after the one before.

        Returns the gains, and the variance that was expected of `noisy` − `share`.
        """
        drift, scatter = drift_and_scatter
        ahead = self.process + drift * since
        lag = scatter + drift * ((span - 1) / 3)  # of the pool's mean, behind its last tick
        shared = drift * (min(since, span - 1) ** 2 / (2 * max(span - 1, 1)))  # drift that both of them miss
        cross = self.noise + size * (ahead - shared)
        innovation_var = cross + noise + size * (lag - shared)
        gain = np.minimum(cross / innovation_var, 1)
        rest = 1 - gain
        self.share += gain * (noisy - self.share)
        self.noise = rest**2 * self.noise + gain**2 * noise
        self.process = rest * (rest * ahead + gain * (2 * shared)) + gain**2 * lag
        return gain, innovation_var


class Tracker(Cached):
    """`filters.share` is unbiased, and often negative. `tail_noise` is its noise's variance, were the draws continuous.

    That is the variance to judge outliers by: at a small scale a discrete draw is nearly always 0, yet now and then 1.

    A unit is `confirmed` once it stood above the noise twice, or beyond doubt. One large draw cannot do that.
    """

    CACHED = (
        "filters tail_noise confirmed time span measurements person panel _candidates _log_likelihood _last_scatter "
        "_cumulants"
    )

    def __init__(self, units: int) -> None:
        self.filters = Filters(units)
        self.tail_noise = np.zeros(units)
        self.confirmed = np.zeros(units, bool)
        self.time, self.span = -1, 0  # the last tick of the latest pool, and its length
        self.measurements = 0
        self.person = 0.0  # the share that one person would have, who was present all the time
        self.panel = (
            np.arange(units) if units <= _PANEL else (np.arange(_PANEL) * _GOLDEN_RATIO % 1 * units).astype(int)
        )
        self._candidates = Filters((len(_DRIFT), len(self.panel)))
        self._log_likelihood = np.zeros(len(_DRIFT))
        self._last_scatter = np.inf
        self._cumulants = np.zeros(2)  # the second and fourth of a typical unit's noise, up to constants

    @property
    def laplace_share(self) -> float:
        """How far the noise in the shares still has Laplace tails: averaging makes it normal."""
        return min(float(np.sqrt(self._cumulants[1]) / self._cumulants[0]), 1.0) if self.measurements else 1.0

    def drift_and_scatter(self) -> tuple[float, float]:
        """The drift and the scatter. A lasting jump looks like scatter at first, so scatter must show twice."""
        weights = self._weights()
        drift = float(np.exp(weights @ np.log(_DRIFT[:, 0])))
        return drift, min(float(weights @ _SCATTER[:, 0]), self._last_scatter)

    def scatter_for_margins(self) -> float:
        """Pools average the scatter away, so it counts as Poisson's until the measurements rule that out."""
        weights, scatter = self._weights(), _SCATTER[:, 0]
        return max(float(weights @ scatter), min(float(weights[scatter >= 1].sum()) / tuning.SCATTER_RULED_OUT, 1.0))

    def _standard(self) -> np.ndarray:
        return self.filters.share / np.sqrt(self.tail_noise + 1e-300)

    def _weights(self) -> np.ndarray:
        fit = self._log_likelihood + _LOG_PRIOR
        weights = np.exp(fit - fit.max())
        return weights / weights.sum()

    def update(self, pooled: Pooled, expected: np.ndarray, total: float, peak: float) -> None:
        """Takes a pool in which `total` people were present on average."""
        people = total * pooled.length
        shares = pooled.times(1 / people)
        noisy, noise = shares.values, shares.variance + 1e-30
        size = variance_scale(expected, noisy, noise)
        span = pooled.end - pooled.start + 1
        since = pooled.end - self.time if self.measurements else span

        panel = self.panel
        innovation = noisy[panel] - self._candidates.share
        candidates = (_DRIFT / peak, _SCATTER / people)
        _, innovation_var = self._candidates.update(noisy[panel], noise, size[panel], candidates, since, span)
        if self.measurements:
            self._last_scatter = float(self._weights() @ _SCATTER[:, 0])
            fit = tuning.SHARE_FORGETTING * self._log_likelihood - _LAPLACE_INFORMATION / 2 * (
                np.log(innovation_var) + innovation**2 / innovation_var
            ).sum(1)
            self._log_likelihood = np.maximum(fit - fit.max(), tuning.LOWEST_LOG_LIKELIHOOD)

        drift, scatter = self.drift_and_scatter()
        drift *= 1 + max(1 - scatter, 0)  # where counts persist, lag does more harm than noise: it never cancels
        earlier = self._standard()
        gain, _ = self.filters.update(noisy, noise, size, (drift / peak, scatter / people), since, span)
        one_draw = 2 * shares.scale**2
        self.tail_noise = (1 - gain) ** 2 * self.tail_noise + gain**2 * one_draw
        latest, both = noisy / np.sqrt(one_draw), self._standard()
        twice = np.where(self.confirmed, both, np.minimum(earlier, latest)) >= tuning.SDS_TO_CONFIRM
        self.confirmed = twice | certainly_not_empty(np.maximum(latest, both))
        typical = gain[panel].mean()
        added = typical**2 * one_draw
        self._cumulants = self._cumulants * [(1 - typical) ** 2, (1 - typical) ** 4] + [added, added**2]
        self.person += typical * (1 / total - self.person)
        self.time, self.span = pooled.end, span
        self.measurements += 1
