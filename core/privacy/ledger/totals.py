"""How charges add up, in exact fractions."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import accumulate

from ...period import Period
from .charge import Charge, Debit

Span = tuple[float, float, Fraction]


def overlapping_sum(spans: Sequence[Span] | Sequence[Debit]) -> Callable[[float, float], Fraction]:
    """A function that sums the spans that overlap [start, end)."""
    by_start, by_end = (sorted(spans, key=lambda span: span[side]) for side in (0, 1))
    starts, ends = [span[0] for span in by_start], [span[1] for span in by_end]
    begun, ended = (list(accumulate((s[2] for s in order), initial=Fraction(0))) for order in (by_start, by_end))
    return lambda start, end: begun[bisect_left(starts, end)] - ended[bisect_right(ends, start)]


def period_total(charges: Iterable[Charge], period: Period) -> Fraction:
    """The most that `charges` have spent on any one moment of `period`."""
    spans = [(c.period.first, c.period.last, c.epsilon) for c in charges if c.epsilon]
    spent = overlapping_sum(spans)
    moments = {max(start, period.first, -(2**62)) for start, _, _ in spans if start < period.last}
    return max((spent(moment, moment + 1) for moment in moments), default=Fraction(0))


def window_total(charges: Iterable[Charge], period: Period, grid: Charge) -> Fraction:
    """The most that `charges` have spent on any window of the stream `grid` that touches `period`.

    A tick of another length counts in full if it overlaps the window at all.
    """
    assert grid.windows and grid.period.start is not None
    origin, step, length = grid.period.start, grid.windows.step, grid.windows.length
    debits = [debit for charge in charges if charge.windows for debit in charge.windows.debits]
    spent = overlapping_sum(debits)
    # A window's sum rises only where its last tick takes in a new debit.
    ends = {origin + ((max(debit.start, period.first) - origin) // step + 1) * step for debit in debits}
    return max((spent(end - length, end) for end in ends if end - length < period.last), default=Fraction(0))


def total(charges: Sequence[Charge], charge: Charge) -> Fraction:
    """The total that `charges` make in the scope, period and window of `charge`."""
    alike = [other for other in charges if other.scope == charge.scope]
    if charge.scope == "window":
        return window_total(alike, charge.period, charge)
    return period_total(alike, charge.period)


def worst_total(charges: Sequence[Charge], charge: Charge) -> Fraction:
    """As `total`, but a stream also adds to the windows of the feeds that run beside it."""
    if charge.scope != "window":
        return total(charges, charge)
    alike = [other for other in charges if other.scope == "window"]
    grids = {(c.windows.step, c.windows.ticks, c.period.first % c.windows.step): c for c in alike if c.windows}
    return max(window_total(alike, charge.period, grid) for grid in [charge, *grids.values()])
