"""The period of a release, the wider time bands of its summary, and how two periods can be compared."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..checks import Number, whole
from ..errors import InputError
from ..period import Period
from ..publishing.published import PublishedRelease
from ..publishing.schema import Measure
from ..reading.clock import Clock
from ..report.model import words
from ..views.bands import DAY_MINUTES, Bands, days_in, time_bands
from .estimates import ByBand

_MINUTE = 60_000
_DAY = DAY_MINUTES * _MINUTE
_LONG = 7 * _DAY  # in a period of this length, a part of a day hardly matters


@dataclass(frozen=True)
class Timing:
    """`labels` gives each of the release's own bands its number among `bands`."""

    bands: Bands
    labels: np.ndarray

    def columns(self) -> pd.DataFrame:
        columns = self.bands.columns()
        if "band" not in columns:
            pattern = "%Y-%m-%d" if self.bands.whole_days else "%Y-%m-%d %H:%M"
            columns.insert(0, "band", columns["start_time"].dt.strftime(pattern).astype(object))
        return columns


def timing_of(
    release: PublishedRelease, by_band: ByBand | None, time_band: Number | None, by_date: bool, name: str
) -> Timing | None:
    """None where the summary is of the whole period."""
    if time_band is None and not by_date:
        return None
    if by_band is None:
        raise InputError(
            f"{name} has no model by time, so it cannot be summed by TIME_BAND or by date. Leave them empty. "
            "A release has one if it was made with a TIME_BAND and its OUTPUT_MODEL was kept."
        )
    minutes, dated = DAY_MINUTES if time_band is None else whole("TIME_BAND", time_band), release.facts["by_date"]
    if not dated and (by_date or minutes > DAY_MINUTES):
        raise InputError(f"{name} adds its days up into one typical day, so it cannot be summed by date.")
    if not dated and minutes == DAY_MINUTES:
        return None
    clock, period = release.period(release.facts["time_zone"] if by_band.starts.dt.tz else None)
    bands = time_bands(minutes, by_date or (dated and period.last - period.first < _DAY), clock, period)
    starts, ends = (pd.DatetimeIndex(times).as_unit("ms").asi8 for times in (by_band.starts, by_band.ends))
    if bands is None or (bands.of(starts) != bands.of(ends - 1)).any():
        own = release.facts["time_band"]
        raise InputError(f"{name} has time intervals of {own:,} minutes, so TIME_BAND must be a multiple of {own:,}.")
    return Timing(bands, bands.of(starts))


@dataclass(frozen=True)
class Scaling:
    """The earlier figures are multiplied by `factor`. `notes` are public; `doubtful` ones are also warnings."""

    factor: float
    notes: list[str]
    doubtful: bool = False


def scaling(
    later: PublishedRelease, earlier: PublishedRelease, measure: Measure, earlier_measure: Measure, adjust: bool
) -> Scaling:
    """Brings an earlier figure to the length of the later period. A mean per day has the length of one day."""
    own, other = later.period()[1], earlier.period()[1]
    means = measure.days > 1, earlier_measure.days > 1
    lengths = [_DAY if mean else each.last - each.first for mean, each in zip(means, (own, other), strict=True)]
    if all(means):
        return Scaling(1, [])
    if not np.isfinite(lengths).all():
        if any(means):
            raise InputError(
                "One release has means per day. The other has totals and no period, so cannot be compared."
            )
        return Scaling(1, ["A period is not declared, so the two are taken to be of the same length."], doubtful=True)
    if not adjust:
        if any(means):
            raise InputError("One release has means per day and the other has totals, so they need ADJUST_LENGTH.")
        unequal = "The periods differ in length, and that is not allowed for."
        return Scaling(1, [unequal] if lengths[0] != lengths[1] else [])
    same_hours = lengths[0] == lengths[1] and (own.first - other.first) % _DAY == 0
    if not same_hours and any(length % _DAY and length < _LONG for length in lengths):
        raise InputError(
            f"The releases cover different hours of the day ({own}, and {other}), so their difference would not be "
            "a change. Compare whole days, or the same hours."
        )
    factor, days = lengths[0] / lengths[1], [words(length / _DAY) for length in lengths]
    scaled = f"The earlier figures are multiplied by {factor:.3g}, to stand for {days[0]} days in place of {days[1]}."
    return Scaling(factor, ([scaled] if factor != 1 else []) + ([] if any(means) else _weekdays(own, other)))


def _weekdays(own: Period, other: Period) -> list[str]:
    if any(time % _DAY for each in (own, other) for time in (each.first, each.last)):
        return []
    (weekdays, days), (earlier_weekdays, earlier_days) = (
        (types[0], types.sum()) for types in (days_in(each, Clock(), day_types=True) for each in (own, other))
    )
    if weekdays * earlier_days == earlier_weekdays * days:
        return []
    return [
        f"Mondays to Fridays are {weekdays} of the {days} days, and were {earlier_weekdays} of {earlier_days} in the "
        "earlier period. That alone can cause a change."
    ]
