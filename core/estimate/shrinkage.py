"""Empirical Bayes for noisy counts: fit a prior to all the noisy values, then apply it to each.

The prior is a mixture of a spike at zero and of bumps at geometrically spaced sizes, so it can follow sparse and
heavy-tailed counts alike. Its weights are fitted by expectation-maximization on a histogram, which makes the
cost one pass over the values. Everything is computed in units of the noise's standard deviation.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .products import product

MARGIN_PER_SD = 2.12  # the 95% point of a Laplace law, a little above the normal law's
_STEP = 0.125
_LOWEST, _HIGHEST = -8.0, 24.0  # above this range a value needs no shrinking
_NOISY = np.arange(_LOWEST, _HIGHEST + _STEP / 2, _STEP)
_TRUE = np.arange(0, _HIGHEST + 8, _STEP)
_BUMPS = 0.125 * 1.6 ** np.arange(13)
_BUMP_WIDTH = 0.3  # on the log scale
# Data can hardly tell the smallest bumps from the spike. The benefit of that doubt goes to zero.
_FIRST_GUESS = np.array([[0.5, *np.full(len(_BUMPS), 0.5 / len(_BUMPS))]])
_ROUNDS = 40
_PSEUDO_VALUES = 2.0  # spread over the mixture, so that a handful of values cannot rule a size out
_BORROWED_VALUES = 20.0  # how much of the common prior each group takes over


@dataclass(frozen=True)
class Posterior:
    """What each true value is likely to be, given all the noisy ones."""

    mean: np.ndarray
    sd: np.ndarray

    @property
    def margin(self) -> np.ndarray:
        """About 95% of the true values lie within this distance of `mean`."""
        return MARGIN_PER_SD * self.sd


def shrink(
    noisy: np.ndarray,
    scale: float | np.ndarray,
    *,
    groups: np.ndarray | None = None,
    laplace_share: float = 1.0,
) -> Posterior:
    """The posterior of non-negative true values, from `noisy` = true + noise (one dimension, not clamped).

    `scale` is the Laplace scale b of the noise, discrete or not: one number, or one per value if they are
    alike. For an average of several draws, give the b whose 2b² is its variance, and as `laplace_share` the part
    of that variance that has Laplace tails; the rest is taken as normal.

    `groups` are small non-negative integers. Each group gets a prior of its own, which borrows from the common one
    while the group is small. A label must not depend on the noise of the value that it labels.

    Pass every value, zeros and negatives included: a prior fitted to a selection is biased.
    """
    sd = np.sqrt(2.0) * np.asarray(scale, float)
    standard = np.asarray(noisy, float) / sd
    bins = ((np.clip(standard, _LOWEST, _HIGHEST) - _LOWEST) / _STEP + 0.5).astype(np.intp)
    count = 1
    if groups is not None and bins.size:
        count = int(groups.max()) + 1
        bins += np.asarray(groups, np.intp) * _NOISY.size
    histogram = np.bincount(bins, minlength=count * _NOISY.size).reshape(count, -1).astype(float)

    density, first, second = _moments(round(laplace_share * 8) / 8)
    weights = _fit(histogram.sum(0, keepdims=True), density, _FIRST_GUESS, _PSEUDO_VALUES)
    if count > 1:
        weights = _fit(histogram, density, weights, _BORROWED_VALUES)
    evidence = weights @ density
    mean = weights @ first / evidence
    spread = np.sqrt(np.maximum(weights @ second / evidence - mean**2, 0))
    mean[:, -1], spread[:, -1] = _HIGHEST, 1.0
    return Posterior((mean.take(bins) + np.maximum(standard - _HIGHEST, 0)) * sd, spread.take(bins) * sd)


def garrote(differences: np.ndarray, variance: float) -> np.ndarray:
    """The non-negative garrote: a difference is kept as far as it stands out from noise of this `variance`."""
    return differences * (1 - variance / np.maximum(differences**2, variance))


def noise_tail(standard: np.ndarray, laplace_share: float = 1.0) -> np.ndarray:
    """The chance that noise alone reaches `standard` standard deviations."""
    distances, density = _noise_law(round(laplace_share * 8) / 8)
    return np.interp(standard, distances, np.cumsum(density[::-1])[::-1])


def _fit(histogram: np.ndarray, density: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """Mixture weights [group, component], drawn towards `prior` as if by `strength` more values."""
    weights, pull = prior, strength * prior
    total = histogram.sum(1, keepdims=True) + strength
    for _ in range(_ROUNDS):
        weights = (weights * ((histogram / (weights @ density)) @ density.T) + pull) / total
    return weights


@lru_cache
def _noise_law(laplace_share: float) -> tuple[np.ndarray, np.ndarray]:
    """Points, and their probabilities, for a Laplace plus a normal draw whose variances add up to 1."""
    distances = np.arange(-320, 321) * _STEP
    laplace = np.exp(-np.abs(distances) / np.sqrt(max(laplace_share, 1 / 8) / 2))
    normal = np.exp(-(distances[256:-256] ** 2) / (2 * max(1 - laplace_share, 1e-3)))
    density = np.convolve(laplace, normal, "same")
    return distances, density / density.sum()


@lru_cache
def _moments(laplace_share: float) -> np.ndarray:
    """[power, component, bin]: the mean of true^power × the chance of that noisy bin, for powers 0 to 2."""
    components = np.zeros((len(_BUMPS) + 1, _TRUE.size))
    components[0, 0] = 1
    components[1:, 1:] = np.exp(-0.5 * (np.log(_TRUE[1:] / _BUMPS[:, None]) / _BUMP_WIDTH) ** 2) / _TRUE[1:]
    components /= components.sum(1, keepdims=True)
    likelihood = np.interp(_NOISY - _TRUE[:, None], *_noise_law(laplace_share))
    likelihood[:, -1] = noise_tail(_HIGHEST - _TRUE, laplace_share)
    return np.stack([product(components * _TRUE**power, likelihood) for power in range(3)])
