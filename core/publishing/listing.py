"""The rows and fields that a release publishes for a public list of places."""

import numpy as np
import pandas as pd

from ..errors import InputError

RESULT_FIELDS = ("noisy_count", "suppress", "margin95")


def count_columns(name: str | None, noisy: np.ndarray, withheld: np.ndarray, margin: float | np.ndarray) -> dict:
    """The three fields of one count, named after it if `name` is given. A withheld count is NULL."""
    whole = pd.arrays.IntegerArray(np.where(withheld, 0, noisy).astype(np.int64), withheld.copy())
    values = (
        np.where(withheld, np.nan, noisy) if noisy.dtype.kind == "f" else whole,
        withheld,
        np.where(withheld, np.nan, margin),
    )
    return {result_field(name, field): value for field, value in zip(RESULT_FIELDS, values, strict=True)}


def result_field(name: str | None, field: str) -> str:
    return f"{name}_{field}" if name else field


def joined(*column_sets: dict, copy: bool = True) -> pd.DataFrame:
    """One table, refused if a kept field has the name of a result."""
    names = pd.Index([name.casefold() for columns in column_sets for name in columns])
    if names.has_duplicates:
        raise InputError(f"The output has its own field {names[names.duplicated()][0]!r}. Rename the input's.")
    return pd.DataFrame({name: values for columns in column_sets for name, values in columns.items()}, copy=copy)


def modelled_field(table: pd.DataFrame) -> pd.Series:
    """A last field for a model's rows in a file with no metadata, such as CSV. It is true in every row."""
    name, taken = "modelled", {str(field).strip().casefold() for field in table}
    while name in taken:
        name += "_"
    return pd.Series(True, table.index, name=name)
