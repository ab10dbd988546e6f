"""Times that are bare numbers. One that has several readings is settled by TIME_FORMAT, and never by other rows."""

import re

import numpy as np

from ..period import Period
from .timestamps import DAY, Written

COUNTS = ("seconds", "epoch")  # the words that TIME_FORMAT takes in place of a pattern
_SMALL = re.compile(r"\d{1,6}(\.\d+)?")
_MONTH_DAY_HOUR = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])"
_DATE_AND_HOUR = re.compile(rf"\d{{4}}{_MONTH_DAY_HOUR}|\d\d{_MONTH_DAY_HOUR}[0-5]\d")
_LIKE_A_YEAR = 1_990_000_000_000 // DAY * DAY  # in 2033, epoch seconds come to begin as years do
_TIME_OF_DAY = (
    "is a number that could mean several times. Set TIME_FORMAT to %H if it is the hour, to %H%M if 810 is 08:10, "
    "to %H%M%S if 81000 is, or to seconds if it counts seconds after midnight."
)
_EPOCH = (
    "could be a date with an hour, or epoch seconds. Set TIME_FORMAT to %Y%m%d%H if 2026031317 is 17:00 on 13 March, "
    "to %y%m%d%H%M if 2603131700 is, or to epoch."
)


def settle_numbers(
    texts: np.ndarray, written: Written, word: str, period: Period, *, has_date: bool
) -> dict[str, np.ndarray]:
    """Fills in `written` as the `word` in TIME_FORMAT says. Returns the texts that stay in doubt, by complaint."""
    number = np.full(len(texts), np.nan)
    small = [row for row in np.flatnonzero(written.unreadable) if _SMALL.fullmatch(texts[row])]
    number[small] = [float(texts[row]) for row in small]
    if word == "seconds":
        counted = 1000 * number < 2 * DAY
        written.time[counted], written.unreadable[counted] = np.round(1000 * number[counted]), False
    if word:
        return {}
    epoch = written.dates[0] + written.time
    is_in_period = (epoch > period.first - DAY) & (epoch < period.last + DAY) & np.isfinite(period.last - period.first)
    dated = (written.dates[0] >= _LIKE_A_YEAR) & ~is_in_period
    dated[dated] = [bool(_DATE_AND_HOUR.fullmatch(text.removesuffix(".0"))) for text in texts[dated]]
    written.dates[:, dated] = written.time[dated] = np.nan
    # Without a date, a small number has no reading at all. 0 is how many systems write that there is no time.
    return {_TIME_OF_DAY: (number > 0) & has_date, _EPOCH: dated}
