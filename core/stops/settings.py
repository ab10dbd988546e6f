"""Everything about a release of stop counts that follows from its parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..checks import Number, one_of, positive, whole
from ..errors import InputError
from ..period import Period
from ..privacy import ready_counts, units
from ..privacy.local_days import DAY
from ..privacy.threshold import threshold
from ..report.model import words
from .means import UNKNOWN
from .steps import FINEST, step_of

SUPPRESSION_RULES = ("noisy", "expected", "true")
Days = Number | str | Sequence[Number] | None


@dataclass(frozen=True)
class StopSettings:
    """Noise is added to each field as a number of its `steps`. For whole totals, a step is one boarding."""

    fields: list[str]
    days: np.ndarray
    rounded_to: Fraction
    epsilon: Fraction
    contributions: Fraction
    one_field_each: bool
    target_error: Fraction
    rule: str
    period: Period
    declared: bool = False  # DAYS was given
    unknown_days: bool = False  # the counts are means, and get the noise of totals

    @classmethod
    def checked(
        cls,
        fields: list[str],
        days: Days,
        rounded_to: Number,
        epsilon: Number,
        max_contributions: Number,
        one_field_each: bool,
        target_error: Number,
        suppress_on: str,
        period: Period,
    ) -> "StopSettings":
        if not fields:
            raise InputError("Pick at least one field in COUNT_FIELDS.")
        unknown = isinstance(days, str) and days.strip().casefold() == UNKNOWN
        given = _days(None if unknown else days, fields)
        settings = cls(
            fields,
            np.broadcast_to(np.array(given or [1], np.int64), len(fields)),
            max(FINEST, positive("ROUNDED_TO", rounded_to, at_most=1000)),
            positive("EPSILON", epsilon),
            positive("MAX_CONTRIBUTIONS", max_contributions),
            one_field_each,
            positive("TARGET_ERROR", target_error, at_most=1),
            one_of("SUPPRESS_ON", suppress_on, SUPPRESSION_RULES),
            period,
            unknown or bool(given),
            unknown,
        )
        positive("MAX_CONTRIBUTIONS × fields ÷ EPSILON", float(settings.sensitivity / settings.epsilon), at_most=10**7)
        if settings.contributions < 1:
            raise InputError(
                "MAX_CONTRIBUTIONS counts boardings, so it cannot be under 1. For means per day, set DAYS instead."
            )
        if settings.days.max() - 1 >= (period.last - period.first) / DAY:
            raise InputError(
                f"DAYS is {settings.days.max():,}, which is more days than lie between START and END. Give the number "
                "of days that were counted: more would give too little noise."
            )
        return settings

    @property
    def has_means(self) -> bool:
        return bool((self.days > 1).any())

    @property
    def count_unit(self) -> str:
        return "passengers (mean)" if self.unknown_days else "passengers a day" if self.has_means else "passengers"

    @cached_property
    def steps(self) -> list[Fraction]:
        return [step_of(days, self.rounded_to) for days in self.days.tolist()]

    @property
    def sensitivity(self) -> Fraction:
        return self.contributions * (1 if self.one_field_each else len(self.fields))

    @property
    def unit(self) -> units.Unit:
        most = words(self.contributions)
        text = f"one rider with at most {most} boardings" if self.contributions > 1 else units.BOARDING.text
        # Flags that were set by the true counts show one boarding for certain, so no total can bound it.
        return units.none(text) if self.rule == "true" else units.records(self.contributions, text)

    @cached_property
    def threshold(self) -> int:
        """In steps."""
        return threshold(self.sensitivity, self.epsilon, self.target_error)

    @cached_property
    def margin(self) -> float:
        """In steps."""
        return ready_counts.margin95(self.sensitivity, self.epsilon)

    @cached_property
    def variance(self) -> float:
        """In steps."""
        return ready_counts.variance(self.sensitivity, self.epsilon)

    def as_counts(self, steps: np.ndarray, field: int) -> np.ndarray:
        """A number of steps, in the terms of the field's own values."""
        step = self.steps[field]
        if step.denominator == 1 and self.days[field] == 1:
            return steps * step.numerator
        return np.round(steps * float(step), 3)

    def for_each_field(self, steps: float) -> list[float]:
        return [self.as_counts(np.array(steps), field).item() for field in range(len(self.fields))]


def _days(days: Days, fields: list[str]) -> list[int]:
    if isinstance(days, str):
        given: Sequence[Number | str] = re.findall(r"[^\s,;\[\]]+", days)
    else:
        given = [] if days is None else np.array(days, object).ravel().tolist()
    if len(given) not in (0, 1, len(fields)):
        raise InputError(f"DAYS needs one number, or one for each of {', '.join(fields)}, in that order.")
    return [int(positive("DAYS", whole("DAYS", number), at_most=10_000)) for number in given]
