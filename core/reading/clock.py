"""Time zones and periods. An instant is an int64 of milliseconds since 1970."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta, timezone, tzinfo
from functools import cached_property
from typing import TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from ..checks import one_of
from ..errors import InputError
from ..period import Period

NO_TIME = np.iinfo(np.int64).min
DATE_ORDERS = ("auto", "day first", "month first", "year first")
REPEATED_HOURS = ("refuse", "first", "second")
Moment: TypeAlias = str | date | pd.Timestamp


@dataclass(frozen=True)
class Clock:
    """How to read times. The machine's own zone never matters.

    With a `zone` (Europe/Berlin, or +05:30), instants are UTC and times without an offset are local.
    Without one, every time is taken as it is written, and outputs carry no zone either.
    """

    zone: str | None = None
    date_field: str | None = None
    date_order: str = "auto"
    repeated_hour: str = "refuse"  # for a local time in the hour that the autumn change repeats
    time_format: str | None = None  # a pattern for strptime, "seconds" for seconds after midnight, or "epoch"
    times_in_utc: bool = False  # the records' times without an offset are UTC, and not local

    def __post_init__(self) -> None:
        one_of("DATE_ORDER", self.date_order, DATE_ORDERS)
        one_of("REPEATED_HOUR", self.repeated_hour, REPEATED_HOURS)
        _ = self.tz

    @cached_property
    def tz(self) -> tzinfo | None:
        if not self.zone:
            return None
        if fixed := re.fullmatch(r"(?:UTC)?([+-])([01]?\d):?([0-5]\d)?|UTC|Z", self.zone.strip().upper()):
            sign, hours, minutes = fixed.groups("0")
            return timezone(timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1))
        try:
            return ZoneInfo(self.zone.strip())
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f"TIME_ZONE {self.zone!r} is not known. Use a name such as Europe/Berlin, or +05:30."
            ) from None

    def from_local(self, local: np.ndarray, *, first: bool = True) -> np.ndarray:
        """Instants of local clock times; NO_TIME for those that the spring change skips."""
        if self.tz is None:
            return local
        placed = _index(local).tz_localize(self.tz, ambiguous=np.full(len(local), first), nonexistent="NaT")
        return placed.asi8

    def to_local(self, instants: np.ndarray) -> np.ndarray:
        """What local clocks showed at these instants, in milliseconds since 1970."""
        return self.stamps(instants).tz_localize(None).asi8

    def stamps(self, instants: np.ndarray) -> pd.DatetimeIndex:
        """Instants as an output column."""
        stamps = _index(instants)
        return stamps if self.tz is None else stamps.tz_localize("UTC").tz_convert(self.tz)

    def period(self, start: Moment | None, end: Moment | None) -> tuple["Clock", Period]:
        """The period from `start` up to `end`, and this clock, in their offset if it had no zone."""
        bounds = {"START": _moment("START", start), "END": _moment("END", end)}
        offsets = [moment.strftime("%z") for moment in bounds.values() if moment and moment.tzinfo]
        clock = replace(self, zone=offsets[0]) if offsets and not self.zone else self
        first, last = (None if moment is None else clock._instant(name, moment) for name, moment in bounds.items())
        first_text, last_text = (None if moment is None else moment.isoformat(" ") for moment in bounds.values())
        return clock, Period(first, last, first_text, last_text, zoned=bool(clock.zone))

    def _instant(self, name: str, moment: pd.Timestamp) -> int:
        written = moment.value // 1_000_000
        instant = written if moment.tzinfo else int(self.from_local(np.array([written]))[0])
        if instant == NO_TIME:
            raise InputError(f"{name} {moment} does not exist in {self.zone}: the clocks skip it.")
        return instant


def _index(milliseconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.asarray(milliseconds, np.int64).view("M8[ms]"))


def _moment(name: str, value: Moment | None) -> pd.Timestamp | None:
    if value is None or value == "":
        return None
    try:
        return pd.to_datetime(value, format="ISO8601").as_unit("ns")
    except ValueError:
        raise InputError(f"{name} must be a time such as 2026-03-01T06:00, not {value!r}.") from None
