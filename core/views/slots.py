"""What the counts of a place are split by: categories, day types and time bands. All of it is public."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..privacy.lookups import Lookup
from .bands import DAY_MINUTES, DAY_TYPES, Bands

_PART_OF_DAY = 180  # minutes
OTHER = "(other)"  # the categories that have no row of their own
# By the bits of the day types that a row holds.
_DAY_TYPE_SETS = [*(" and ".join(name for i, name in enumerate(DAY_TYPES) if bits >> i & 1) for bits in range(7)), None]


@dataclass(frozen=True)
class Slots:
    """A *group* is a category on a day type, and a *slot* is a band of a group. Slots are numbered group by group."""

    bands: Bands | None
    category_field: str | None = None
    categories: tuple[str, ...] = ()

    def __len__(self) -> int:
        return max(1, len(self.categories)) * (len(self.bands) if self.bands else 1)

    @property
    def day_types(self) -> bool:
        return bool(self.bands and self.bands.day_types)

    @property
    def timed(self) -> bool:
        """Whether there are times or dates, and not day types alone."""
        return bool(self.bands and (self.bands.dated or not self.bands.whole_days))

    @property
    def groups(self) -> int:
        return max(1, len(self.categories)) * (len(DAY_TYPES) if self.day_types else 1)

    @property
    def per_group(self) -> int:
        return len(self) // self.groups

    @cached_property
    def group(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int64) // self.per_group

    @cached_property
    def band(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int64) % self.per_group

    @property
    def category(self) -> np.ndarray:
        return self.group // (len(DAY_TYPES) if self.day_types else 1)

    @property
    def day_type(self) -> np.ndarray:
        return self.group % (len(DAY_TYPES) if self.day_types else 1)

    @property
    def group_names(self) -> list[str]:
        return ["category"] * bool(self.categories) + ["day type"] * self.day_types

    @property
    def names(self) -> list[str]:
        return self.group_names + [str(self.bands)] * self.timed

    def lookup(self) -> Lookup:
        """Each record's slot."""
        sizes = {"group": len(self.categories), "band": len(self.bands) if self.bands else 0}
        sizes = {column: size for column, size in sizes.items() if size}
        return Lookup(np.arange(len(self), dtype=np.int64).reshape(tuple(sizes.values())), tuple(sizes))

    def coarser(self) -> list[np.ndarray]:
        """Ways to label the slots, from coarse to fine. Slots with one label tend to be alike."""
        labels = [self.group]
        if self.bands and self.timed:
            parts, times = (self.bands.merged(width, False)[self.band] for width in (_PART_OF_DAY, self.bands.minutes))
            dates = self.bands.merged(DAY_MINUTES, self.bands.dated)[self.band]
            labels += [dates, parts, self.group * DAY_MINUTES + parts, times]
        return [pd.factorize(label)[0] for label in labels]

    def columns(self, parts: "Parts | None" = None) -> pd.DataFrame:
        """The category, the day type and the times of each slot, or of each of `parts`.

        A part that holds every category, or every day type, has NULL there.
        """
        parts = parts or self.each()
        columns: dict[str, object] = {}
        if self.category_field:
            count, names = len(self.categories), np.array([*self.categories, OTHER, None], dtype=object)
            held = np.bincount(
                np.unique(parts.part * count + self.category[parts.slot]) // count, minlength=parts.count
            )
            named = np.where(held == 1, parts.reduced(np.minimum, self.category), np.where(held == count, -1, -2))
            columns[self.category_field] = names[named]
        if self.day_types:
            bits = parts.reduced(np.bitwise_or, 1 << self.day_type)
            columns["day_type"] = np.array(_DAY_TYPE_SETS, dtype=object)[bits]
        if self.bands and self.timed:
            times = self.bands.columns(parts.reduced(np.minimum, self.band), parts.reduced(np.maximum, self.band) + 1)
            columns |= {str(name): column for name, column in times.items()}
        return pd.DataFrame(columns, pd.RangeIndex(parts.count))

    def days(self, of_type: np.ndarray, parts: "Parts") -> np.ndarray:
        """The days that each part sums. `of_type` counts the days of each day type."""
        bits = parts.reduced(np.bitwise_or, 1 << self.day_type)
        return np.asarray((bits[:, None] >> np.arange(len(of_type)) & 1) @ of_type, np.int64)

    def each(self) -> "Parts":
        return Parts.of(np.arange(len(self), dtype=np.int64)[None])


@dataclass(frozen=True)
class Parts:
    """Sets of slots, each within one row of a table: `slot[i]` of the row `row[i]` is in the part `part[i]`."""

    numbers: np.ndarray  # the part of each [row, slot]
    part: np.ndarray  # rising
    row: np.ndarray
    slot: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Parts":
        """From the number of each part [row, slot]. The numbers start at 0 and have no gaps."""
        order = np.argsort(numbers.ravel(), kind="stable")
        return cls(numbers, numbers.ravel()[order].astype(np.int64), *np.divmod(order, numbers.shape[1]))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.part, prepend=-1))

    @property
    def count(self) -> int:
        return len(self._starts)

    @property
    def rows(self) -> np.ndarray:
        """The row of each part."""
        return self.row[self._starts]

    def reduced(self, operation: np.ufunc, by_slot: np.ndarray) -> np.ndarray:
        return np.asarray(operation.reduceat(by_slot[self.slot], self._starts))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of values [row, slot, ...]."""
        return np.asarray(np.add.reduceat(values[self.row, self.slot], self._starts))
