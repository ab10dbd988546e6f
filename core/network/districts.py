"""Compact districts of about equal weight."""

import numpy as np
from scipy.spatial import cKDTree

from .graph import weighted_middles

_ROUNDS = 8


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
    """The same, then made rounder by Lloyd's algorithm, so that a busy place is not cut in two."""
    labels = equal_districts(xy, weights, count)
    for _ in range(_ROUNDS):
        nearest = cKDTree(weighted_middles(xy, weights + 1e-9, labels)).query(xy)[1]
        labels = np.unique(nearest, return_inverse=True)[1].astype(np.int64)
    return labels


def interpolation(middles: np.ndarray, xy: np.ndarray, nearest: int) -> tuple[np.ndarray, np.ndarray]:
    """[point, k]: the `nearest` of the `middles` to each point, and their weights by inverse squared distance."""
    distances, found = cKDTree(middles).query(xy, np.arange(1, min(nearest, len(middles)) + 1))
    weights = 1 / (distances + 50) ** 2
    return found, weights / weights.sum(axis=1, keepdims=True)
