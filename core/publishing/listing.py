"""The rows and fields that a release publishes for a public list of places."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..geo.projection import centres
from ..privacy.noise import Noise
from ..reading.ids import is_numeric, texts
from ..result import Layer

RESULT_FIELDS = ("noisy_count", "suppress", "margin95")


def id_order(ids: pd.Series) -> np.ndarray:
    return np.argsort(ids.to_numpy() if is_numeric(ids) else texts(ids).astype(str))


def public_order(stops: Layer, id_field: str | None, noise: Noise) -> np.ndarray:
    """Rows by id, else by position, because the order of the input can be a ranking by ridership."""
    if id_field:
        return id_order(stops.table[id_field])
    assert stops.geometry is not None
    return np.lexsort((noise.bits(len(stops.table)), *centres(stops.geometry).T[::-1]))


def public_columns(stops: pd.DataFrame, id_field: str | None, kept: Sequence[str]) -> dict[str, pd.Series]:
    """The allow-list: the id and the fields picked to keep, in their own types but without stray spaces."""
    return {field: _trimmed(stops[field]) for field in ([id_field] if id_field else []) + list(kept)}


def _trimmed(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    values = texts(column)
    return pd.Series(np.where(values == "", None, values), column.index, object)


def count_columns(name: str | None, noisy: np.ndarray, withheld: np.ndarray, margin: float | np.ndarray) -> dict:
    """The three fields of one count, named after it if `name` is given. A withheld count is NULL."""
    values = (
        pd.arrays.IntegerArray(np.where(withheld, 0, noisy).astype(np.int64), withheld.copy()),
        withheld,
        np.where(withheld, np.nan, margin),
    )
    return {result_field(name, field): value for field, value in zip(RESULT_FIELDS, values, strict=True)}


def result_field(name: str | None, field: str) -> str:
    return f"{name}_{field}" if name else field


def joined(*column_sets: dict) -> pd.DataFrame:
    """One table, refused if a kept field has the name of a result."""
    names = pd.Index([name.casefold() for columns in column_sets for name in columns])
    if names.has_duplicates:
        raise InputError(f"The output has its own field {names[names.duplicated()][0]!r}. Rename the input's.")
    return pd.DataFrame({name: values for columns in column_sets for name, values in columns.items()})
