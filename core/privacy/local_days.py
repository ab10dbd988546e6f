"""Where local days and weeks begin. The bound on a rider's day and the ledger both take it from here."""

from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

DAY = 86_400_000
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


@lru_cache(maxsize=1024)
def midnights(zone: str | None, days: int, first: int, last: int) -> tuple[int, ...]:
    """The edges of the days, or with `days` = 7 of the weeks from Monday, that [first, last) touches.

    `zone` is a time zone as `str` writes it. With None, times are as they were written.
    """
    tz = _time_zone(zone or "UTC")
    # The first day of the calendar was a Monday.
    begin, end = (((_EPOCH + timedelta(milliseconds=t)).astimezone(tz).toordinal() - 1) for t in (first, last - 1))
    dates = (date.fromordinal(days * number + 1) for number in range(begin // days, end // days + 2))
    return tuple(sorted({(datetime.combine(day, time(), tz) - _EPOCH) // timedelta(milliseconds=1) for day in dates}))


def _time_zone(name: str) -> tzinfo | None:
    if name == "UTC":
        return timezone.utc
    return datetime.strptime(name, "UTC%z").tzinfo if name.startswith(("UTC+", "UTC-")) else ZoneInfo(name)
