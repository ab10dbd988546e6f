"""Times in a format that pandas reads: plain ISO, or the pattern that the user gives."""

import re
import time
from datetime import datetime

import numpy as np
import pandas as pd

from ..errors import InputError
from .timestamps import DAY, Written

_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<between>[T ])\d\d:\d\d(?P<second>:\d\d(?P<part>\.\d+)?)?")
_RECENT = (2 * DAY, 84_006 * DAY)  # from 3 January 1970 to the end of 2199
_HALF_OF_DAY = re.compile(r"(?i)(?<![a-z])([ap])\.?\s?m\b\.?")


def milliseconds(stamps: pd.DatetimeIndex) -> np.ndarray:
    """Since 1970, as floats with NaN for no time."""
    return np.where(stamps.isna(), np.nan, stamps.to_numpy("M8[ms]").view(np.int64))


def is_recent(local: np.ndarray) -> np.ndarray:
    """Whether a time is neither a stand-in, such as 1970-01-01 or 9999-12-31, nor missing."""
    return (local >= _RECENT[0]) & (local < _RECENT[1])


def plain_iso(column: pd.Series) -> np.ndarray:
    """The milliseconds of the values that are plain ISO times like the first, and NaN for all others.

    It is a short cut: `timestamps.split` gives the same for each of them.
    """
    like = _PLAIN_ISO.fullmatch(str(column.iloc[0])) if len(column) else None
    values = np.asarray(column) if like else np.zeros(0)
    if not like or pd.api.types.infer_dtype(values, skipna=True) != "string":
        return np.full(len(column), np.nan)
    pattern = f"%Y-%m-%d{like['between']}%H:%M" + ":%S" * bool(like["second"]) + ".%f" * bool(like["part"])
    local = _parsed(values, pattern)
    return np.where(is_recent(local), local, np.nan)


def by_pattern(texts: np.ndarray, pattern: str) -> Written:
    """Reads an object array of texts, in which "" is no value. A pattern without a date gives 1900-01-01."""
    try:
        example = datetime(2026, 11, 22).strftime(pattern)
        # A number has lost its leading zeros: under %H%M, 105 is 01:05 and not 10:05.
        padded = [text and text.zfill(len(example)) for text in texts] if example.isdecimal() else texts
        padded = [_HALF_OF_DAY.sub(r"\1M", text) for text in padded] if "%p" in pattern else padded
        local = _parsed(np.array(padded, object), pattern) if "%" in pattern else None
    except (ValueError, re.error):
        local = None
    if local is None:
        raise InputError(f"TIME_FORMAT {pattern!r} is not a pattern such as %d.%m.%Y %H:%M, nor seconds or epoch.")
    offset = np.where(np.isnan(local) | (not has_offset(pattern)), np.nan, 0)
    return Written(np.tile(local // DAY * DAY, (3, 1)), local % DAY, offset, np.isnan(local) & (texts != ""))


def has_offset(pattern: str) -> bool:
    return "%z" in pattern.lower()


def _parsed(values: np.ndarray, pattern: str) -> np.ndarray:
    stamps = pd.to_datetime(pd.Index(values, dtype=object), format=pattern, errors="coerce", utc=True, cache=False)
    local = milliseconds(stamps.tz_convert(None))
    today = np.flatnonzero(np.abs(local - 1000 * time.time()) < DAY)  # pandas reads two words under any pattern
    local[today[np.isin(values[today], ["now", "today"])]] = np.nan
    return local
