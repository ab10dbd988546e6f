"""A table's times as instants. No row can change what another row's time means."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..period import Period
from .base import Table
from .clock import DATE_ORDERS, NO_TIME, Clock
from .faults import Faults, is_live, refuse_rows, report_ambiguous, report_rows
from .ids import text_codes, texts
from .notes import Noting
from .time_formats import by_pattern, has_offset, is_recent, milliseconds, plain_iso
from .time_numbers import COUNTS, settle_numbers
from .timestamps import DAY, Written, split

_NOT_A_TIME = (
    "is not a time. Use a form such as 2026-03-01T06:00:00, or set TIME_FORMAT, and DATE_FIELD if the date is apart."
)
_USUAL_DATE_FIELDS = ("date", "service_date")
_NULLS = ["NULL", "null", "NA", "NaN", "NaT", "\\N"]
_ORDERS = DATE_ORDERS[1:]
# Databases store a time of day on a stand-in date. These are such dates, with the days that they add.
_STAND_INS = {-25_569 * DAY: 0, -25_567 * DAY: 0, -25_566 * DAY: DAY}  # 1899-12-30, 1900-01-01, 1900-01-02
_STAND_INS_BESIDE_A_DATE = {0: 0, DAY: DAY}  # 1970-01-01 and -02; with no date field, they may be a simulation's days


class TimeReader(Noting):
    """Reads `fields` of each chunk. A date order that it settles holds for the whole table.

    A live feed settles nothing: where a time has several readings, it takes the one that lies in `period`.
    """

    def __init__(
        self,
        table: Table,
        field: str,
        clock: Clock,
        *,
        dates_suffice: bool = False,
        faults: Faults | None = None,
        period: Period | None = None,
    ) -> None:
        self.field = table.field(field)
        self._table, self._clock, self._faults, self._period = table, clock, faults, period or Period()
        self._date_field = table.field(clock.date_field) if clock.date_field else table.find(*_USUAL_DATE_FIELDS)
        self.fields = [self.field, self._date_field]
        self._format = (clock.time_format or "").strip()
        if has_offset(self._format) and clock.tz is None:
            raise InputError("TIME_FORMAT has a UTC offset, so set TIME_ZONE to the local zone.")
        self._orders = np.array([clock.date_order in ("auto", order) for order in _ORDERS])  # those that still fit
        self._offsets: set[float] = set()
        self._has_shown_times = dates_suffice or is_live(faults)

    def __call__(self, chunk: pd.DataFrame) -> np.ndarray:
        """Each row's instant, or NO_TIME where it is empty or was reported to `faults`."""
        column = chunk[self.field]
        local, offset = self._written(chunk)
        if self._clock.date_field and "%d" not in self._format:
            self._move_to_named_date(chunk[self._date_field], local, offset)
        missing, has_offset = np.isnan(local), ~np.isnan(offset) & ~np.isnan(local)
        instants = np.where(missing, NO_TIME, np.nan_to_num(local).astype(np.int64))
        if self._clock.tz is None:
            self._offsets.update(pd.unique(offset[has_offset]))
            self._refuse_mixed_offsets()
            return instants
        if not self._clock.times_in_utc:
            plain = ~missing & ~has_offset
            instants[plain] = self._from_local(column[plain], instants[plain])
        instants[has_offset] -= offset[has_offset].astype(np.int64)
        return instants

    def notes(self) -> dict[str, Any]:
        return {"orders": self._orders, "offsets": self._offsets}

    def add_notes(self, notes: dict[str, Any]) -> None:
        self._orders, self._offsets = self._orders & notes["orders"], self._offsets | notes["offsets"]
        if not self._orders.any():
            raise InputError(f"The partitions write the dates of {self.field!r} in different orders. Set DATE_ORDER.")
        self._refuse_mixed_offsets()

    def _refuse_mixed_offsets(self) -> None:
        if len(self._offsets) > 1 and not is_live(self._faults):
            raise InputError(
                f"Field {self.field!r} has times with different UTC offsets. Set TIME_ZONE to the local zone."
            )

    def _written(self, chunk: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The clock times as written, and their offsets."""
        column = chunk[self.field]
        local, offset = np.full((2, len(column)), np.nan)
        if pd.api.types.is_datetime64_any_dtype(column):
            stamps = pd.DatetimeIndex(column)
            local = milliseconds(stamps.tz_localize(None))
            offset = local - milliseconds(stamps.tz_convert(None)) if stamps.tz else offset
            local = np.where(is_recent(local), local, np.nan)
        elif not self._format:
            local = plain_iso(column)
        others = np.isnan(local)
        self._has_shown_times |= bool(others.sum() < len(others) / 2)
        if others.all():
            return self._from_text(chunk)
        if others.any():
            local[others], offset[others] = self._from_text(chunk[others])
        return local, offset

    def _move_to_named_date(self, column: pd.Series, local: np.ndarray, offset: np.ndarray) -> None:
        """A service day runs into the next date. A time that is further from DATE_FIELD has a stand-in date."""
        codes, named = _split(column, Faults())
        far = np.fmin.reduce(np.abs(named.dates[:, codes] - local // DAY * DAY)) > DAY
        if far.any():
            local[far] = self._dates(column[far], *_split(column[far], self._faults)) + local[far] % DAY
            offset[far] = np.nan

    def _from_text(self, chunk: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        column = chunk[self.field]
        codes, written = self._split_times(chunk)
        for stand_in, later in (_STAND_INS | (_STAND_INS_BESIDE_A_DATE if self._date_field else {})).items():
            rows = written.dates[0] == stand_in
            written.dates[:, rows] = written.offset[rows] = np.nan  # the offset is made up too
            written.time[rows] = np.nan_to_num(written.time[rows]) + later
        dates, times = self._dates(column, codes, written), written.time[codes]
        undated = np.isnan(written.dates).all(axis=0)[codes] & ~np.isnan(times)
        if undated.any() and self._date_field:
            date_column = chunk[self._date_field][undated]
            dates[undated] = self._dates(date_column, *_split(date_column, self._faults))
        no_date = "has no date. Name the field that holds it in DATE_FIELD."
        report_rows(column, undated & np.isnan(dates), no_date, self._faults)
        # A spreadsheet writes midnight as a date alone, so some such rows are right.
        untimed = ~np.isnan(dates) & np.isnan(times)
        if not self._has_shown_times and untimed.sum() > np.count_nonzero(~np.isnan(times)):
            refuse_rows(column, untimed, "has no time of day. Pick the time, and DATE_FIELD for the date.")
        self._has_shown_times |= not np.isnan(times).all()
        return dates + np.nan_to_num(times), written.offset[codes]

    def _split_times(self, chunk: pd.DataFrame) -> tuple[np.ndarray, Written]:
        column, complaint = chunk[self.field], _NOT_A_TIME
        if self._format not in ("", *COUNTS) and not pd.api.types.is_datetime64_any_dtype(column):
            if self._clock.date_field and "%d" in self._format:
                column = pd.Series(
                    texts(chunk[self._date_field]) + " " + texts(column), column.index, object, column.name
                )
            codes, distinct = _distinct(column)
            written, complaint = by_pattern(distinct, self._format), "does not fit TIME_FORMAT."
        else:
            codes, distinct = _distinct(column)
            written = split(distinct)
            doubts = settle_numbers(distinct, written, self._format, self._period, has_date=bool(self._date_field))
            for doubt, in_doubt in doubts.items():
                report_ambiguous(column, in_doubt[codes], doubt, self._faults)
        report_rows(column, written.unreadable[codes], complaint, self._faults)
        return codes, written

    def _dates(self, column: pd.Series, codes: np.ndarray, written: Written) -> np.ndarray:
        readings, order = written.dates, self._clock.date_order
        if order != "auto":
            dates = readings[self._orders][0]
            unfit = np.isnan(dates) & ~np.isnan(readings).all(axis=0)
            report_rows(column, unfit[codes], f"is not a date with the {order}.", self._faults)
            return dates[codes]
        if is_live(self._faults):
            # A day's margin covers offsets from UTC and hours past 24.
            near = (readings > self._period.first - 3 * DAY) & (readings < self._period.last + DAY)
            readings = np.where(near | ~near.any(axis=0), readings, np.nan)
        else:
            self._narrow_orders(column, codes, readings)
            if _differ(readings[self._orders]).any():
                for chunk in self._table.chunks([str(column.name)], faults=Faults(live=True)):
                    other_codes, other = _split(chunk[column.name], Faults())
                    self._narrow_orders(chunk[column.name], other_codes, other.dates)
            readings = readings[self._orders]
        ambiguous = _differ(readings)
        complaint = "may have the day, the month or the year first. Set DATE_ORDER."
        report_ambiguous(column, ambiguous[codes], complaint, self._faults)
        return np.where(ambiguous, np.nan, np.fmin.reduce(readings))[codes]

    def _narrow_orders(self, column: pd.Series, codes: np.ndarray, readings: np.ndarray) -> None:
        """Keeps the orders that fit every date. No majority decides, since one person's rows could tip it."""
        unfit = np.isnan(readings) & ~np.isnan(readings).all(axis=0)
        fitting = self._orders & ~unfit.any(axis=1)
        if not fitting.any():
            likeliest = np.where(self._orders, unfit[:, codes].sum(axis=1), np.inf).argmin()
            complaint = f"is not a date with the {_ORDERS[likeliest]}, as others are. Set DATE_ORDER."
            refuse_rows(column, unfit[likeliest][codes], complaint)
        self._orders = fitting

    def _from_local(self, column: pd.Series, local: np.ndarray) -> np.ndarray:
        clock = self._clock
        instants = clock.from_local(local, first=clock.repeated_hour != "second")
        skipped = f"is skipped by the clocks of {clock.zone}. Check TIME_ZONE."
        report_rows(column, instants == NO_TIME, skipped, self._faults)
        if clock.repeated_hour != "refuse":
            return instants
        second = clock.from_local(local, first=False)
        twice = instants != second
        if is_live(self._faults):
            first_fits, second_fits = self._period.holds(instants), self._period.holds(second)
            instants, twice = np.where(first_fits, instants, second), twice & first_fits & second_fits
        complaint = f"happens twice in {clock.zone}. Give the times with their UTC offsets, or set REPEATED_HOUR."
        report_ambiguous(column, twice, complaint, self._faults)
        return np.where(twice, NO_TIME, instants)


def _distinct(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = text_codes(column)
    distinct[pd.Index(distinct, dtype=object).isin(_NULLS)] = ""
    return codes, distinct


def _split(column: pd.Series, faults: Faults | None) -> tuple[np.ndarray, Written]:
    codes, distinct = _distinct(column)
    written = split(distinct)
    report_rows(column, written.unreadable[codes], _NOT_A_TIME, faults)
    return codes, written


def _differ(readings: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(readings) > np.fmin.reduce(readings)
