"""Sums and peaks of losses that each hold for a span of time, in exact fractions."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import accumulate
from typing import TypeVar

NO_BOUND = math.inf
Loss = Fraction | float  # a float only for NO_BOUND
Span = tuple[float, float, Loss]
Interval = tuple[float, float]
Time = TypeVar("Time", int, float)


def peak(spans: Sequence[Span], intervals: Sequence[Interval]) -> Loss:
    """The highest sum of the spans that hold one instant of the intervals. A sum rises only where a span starts."""
    inside, at = overlapping_sum([(first, last, Fraction(1)) for first, last in intervals]), overlapping_sum(spans)
    instants = {max(first, -(2**62)) for first in (*(span[0] for span in spans), *(first for first, _ in intervals))}
    return max((at(t, t + 1) for t in instants if inside(t, t + 1)), default=Fraction(0))


def overlapping_sum(spans: Sequence[Span]) -> Callable[[float, float], Loss]:
    """A function that sums the spans that overlap [start, end). It adds integers, which is far quicker."""
    ratios = [None if isinstance(loss, float) else loss.as_integer_ratio() for _, _, loss in spans]
    denominator = math.lcm(*{ratio[1] for ratio in ratios if ratio})
    amounts = [ratio[0] * denominator // ratio[1] if ratio else 0 for ratio in ratios]
    too_much = sum(amounts) + 1
    amounts = [amount if ratio else too_much for amount, ratio in zip(amounts, ratios, strict=True)]
    by_start, by_end = (sorted(zip((span[side] for span in spans), amounts, strict=True)) for side in (0, 1))
    starts, ends = ([time for time, _ in order] for order in (by_start, by_end))
    begun, ended = (list(accumulate((amount for _, amount in order), initial=0)) for order in (by_start, by_end))
    exact = cache(lambda amount: Fraction(amount, denominator))

    def between(start: float, end: float) -> Loss:
        amount = begun[bisect_left(starts, end)] - ended[bisect_right(ends, start)]
        return NO_BOUND if amount >= too_much else exact(amount)

    return between


def merged(intervals: Iterable[tuple[Time, Time]]) -> list[tuple[Time, Time]]:
    """The same instants in the fewest intervals, in order."""
    found: list[tuple[Time, Time]] = []
    for first, last in sorted(intervals):
        if found and first <= found[-1][1]:
            found[-1] = (found[-1][0], max(found[-1][1], last))
        else:
            found.append((first, last))
    return found
