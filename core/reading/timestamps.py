"""Splits written times into a date, a time of day and an offset from UTC, and interprets none of them.

Date libraries merge these parts, guess between 01/02 and 02/01 value by value, and slow down tenfold
on offsets. Here values are grouped by layout (their text with every digit a 9), each layout is matched
once, and its digits are read as arrays.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

DAY = 86_400_000
_WIDEST = 48
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_TIME = (
    r"(?P<hour>99?):?(?P<minute>99|(?<=:)9)(?::?(?P<second>99|(?<=:)9)(?:[.,](?P<part>9{0,3})9*)?)?"
    r"\s*(?P<half>[AP])?(?:\.?\s?M\.?)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<ahead>99?):?(?P<ahead_minutes>99)?)?"
)
_DATES = (
    r"(?P<year>9999)[-/.] ?(?P<month>99?)[-/.] ?(?P<day>99?)",
    r"(?P<first>99?)[-/.] ?(?P<other>99?)[-/.] ?(?P<year>9999|99)",
    r"(?P<day>99?)[-. ]*(?P<name>[A-Z]{3})[A-Z]*[-., ]*(?P<year>9999|99)",
    r"(?P<name>[A-Z]{3})[A-Z.]* (?P<day>99?),? (?P<year>9999)",
)
_LAYOUTS = [
    re.compile(r"(?P<epoch>9{9,10})(?:[.,](?P<part>9{1,3})9*)?"),
    *(re.compile(rf"(?P<epoch>9{{9,10}})(?P<part>999){finer}") for finer in (r"(?:\.9+)?", "999", "999999")),
    re.compile(rf"(?P<year>9999)(?P<month>99)(?P<day>99)(?:[T\s]?{_TIME})?"),
    *(re.compile(rf"(?:[A-Z]{{3,9}}, )?{date}(?:[T\s,:]+{_TIME})?") for date in _DATES),
    re.compile(rf"(?=99?:){_TIME}"),
]


@dataclass
class Written:
    """Milliseconds as floats, with NaN for a part that is absent."""

    dates: np.ndarray  # [order, value]: since 1970, with the day, the month and the year taken to come first
    time: np.ndarray
    offset: np.ndarray
    unreadable: np.ndarray

    @classmethod
    def empty(cls, size: int) -> "Written":
        return cls(np.full((3, size), np.nan), np.full(size, np.nan), np.full(size, np.nan), np.zeros(size, bool))


def split(texts: np.ndarray) -> Written:
    """Reads an object array of texts, in which "" is no value."""
    width = max(1, min(_WIDEST, max(map(len, texts), default=1)))
    characters = texts.astype(f"U{width}").view(np.uint32).reshape(len(texts), width)
    layouts = np.where(characters - ord("0") < 10, np.uint32(ord("9")), characters).view(f"U{width}").ravel()
    written = Written.empty(len(texts))
    for rows in _groups(layouts):
        if layout := str(layouts[rows[0]]).upper():
            match = next(filter(None, (pattern.fullmatch(layout) for pattern in _LAYOUTS)), None)
            if not match or len(layout) > width or not _fill(written, rows, characters[rows], match):
                written.unreadable[rows] = True
    written.dates[:, written.unreadable] = written.time[written.unreadable] = np.nan
    written.offset[written.unreadable] = np.nan
    return written


def _groups(layouts: np.ndarray) -> list[np.ndarray]:
    """The positions of each layout. Most values have the first one's, which spares sorting them."""
    as_first = layouts == layouts[:1]
    others = np.flatnonzero(~as_first)
    positions = pd.Series(others).groupby(layouts[others].astype(object)).indices.values()
    return [rows for rows in (np.flatnonzero(as_first), *(others[group] for group in positions)) if rows.size]


def _fill(written: Written, rows: np.ndarray, characters: np.ndarray, match: re.Match[str]) -> bool:
    parts = {name: text for name, text in match.groupdict().items() if text}

    def number(name: str) -> np.ndarray:
        value = np.zeros(len(rows), np.int64)
        for position in range(*match.span(name)) if name in parts else ():
            value = value * 10 + (characters[:, position] - ord("0"))
        return value

    milliseconds = number("part") * 10 ** (3 - len(parts.get("part", "")))
    if "epoch" in parts:
        days, time = np.divmod(number("epoch") * 1000 + milliseconds, DAY)
        written.dates[:, rows] = days * DAY
        written.time[rows], written.offset[rows] = time, 0
        # Twelve digits may also be 202401311200, which as milliseconds would lie in 1976.
        written.unreadable[rows] = number("epoch") < 315_000_000
        return True
    if "year" in parts:
        year = number("year") + (2000 if len(parts["year"]) == 2 else 0)
        if "first" in parts:
            written.dates[0, rows] = _date(year, number("other"), number("first"))
            written.dates[1, rows] = _date(year, number("first"), number("other"))
            if len(parts["first"]) == len(parts["year"]):
                written.dates[2, rows] = _date(2000 + number("first"), number("other"), number("year"))
        elif "name" in parts and parts["name"] not in _MONTHS:
            return False
        else:
            month = number("month") + (_MONTHS.index(parts["name"]) + 1 if "name" in parts else 0)
            written.dates[:, rows] = _date(year, month, number("day"))
        written.unreadable[rows] = np.isnan(written.dates[:, rows]).all(axis=0)
    if "hour" in parts:
        hour, minute, second = number("hour"), number("minute"), number("second")
        written.unreadable[rows] |= (hour > (12 if "half" in parts else 47)) | (minute > 59) | (second > 61)
        if "half" in parts:
            hour = hour % 12 + (12 if parts["half"] == "P" else 0)
        written.time[rows] = ((hour * 60 + minute) * 60 + second) * 1000 + milliseconds
    if "utc" in parts or "sign" in parts:
        sign = -1 if parts.get("sign") == "-" else 1
        written.offset[rows] = sign * (number("ahead") * 60 + number("ahead_minutes")) * 60_000
    return True


def _date(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    months = (year - 1970) * 12 + month - 1
    first, following = (m.astype("M8[M]").astype("M8[D]").astype(np.int64) for m in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & (abs(year - 2000) < 200)
    return np.where(valid, (first + day - 1.0) * DAY, np.nan)
