"""Many ranges of whole numbers at once."""

import numpy as np


def ranges(starts: np.ndarray | int, sizes: np.ndarray) -> np.ndarray:
    """start, start + 1, … for each start, joined."""
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum(), dtype=np.int64)
