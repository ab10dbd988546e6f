"""The one reader of records: who was where, and when. All that it reads is private.

A job names the columns that it wants, and gets arrays for the rows that are usable in all of them:

    reader = RecordReader(table, {"person": People(...), "time": Times(...), "stop": StopIds(...)})
    for chunk in reader.chunks(progress):
        chunk["person"], chunk["time"], chunk["stop"]
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..progress import SILENT, Progress
from .faults import Faults
from .left_out import LeftOut
from .notes import Noting
from .table import Table

Columns = dict[str, np.ndarray]
ENOUGH_TO_JUDGE = 100  # rows; fewer may all fail by chance


class Column(Noting, ABC):
    """Turns some fields of a chunk into one array. A row's value depends on that row alone.

    What it remembers of the rows must be named in `noted`.
    """

    fields: Sequence[str | None] = ()
    numeric: Sequence[str] = ()  # those of `fields` that hold numbers: a hint for speed

    def start(self, faults: Faults) -> None:
        """Before the first chunk. Values that cannot be read are to be reported to `faults`."""

    @abstractmethod
    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        """A value for each row. The rows that cannot be used are added to `left_out`."""

    def refuse_misfit(self, left_out: LeftOut) -> None:
        """After the last chunk: raises if the rows show that the wrong field or list was picked."""

    def log(self) -> list[str]:
        return []

    def warnings(self) -> list[str]:
        return []


class RecordReader(Noting):
    """Reads `columns` in the order given, and passes over those that are None.

    Rows that cannot be used are left out and counted. A table that has no usable row, or plainly does not fit its
    parameters, is refused, unless it is a batch of a `live` feed: whether a scheduled file exists must not depend on
    anybody's rows.
    """

    noted = ("left_out", "_columns", "_decimal")

    def __init__(
        self, table: Table, columns: Mapping[str, Column | None], *, noun: str = "records", live: bool = False
    ) -> None:
        self.table, self._decimal, self._live = table, table.decimal, live
        self._columns = {name: column for name, column in columns.items() if column}
        self.left_out = LeftOut(noun, live=live)

    @property
    def fields(self) -> list[str]:
        return [field for column in self._columns.values() for field in column.fields if field]

    def chunks(self, progress: Progress = SILENT) -> Iterator[Columns]:
        """At least one chunk. Refusals that need the whole table come after the last."""
        yield from self.unjudged_chunks(progress)
        if not self._live:
            self.refuse_misfit()

    def unjudged_chunks(self, progress: Progress = SILENT) -> Iterator[Columns]:
        """For a part of a table. Call `refuse_misfit` once the notes of all parts have been added."""
        columns, fields, left_out = self._columns, self.fields, self.left_out
        as_text = {field for column in columns.values() for field in column.fields if field not in column.numeric}
        numeric = [field for field in fields if field not in as_text]
        for column in columns.values():
            column.start(left_out.faults)
        for chunk in self.table.chunks(fields, progress, numeric=numeric, faults=left_out.faults):
            with left_out.reading(chunk):
                values = {name: column.read(chunk, left_out) for name, column in columns.items()}
            yield values if left_out.usable.all() else {name: array[left_out.usable] for name, array in values.items()}

    @property
    def log(self) -> list[str]:
        return [*self.left_out.log(), *(line for column in self._columns.values() for line in column.log())]

    @property
    def warnings(self) -> list[str]:
        return [*self.left_out.warnings(), *(line for column in self._columns.values() for line in column.warnings())]

    def refuse_misfit(self) -> None:
        left_out = self.left_out
        left_out.refuse_unreadable(self.table.name, left_out.wanted / 2)
        for column in self._columns.values():
            column.refuse_misfit(left_out)
        if not left_out.rows:
            raise InputError(f"{self.table.name} has no rows. Check the file, and any filter or selection.")
        if left_out.total == left_out.rows:
            reason, count = left_out.counts.most_common(1)[0]
            raise InputError(
                f"None of the {left_out.noun} can be used. {count:,} were left out: {reason.text}."
                f"{left_out.examples(reason)} Check the fields that were picked."
            )
