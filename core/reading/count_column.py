"""A field of counts, as a column for the record reader."""

import numpy as np
import pandas as pd

from .left_out import LeftOut
from .numbers import counts as read_counts
from .records import Column
from .standards import group_size_field, second_door_field
from .table import Table


class Counts(Column):
    """One count field. NULL counts as 0. In TIDES, a tap with no `num_riders` is one rider.

    A bad value is left out if it is one part of a sum, and refused if it is a stop's whole count.
    """

    def __init__(self, table: Table, name: str, picked: list[str], *, summed: bool) -> None:
        second = second_door_field(table, name)
        self.fields = self.numeric = [name, second] if second and second not in picked else [name]
        self._table, self._blank = table, float(name == group_size_field(table))
        self._summed, self._missing = summed, 0

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        rows, faults = left_out.usable.copy(), left_out.faults if self._summed else None
        first, *others = (read_counts(chunk[name][rows], self._table.decimal, faults=faults) for name in self.fields)
        self._missing += int(np.count_nonzero(np.isnan(first) & left_out.usable[rows]))
        values = np.zeros(len(chunk))
        values[rows] = sum(map(np.nan_to_num, others), np.nan_to_num(first, nan=self._blank))
        return values

    def log(self) -> list[str]:
        name, *others = self.fields
        missing = [f"{self._missing:,} NULL values of {name!r} count as {self._blank:g}."] * bool(self._missing)
        return missing + [f"{other!r} was added to {name!r}: TIDES counts each door apart." for other in others]
