"""Many batches as one charge, and the totals of `totals.py` without reading every batch."""

import hashlib
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from ....period import Period
from ....progress import Progress
from ...local_days import DAY
from ...units import Unit
from .. import totals
from ..charge import Charge, Debit
from ..spans import Interval, Loss, Span, overlapping_sum, peak


class Tally(NamedTuple):
    """`batches` in a row, from entry `first` to entry `last`, that fill the time from `start` to `end`.

    No other set of batches has the same tally: one that joins raises `last`, and one that leaves lowers `batches`.
    """

    first: int
    last: int
    batches: int
    start: int
    end: int
    spent: str


def tally_up(tallies: list[Tally], number: int, batch: Charge, edges: Sequence[float]) -> None:
    """Adds a batch to the last tally, unless a gap or one of the sorted `edges` would then lie within it."""
    start, end = int(batch.period.first), int(batch.period.last)
    if tallies and tallies[-1].end == start and not _within(edges, tallies[-1].start, end):
        first, _, batches, start, _, spent = tallies.pop()
        tallies.append(Tally(first, number, batches + 1, start, end, str(Fraction(spent) + batch.spent)))
    else:
        tallies.append(Tally(number, number, 1, start, end, str(batch.spent)))


@dataclass(frozen=True, kw_only=True)
class Rollup(Charge):
    """Batches that differ in their periods and debits alone, as a charge with one debit. `open` reads them.

    No rollup of other debits has the same `name`.
    """

    tally: Tally
    name: str
    open: Callable[[], dict[int, Charge]] = field(compare=False)

    @classmethod
    def of(cls, like: Charge, tally: Tally, open_batches: Callable[[], dict[int, Charge]]) -> "Rollup":
        period = Period(tally.start, tally.end, zoned=like.period.zoned)
        windows = like.windows and replace(like.windows, debits=(Debit(tally.start, tally.end, Fraction(tally.spent)),))
        declared = like.algorithm, like.unit, like.epsilon, period, windows, like.subject
        return cls(*declared, tally=tally, name=repr(tally), open=open_batches)


def can_roll_up(charge: Charge) -> bool:
    """Whether it has a bound, a period that ends, and debits that lie in order within it."""
    if not (charge.windows and charge.bounded and totals.lies_at_one_time(charge.unit)):
        return False
    step, period = charge.windows.step, charge.period
    starts = (time for start, ticks, _ in charge.windows.runs for time in (start, start + (ticks - 1) * step))
    times = [period.first, *starts, period.last - 1]
    return math.isfinite(times[-1] - times[0]) and times == sorted(times)


def alone(charge: Charge, number: int = 0) -> Charge:
    """A run with windows as a rollup of one, so that the memo spares its debits too.

    It is named by its content, since it may have no number yet, or get another.
    """
    if isinstance(charge, Rollup) or not (charge.windows and can_roll_up(charge)):
        return charge
    windows = charge.windows
    tally = Tally(number, number, 1, int(charge.period.first), int(charge.period.last), str(charge.spent))
    name = _hashed((charge.unit, replace(windows, debits=windows.debits[-1:]), windows.runs))
    return replace(Rollup.of(charge, tally, lambda: {number: charge}), name=name)


def opened(charges: Mapping[int, Charge], which: Callable[[Rollup], bool]) -> dict[int, Charge]:
    """The charges by their numbers, with some rollups opened. A rollup goes by the number of its first batch."""
    found: dict[int, Charge] = {}
    for number, charge in charges.items():
        found |= charge.open() if isinstance(charge, Rollup) and which(charge) else {number: charge}
    return dict(sorted(found.items()))


def earliest(charges: Mapping[int, Charge], count: int) -> dict[int, Charge]:
    """The releases with the lowest numbers. It opens only the rollups that may hold one."""
    found: dict[int, Charge] = {}
    for number, charge in sorted(charges.items()):
        if sum(earlier < number for earlier in found) >= count:
            break
        found |= opened({number: charge}, lambda _: True)
    return dict(sorted(found.items())[:count])


