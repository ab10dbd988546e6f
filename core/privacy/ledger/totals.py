"""An upper bound on what one unit loses to releases of every kind, in exact fractions.

| It protects | k records lose           | a path loses            | a day or week loses      | a person loses |
|-------------|--------------------------|-------------------------|--------------------------|----------------|
| m records   | ε × ⌈k ÷ m⌉              | no bound                | no bound                 | no bound       |
| a path      | twice the debits of each | the debits it touches   | as a path of that length | all debits     |
| days, weeks | 2ε for each one touched  | 2ε for each one touched | ε for each one it holds  | ε for each one |
|             |                          |                         | whole, else 2ε           |                |
| a person    | 2ε                       | 2ε                      | 2ε                       | ε              |
| nothing     | no bound                 | no bound                | no bound                 | no bound       |

The factor 2 is there because taking out a part of what a release protects as a whole is a swap: one unit goes, and
a smaller one comes. For the same reason, a path that begins inside a tick of another feed pays that tick twice.
Where a release allows for such paths itself, every path pays its first tick twice.

A rollup costs exactly what its releases do. It is opened only for a question that the memo cannot answer.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise

from ...period import Period
from ..local_days import DAY
from ..units import BOARDING, PERSON, Unit, path
from .charge import Charge, Debit, Windows
from .rollup import Memo, Release, Rollup, expanded
from .spans import NO_BOUND, Interval, Loss, Span, by_block, merged, overlapping_sum, peak

ZONE_SLACK = 14 * 3_600_000  # how far a time without a zone can lie from the same time in UTC
_ZONE_GRAIN = 15 * 60_000  # every offset from UTC is a multiple of this


def total(unit: Unit, releases: Collection[Release], periods: Sequence[Period], memo: Memo | None = None) -> Loss:
    """The most that `releases` cost a unit that lies in any one of `periods`."""
    memo = memo or Memo()
    if lies_at_one_time(unit):
        return _at_one_time(unit, releases, periods, memo)
    if unit.kind == "days":
        return _in_local_days(unit, releases, periods, memo)
    whole = _in_full(unit, releases, periods, memo)
    if unit.kind == "records":
        return min(whole, math.ceil(unit.size) * _at_one_time(BOARDING, releases, periods, memo))
    return whole


def highest(releases: Collection[Release], memo: Memo | None = None) -> dict[Unit, Loss]:
    """For each unit, the highest total that the statement of one of its releases would print today."""
    periods: dict[Unit, list[Period]] = defaultdict(list)
    for release in releases:
        if release.bounded:
            periods[release.unit] += release.periods if isinstance(release, Rollup) else [release.period]
            if release.unit.kind == "days":  # its statement gives a regular rider's total too
                periods[PERSON].append(release.period)
    return {unit: total(unit, releases, own, memo) for unit, own in periods.items()}


def lies_at_one_time(unit: Unit) -> bool:
    return unit.kind == "path" or unit == BOARDING


def whole_loss(unit: Unit, charge: Release) -> Loss:
    """What one release costs a unit that can be anywhere in its period."""
    if isinstance(charge, Rollup):  # either all of its releases reach the minimum below, or none does
        return charge.count * whole_loss(unit, charge.mean)
    own, epsilon = charge.unit, charge.epsilon
    if epsilon is None or own.kind == "none" or (own.kind == "records" and unit.kind != "records"):
        return NO_BOUND
    if own.kind == "records":
        return epsilon * math.ceil(unit.size / own.size)
    if own.kind == "days":
        if unit.kind == "person":
            return epsilon * charge.units_of_a_regular
        touched = math.ceil(unit.size) if unit.kind == "records" else own.most_touched_by(unit.extent)
        return 2 * epsilon * min(touched, charge.units_of_a_regular)
    if charge.windows is None:
        return epsilon if unit.kind == "person" else 2 * epsilon
    return 2 * min(charge.spent, math.ceil(unit.size) * epsilon) if unit.kind == "records" else charge.spent


def overlap(one: Period, other: Period) -> bool:
    slack = ZONE_SLACK * (one.zoned != other.zoned)
    return one.first - slack < other.last and other.first - slack < one.last


def overlapping(releases: Mapping[int, Release], period: Period) -> dict[int, Release]:
    """The releases that overlap the period. A rollup is opened if that may hold for only some of its own."""
    opened = expanded(releases, lambda rollup: _straddles(rollup, _seen_from(rollup.period.zoned, period)))
    return {number: release for number, release in opened.items() if overlap(release.period, period)}


def _straddles(rollup: Rollup, interval: Interval) -> bool:
    first, last = rollup.times[0][0], rollup.times[-1][1]
    return rollup.count > 1 and (first < interval[0] < last or first < interval[1] < last)


def _in_full(unit: Unit, releases: Collection[Release], periods: Sequence[Period], memo: Memo) -> Loss:
    """A unit that can be in many places and times pays for every release that overlaps its period."""
    losses: list[tuple[Period, Loss]] = []
    rollups: list[tuple[Rollup, Loss]] = []
    for release in releases:
        loss = whole_loss(unit, release)
        if isinstance(release, Rollup) and loss == NO_BOUND:
            losses += [(period, loss) for period in release.periods]
            continue
        losses.append((release.period, loss))
        if isinstance(release, Rollup):
            rollups.append((release, loss))
    sums = {
        zoned: overlapping_sum([(*_seen_from(zoned, period), loss) for period, loss in losses])
        for zoned in {period.zoned for period in periods}
    }

    def opened(rollup: Rollup, period: Period) -> Loss:
        return _in_full(unit, rollup.open().values(), [period], memo)

    def within(period: Period) -> Loss:
        """The sum has all of each rollup that overlaps. Of a rollup at an edge, only a part counts."""
        loss, seen = sums[period.zoned](period.first, period.last), [_seen_from(z, period) for z in (False, True)]
        for rollup, whole in rollups:
            if _straddles(rollup, interval := seen[rollup.period.zoned]):
                loss += (
                    memo.answer((unit.kind, unit.size, rollup.name, interval), partial(opened, rollup, period)) - whole
                )
        return loss

    return max(map(within, set(periods)), default=Fraction(0))


def _in_local_days(unit: Unit, releases: Collection[Release], periods: Sequence[Period], memo: Memo) -> Loss:
    """The highest loss of a day, or week, that the periods touch. It counts whole, also where it juts out of them.

    To a release with windows it is a path of its length. The highest losses of the two kinds are added.
    """
    plain = [release for release in releases if isinstance(release, Charge) and not release.windows]
    windowed = [release for release in releases if not isinstance(release, Charge) or release.windows]
    zoned = unit.zone is not None
    spans = [(*_seen_from(zoned, part), loss) for charge in plain for part, loss in _parts(unit, charge)]
    finite = [time for span in spans for time in span[:2] if math.isfinite(time)] or [0]
    days: set[Interval] = set()
    for first, last in (_seen_from(zoned, period) for period in periods):
        # Nothing changes beyond the first and the last edge of a release, so an open period ends there.
        start = min(*finite, last) - unit.extent if math.isinf(first) else first
        end = max(*finite, first) + unit.extent if math.isinf(last) else last
        days.update(pairwise(unit.edges(Period(int(start), int(end)))))
    within = overlapping_sum(spans)
    return max(within(*day) for day in days) + _at_one_time(path(unit.extent, ""), windowed, periods, memo)


def _parts(unit: Unit, charge: Charge) -> list[tuple[Period, Loss]]:
    """What a day or week loses to each part of a release that it overlaps. A release by days has a part for each."""
    own, period = charge.unit, charge.period
    if own.kind != "days" or charge.epsilon is None:
        return [(period, whole_loss(unit, charge))]
    held_whole = own.zone == unit.zone and own.size <= unit.size
    edges = [period.start, *own.edges(period)[1:-1], period.end]
    return [(Period(*part, zoned=period.zoned), charge.epsilon * (1 if held_whole else 2)) for part in pairwise(edges)]


def _at_one_time(unit: Unit, charges: Collection[Release], periods: Sequence[Period], memo: Memo) -> Loss:
    """The highest loss over all instants at which the unit can begin.

    Times with a zone and times without one cannot be lined up, so the highest losses of the two are added.
    """
    worst: Loss = Fraction(0)
    for zoned in {period.zoned for period in periods}:
        loss: Loss = Fraction(0)
        for clock in {charge.period.zoned for charge in charges}:
            seen = [_seen_from(clock, period) for period in periods if period.zoned == zoned]
            placed = unit
            if clock != zoned and unit.kind == "path":
                step = math.gcd(unit.step, _ZONE_GRAIN)  # where its ticks can begin on the other clock
                placed = replace(unit, size=Fraction(unit.extent - step), step=step)
            loss += _on_one_clock(placed, [charge for charge in charges if charge.period.zoned == clock], seen, memo)
        worst = max(worst, loss)
    return worst


def _on_one_clock(unit: Unit, releases: Sequence[Release], intervals: Sequence[Interval], memo: Memo) -> Loss:
    """Each part of a charge becomes the span of beginnings for which the unit pays it."""
    touches = overlapping_sum([(*interval, Fraction(1)) for interval in intervals])
    spans: list[Span] = []
    rollups: list[tuple[Rollup, Windows]] = []
    for release in releases:
        charge = release.like if isinstance(release, Rollup) else release
        if charge.windows is None or (charge.unit.kind == "records" and unit.kind == "path"):
            for period in release.periods if isinstance(release, Rollup) else [release.period]:
                if touches(period.first, period.last):
                    spans.append(
                        (*_beginnings(unit, period.first - unit.extent, period.last), whole_loss(unit, charge))
                    )
        elif isinstance(release, Rollup):
            rollups.append((release, charge.windows))
        else:
            spans += _debit_spans(unit, charge.unit, charge.windows, charge.windows.debits)
    allowed = merged(_beginnings(unit, first - unit.extent, last) for first, last in intervals)
    return max([peak(spans, allowed), *_peaks_with_rollups(unit, rollups, spans, allowed, memo)])


def _peaks_with_rollups(
    unit: Unit,
    rollups: Sequence[tuple[Rollup, Windows]],
    spans: Sequence[Span],
    allowed: Sequence[Interval],
    memo: Memo,
) -> Iterator[Loss]:
    """The peak of each block of days that a rollup bears on. Spans that hold a whole block only raise its peak."""
    length = DAY * math.ceil(unit.extent / DAY)
    blocks: dict[int, list[Rollup]] = defaultdict(list)
    for rollup, windows in rollups:
        first, last = rollup.times[0][0] - _lead(unit, windows), rollup.times[-1][1] + windows.step + unit.step
        for start in range(first - first % length, last, length):
            blocks[start].append(rollup)

    def work_out(start: int, pieces: list[Span], intervals: list[Interval]) -> Loss:
        found = list(pieces)
        for charge in (charge for rollup in blocks[start] for charge in rollup.open().values()):
            if windows := charge.windows:
                times = (start - windows.step - unit.step, start + length + _lead(unit, windows))
                first, last = (bisect_left(windows.debits, time, key=lambda debit: debit.start) for time in times)
                found += _debit_spans(unit, charge.unit, windows, windows.debits[first:last])
        return peak(found, intervals)

    inside = by_block([(*interval, Fraction(1)) for interval in allowed], blocks, length)
    for start, (throughout, pieces) in sorted(by_block(spans, blocks, length).items()):
        everywhere, parts = inside[start]
        intervals: list[Interval] = [(start, start + length)] if everywhere else [part[:2] for part in parts]
        if intervals:
            names = sorted(rollup.name for rollup in blocks[start])
            question = (unit.kind, unit.size, unit.step, unit.phase, names, pieces, intervals)
            yield throughout + memo.answer(question, partial(work_out, start, pieces, intervals))


def _debit_spans(unit: Unit, own: Unit, windows: Windows, debits: Iterable[Debit]) -> Iterator[Span]:
    """What the unit pays for debits of a release that protects `own`."""
    lead, swap = _lead(unit, windows), unit.kind != own.kind
    for start, end, epsilon in debits:
        yield *_beginnings(unit, start - lead, end), 2 * epsilon if swap else epsilon
        if unit.kind == "path" and (cut := _beginnings(unit, start - windows.mid_tick, end))[0] < cut[1]:
            yield *cut, epsilon


def _lead(unit: Unit, windows: Windows) -> int:
    """A unit that begins less than this before a tick pays for it."""
    return unit.extent + windows.reach * windows.step


def _beginnings(unit: Unit, after: float, before: float) -> Interval:
    """A unit begins only where one of its own ticks does."""
    first, last = (t if math.isinf(t) else t + (unit.phase - t) % unit.step for t in (after + 1, before))
    return first, last


def _seen_from(zoned: bool, period: Period) -> Interval:
    slack = ZONE_SLACK * (period.zoned != zoned)
    return period.first - slack, period.last + slack
