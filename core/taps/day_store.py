"""Records sorted into days, so that a year of them can be worked through without being in memory at once."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import IO

import numpy as np

from ..errors import InputError
from ..reading.records import Columns
from ..reading.timestamps import DAY

MOST_IN_MEMORY = 3_000_000  # records


class DayStore(ExitStack):
    """Holds records by the UTC day of their column "instant". Use it in a `with` block.

    With `spill`, all but a few million go to a temporary file. They are true data: only this user can open the
    file, and the system deletes it when it is closed, also if the process is killed.
    """

    def __init__(self, *, spill: bool = True) -> None:
        super().__init__()
        self.days: set[int] = set()
        self._spill, self._rows_held = spill, 0
        self._empty: Columns = {}
        self._held: dict[int, list[Columns]] = defaultdict(list)
        self._written: dict[int, list[int]] = defaultdict(list)  # positions in the file

    def add(self, records: Columns) -> None:
        self._empty = {name: column[:0].copy() for name, column in records.items()}
        day = records["instant"] // DAY
        order = np.argsort(day, kind="stable")
        days, first = np.unique(day[order], return_index=True)
        for number, rows in zip(days.tolist(), np.split(order, first[1:]), strict=False):
            self._held[number].append({name: column[rows] for name, column in records.items()})
            self.days.add(number)
        self._rows_held += len(day)
        if self._spill and self._rows_held > MOST_IN_MEMORY:
            self._write()

    def batches(self, size: float) -> Iterator[tuple[Columns, float]]:
        """Hands over whole days in order, `size` records or more at a time. There is always a first batch.

        With each comes the instant that no later record precedes, which is infinite for the last. Without
        `spill` there may be very many records, so the store gives them up, and can be read only once.
        """
        parts, rows = [self._empty], 0
        for day in sorted(self.days):
            if rows >= size:
                yield _joined(parts), day * DAY
                parts, rows = [], 0
            held = self._held.get(day, []) if self._spill else self._held.pop(day)
            parts += [*map(self._read, self._written.get(day, [])), *held]
            rows = sum(len(part["instant"]) for part in parts)
        yield _joined(parts), math.inf

    @cached_property
    def _file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile(buffering=0))

    def _write(self) -> None:
        try:
            while self._held:
                day, parts = self._held.popitem()
                self._written[day].append(self._file.tell())
                for column in _joined(parts).values():
                    np.save(self._file, column)
        except OSError as error:
            raise InputError(
                f"The taps do not fit in the temporary folder ({error}). Free some space, or set the environment "
                "variable TMPDIR to another folder."
            ) from None
        self._rows_held = 0

    def _read(self, position: int) -> Columns:
        self._file.seek(position)
        return {name: np.load(self._file) for name in self._empty}


def _joined(parts: list[Columns]) -> Columns:
    """Empties `parts`, so that no record is held twice."""
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    parts.clear()
    return joined
