"""The step in which a count moves when one boarding is added. The noise is sized for it.

It follows from DAYS and ROUNDED_TO alone, so no row changes the noise of another. The counts are only read to refuse
a run in which they plainly move in larger steps than were declared.
"""

import math
from fractions import Fraction

import numpy as np

from ..errors import InputError
from ..report.model import words

FINEST = Fraction(1, 100)  # every step is a multiple of it, and so covers any finer rounding
_ROUNDINGS = (Fraction(1, 10), Fraction(1), Fraction(5), Fraction(10), Fraction(100))
_FALSE_REFUSALS = 1e-6  # for each spacing that is tried
_LEAST_EXCESS = 0.25  # of the values that would not lie on a spacing by chance
_NEARLY_ALL = 0.9
_AS_PLAIN = 0.7  # of the strongest evidence
_FEWEST_TO_TELL = 10  # different values
_SAMPLE = 2000
_MOST_DAYS = 100  # whose steps can be told
_PILE = 20  # stops with one boarding


def step_of(days: int, rounded_to: Fraction) -> Fraction:
    """One boarding adds 1 ÷ days to a mean. Rounding can stretch that to the next multiple of `rounded_to`."""
    return FINEST * math.ceil(rounded_to * math.ceil(1 / (days * rounded_to)) / FINEST)


def refuse_larger_steps(name: str, values: np.ndarray, days: int, rounded_to: Fraction) -> None:
    """`values` are counts as the input has them: of stops, or of the parts that are summed."""
    values, step = np.sort(values[values > 0]), step_of(days, rounded_to)
    spacing = _evident_spacing(values, days, rounded_to)
    if spacing is None and step < 1 and values.size and _share_on(values, 1, 0) >= _NEARLY_ALL:
        spacing = Fraction(1)
    if spacing is not None and spacing >= 1 and days > 1:
        remedy = f"If they are totals, leave DAYS empty. If they are rounded means, set ROUNDED_TO to {words(spacing)}."
    elif spacing in _ROUNDINGS:
        remedy = f"Set ROUNDED_TO to {words(spacing)}."
    elif spacing := spacing or _first_pile(values, step):
        remedy = f"They seem to be means of about {round(1 / spacing)} days. Set DAYS to the days that were counted."
    else:
        return
    raise InputError(
        f"The counts in {name!r} move in steps of {float(spacing):.3g}, so one boarding can change one by more than "
        f"the {words(step)} that the noise would hide. {remedy}"
    )


def likely_days(values: np.ndarray) -> int | None:
    """The days that these are means of, if their steps show it."""
    values = np.sort(values[values > 0])
    spacing = _evident_spacing(values, _MOST_DAYS, FINEST) or _first_pile(values, FINEST)
    return round(1 / spacing) if spacing and spacing < 1 and spacing not in _ROUNDINGS else None


def _evident_spacing(values: np.ndarray, days: int, rounded_to: Fraction) -> Fraction | None:
    """Of the spacings that the noise would not cover, the one on which the values lie most plainly, if any."""
    distinct = np.unique(values)
    if len(distinct) < _FEWEST_TO_TELL:
        return None
    distinct = distinct[:: len(distinct) // _SAMPLE + 1]
    # What was declared would give values like these. The prime spreads the totals evenly over every spacing.
    means = 7919 * np.arange(1, _SAMPLE + 1, dtype=np.int64) / float(days * rounded_to)
    declared = [rounding(means) * float(rounded_to) for rounding in (np.rint, np.floor)]
    evidence = {}
    for spacing in {*_ROUNDINGS, *(Fraction(1, fewer) for fewer in range(1, min(days, _MOST_DAYS)))}:
        if spacing * math.ceil(1 / (days * spacing)) > step_of(days, rounded_to):
            share, *chances = (_share_on(some, spacing, rounded_to / 2) for some in (distinct, *declared))
            chance = max(*chances, 1 / _SAMPLE)
            if share > chance + _LEAST_EXCESS * (1 - chance):
                evidence[spacing] = len(distinct) * _divergence(share, chance)
    # Values on a spacing lie on its fractions too, so the widest of the plainest is the one.
    needed = max(-math.log(_FALSE_REFUSALS), _AS_PLAIN * max(evidence.values(), default=0))
    return max((spacing for spacing, strength in evidence.items() if strength > needed), default=None)


def _share_on(values: np.ndarray, spacing: Fraction | int, tolerance: Fraction | int) -> float:
    off = np.abs(values - np.rint(values / float(spacing)) * float(spacing))
    return float(np.mean(off <= float(tolerance) + 1e-6))


def _divergence(share: float, chance: float) -> float:
    """By Chernoff's bound, n values reach the share by chance with a probability under exp(−n × this)."""
    return sum(seen * math.log(seen / due) for seen, due in ((share, chance), (1 - share, 1 - chance)) if seen)


def _first_pile(values: np.ndarray, step: Fraction) -> Fraction | None:
    """What one boarding adds, if the smallest values pile up at that and at its double, and it is over `step`.

    Sums of rounded means, such as those of a stop's routes, drift off any spacing. The quietest stops still show it.
    """
    if len(values) < _PILE or (first := values[_PILE // 2]) > 1:
        return None
    below, once, between, twice = np.diff(np.searchsorted(values, first * np.array([0, 0.8, 1.2, 1.7, 2.3])))
    piled = once >= _PILE and twice >= _PILE / 4 and below + between <= once / 10
    usual = Fraction(f"{values[below + once // 2]:.4f}") if piled else step
    return usual if usual > step else None
