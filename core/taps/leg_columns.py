"""What chains of taps need beside their places: exact positions, and the times at which trips end."""

from functools import partial

import numpy as np
import pandas as pd

from ..geo.projection import transform
from ..period import Period
from ..reading.clock import Clock
from ..reading.columns import Positions
from ..reading.faults import Faults
from ..reading.left_out import LeftOut
from ..reading.records import Column
from ..reading.table import Table
from ..reading.times import TimeReader

_FAR = 10**9  # metres; it stands for no position
NO_POSITION = int(np.full(2, _FAR, np.int32).view(np.int64)[0])


def in_metres(packed: np.ndarray) -> np.ndarray:
    """The values of a `Metres` column as [n, 2], with NaN for no position."""
    xy = np.ascontiguousarray(packed).view(np.int32).reshape(-1, 2)
    return np.where(xy == _FAR, np.nan, xy)


class Metres(Column):
    """Each record's position in whole metres of `crs`, as one integer."""

    def __init__(self, positions: Positions, crs: str) -> None:
        self._positions, self._crs = positions, crs
        self.fields, self.numeric = positions.fields, positions.numeric

    def start(self, faults: Faults) -> None:
        self._positions.start(faults)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        xy = transform(self._positions.read(chunk, left_out), self._positions.crs, self._crs)
        known = (np.abs(xy) < _FAR).all(axis=1, keepdims=True)
        return np.ascontiguousarray(np.where(known, np.round(xy), _FAR), np.int32).view(np.int64)[:, 0]


class EndTimes(Column):
    """Instants, or NO_TIME. A trip with no end still counts, and so does one that ends after the period."""

    noted = ("_reader",)

    def __init__(self, table: Table, field: str, clock: Clock, period: Period) -> None:
        self._open = partial(TimeReader, table, field, clock, period=period)
        self._reader = self._open()
        self.fields = self._reader.fields

    def start(self, faults: Faults) -> None:
        self._reader = self._open(faults=faults)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        return self._reader(chunk)
