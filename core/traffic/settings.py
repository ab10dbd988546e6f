"""The parameters of a traffic release, and the ticks and time bands that follow from them."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..period import Period
from ..views.bands import Bands

UNITS = ("path", "person")
MINUTE = 60_000


@dataclass(frozen=True)
class Settings:
    epsilon: Fraction
    unit: str
    path: int  # milliseconds
    step: int  # milliseconds: the most that one fix stands for
    target_error: float
    max_distance: float
    period: Period
    bands: Bands

    @property
    def tick(self) -> int:
        """The milliseconds in which time is counted: a minute, or the nearest longer length that divides the step."""
        return self.step // max(k for k in range(1, max(self.step // MINUTE, 1) + 1) if self.step % k == 0)

    @property
    def tick_minutes(self) -> float:
        return self.tick / MINUTE

    @property
    def step_minutes(self) -> float:
        return self.step / MINUTE

    @cached_property
    def band_of_tick(self) -> np.ndarray:
        """A tick is counted in the band in which it begins."""
        return self.bands.of(self._tick_starts)

    @cached_property
    def band_minutes(self) -> np.ndarray:
        """How much of the period is counted in each band."""
        lengths = np.diff(self._tick_starts, append=int(self.period.last))
        return np.bincount(self.band_of_tick, lengths / MINUTE, len(self.bands))

    @property
    def _tick_starts(self) -> np.ndarray:
        return np.arange(int(self.period.first), int(self.period.last), self.tick, dtype=np.int64)
