"""The distinct values of a field that is read in chunks."""

from collections.abc import Container

import numpy as np
import pandas as pd

from ..errors import InputError
from .ids import IdIndex, is_numeric, plain_id, text_codes


class Labels:
    """Numbers each distinct text in order of first sight. No value is "", which has the number 0.

    For a field of ids, `listed` has those that are known in public, if any. The others are read by `plain_id`.
    """

    def __init__(self, field: str, listed: Container[str] | None = None) -> None:
        self.field, self._listed = field, listed
        self._numeric = False
        self._numbers = {"": 0}
        self._counts = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self._numbers)

    def __call__(self, chunk: pd.DataFrame) -> np.ndarray:
        column = chunk[self.field]
        self._numeric = is_numeric(column) and not pd.api.types.is_bool_dtype(column)
        codes, distinct = text_codes(column)
        if self._listed is not None:
            distinct = np.array([plain_id(text, self._listed) for text in distinct], object)
        numbers = np.array([self._numbers.setdefault(text, len(self._numbers)) for text in distinct], np.int32)[codes]
        earlier, self._counts = self._counts, np.bincount(numbers, minlength=len(self))
        self._counts[: len(earlier)] += earlier
        return numbers

    @property
    def texts(self) -> np.ndarray:
        return np.array(list(self._numbers), object)

    def values(self) -> pd.Series:
        """The labels, as numbers if the field held numbers."""
        values = pd.Series([None, *self.texts[1:]], dtype=object, name=self.field)
        return pd.to_numeric(values, dtype_backend="numpy_nullable") if self._numeric else values

    def positions(self, index: IdIndex, listed_in: str) -> np.ndarray:
        """Each label's position in a list, or −1. Most rows failing means the wrong field or list."""
        found = index.positions(self.values())
        found[0] = -1
        given, unknown = self._counts[1:].sum(), self._counts[1:][found[1:] < 0].sum()
        if unknown > given / 2:
            raise InputError(
                f"{unknown:,} of {given:,} values of {self.field!r} are not in {listed_in}. They look like "
                f"{', '.join(map(repr, self.texts[found < 0][1:6]))}; {listed_in} has ids like "
                f"{', '.join(map(repr, index.ids[:5])) or '(none)'}. Check both id fields, and leading zeros."
            )
        return found
