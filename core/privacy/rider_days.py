"""Makes each day, or week, of a rider a unit of its own, which is then bounded as a whole rider is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .lookups import Batch, owners
from .riders import NEW_PERSON

DAY = "day"  # the column that numbers each trip's day, or week, from 0


@dataclass(frozen=True)
class RiderDays:
    """The trips of a day keep their order, and its key depends on its rider and its number alone."""

    sizes: np.ndarray
    keys: np.ndarray
    columns: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, batch: Batch) -> "RiderDays":
        rider, day = owners(batch), batch.columns[DAY].astype(np.int64)
        unit = rider << 32 | day
        order = np.argsort(unit, kind="stable")
        starts = np.flatnonzero(np.diff(unit[order], prepend=-1))
        keys = batch.keys[rider[starts]] ^ pd.util.hash_array(day[order[starts]], categorize=False)
        columns = {name: values[order] for name, values in batch.columns.items() if name != DAY}
        return cls(np.diff(starts, append=len(order)), keys, columns | {NEW_PERSON: np.diff(rider, prepend=-1) > 0})
