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
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, product

from ...period import Period
from ..units import BOARDING, PERSON, Unit, path
from .charge import Charge
from .spans import NO_BOUND, Interval, Loss, Span, merged, overlapping_sum, peak

ZONE_SLACK = 14 * 3_600_000  # how far a time without a zone can lie from the same time in UTC
_OFFSET_STEP = 15 * 60_000  # every offset from UTC is a multiple of this
WorstMoment = Callable[[Unit, Sequence[Charge], Sequence[Interval]], Loss]
Total = Callable[[Unit, Collection[Charge], Sequence[Period]], Loss]


def worst_moment(unit: Unit, charges: Sequence[Charge], allowed: Sequence[Interval]) -> Loss:
    """The highest loss of a unit that begins at one of the `allowed` instants. All charges are on one clock."""
    return peak([span for charge in charges for span in spans_of(unit, charge)], allowed)


def total(
    unit: Unit, charges: Collection[Charge], periods: Sequence[Period], worst: WorstMoment = worst_moment
) -> Loss:
    """The most that `charges` cost a unit that lies in any one of `periods`."""
    if lies_at_one_time(unit):
        return _at_one_time(unit, charges, periods, worst)
    if unit.kind == "days":
        # To a release with windows, a day is a path of its length. The highest losses of the two kinds are added.
        in_windows = _at_one_time(path(unit.extent, ""), [c for c in charges if c.windows], periods, worst)
        return in_windows + _in_local_days(unit, [c for c in charges if not c.windows], periods)
    whole = _in_full(unit, charges, periods)
    if unit.kind == "records":
        return min(whole, math.ceil(unit.size) * _at_one_time(BOARDING, charges, periods, worst))
    return whole


def highest(charges: Collection[Charge], total_of: Total = total) -> dict[Unit, Loss]:
    """For each unit, the highest total that the statement of one of its releases would print today."""
    periods: dict[Unit, list[Period]] = defaultdict(list)
    for charge in charges:
        if charge.bounded:
            periods[charge.unit].append(charge.period)
            if charge.unit.kind == "days":  # its statement gives a regular rider's total too
                periods[PERSON].append(charge.period)
    return {unit: total_of(unit, charges, own) for unit, own in periods.items()}


def lies_at_one_time(unit: Unit) -> bool:
    return unit.kind == "path" or unit == BOARDING


def whole_loss(unit: Unit, charge: Charge) -> Loss:
    """What one release costs a unit that can be anywhere in its period."""
    own, epsilon = charge.unit, charge.epsilon
    if epsilon is None or own.kind == "none" or (own.kind == "records" and unit.kind != "records"):
        return NO_BOUND
    if unit.kind == "records" and charge.live:  # by its debits, so a feed costs the same however it is cut into batches
        return charge.spent * (math.ceil(unit.size / own.size) if own.kind == "records" else 2)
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


def _in_full(unit: Unit, charges: Collection[Charge], periods: Sequence[Period]) -> Loss:
    """A unit that can be in many places and times pays for every release that overlaps its period."""
    sums = {
        zoned: overlapping_sum([(*seen_from(zoned, charge.period), whole_loss(unit, charge)) for charge in charges])
        for zoned in {period.zoned for period in periods}
    }
    return max((sums[period.zoned](period.first, period.last) for period in periods), default=Fraction(0))


def _in_local_days(unit: Unit, charges: Collection[Charge], periods: Sequence[Period]) -> Loss:
    """The highest loss of a day, or week, that the periods touch. It counts whole, also where it juts out of them."""
    zoned = unit.zone is not None
    spans = [(*seen_from(zoned, part), loss) for charge in charges for part, loss in _parts(unit, charge)]
    finite = [time for span in spans for time in span[:2] if math.isfinite(time)] or [0]
    days: set[Interval] = set()
    for first, last in (seen_from(zoned, period) for period in periods):
        # Nothing changes beyond the first and the last edge of a release, so an open period ends there.
        start = min(*finite, last) - unit.extent if math.isinf(first) else first
        end = max(*finite, first) + unit.extent if math.isinf(last) else last
        days.update(pairwise(unit.edges(Period(int(start), int(end)))))
    within = overlapping_sum(spans)
    return max(within(*day) for day in days)


def _parts(unit: Unit, charge: Charge) -> list[tuple[Period, Loss]]:
    """What a day or week loses to each part of a release that it overlaps. A release by days has a part for each."""
    own, period = charge.unit, charge.period
    if own.kind != "days" or charge.epsilon is None:
        return [(period, whole_loss(unit, charge))]
    held_whole = own.zone == unit.zone and own.size <= unit.size
    edges = [period.start, *own.edges(period)[1:-1], period.end]
    return [(Period(*part, zoned=period.zoned), charge.epsilon * (1 if held_whole else 2)) for part in pairwise(edges)]


def _at_one_time(unit: Unit, charges: Collection[Charge], periods: Sequence[Period], worst: WorstMoment) -> Loss:
    """The highest loss over all instants at which the unit can begin.

    Times with a zone and times without one cannot be lined up, so the highest losses of the two are added.
    """
    losses: dict[bool, Loss] = defaultdict(Fraction)
    for zoned, clock in product({period.zoned for period in periods}, {charge.period.zoned for charge in charges}):
        placed = unit
        if clock != zoned and unit.kind == "path":
            step = math.gcd(unit.step, _OFFSET_STEP)  # where its ticks can begin on the other clock
            placed = replace(unit, size=Fraction(unit.extent - step), step=step)
        seen = [seen_from(clock, period) for period in periods if period.zoned == zoned]
        touches = overlapping_sum([(*interval, Fraction(1)) for interval in seen])
        on_clock = [charge for charge in charges if charge.period.zoned == clock]
        paid = [c for c in on_clock if pays_by_tick(unit, c) or touches(c.period.first, c.period.last)]
        allowed = merged(_beginnings(placed, first - placed.extent, last) for first, last in seen)
        losses[zoned] += worst(placed, paid, allowed)
    return max(losses.values(), default=Fraction(0))


def pays_by_tick(unit: Unit, charge: Charge) -> bool:
    """Otherwise a unit at one time pays the whole loss. Ticks that hide single records do not bound a path."""
    return charge.windows is not None and not (charge.unit.kind == "records" and unit.kind == "path")


def spans_of(unit: Unit, charge: Charge) -> Iterator[Span]:
    """Each part of a charge, with the span of beginnings for which the unit pays it."""
    windows = charge.windows
    if windows is None or not pays_by_tick(unit, charge):
        yield *_beginnings(unit, charge.period.first - unit.extent, charge.period.last), whole_loss(unit, charge)
        return
    lead, swap = unit.extent + windows.carry_over * windows.step, unit.kind != charge.unit.kind
    for start, end, epsilon in windows.debits:
        yield *_beginnings(unit, start - lead, end), 2 * epsilon if swap else epsilon
        if unit.kind == "path" and (cut := _beginnings(unit, start - windows.mid_tick, end))[0] < cut[1]:
            yield *cut, epsilon


def _beginnings(unit: Unit, after: float, before: float) -> Interval:
    """A unit begins only where one of its own ticks does."""
    first, last = (t if math.isinf(t) else t + (unit.phase - t) % unit.step for t in (after + 1, before))
    return first, last


def seen_from(zoned: bool, period: Period) -> Interval:
    slack = ZONE_SLACK * (period.zoned != zoned)
    return period.first - slack, period.last + slack
