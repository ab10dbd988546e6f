"""The cells' counts for some ticks, with an error model that gives the variance of any sum of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...estimate.estimate import Figures
from ...estimate.shrinkage import MARGIN_PER_SD
from ...privacy.pools import Pooled
from ...views.sum_error import SumError
from .. import tuning
from .estimator import Estimator
from .significance import significant
from .tracker import variance_scale


@dataclass(frozen=True)
class Counts:
    """`errors` are the variances of the pattern, and `changes` those of the present around it. Both add up over cells.

    `shared` has the rest: chance, and the errors of the districts and of the total. A cell is `clear` if it stands out
    from the noise. One person alone could account for a value of `person`.
    """

    values: np.ndarray
    errors: np.ndarray
    changes: np.ndarray
    clear: np.ndarray
    shared: SumError
    total_variance: float
    person: float

    @classmethod
    def of(cls, estimator: Estimator, values: np.ndarray, total_variance: float, time: float, ticks: int) -> "Counts":
        """The `values` stand for the means over `ticks` ticks up to `time`."""
        total, tracker, pattern = float(values.sum()), estimator.cells, estimator.pattern
        unevenness = estimator.unevenness
        independent_ticks = max(ticks / tuning.TICKS_IN_PLACE, 1)
        total_variance += estimator.total.scatter() * total / independent_ticks
        errors = pattern.variances * (total**2 + total_variance)
        if tracker.measurements:
            age = max(time - tracker.time - (ticks - 1) / 2, (ticks - 1) / 6)
            changes = tracker.drift_and_scatter()[0] * age * values
        else:
            age = time - pattern.time
            stale = tuning.EARLIER_STALE if np.isnan(age) else min(tuning.STALE_RATE * age / ticks, tuning.MOST_STALE)
            changes = stale * values**2
            errors += (tuning.QUEUE_CHANGE * values) ** 2 * bool(estimator.network)
            unevenness = min(unevenness, tuning.DISTRICT_CHANGE * stale**0.5)
        shared = SumError(
            per_count=tracker.scatter_for_margins() / independent_ticks,
            unevenness=unevenness,
            resolution=total / (estimator.districts.max() + 1),
            relative=total_variance**0.5 / max(total, 1),
        )
        return cls(values, errors, changes, pattern.clear, shared, total_variance, pattern.person * total)

    def with_tick(self, pooled: Pooled, scatter: float) -> "Counts":
        """For counts that stand for one measured tick alone, so that the tick's own `scatter` belongs in them."""
        noise, variances = pooled.variance, self.errors + self.changes + self.shared.variance(self.values, 0)
        own = scatter * variance_scale(self.values, pooled.values, noise) + (self.shared.relative * self.values) ** 2
        gain = (own + 1e-9) / (own + 1e-9 + noise)
        values = self.values + gain * (pooled.values - self.values)
        # What clamping adds is taken from the values that are within the noise, so that sums hold.
        clamped = np.maximum(values, 0)
        soft = clamped * (noise / (noise + clamped**2 + 1e-30))
        values = clamped - soft * min((clamped.sum() - values.sum()) / (soft.sum() + 1e-30), 1)
        errors = (1 - gain) ** 2 * np.maximum(variances, own) + gain**2 * noise
        clear = self.clear | significant(pooled.values / (2**0.5 * pooled.scale))
        total_variance = float(errors.sum() + gain.sum() * noise)
        return replace(
            self,
            values=values,
            errors=errors,
            changes=0 * own,
            clear=clear,
            shared=SumError(),
            total_variance=total_variance,
        )

    def figures(self, sums: Sequence[np.ndarray], before: np.ndarray, strict: bool) -> Figures:
        """From the `sums` of the values, errors and changes of some groups of cells, which were shown `before` or not.

        A `strict` figure is shown only if it reaches its margin, and is surely more than one person alone.
        """
        values, errors, changes = sums
        variances = errors + changes + self.shared.variance(values, 0)
        ease = np.where(before, tuning.EASE_TO_STAY, 1)
        shown = values - self.person * strict > ease * MARGIN_PER_SD * np.sqrt(errors)
        if strict:
            shown &= MARGIN_PER_SD * np.sqrt(variances) <= np.where(before, 1, tuning.MARGIN_TO_APPEAR) * values
        return Figures(values, variances, shown & (values >= ease * tuning.SMALLEST_VALUE))
