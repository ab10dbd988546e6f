"""Reads positions in chunks, and snaps them to the public cells. All of it is private."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..geo.snapping import Snapper
from ..period import Period
from .clock import Clock
from .columns import Positions, Times
from .faults import Faults
from .left_out import LeftOut
from .person_column import People
from .records import Column, RecordReader
from .table import Table


class _Snapped(Column):
    """The cell of each fix, or −1. It must be the last column, since it counts the fixes that are usable.

    With `positions` it is [fix, 3], with the x and the y in decimetres after the cell.
    """

    noted = ("fixes", "astray", "would_fit_swapped")

    def __init__(self, table: Table, snapper: Snapper, positions: bool) -> None:
        self._with_positions = positions
        self._positions, self._snapper = Positions(table), snapper
        self.fields, self.numeric = self._positions.fields, self._positions.numeric
        self.fixes, self.astray, self.would_fit_swapped = 0, 0, False

    def start(self, faults: Faults) -> None:
        self._positions.start(faults)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        xy, crs = self._positions.read(chunk, left_out)[left_out.usable], self._positions.crs
        cells = np.full(len(chunk), -1, np.int32)
        metres = self._snapper.metres(xy, crs)
        cells[left_out.usable] = found = self._snapper.cells_at(metres)
        astray = int(np.count_nonzero(found < 0))
        self.fixes, self.astray = self.fixes + len(found), self.astray + astray
        if astray and astray == len(found):
            self.would_fit_swapped |= bool((self._snapper.cells(xy[:1000, ::-1], crs) >= 0).any())
        if not self._with_positions:
            return cells
        places = np.zeros((len(chunk), 3), np.int32)
        places[:, 0], places[left_out.usable, 1:] = cells, np.round(10 * np.nan_to_num(metres).clip(-1e8, 1e8))
        return places


class FixReader(RecordReader):
    """Reads the columns "person", "time" and "cell".

    Fixes that would give a release of noise alone are refused, unless they are a batch of a `live` feed.
    """

    def __init__(
        self,
        table: Table,
        people: People,
        time_field: str,
        snapper: Snapper,
        clock: Clock,
        period: Period,
        *,
        live: bool = False,
        positions: bool = False,
    ) -> None:
        self._cells = _Snapped(table, snapper, positions)
        columns = {"person": people, "time": Times(table, time_field, clock, period), "cell": self._cells}
        super().__init__(table, columns, noun="fixes", live=live)

    @property
    def log(self) -> list[str]:
        cells = self._cells
        astray = [f"{cells.astray:,} fixes lie beyond MAX_DISTANCE of every cell."] * bool(cells.astray)
        return [f"{cells.fixes:,} fixes lie in the period.", *super().log, *astray]

    def refuse_misfit(self) -> None:
        super().refuse_misfit()
        if finding := self.all_astray():
            raise InputError(finding)

    def all_astray(self) -> str | None:
        cells = self._cells
        if cells.astray == cells.fixes and cells.would_fit_swapped:
            return "No fix lies on the CELLS, but some would with latitude and longitude swapped."
        if cells.astray == cells.fixes > 0:
            return "No fix lies within MAX_DISTANCE of the CELLS. Check the CRS of both layers."
        return None