class Memo:
    """Works out totals, and remembers what it learnt by opening rollups.

    A question names all that its answer depends on, so no answer goes stale.
    """

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.known: dict[str, Any] = {}
        self.asked: dict[str, Any] = {}

    def total(self, unit: Unit, charges: Collection[Charge], periods: Sequence[Period]) -> Loss:
        """A sum over a period is that of the batches, once the rollups are cut at its edges."""
        if unit.kind in ("person", "records") and not totals.lies_at_one_time(unit):
            edges = [sorted(t for period in periods for t in totals.seen_from(z, period)) for z in (False, True)]
            charges = [piece for charge in charges for piece in self._cut(charge, edges[charge.period.zoned])]
        return totals.total(unit, charges, periods, self._worst_moment)

    def _cut(self, charge: Charge, edges: Sequence[float]) -> list[Charge]:
        if not (isinstance(charge, Rollup) and charge.tally.batches > 1):
            return [charge]
        rollup, inside = charge, _within(edges, charge.tally.start, charge.tally.end)

        def tallies() -> list[Tally]:
            found: list[Tally] = []
            for number, batch in rollup.open().items():
                tally_up(found, number, batch, inside)
            return found

        def batches_of(piece: Tally) -> dict[int, Charge]:
            return {number: batch for number, batch in rollup.open().items() if piece.first <= number <= piece.last}

        pieces = map(Tally._make, self._answer((rollup.tally, inside), tallies)) if inside else ()
        return [Rollup.of(rollup, piece, partial(batches_of, piece)) for piece in pieces] or [rollup]

    def _worst_moment(self, unit: Unit, charges: Sequence[Charge], allowed: Sequence[Interval]) -> Loss:
        """As `totals.worst_moment`, block of days by block. Spans that hold a whole block only raise its peak."""
        length = DAY * math.ceil(unit.extent / DAY)
        spans: list[Span] = []
        blocks: dict[int, list[Rollup]] = defaultdict(list)
        for charge in (alone(c) if c.period.last - c.period.first > DAY else c for c in charges):
            if isinstance(charge, Rollup) and totals.pays_by_tick(unit, charge):
                before, after = _margins(unit, charge)
                for start in range((charge.tally.start - before) // length * length, charge.tally.end + after, length):
                    blocks[start].append(charge)
            else:
                spans += totals.spans_of(unit, charge)

        def work_out(start: int, pieces: list[Span], intervals: list[Interval]) -> str:
            found = list(pieces)
            for rollup in blocks[start]:
                before, after = _margins(unit, rollup)
                for batch in rollup.open().values():
                    found += totals.spans_of(unit, _between(batch, start - after, start + length + before))
            return str(peak(found, intervals))

        worst = peak(spans, allowed)
        inside = _by_block([(*interval, Fraction(1)) for interval in allowed], blocks, length)
        for start, (throughout, pieces) in sorted(_by_block(spans, blocks, length).items()):
            everywhere, parts = inside[start]
            intervals: list[Interval] = [(start, start + length)] if everywhere else [part[:2] for part in parts]
            if intervals:
                names = sorted(rollup.name for rollup in blocks[start])
                question = (unit.kind, unit.size, unit.step, unit.phase, names, pieces, intervals)
                loss = self._answer(question, partial(work_out, start, pieces, intervals))
                worst = max(worst, throughout + (math.inf if loss == "inf" else Fraction(loss)))
        return worst

    def _answer(self, question: object, work_out: Callable[[], Any]) -> Any:
        key = _hashed(question)
        if key not in self.known:
            self._progress(0)
            self.known[key] = work_out()
        return self.asked.setdefault(key, self.known[key])


def _hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _within(edges: Sequence[float], start: int, end: int) -> Sequence[float]:
    return edges[bisect_right(edges, start) : bisect_left(edges, end)]


def _margins(unit: Unit, charge: Charge) -> tuple[int, int]:
    """A unit that pays for a tick begins less than this before and after the tick does."""
    step, carry_over = (charge.windows.step, charge.windows.carry_over) if charge.windows else (0, 0)
    return unit.extent + carry_over * step, step + unit.step


def _between(charge: Charge, *times: int) -> Charge:
    """With only the debits that start between the two times."""
    if not charge.windows or (times[0] <= charge.period.first and charge.period.last <= times[1]):
        return charge
    first, last = (bisect_left(charge.windows.debits, time, key=lambda debit: debit.start) for time in times)
    return replace(charge, windows=replace(charge.windows, debits=charge.windows.debits[first:last]))


def _by_block(spans: Iterable[Span], starts: Collection[int], length: int) -> dict[int, tuple[Loss, list[Span]]]:
    """For each block of time, the sum of the spans that hold all of it, and the pieces of the others that lie in it.

    Blocks start at multiples of their `length`.
    """
    whole: list[Span] = []
    pieces: dict[float, list[Span]] = defaultdict(list)
    for first, last, loss in spans:
        begin = first if math.isinf(first) else first + -first % length
        end = last if math.isinf(last) else last - last % length
        if begin < end:
            whole.append((begin, end, loss))
        for start, stop in [(first, last)] if begin > end else [(first, begin), (end, last)]:
            if start < stop:
                pieces[start - start % length].append((start, stop, loss))
    throughout = overlapping_sum(whole)
    return {start: (throughout(start, start + 1), sorted(pieces[start])) for start in starts}
