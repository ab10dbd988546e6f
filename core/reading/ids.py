"""Ids are text: in a list that has both, 01012 and 1012 are two stops."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .faults import Faults, refuse_rows, report_ambiguous

NO_VALUE = ("null", "none", "nan", "na", "<na>", "n/a", "#n/a", "-", "\\n")  # as exports write it, in any case
POINT_ZERO = re.compile(r"^(\d+)\.0$")  # what an export makes of whole numbers when one is missing
_NUMBER = re.compile(r"0*(\d+)(?:\.0+|(\.\d*[1-9])0*)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.\s'’]\d{3})+")
_AMBIGUOUS = "is ambiguous: it is stored as a number, and the list has it with and without zeros. Store ids as text."


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip() if value.isascii() else unicodedata.normalize("NFC", value.strip())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # a column of whole numbers turns into floats when one is missing
    return str(value)


def text_codes(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """(codes, texts), where texts[codes] is the column as clean text, and "" stands for no value.

    Work on `texts` is work on each distinct value once. They may repeat after cleaning.
    """
    # pandas factorizes its own text arrays at half the speed of the objects in them.
    codes, distinct = pd.factorize(np.asarray(column) if isinstance(column.array, pd.arrays.StringArray) else column)
    values = np.asarray(distinct, object)
    kind, items = pd.api.types.infer_dtype(values, skipna=False), values.tolist()
    clean: Any = str if kind == "integer" else str.strip if kind == "string" and "".join(items).isascii() else as_text
    return codes, np.array([*map(clean, items), ""], object)


def texts(column: pd.Series) -> np.ndarray:
    """The column as clean text; "" stands for no value."""
    codes, distinct = text_codes(column)
    return distinct[codes]


def words(values: np.ndarray) -> np.ndarray:
    """Of values that are bytes: the first eight of each as one number, then the next eight, and so on."""
    values = values.astype("S", copy=False)  # pandas 2 turns them into objects
    count = -(-values.itemsize // 8)
    return np.ascontiguousarray(values, f"S{8 * count}").view("<u8").reshape(len(values), count).T


def byte_keys(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each, which must never change: stream states hold them.

    It mixes in each word from the last. Zero mixes to zero, so padding has no effect, and an empty value gives 0.
    """
    keys = np.zeros(len(values), np.uint64)
    for word in words(values)[::-1]:
        keys ^= word
        keys = pd.util.hash_array(keys) if keys.any() else keys
    return keys


def is_blank(text: str) -> bool:
    """Whether an id is empty, or a word such as NULL that exports write for no value."""
    return not text or text.lower() in NO_VALUE


def plain_id(text: str, listed: Container[str] = ()) -> str:
    """An id as it was before an export: "" for NA, and 3 for 3.0. An id that is `listed` in public stays as it is."""
    return text if text in listed else "" if is_blank(text) else POINT_ZERO.sub(r"\1", text)


def plain_ids(column: pd.Series, listed: Container[str] = ()) -> np.ndarray:
    codes, distinct = text_codes(column)
    return np.array([plain_id(text, listed) for text in distinct], object)[codes]


def number_form(text: str) -> str:
    """An id without the zeros that programs add to a number or drop from it: 94 for 094 and 94.0."""
    return match[1] + (match[2] or "") if (match := _NUMBER.fullmatch(text)) else text


def find_number(text: str, rows: Mapping[str, int]) -> int:
    """The only one of `rows_by_number` that this id can be, also if it has thousands marks; else −1."""
    forms = [number_form(text), re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else None]
    found = {rows[form] for form in forms if form and form in rows}
    return found.pop() if len(found) == 1 else -1


def rows_by_number(ids: Iterable[str]) -> dict[str, int]:
    """The row of each `number_form` that only one of the ids has."""
    forms = list(map(number_form, ids))
    spellings = Counter(forms)
    return {form: row for row, form in enumerate(forms) if spellings[form] == 1}


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def unique_ids(column: pd.Series, remedy: str = "Each needs an id of its own.") -> np.ndarray:
    """The ids of a list of places, refused unless each row has its own."""
    ids = texts(column)
    refuse_rows(column, ids == "", f"is empty. {remedy}")
    refuse_rows(column, pd.Index(ids, dtype=object).duplicated(), f"repeats an earlier id. {remedy}")
    return ids


class IdIndex:
    """Finds records' ids in a public list, and keeps count of those that are not there.

    Where one side is stored as numbers, and so has lost any leading zeros, 1012 finds 01012 unless the list has both.
    """

    def __init__(self, ids: np.ndarray, *, numeric: bool = False) -> None:
        self.ids = ids
        self.seen = self.unknown = 0
        self._numeric = numeric
        self._exact = pd.Index(ids, dtype=object)
        self._examples: list[str] = []

    def positions(self, column: pd.Series, *, faults: Faults | None = None) -> np.ndarray:
        """Each row's position in the list, or −1."""
        codes, distinct = text_codes(column)
        if is_numeric(column) == self._numeric:
            found = self._exact.get_indexer(pd.Index(distinct, dtype=object))
        else:
            forms, rows = list(map(number_form, distinct)), rows_by_number(self.ids)
            found = np.array([rows.get(form, -1) for form in forms])
            listed = pd.Index(forms, dtype=object).isin(list(map(number_form, self.ids)))
            report_ambiguous(column, (listed & (found < 0))[codes], _AMBIGUOUS, faults)
        positions = found.astype(np.int32)[codes]
        self.seen += len(positions)
        self.unknown += int(np.count_nonzero(positions < 0))
        if len(self._examples) < 5:
            self._examples += [text for text in distinct[found < 0][:6] if text]
        return positions

    def refuse_if_mostly_unknown(self, field: str) -> None:
        """A few strays are dropped, but most ids failing means the wrong field or list."""
        if self.unknown > max(self.seen / 2, 10):
            raise InputError(
                f"{self.unknown:,} of {self.seen:,} values of {field!r} are not in the stop list. "
                f"The records have ids like {', '.join(map(repr, self._examples[:5])) or '(empty)'}; the list "
                f"has ids like {', '.join(map(repr, self.ids[:5]))}. Check both id fields, and leading zeros."
            )
