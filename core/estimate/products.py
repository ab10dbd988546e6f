"""Products that stay on the calling thread.

OpenBLAS shares even a small product among its threads, and then waits for them. On a busy machine, a loop of such
products runs up to sixty times slower, and QGIS has no library that could turn the threads off.
"""

import numpy as np

_WORK_FOR_THREADS = 262_000  # multiplications in a product of matrices


def dot(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.einsum("i,i->", one, other))


def product(small: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """`small @ wide`."""
    return np.hstack([small @ wide[:, part] for part in _parts(wide.shape[1], small.size)])


def inner(wide: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`wide @ other.T`, for two matrices with few rows."""
    parts = _parts(wide.shape[1], len(wide) * len(other))
    return np.add.reduce([wide[:, part] @ other[:, part].T for part in parts])


def _parts(columns: int, work: int) -> list[slice]:
    size = max(1, _WORK_FOR_THREADS // work)
    return [slice(first, first + size) for first in range(0, columns, size)]
