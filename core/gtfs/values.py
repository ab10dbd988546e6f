"""The ids and times of stop_times.txt. They are read as bytes: a Python string for each would triple the time.

Values in the usual form are handled eight bytes at a time, as whole numbers. Only the others become text.
"""

import re

import numpy as np
import pandas as pd

from ..reading.faults import refuse_rows
from ..reading.ids import IdIndex, byte_keys, text_codes, words

BLANK, _UNREADABLE = -1, -2
TIME_BYTES = 16
_TIME = re.compile(r"(\d{1,3}):([0-5]?\d)(?::([0-5]?\d)(?:\.0*)?)?")
_EARLIEST, _LATEST, _HIGH_BITS = np.frombuffer(b"00:00:00" + b"99:59:59" + b"\x80" * 8, "<u8")


class ByteIds:
    """Finds ids in `index`, whether they come as bytes or as text."""

    def __init__(self, index: IdIndex) -> None:
        self._index, listed = index, np.array(list(map(str.encode, index.ids)), "S")
        self._keys = pd.Index(byte_keys(listed))
        # In whole words. It cuts only ids that are not listed: an accent may be spelt as a character of its own.
        self.width = listed.itemsize * (1 if "".join(index.ids).isascii() else 3) // 8 * 8 + 16

    def positions(self, column: pd.Series) -> np.ndarray:
        """As `IdIndex.positions`."""
        if not _holds_bytes(column):
            return self._index.positions(column)
        found = self._keys.get_indexer(pd.Index(byte_keys(np.asarray(column)))).astype(np.int32)
        others = np.flatnonzero(found < 0)
        self._index.seen += len(found) - len(others)
        if others.size:
            found[others] = self._index.positions(decoded(column.iloc[others]))
        return found


def decoded(column: pd.Series) -> pd.Series:
    """A column as text, if it came as bytes."""
    if not _holds_bytes(column):
        return column
    codes, distinct = pd.factorize(byte_keys(np.asarray(column)))
    example = np.empty(len(distinct), np.int64)
    example[codes] = np.arange(len(codes))
    texts = [value.decode(errors="backslashreplace") for value in np.asarray(column)[example].tolist()]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object)), column.index, name=column.name)


def seconds(column: pd.Series) -> np.ndarray:
    """GTFS times, whose hours may pass 24; BLANK for none."""
    times = _usual_seconds(np.asarray(column)) if _holds_bytes(column) else np.full(len(column), _UNREADABLE, np.int32)
    others = np.flatnonzero(times == _UNREADABLE)
    if others.size:
        column = decoded(column.iloc[others])
        codes, distinct = text_codes(column)
        times[others] = np.fromiter(map(_seconds, distinct), np.int32)[codes]
        problem = "is not a time. Write HH:MM:SS, with 25:10:00 for 01:10 next day."
        refuse_rows(column, times[others] == _UNREADABLE, problem)
    return times


def _seconds(text: str) -> int:
    if match := _TIME.fullmatch(text):
        return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)
    return _UNREADABLE if text else BLANK


def _usual_seconds(values: np.ndarray) -> np.ndarray:
    """Of HH:MM:SS, H:MM:SS and blanks. Any other value is unreadable here."""
    first, *rest = words(values)
    digits = np.where(first >> 56, first, first << 8 | ord("0")) ^ _EARLIEST
    # A byte that is above its place's largest digit sets its high bit.
    wrong = (digits + (~_HIGH_BITS - (_LATEST ^ _EARLIEST)) | digits) & _HIGH_BITS
    for word in rest:
        wrong |= word
    pairs = (digits * 10 + (digits >> 8)).astype("<u8", copy=False).view(np.uint8).reshape(-1, 8)
    times = (pairs[:, 0].astype(np.int32) * 60 + pairs[:, 3]) * 60 + pairs[:, 6]
    times[wrong != 0] = _UNREADABLE
    times[first == 0] = BLANK
    return times


def _holds_bytes(column: pd.Series) -> bool:
    return len(column) > 0 and isinstance(column.iloc[0], bytes)
