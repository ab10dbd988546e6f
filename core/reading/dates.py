"""Finds the field that dates the rows of a table, so that a release covers its period and no more."""

import re

import numpy as np

from ..errors import InputError
from ..period import Period
from .clock import Clock
from .table import Table, fold
from .timestamps import DAY

_STANDARD_TIMES = ("event_timestamp", "actual_departure_time", "actual_arrival_time")
_DATED = re.compile(
    r"(?!.*(creat|edit|updat|modif|load|export|birth|expir|issu|valid))(.*_)?(timestamp|date|date_?time)"
)
_TRIP_START = re.compile(
    r"(.*_)?(start(ed)?|pick_?up|tap(_on|_in)?|check_?in|boarding|entry|origin|departure|transaction)"
    r"_?(at|time|date_?time|timestamp)"
)


def date_field(table: Table, clock: Clock, period: Period, *, trips: bool = False) -> str | None:
    """By the names of the fields alone. None where no period is set, or the rows carry no date.

    Rows that are `trips` are dated by their start.
    """
    bounds = np.array([instant for instant in (period.start, period.end) if instant is not None], np.int64)
    if not bounds.size:
        return None
    whole_days = not (clock.to_local(bounds) % DAY).any()
    if standard := (table.find("service_date") if whole_days and not trips else None) or table.find(*_STANDARD_TIMES):
        return standard
    starts, dates = ([name for name in table.columns if form.fullmatch(fold(name))] for form in (_TRIP_START, _DATED))
    found = starts if trips and starts else dates
    if len(found) > 1:
        raise InputError(f"Set TIME_FIELD: the rows may be dated by {' or '.join(map(repr, found))}.")
    if found and not whole_days and fold(found[0]).endswith("date"):
        raise InputError(f"START and END cut a day, but {found[0]!r} seems to hold whole days. Set TIME_FIELD.")
    return found[0] if found else table.find("time")
