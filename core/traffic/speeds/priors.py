"""Speeds from noisy layers: each run borrows from its neighbours, and each interval from those around it."""

import numpy as np
from scipy.linalg import solveh_banded

from ...estimate.districts import equal_districts
from ...estimate.updating import TINY
from ...matching.strokes import Strokes
from ...network.graph import Network
from . import tuning


def neighbourhoods(network: Network, strokes: Strokes, groups: np.ndarray) -> list[np.ndarray]:
    """Labellings of the groups, under which those with one label are likely to have a like speed."""
    first, xy = np.unique(groups, return_index=True)[1], network.middles_of(groups)
    stroke, labels = strokes.of_segment[first], []
    for length in tuning.STRETCHES:
        for shift in (0, 0.5):
            stretch = (strokes.start[first] / length + shift).astype(np.int64)
            labels.append(np.unique(stroke * (stretch.max() + 1) + stretch, return_inverse=True)[1])
    return [stroke, *labels, *(equal_districts(xy, np.ones(len(xy)), len(xy) // size) for size in tuning.BLOCKS)]


def middle_shares(
    slow: np.ndarray, middle: np.ndarray, sizes: np.ndarray, labels: list[np.ndarray], traits: list[np.ndarray]
) -> np.ndarray:
    """The posterior mean of each group's share in the `middle` layer, of what it has there and in the `slow` one.

    The noisy layers and their estimated sums, `sizes`, are in noise scales. A regression predicts the share from the
    other groups under each of `labels`, and from `traits`.
    """
    weights = sizes / (1 + (tuning.SHARE_SPREADS[2] * sizes) ** 2)  # the busiest must not decide alone
    usual = float(np.clip((weights @ middle + 0.5) / (np.maximum(weights @ (slow + middle), 0) + 1), 0.1, 0.9))
    surplus, noise = middle - usual * (slow + middle), 2 * (usual**2 + (1 - usual) ** 2)
    columns = [np.ones(len(sizes)), *traits]
    for each in labels:
        found, weight = (np.bincount(each, part)[each] - part for part in (weights * surplus, weights * sizes))
        columns.append(found / (np.maximum(weight, 0) + tuning.FEW_SCALES**2))
    table, precision = np.array(columns), sizes / (noise + (tuning.SHARE_SPREADS[2] * sizes) ** 2)
    normal = np.einsum("ag,bg->ab", table * (precision * sizes), table) + tuning.RIDGE * np.eye(len(table))
    fitted = np.linalg.solve(normal, np.einsum("ag,g->a", table, precision * surplus))
    expected = np.clip(usual + np.einsum("a,ag->g", fitted, table), 0.1, 1)
    surprise, noise_of = middle - expected * (slow + middle), 2 * (expected**2 + (1 - expected) ** 2)
    variances = (np.array(tuning.SHARE_SPREADS)[:, None] * sizes) ** 2 + noise_of
    best = int((np.log(variances) + surprise**2 / variances).sum(axis=1).argmin())
    return np.asarray(np.clip(expected + surprise * sizes * tuning.SHARE_SPREADS[best] ** 2 / variances[best], 0, 1))


def time_factors(
    surplus: np.ndarray,
    expected: np.ndarray,
    noise: np.ndarray,
    classes: np.ndarray,
    spreads: tuple[float, float],
    band_minutes: float,
) -> np.ndarray:
    """[row, band]: by how many times each cell exceeds what was `expected`, given a `surplus` with this `noise`.

    The rows of one of `classes` share a pattern, and each has its own around that.
    """
    precision, evidence = expected**2 / (noise + TINY), expected * surplus / (noise + TINY)
    damping = 1 / (1 + precision * spreads[1] ** 2)
    pooled = np.zeros((2, int(classes.max()) + 1, expected.shape[1]))
    for sums, each in zip(pooled, (precision, evidence), strict=True):
        np.add.at(sums, classes, each * damping)
    shared = _smooth(pooled[0], pooled[1], spreads[0], band_minutes)[classes]
    return np.maximum(1 + shared + _smooth(precision, evidence - precision * shared, spreads[1], band_minutes), 0)


def _smooth(precision: np.ndarray, evidence: np.ndarray, spread: float, band_minutes: float) -> np.ndarray:
    """The posterior mean of an autoregression in each row. Its precision matrix has only three diagonals."""
    kept = np.exp(-band_minutes / tuning.MEMORY)
    linked = np.ones(precision.shape)
    linked[:, 0] = 0  # with the band before
    unit = 1 / (spread**2 * (1 - kept**2))
    diagonal = precision + unit * (1 + kept**2 * (linked + linked[:, ::-1] - 1))
    if precision.shape[1] == 1:
        return np.asarray(evidence / diagonal)
    matrix = np.array([-unit * kept * linked.ravel(), diagonal.ravel()])
    return np.asarray(solveh_banded(matrix, evidence.ravel()).reshape(precision.shape))
