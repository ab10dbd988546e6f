"""Chooses a step that suits how often the feed reports, from noisy counts of the intervals between reports.

A fix stands for one step at most. With a step shorter than the interval, most of a vehicle's time would not be counted.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ..errors import InputError
from ..privacy.batches import Batches
from ..privacy.meter import Meter
from ..privacy.paths import FixBatch, count_intervals, noisy_intervals
from ..reading.records import ENOUGH_TO_JUDGE
from .settings import MINUTE, Settings

_LONGER_STEPS = tuple(minutes * MINUTE for minutes in (1, 2, 3, 5, 10, 15))
_LONGEST_STEPS = (30 * MINUTE, 60 * MINUTE)  # never chosen, but advised
_FIRST_SHARE, _SECOND_SHARE = Fraction(3, 200), Fraction(2, 25)  # of ε
_POSSIBLE, _CERTAIN = 4, 9  # noise scales from which a count of intervals is taken to be real
_ENOUGH = 25  # noise scales in all, without which the intervals are measured again
_ENOUGH_COUNTED = 0.85  # the share of the time between reports that a step must count
_LEAST_COUNTED = 0.7
_SMALLEST_HOUR = 0.002  # of all the time between reports; a quieter hour is lost in the noise anyway
# A step over the default is the user's word on how often the feed reports. It stands unless it is plainly wrong.
_ENOUGH_TO_KEEP_GIVEN, _LEAST_COUNTED_GIVEN = 0.6, 0.55


def choose_step(batches: Batches[FixBatch], meter: Meter, settings: Settings) -> int:
    """The step of `settings`, unless the feed is clearly slower. An unclear first answer costs more of ε."""
    steps = [step for step in _steps(settings, _LONGER_STEPS) if settings.bands.minutes * MINUTE % step == 0]
    steps = [steps[0], *(step for step in steps[1:] if settings.period.first + step < settings.period.last)]
    if len(steps) == 1:
        return steps[0]
    enough = _ENOUGH_TO_KEEP_GIVEN if settings.step > MINUTE else _ENOUGH_COUNTED
    for share in (_FIRST_SHARE, _SECOND_SHARE):
        noisy = noisy_intervals(batches, meter, steps, share * meter.epsilon)
        possible, certain = (
            noisy.values * (noisy.values > float(least * noisy.scale)) for least in (_POSSIBLE, _CERTAIN)
        )
        chosen, otherwise = (_fitting_step(steps, counts, settings.unit, enough) for counts in (certain, possible))
        if chosen == otherwise and certain.sum() > _ENOUGH * noisy.scale:
            break
    return chosen


def undercount(batches: Batches[FixBatch], settings: Settings, asked: int, *, strict: bool) -> str | None:
    """Private: a warning if the true intervals are too long for the step. If `strict`, a large loss is refused.

    `asked` is the step before it was lengthened.
    """
    steps = _steps(settings, _LONGER_STEPS + _LONGEST_STEPS)
    by_hour = count_intervals(batches, int(settings.period.first), steps, by_person=False, hours=24).reshape(24, -1)
    long = np.array(steps) > max(_LONGER_STEPS[-1], settings.step)
    if by_hour[:, long].sum() < by_hour.sum() / 2:  # then they are breaks between journeys
        by_hour[:, long] = 0
    if by_hour.sum() < ENOUGH_TO_JUDGE:
        return None

    def share_counted(counts: np.ndarray) -> float:
        return float(_counted_shares(steps, counts * np.array(steps, float))[0])

    # A feed may be slow only at night. Those hours would be far too low, though the day is nearly right.
    whole, times = by_hour.sum(axis=0), by_hour @ np.array(steps, float)
    judged = by_hour[(by_hour.sum(axis=1) >= ENOUGH_TO_JUDGE) & (times >= _SMALLEST_HOUR * times.sum())]
    slow = [counts for counts in judged if share_counted(counts) < _LEAST_COUNTED <= share_counted(whole)]
    counts = min(slow, key=share_counted, default=whole)
    needed, counted = _fitting_step(steps, counts, "path", _ENOUGH_COUNTED), share_counted(counts)
    if needed == settings.step:
        return None
    finding = (
        f"{'In some hours the' if slow else 'The'} feed reports less often than every {settings.step // 1000} s, so "
        f"only about {counted:.0%} of the vehicles' time would be counted. Set STEP to the feed's reporting interval, "
        f"about {needed // 1000} s"
    )
    if strict and counted < (_LEAST_COUNTED_GIVEN if asked > MINUTE else _LEAST_COUNTED):
        raise InputError(f"{finding}, and TIME_BAND to a multiple of it. Nothing was released or charged.")
    return f"{finding}."


def _steps(settings: Settings, ladder: Sequence[int]) -> list[int]:
    return [settings.step, *(step for step in ladder if step >= 1.5 * settings.step)]


def _fitting_step(steps: list[int], counts: np.ndarray, unit: str, enough: float) -> int:
    """The first step, if it counts `enough`. `counts` are of intervals, or of people for the unit "person"."""
    if not counts.any():
        return steps[0]
    shares = _counted_shares(steps, counts * np.array(steps, float) if unit == "path" else counts)
    return steps[0] if shares[0] >= enough else steps[int(np.argmax(shares >= _ENOUGH_COUNTED))]


def _counted_shares(steps: list[int], times: np.ndarray) -> np.ndarray:
    """For each step, the share of all time that it counts, where `times` is spent in intervals of each length."""
    return np.minimum(np.divide.outer(steps, steps), 1) @ times / times.sum()
