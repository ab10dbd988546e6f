"""The floor: which values stand out from the noise clearly enough to be drawn on a map."""

import numpy as np

from .shrinkage import noise_tail

FALSE_DISCOVERIES = 0.01  # the expected share, among the values that come on show, of those that are truly empty
_STAYING = 2.5  # standard deviations that keep a value on show, so that it does not flicker at the floor


def stands_out(standard: np.ndarray, laplace_share: float = 1.0, before: np.ndarray | None = None) -> np.ndarray:
    """Benjamini and Hochberg's test of noisy values, in standard deviations, against the noise of an empty cell.

    The floor rises with the number of cells and falls with the number that pass: where every cell is empty,
    one call in a hundred shows anything. Cells that were shown `before` face a somewhat lower floor.
    """
    steps = np.arange(_STAYING, 20, 0.125)
    passing = np.bincount(np.searchsorted(steps, standard[standard >= _STAYING], "right"), minlength=steps.size + 1)
    passing = np.cumsum(passing[::-1])[::-1][1:]
    safe = noise_tail(steps, laplace_share) * standard.size <= FALSE_DISCOVERIES * np.maximum(passing, 1)
    floor = steps[safe][0]
    shown = standard >= floor
    return shown if before is None else shown | (before & (standard >= max(0.75 * floor, _STAYING)))
