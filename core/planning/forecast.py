"""What Privatize stop counts would publish from given counts, worked out from the noise's law."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from ..checks import Number
from ..privacy.threshold import chance_of_passing, threshold

HUB_SHARE, TAIL_SHARE = 0.1, 0.5  # the busiest and the quietest of the stops that anyone uses
# An ε is published with its threshold. One that was fitted closely to a true count would publish that count.
LADDER = tuple(map(Fraction, ("0.1", "0.25", "0.5", "1", "2", "4")))
_SURE = 0.95


@dataclass(frozen=True)
class Forecast:
    """Unless the counts are public, every ε that this gives is a step of LADDER."""

    counts: np.ndarray
    counts_are_public: bool
    sensitivity: Fraction
    target_error: Number

    def threshold(self, epsilon: Fraction) -> int:
        return threshold(self.sensitivity, epsilon, self.target_error)

    def chance_published(self, epsilon: Fraction, counts: np.ndarray) -> np.ndarray:
        return chance_of_passing(counts, self.threshold(epsilon), float(self.sensitivity / epsilon))

    def smallest_epsilon(self, count: float) -> Fraction:
        """The least ε whose threshold `count` reaches, or the ladder's highest if none does. `count` is 1 or more."""
        if not self.counts_are_public:
            return next((step for step in LADDER if count >= self.threshold(step)), LADDER[-1])
        return _rounded_up(self.sensitivity / (Fraction(str(self.target_error)) * math.floor(count)))

    def sure_epsilon(self, count: float) -> Fraction | None:
        """A small ε at which `count` is published 95% of the time. None if the ladder has none."""
        if not self.counts_are_public:
            return next((step for step in LADDER if self.chance_published(step, np.array(count)) >= _SURE), None)
        epsilon = self.smallest_epsilon(count)
        while self.chance_published(epsilon, np.array(count)) < _SURE:
            epsilon = _rounded_up(epsilon * Fraction(101, 100))
        return epsilon

    def needed_epsilons(self) -> np.ndarray:
        """For each stop, the ε that meets the target there; NaN where none does."""
        if not self.counts_are_public:
            reached = [self.counts >= self.threshold(step) for step in LADDER]
            return np.select(reached, [float(step) for step in LADDER], np.nan)
        whole = np.where(self.counts < 1, np.nan, np.floor(self.counts))
        return float(self.sensitivity) / (float(self.target_error) * whole)

    def table(self, epsilons: list[Fraction]) -> pd.DataFrame:
        """A row for each ε. Shares are expected values; errors are mean relative errors, at the median stop."""
        used = self.counts[self.counts > 0]
        hub, tail = np.quantile(used, [1 - HUB_SHARE / 2, TAIL_SHARE / 2])
        rows = []
        for epsilon in epsilons:
            chance, scale = self.chance_published(epsilon, self.counts), float(self.sensitivity / epsilon)
            rows.append(
                {
                    "epsilon": float(epsilon),
                    "threshold": self.threshold(epsilon),
                    "stops_published": chance.mean(),
                    "riders_published": np.average(chance, weights=self.counts),
                    "hub_error": scale / hub,
                    "tail_error": scale / tail,
                }
            )
        return pd.DataFrame(rows)


def _rounded_up(value: Fraction) -> Fraction:
    unit = Fraction(10) ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / unit) * unit
