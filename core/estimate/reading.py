"""What goes into the estimator, and what comes out."""

from dataclasses import dataclass

import numpy as np

from ..privacy.noise import variance


@dataclass(frozen=True)
class Reading:
    """Noisy sums, one for each unit of a `level` of the hierarchy, over `length` ticks from `start` to `end`."""

    level: int
    sums: np.ndarray
    scale: float
    length: int
    start: int
    end: int

    @property
    def means(self) -> np.ndarray:
        """The noisy count per tick."""
        return self.sums / self.length

    @property
    def variance(self) -> float:
        """The variance of the noise in `means`."""
        return variance(self.scale) / self.length**2


@dataclass(frozen=True)
class Estimate:
    """Counts before any suppression, their 95% margins, and which of them stand out from the noise."""

    values: np.ndarray
    margins: np.ndarray
    shown: np.ndarray

    @classmethod
    def blank(cls, size: int) -> "Estimate":
        """Before any reading: nothing is known, and nothing is shown."""
        return cls(np.zeros(size), np.full(size, np.inf), np.zeros(size, bool))
