"""Dates and periods as a reader would write them, in English whatever the machine's language."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

import pandas as pd

from ..period import Period

_MONTHS = "January February March April May June July August September October November December"


def day_in_words(day: date) -> str:
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"


def moment_in_words(moment: pd.Timestamp) -> str:
    return f"{day_in_words(moment)}, {_time_of_day(moment)}"


def current_facts(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A statement's JSON with the bounds of its period. In format 1, their only record is the text of the Period."""
    if "period" not in facts or "period_end" in facts:
        return dict(facts)
    before, _, end = facts["period"].partition("until ")
    return {**facts, **Period(start_text=before.partition("from ")[2].strip() or None, end_text=end or None).bounds()}


def stated_period(facts: Mapping[str, Any]) -> Period:
    """The period of a statement's JSON."""
    moments = [pd.Timestamp(facts[key]) if facts[key] else None for key in ("period_start", "period_end")]
    start, end = (moment.value // 1_000_000 if moment else None for moment in moments)
    start_text, end_text = (moment.isoformat(" ") if moment else None for moment in moments)
    return Period(start, end, start_text, end_text, zoned=any(moment and moment.tzinfo for moment in moments))


def period_bounds(period: Period | None) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """The start and the end as they were given, if it has both."""
    if period and period.start_text and period.end_text:
        return pd.Timestamp(period.start_text), pd.Timestamp(period.end_text)
    return None


def period_in_words(period: Period) -> str:
    """Whole days are named with the last one included."""
    bounds = period_bounds(period)
    if not bounds:
        return str(period)
    start, end = bounds
    if start.time() == end.time() == time(0):
        return days_in_words(start, end)
    offset = f" (UTC{start.isoformat()[-6:]})" if start.tzinfo and start.utcoffset() == end.utcoffset() else ""
    until = _time_of_day(end) if end.date() == start.date() else moment_in_words(end)
    return f"{moment_in_words(start)} to {until}{offset}"


def days_in_words(start: pd.Timestamp, end: pd.Timestamp) -> str:
    """From one midnight up to another. The first day leaves out the year, and then the month, of the last."""
    last = end.date() - timedelta(days=1)
    shared = (start.year == last.year) + ((start.year, start.month) == (last.year, last.month))
    first = " ".join(day_in_words(start).split()[: 3 - shared])
    return day_in_words(last) if last == start.date() else f"{first} to {day_in_words(last)}"


def _time_of_day(moment: pd.Timestamp) -> str:
    return moment.strftime("%H:%M:%S" if moment.second else "%H:%M")
