"""A table's times as instants."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .clock import NO_TIME, Clock
from .faults import refuse_rows
from .ids import text_codes
from .table import Table
from .timestamps import Written, split

_REMEDY = "Use a form such as 2026-03-01T06:00:00. In a spreadsheet, format the cells as dates, not numbers."
_USUAL_DATE_FIELDS = ("date", "service_date")


class TimeReader:
    """Reads `fields` of each chunk. What it settles (the date order, the offset) holds for the whole table."""

    def __init__(self, table: Table, field: str, clock: Clock, *, dates_suffice: bool = False) -> None:
        self.field = table.field(field)
        self._table, self._clock, self._dates_suffice = table, clock, dates_suffice
        self._date_field = table.field(clock.date_field) if clock.date_field else table.find(*_USUAL_DATE_FIELDS)
        self._order = clock.date_order
        self._offsets: set[float] = set()
        self.fields = [self.field, self._date_field]

    def __call__(self, chunk: pd.DataFrame) -> np.ndarray:
        """Each row's instant, or NO_TIME where it is empty."""
        column = chunk[self.field]
        local, offset = self._written(chunk)
        missing, has_offset = np.isnan(local), ~np.isnan(offset)
        instants = np.where(missing, NO_TIME, np.nan_to_num(local).astype(np.int64))
        if self._clock.tz is None:
            self._offsets.update(pd.unique(offset[has_offset]))
            if len(self._offsets) > 1:
                raise InputError(
                    f"Field {self.field!r} has times with different UTC offsets. Set TIME_ZONE to the local zone."
                )
            return instants
        plain = ~missing & ~has_offset
        instants[plain] = self._from_local(column[plain], instants[plain])
        instants[has_offset & ~missing] -= offset[has_offset & ~missing].astype(np.int64)
        return instants

    def _written(self, chunk: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The clock times as written, and their offsets."""
        column = chunk[self.field]
        if pd.api.types.is_datetime64_any_dtype(column):
            local = _milliseconds(column.dt.tz_localize(None))
            universal = _milliseconds(column.dt.tz_convert(None)) if column.dt.tz else np.nan
            return local, local - universal
        codes, written = _split(column)
        dates, times = self._dates(column, codes, written), written.time[codes]
        undated = np.isnan(dates) & ~np.isnan(times)
        if undated.any() and self._date_field:
            dates = np.where(undated, self._dates(chunk[self._date_field], *_split(chunk[self._date_field])), dates)
        refuse_rows(column, undated & np.isnan(dates), "has no date. Name the field that holds it in DATE_FIELD.")
        self._dates_suffice |= not np.isnan(times).all()
        if not self._dates_suffice:
            refuse_rows(column, ~np.isnan(dates), "has no time of day. Pick the time, and DATE_FIELD for the date.")
        return dates + np.nan_to_num(times), written.offset[codes]

    def _dates(self, column: pd.Series, codes: np.ndarray, written: Written) -> np.ndarray:
        if np.array_equal(written.day_first, written.month_first, equal_nan=True):
            return written.day_first[codes]
        if self._order == "auto":
            self._order = self._settle_order(column, codes, written)
        dates, others = written.day_first, written.month_first
        if self._order == "month first":
            dates, others = others, dates
        refuse_rows(column, (np.isnan(dates) & ~np.isnan(others))[codes], f"is not a date with the {self._order}.")
        return dates[codes]

    def _settle_order(self, column: pd.Series, codes: np.ndarray, written: Written) -> str:
        """Looks through the whole column for a day past the 12th."""
        for chunk in self._table.chunks([column.name]):
            other = _split(chunk[column.name])[1]
            no_day_first, no_month_first = np.isnan(other.day_first), np.isnan(other.month_first)
            if (no_day_first != no_month_first).any():
                return "day first" if no_month_first.sum() > no_day_first.sum() else "month first"
        differs = np.abs(written.day_first - written.month_first) > 0
        refuse_rows(column, differs[codes], "may have the day or the month first. Set DATE_ORDER.")
        raise AssertionError("two readings of a date differ, yet neither is invalid or different")

    def _from_local(self, column: pd.Series, local: np.ndarray) -> np.ndarray:
        clock = self._clock
        instants = clock.from_local(local, first=clock.repeated_hour != "second")
        refuse_rows(column, instants == NO_TIME, f"is skipped by the clocks of {clock.zone}. Check TIME_ZONE.")
        if clock.repeated_hour == "refuse":
            refuse_rows(
                column,
                instants != clock.from_local(local, first=False),
                f"happens twice in {clock.zone}. Give the times with their UTC offsets, or set REPEATED_HOUR.",
            )
        return instants


def _split(column: pd.Series) -> tuple[np.ndarray, Written]:
    codes, distinct = text_codes(column)
    distinct[pd.Index(distinct, object).isin(["NULL", "null", "NA", "NaN", "NaT", "\\N"])] = ""
    written = split(distinct)
    refuse_rows(column, written.unreadable[codes], f"is not a time. {_REMEDY}")
    return codes, written


def _milliseconds(column: pd.Series) -> np.ndarray:
    return np.where(column.isna(), np.nan, column.to_numpy("M8[ms]").view(np.int64))
