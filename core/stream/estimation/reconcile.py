"""Makes the levels of the hierarchy agree: evidence is gathered upwards, then each sum is shared out downwards."""

from dataclasses import dataclass

import numpy as np

from ...estimate.products import dot
from .hierarchy import Hierarchy
from .significance import certainly_not_empty

_TINY = 1e-30


@dataclass(frozen=True)
class Evidence:
    """One level's own view of its shares: `noisy` ones with variance `noise`, and their shrunk `mean`."""

    noisy: np.ndarray
    noise: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


def reconcile(
    hierarchy: Hierarchy, evidence: list[Evidence | None], prior: np.ndarray, shared_error: float = 0.0
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Shares that add up from level to level and to 1, and their variances.

    `evidence` is None for the lowest levels while they have not been measured; `prior` shares stand in there.
    With a baseline, `shared_error` is the relative error that the children of a unit have in common, and the evidence
    of the squares is not shrunk.
    """
    means, excesses = [], []
    variances: list[np.ndarray] = []
    mean, informed = prior, False
    for level, own in enumerate(evidence):
        excess = 0.0
        if level:
            mean = hierarchy.up(mean, level - 1)
        if informed:
            variance = hierarchy.up(variances[-1], level - 1) + (shared_error * mean) ** 2
            if own:
                mean, variance, excess = _merge(mean, variance, own, shrunk=not shared_error)
        elif own is None:
            variance = mean**2
        else:
            mean, variance, informed = own.mean, own.variance, True
        means.append(mean)
        variances.append(variance)
        excesses.append(excess)

    shares, excess = [np.ones(1)], 0.0
    for level in reversed(range(hierarchy.top)):
        error = variances[level] + excess * means[level]
        shares.insert(0, _share_out(shares[0], hierarchy.parents[level], means[level], error))
        excess = excesses[level]
    return shares, [*variances, np.zeros(1)]


def _merge(
    summed: np.ndarray, variance: np.ndarray, own: Evidence, *, shrunk: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """Weighs the sums of a level's children against its own evidence.

    Neighbours err together, so their sum varies more than their variances say. That excess, per unit of
    share, is measured on how far the two views disagree, and is returned too. Evidence that is not `shrunk`
    sets a unit's size only where noise cannot explain it.
    """
    explained = own.noise + variance
    believed = shrunk | certainly_not_empty(np.abs(own.noisy - summed) / np.sqrt(explained + _TINY))
    size = np.where(believed, (summed + np.maximum(own.mean, 0)) / 2, summed) + 0.1 / summed.size
    weight = size / (explained + 0.1 * size.mean() * size) ** 2
    excess = max(dot(weight, (own.noisy - summed) ** 2 - explained) / dot(weight, size), 0.0)
    error = variance + excess * size
    gain = error / (error + own.variance + _TINY)
    return np.maximum(summed + gain * (own.mean - summed), 0), gain * own.variance, excess


def _share_out(sums: np.ndarray, parents: np.ndarray, mean: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Moves each group of children to its parent's sum. The uncertain ones move most, and none below zero."""
    mean, error = mean + _TINY, error + _TINY
    have = np.bincount(parents, mean)
    # Values that may well be zero err together, so they take most of any gap that the variances cannot explain.
    soft = mean * (error / (error + mean**2))
    unexplained = np.maximum((sums - have) ** 2 - np.bincount(parents, error), 0)
    error += soft * (unexplained / have)[parents]
    moved = mean + error * ((sums - have) / np.bincount(parents, error))[parents]
    moved = np.maximum(moved, 0.01 * mean)
    return moved * (sums / np.bincount(parents, moved))[parents]
