"""The fields that publish the figures of one or several measures, such as boardings and alightings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..estimate.estimate import Figures
from ..publishing.listing import count_columns, result_field
from .slots import Parts, Slots


@dataclass(frozen=True)
class Fields:
    """`names` are the measures. `days` counts the days of each day type, where means per day are wanted."""

    names: Sequence[str]
    days: np.ndarray | None = None

    @property
    def prefixes(self) -> Sequence[str | None]:
        """A single measure has none."""
        return self.names if len(self.names) > 1 else [None]

    def columns(self, measures: Sequence[Figures], slots: Slots, parts: Parts) -> dict[str, object]:
        """The figures are those of `parts`, which are repeated as often as it takes."""
        columns: dict[str, object] = {}
        for name, figures in zip(self.prefixes, measures, strict=True):
            columns |= count_columns(name, figures.values, ~figures.shown, figures.margins)
            columns |= self.means(name, figures, slots, parts)
        return columns

    def means(self, name: str | None, figures: Figures, slots: Slots, parts: Parts) -> dict[str, object]:
        """They are NULL for a day type that the period does not have."""
        if self.days is None:
            return {}
        of_type = self.days if slots.day_types else self.days.sum(keepdims=True)
        days = np.resize(slots.days(of_type, parts), len(figures.values))
        divisor = np.where(figures.shown & (days > 0), days, np.nan)
        return {
            "days": days,
            result_field(name, "per_day"): np.round(figures.values / divisor, 2),
            result_field(name, "per_day_margin95"): np.ceil(100 * figures.margins / divisor) / 100,
        }
