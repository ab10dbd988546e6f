"""Estimates at every level of the hierarchy, from readings."""

import numpy as np

from .floor import stands_out
from .hierarchy import Hierarchy
from .reading import Estimate, Reading
from .shrinkage import shrink


class Estimator:
    SAVED = ()

    def __init__(self, hierarchy: Hierarchy, sizes: np.ndarray | None) -> None:
        self.hierarchy = hierarchy

    def update(self, reading: Reading) -> None:
        pass

    def estimates(self, reading: Reading, hold: int) -> list[Estimate]:
        out, values = [], reading.means
        for level in range(self.hierarchy.top + 1):
            if level:
                values = self.hierarchy.up(values, level - 1)
            scale = reading.scale * np.sqrt(self.hierarchy.members[level])
            posterior = shrink(values, scale)
            margins = 2.1 * np.sqrt(posterior.sd**2 + 2 * posterior.mean)
            out.append(Estimate(posterior.mean, margins, stands_out(values / scale / 2**0.5)))
        return out
