"""Which services run on which day. A day is a number, counted from 1970."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.clock import Clock, Moment
from ..reading.faults import refuse_rows
from ..reading.timestamps import DAY
from .feed import Feed, read_texts

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class Calendar:
    """calendar.txt and calendar_dates.txt, for the services in `ids`."""

    def __init__(self, feed: Feed, ids: pd.Index) -> None:
        if "calendar" not in feed and "calendar_dates" not in feed:
            raise InputError("The GTFS feed has neither calendar.txt nor calendar_dates.txt.")
        self._size = len(ids)
        self._service = self._first = self._last = self._changed = self._change_day = np.zeros(0, np.int64)
        self._weekdays, self._added = np.zeros((0, 7), bool), np.zeros(0, bool)
        if "calendar" in feed:
            with feed.table("calendar") as table:
                rows = read_texts(table, ["service_id", *_WEEKDAYS, "start_date", "end_date"])
                rows = rows[rows["service_id"].isin(ids)]
                self._service = ids.get_indexer(pd.Index(rows["service_id"]))
                self._first, self._last = _days(rows["start_date"]), _days(rows["end_date"])
                self._weekdays = np.column_stack([_is(rows[name], "1", "0", "") for name in _WEEKDAYS])
        if "calendar_dates" in feed:
            with feed.table("calendar_dates") as table:
                rows = read_texts(table, ["service_id", "date", "exception_type"])
                rows = rows[rows["service_id"].isin(ids)]
                self._changed = ids.get_indexer(pd.Index(rows["service_id"]))
                self._change_day, self._added = _days(rows["date"]), _is(rows["exception_type"], "1", "2")

    def unlisted(self) -> np.ndarray:
        """Whether each service is in neither file."""
        return ~np.isin(np.arange(self._size), np.append(self._service, self._changed))

    def running(self, day: int) -> np.ndarray:
        """Whether each service runs on this day."""
        runs = np.zeros(self._size, bool)
        runs[self._service[(self._first <= day) & (day <= self._last) & self._weekdays[:, (day + 3) % 7]]] = True
        today = self._change_day == day
        runs[self._changed[today]] = self._added[today]
        return runs

    def busiest(self, trips: np.ndarray) -> int | None:
        """The first day with the most trips, given each service's. None if nothing ever runs."""
        # Service repeats weekly between the dates that the feed names, so the week after each holds the answer.
        named = np.unique(np.concatenate([self._first, self._last, self._change_day]))
        days = np.unique(named[:, None] + np.arange(8))
        totals = np.array([trips[self.running(day)].sum() for day in days])
        return int(days[totals.argmax()]) if totals.any() else None

    def limits(self) -> tuple[int, int]:
        """The first day and the last that the feed covers. The last comes before the first if there are none."""
        days = np.concatenate([self._first, self._last, self._change_day[self._added]])
        return (int(days.min()), int(days.max())) if len(days) else (1, 0)

    def span(self) -> str:
        first, last = self.limits()
        return f"from {date_text(first)} to {date_text(last)}" if first <= last else "on no date"


def day_of(date: Moment | None) -> int | None:
    """The parameter DATE."""
    if not date:
        return None
    day = _day(str(date)[:10])
    if np.isnat(day):
        raise InputError(f"DATE must be a date such as 2026-03-01, not {date!r}.")
    return int(day.astype(np.int64))


def date_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def day_origin(day: int, clock: Clock) -> int:
    """The instant that a service day's times count from: noon less 12 hours, which is not always midnight."""
    return int(clock.from_local(np.array([day * DAY + DAY // 2]))[0]) - DAY // 2


def _days(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    days = np.array(list(map(_day, distinct)), "M8[D]")[codes]
    refuse_rows(column, np.isnat(days), "is not a date. Write it as YYYYMMDD.")
    return np.maximum(days.astype(np.int64), 0)  # 00010101 stands for "always", and no clock reaches it


def _day(text: str) -> np.datetime64:
    text = text.replace("-", "")
    try:
        return np.datetime64(f"{text[:4]}-{text[4:6]}-{text[6:]}" if len(text) == 8 else "NaT", "D")
    except ValueError:
        return np.datetime64("NaT", "D")


def _is(column: pd.Series, yes: str, *no: str) -> np.ndarray:
    refuse_rows(column, ~column.isin([yes, *no]).to_numpy(), f"must be {yes} or {no[0]}.")
    return (column == yes).to_numpy()
