"""The ids and times of stop_times.txt. They are read as bytes: a Python string for each would triple the time."""

import re

import numpy as np
import pandas as pd

from ..reading.faults import refuse_rows
from ..reading.ids import IdIndex, text_codes

BLANK = -1
TIME_BYTES = 16
_TIME = re.compile(r"(\d{1,3}):([0-5]?\d)(?::([0-5]?\d)(?:\.0*)?)?")
_ZERO, _HEADROOM, _HIGH_BITS = np.frombuffer(
    b"00:00:00" + bytes(127 - most for most in (9, 9, 0, 5, 9, 0, 5, 9)) + b"\x80" * 8, "<u8"
)


def id_bytes(index: IdIndex) -> int:
    """A width in whole words that holds every listed id, and so cuts only ids that are not listed."""
    # Other scripts take more bytes, and an accent may be spelt as a character of its own.
    longest = max(map(len, index.ids), default=0) * (1 if "".join(index.ids).isascii() else 6)
    return longest // 8 * 8 + 16


def decoded(column: pd.Series) -> pd.Series:
    """A column as text, if it came as bytes."""
    values = _bytes(column)
    if values is None:
        return column
    words = values.view("<u8").reshape(len(values), -1)
    key = words[:, 0]
    for word in words.T[1:]:
        key = pd.util.hash_array(key, categorize=False) ^ word if word.any() else key
    codes, distinct = pd.factorize(key)
    example = np.empty(len(distinct), np.int64)
    example[codes] = np.arange(len(codes))
    texts = [value.decode(errors="backslashreplace") for value in values[example].tolist()]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, object)), column.index, name=column.name)


def seconds(column: pd.Series) -> np.ndarray:
    """GTFS times, whose hours may pass 24; BLANK for none."""
    values = _bytes(column)
    if values is None:
        codes, distinct = text_codes(column)
        return _checked(column, _usual(np.char.encode(distinct.astype(str)).astype(f"S{TIME_BYTES}"))[codes])
    return _checked(column, _usual(values))


def _bytes(column: pd.Series) -> np.ndarray | None:
    if not len(column) or not isinstance(column.iloc[0], bytes):
        return None
    values = np.asarray(column).astype("S", copy=False)  # pandas 2 turns them into objects
    return np.ascontiguousarray(values, f"S{-(-values.itemsize // 16) * 16}")


def _usual(values: np.ndarray) -> np.ndarray:
    """Reads H:MM:SS and HH:MM:SS as one 64-bit word each. Other forms give less than BLANK."""
    word, rest = values.view("<u8").reshape(-1, 2).T
    short = values.view(np.uint8)[1::TIME_BYTES] == ord(":")
    digits = np.where(short & (word < 2**56), word << np.uint64(8) | np.uint64(ord("0")), word) ^ _ZERO
    usual = (((digits + _HEADROOM) | digits) & _HIGH_BITS | rest) == 0
    pairs = (digits * np.uint64(10) + (digits >> np.uint64(8))).astype("<u8", copy=False).view(np.uint8)
    hour, minute, second = (pairs[place::8].astype(np.int32) for place in (0, 3, 6))
    return np.where(usual, hour * 3600 + minute * 60 + second, np.where(word == 0, BLANK, BLANK - 1)).astype(np.int32)


def _checked(column: pd.Series, times: np.ndarray) -> np.ndarray:
    unusual = times < BLANK
    if unusual.any():
        others = decoded(column[unusual])
        codes, distinct = text_codes(others)
        times[unusual] = np.array(list(map(_unusual, distinct)))[codes]
        refuse_rows(others, times[unusual] < BLANK, "is not a time. Write HH:MM:SS, with 25:10:00 for 01:10 next day.")
    return times


def _unusual(text: str) -> int:
    if match := _TIME.fullmatch(text):
        return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)
    return BLANK - 1 if text else BLANK
