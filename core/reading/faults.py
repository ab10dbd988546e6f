"""Rows that cannot be read. They are refused, or counted and left out, always with the field, row and value."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError

PARTITION_ROWS = 1 << 32  # the rows of partition p of a Dask DataFrame are numbered from (p + 1) times this


class Faults:
    """Takes the bad rows of a table, which would otherwise be refused. By itself it passes over them.

    A reader that is given one still refuses a format that it cannot tell, unless the table is a `live` feed's.
    There, nothing is refused for the content of rows, and no row is used to tell the format of another.
    """

    def __init__(self, *, live: bool = False) -> None:
        self.live = live

    def add(self, column: pd.Series, bad: np.ndarray, complaint: str) -> None:
        """Takes the same arguments as `refuse_rows`."""


def is_live(faults: Faults | None) -> bool:
    return faults is not None and faults.live


def refuse_rows(column: pd.Series, bad: np.ndarray, complaint: str) -> None:
    """Raises if any row is `bad`. The complaint goes on from the value: "is negative. …"."""
    rows = np.flatnonzero(bad)
    if rows.size:
        raise InputError(_sentence(column, rows[0], complaint))


def report_rows(column: pd.Series, bad: np.ndarray, complaint: str, faults: Faults | None) -> None:
    """For rows that are wrong whatever the format is. Without `faults`, they are refused."""
    (faults.add if faults else refuse_rows)(column, bad, complaint)


def report_ambiguous(column: pd.Series, bad: np.ndarray, complaint: str, faults: Faults | None) -> None:
    """For rows that a parameter would settle. Only a live feed goes on without them."""
    report_rows(column, bad, complaint, faults if is_live(faults) else None)


def row_name(number: Any) -> str:
    """What follows the word "row" in a message."""
    if not isinstance(number, int | np.integer) or number < PARTITION_ROWS:
        return str(number)
    partition, row = divmod(int(number), PARTITION_ROWS)
    return f"{row} of partition {partition - 1}"


def _sentence(column: pd.Series, position: int, complaint: str) -> str:
    """A column without a name holds whole lines of a file."""
    value, row = column.iloc[position], row_name(column.index[position])
    shown = "the value" if pd.isna(value) is True or str(value) == "" else repr(str(value)[:80])
    return f"{f'Row {row}' if column.name is None else f'Field {column.name!r}, row {row}'}: {shown} {complaint}"
