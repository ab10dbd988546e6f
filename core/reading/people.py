"""A 64-bit key for each person, the same in every chunk and file format.

Nearly every row has an id of its own, so ids are hashed as arrays of bytes and not one by one.
A stream's stored state holds keys, so the key of an id must never change.
"""

import hashlib
import re

import numpy as np
import pandas as pd

from .faults import Faults, report_rows
from .ids import NO_VALUE, POINT_ZERO, byte_keys, text_codes, words

NO_PERSON = np.uint64(0)
_ROUNDED = re.compile(rb"\d([.,]\d+)?[Ee]\+\d\d")
_LOST_DIGITS = "is an id that was rounded as a number, so people would be merged. Export the ids as text."
_WIDEST = 128  # bytes


def person_keys(column: pd.Series, *, faults: Faults | None = None) -> np.ndarray:
    """NO_PERSON for a record without an id, which is not a new person."""
    ids, codes = _as_bytes(column)
    rounded = np.zeros(len(column), bool)
    if column.dtype.kind == "f":
        rounded |= column.abs().to_numpy(float, na_value=0) > 2**53
    if (ids.view(np.uint8) == ord("+")).any():
        rounded |= np.array([bool(_ROUNDED.fullmatch(text)) for text in ids.tolist()])[codes]
    report_rows(column, rounded, _LOST_DIGITS, faults)
    keys, short = byte_keys(ids), np.flatnonzero(words(ids)[0] < 2**32)
    spellings = [b"NaN", *(spell(word).encode() for word in NO_VALUE for spell in (str.lower, str.upper, str.title))]
    keys[short[np.isin(ids[short], spellings)]] = NO_PERSON
    return np.where(rounded, NO_PERSON, keys[codes])


def _as_bytes(column: pd.Series) -> tuple[np.ndarray, np.ndarray | slice]:
    """Clean ids as UTF-8, and the index that gives each row's."""
    if column.dtype.kind == "i" and not column.hasnans:
        codes, numbers = pd.factorize(column)
        return np.asarray(numbers, np.int64).astype("S24"), codes
    values = np.asarray(column) if column.dtype.kind == "O" else np.zeros(0)
    if pd.api.types.infer_dtype(values, skipna=True) == "string":
        width = max(len(str(value)) for value in values[:100]) // 8 * 8 + 8
        try:
            ids = values.astype(f"S{min(width, _WIDEST)}")
        except UnicodeEncodeError:
            pass
        else:
            characters = ids.view(np.uint8)
            is_cut = characters[ids.itemsize - 1 :: ids.itemsize].any()
            needs_cleaning = (characters - np.uint8(1)).min() < ord(" ") or (characters == ord(".")).any()
            if not is_cut and not needs_cleaning:
                return ids, slice(None)
    codes, distinct = text_codes(column)
    whole = (POINT_ZERO.sub(r"\1", text).encode() if text.endswith(".0") else text.encode() for text in distinct)
    encoded = [text if len(text) < _WIDEST else hashlib.sha256(text).digest() for text in whole]
    return np.array(encoded, "S"), codes
