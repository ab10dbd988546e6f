"""Totals from several measurements, and estimates that are reconciled with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..privacy.measurement import Measurement
from . import tuning
from .updating import TINY, whole_if_certain


@dataclass(frozen=True)
class Total:
    value: float
    variance: float

    @classmethod
    def of(cls, table: Measurement) -> "Total":
        sd = np.sqrt(table.variance)
        own = cls(float(whole_if_certain(table.values, table.values, sd).sum()), table.variance * table.values.size)
        return own + cls.of(table.excess) if table.excess else own

    def __add__(self, other: "Total") -> "Total":
        return Total(self.value + other.value, self.variance + other.variance)


def combined(totals: Sequence[Total]) -> Total:
    """The best weighted mean of independent totals. It is taken as nothing while noise could explain it."""
    precisions = np.array([1 / (total.variance + TINY**2) for total in totals])
    value = float(np.average([total.value for total in totals], weights=precisions))
    variance = float(1 / precisions.sum())
    if value > 2 * np.sqrt(variance):
        return Total(value - variance / value, variance)
    return Total(0.0, variance + max(value, 0) ** 2 / 2)


def given_sums(
    values: np.ndarray, variances: np.ndarray, labels: np.ndarray, sums: np.ndarray, noise: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values and their variances after a further measurement of the sum under each label, of variance `noise`.

    Uncertain values move most. A surprise that neither variance can explain shows that the values were more
    uncertain than they seemed.
    """
    surprise, own = sums - np.bincount(labels, values, len(sums)), np.bincount(labels, variances, len(sums)) + TINY**2
    widened = np.maximum(own, surprise**2 - tuning.TRUSTED_SDS**2 * (own + noise))
    variances = variances * (widened / own)[labels]
    gain = variances / (widened + noise)[labels]
    return np.maximum(values + gain * surprise[labels], tuning.LEAST_KEPT * values), variances * (1 - gain)


def with_total(values: np.ndarray, variances: np.ndarray, total: float) -> np.ndarray:
    """The least certain values move most. That also removes the trace that shrinkage leaves in empty cells."""
    for _ in range(3):
        give = np.minimum(values, np.sqrt(variances)) + TINY
        values = np.maximum(values + give * (total - values.sum()) / give.sum(), TINY)
    return values * (max(total, TINY) / values.sum())
