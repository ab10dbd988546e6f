"""Districts: compact groups of neighbouring places with about equal weights."""

import numpy as np

from . import tuning

_ROUNDS = 8


def districts(xy: np.ndarray, weights: np.ndarray, count: int, alone: np.ndarray | None = None) -> np.ndarray:
    """Numbers each place's district, from 0. There are about `count` of them, beside the places that stand `alone`.

    By default a place stands alone if it has a district's share of the weight. A place may have no position.
    """
    weights, count = weights + tuning.EMPTY_WEIGHT * weights.mean() + 1e-9, max(1, count)
    if count >= len(xy):
        return np.arange(len(xy), dtype=np.int64)
    rest = np.flatnonzero(weights <= weights.sum() / count if alone is None else ~alone)
    labels = -1 - np.arange(len(xy), dtype=np.int64)
    if rest.size:
        parts = round(count * weights[rest].sum() / weights.sum())
        labels[rest] = compact_districts(filled(xy)[rest], weights[rest], parts)
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def equal_districts(xy: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Labels from 0 for at most `count` groups of points. Each group is halved across its longest axis in turn."""
    weights = weights + 1e-9 * weights.mean() + 1e-12
    places, labels, label = xy[:, 0] + 1j * xy[:, 1], np.zeros(len(xy), np.int64), 0
    waiting = [(np.arange(len(xy)), count)]
    while waiting:
        points, parts = waiting.pop()
        if parts < 2 or len(points) < 2:
            labels[points], label = label, label + 1
            continue
        own = weights[points]
        offsets = places[points] - (places[points] * own).sum() / own.sum()
        axis = np.sqrt((offsets**2 * own).sum())  # squaring doubles an angle, so opposite sides agree
        points = points[np.argsort((offsets * axis.conjugate()).real)]
        running = np.cumsum(weights[points])
        cut = min(max(int(running.searchsorted(running[-1] * (parts // 2) / parts)), 1), len(points) - 1)
        waiting += [(points[:cut], parts // 2), (points[cut:], parts - parts // 2)]
    return labels


def compact_districts(xy: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The same, made rounder by Lloyd's algorithm, unless that loses districts, as it does where points coincide."""
    from scipy.spatial import cKDTree

    labels = equal_districts(xy, weights, count)
    for _ in range(_ROUNDS):
        found, nearest = np.unique(cKDTree(weighted_middles(xy, weights, labels)).query(xy)[1], return_inverse=True)
        if len(found) < 0.9 * (labels.max() + 1):
            break
        labels = nearest.astype(np.int64)
    return labels


def weighted_middles(xy: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[label, 2]. The labels are numbered from 0 without a gap."""
    weights = weights + 1e-9
    return np.column_stack([np.bincount(labels, weights * x) for x in xy.T]) / np.bincount(labels, weights)[:, None]


def with_elsewhere(labels: np.ndarray) -> np.ndarray:
    """Adds a last row, for what lies at no known place, as a district of its own."""
    return np.append(labels, labels.max() + 1)


def is_alone(labels: np.ndarray) -> np.ndarray:
    return np.bincount(labels)[labels] == 1


def filled(xy: np.ndarray) -> np.ndarray:
    """Places with no position are put in the middle."""
    placed = np.isfinite(xy).all(axis=1)
    return np.where(placed[:, None], xy, np.median(xy[placed], axis=0) if placed.any() else 0.0)
