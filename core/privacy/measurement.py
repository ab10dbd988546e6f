"""The one type of noisy table. Everything that is published is worked out from these."""

from dataclasses import dataclass, replace

import numpy as np

from .noise import variance


@dataclass(frozen=True)
class Measurement:
    """Public: true counts or bounded sums, plus independent discrete Laplace noise of `scale`, in whole `step`s.

    Where people are capped, `values` are what the cap kept. `overflow` then has what it left out, summed over blocks
    of cells, and `blocks` has the block of each cell. Where one person must not stand out, `excess` has what was
    taken off each cell: see `dominance`. A table that is too large to list has only its `cells` that reach `threshold`.
    """

    values: np.ndarray
    scale: float
    step: float = 1.0
    overflow: "Measurement | None" = None
    blocks: np.ndarray | None = None
    excess: "Measurement | None" = None
    cells: np.ndarray | None = None
    threshold: float = 0.0

    @property
    def variance(self) -> float:
        """Of the noise on one cell."""
        return self.step**2 * variance(self.scale / self.step)

    def times(self, factor: float) -> "Measurement":
        """The same in another unit, such as minutes for time steps."""
        return replace(
            self,
            values=self.values * factor,
            scale=self.scale * factor,
            step=self.step * factor,
            overflow=self.overflow and self.overflow.times(factor),
            excess=self.excess and self.excess.times(factor),
            threshold=self.threshold * factor,
        )
