"""Errors that name the field, the row and the value."""

import numpy as np
import pandas as pd

from ..errors import InputError


def refuse_rows(column: pd.Series, bad: np.ndarray, complaint: str) -> None:
    """Raises if any row is `bad`. The complaint goes on from the value: "is negative. …"."""
    rows = np.flatnonzero(bad)
    if rows.size:
        value = column.iloc[rows[0]]
        shown = "the value" if pd.isna(value) or value == "" else repr(str(value)[:80])
        raise InputError(f"Field {column.name!r}, row {column.index[rows[0]]}: {shown} {complaint}")
