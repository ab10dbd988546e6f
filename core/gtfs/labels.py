"""The distinct values of a field that is read in chunks."""

import numpy as np
import pandas as pd

from ..reading.ids import IdIndex, is_numeric, text_codes

ROUTE_FIELDS = ("route_id", "route", "line_id", "line")


class Labels:
    """Numbers each distinct text in order of first sight. No value is "", which has the number 0."""

    def __init__(self, field: str) -> None:
        self.field = field
        self.numeric = False
        self._numbers = {"": 0}

    def __len__(self) -> int:
        return len(self._numbers)

    def __call__(self, chunk: pd.DataFrame) -> np.ndarray:
        self.numeric = is_numeric(chunk[self.field]) and not pd.api.types.is_bool_dtype(chunk[self.field])
        codes, distinct = text_codes(chunk[self.field])
        return np.array([self._numbers.setdefault(text, len(self._numbers)) for text in distinct], np.int32)[codes]

    @property
    def texts(self) -> np.ndarray:
        return np.array(list(self._numbers), object)

    def values(self) -> pd.Series:
        """The labels, as numbers if the field held numbers."""
        values = pd.Series([None, *self.texts[1:]], dtype=object, name=self.field)
        return pd.to_numeric(values, dtype_backend="numpy_nullable") if self.numeric else values

    def positions(self, index: IdIndex) -> np.ndarray:
        """Each label's position in a list, or −1."""
        return index.positions(self.values())
