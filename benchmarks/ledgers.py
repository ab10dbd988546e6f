"""The ledger of live feeds that have published one batch a minute."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from transit_privacy.core import Ledger
from transit_privacy.core.period import Period
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.ledger import Charge, Debit, Windows
from transit_privacy.core.privacy.ledger.store import SMALL

_MINUTE, _DAY = 60_000, 1440
_START = np.datetime64("2026-03-02T05:00", "ms")


def write_ledger(path: Path, entries: int, *, busy: bool = False) -> Path:
    """One feed that spends evenly or, if `busy`, two that spend unevenly, with trips and traffic for each day.

    The last entries are left for the next run to add to the summary: as many as there can be.
    """
    source, waiting = charges(busy), min(entries, SMALL - 1)
    for count in (entries - waiting, waiting):
        with Ledger(path).account() as account:
            for charge in itertools.islice(source, count):
                account.add(charge, None, ())
    return path


def charges(busy: bool) -> Iterator[Charge]:
    rng = np.random.default_rng(5)
    for minute in itertools.count():
        period = minutes(minute, minute + 1)
        for window in (30, 60) if busy else (30,):
            unit = units.path(window * _MINUTE, f"one person's path during any {window} minutes")
            spent = Fraction(int(rng.integers(1, 1001)) if busy else 1000, 1000 * (window + 1))
            windows = Windows(f"live {window}", _MINUTE, live=True, debits=(Debit(period.start, period.end, spent),))
            yield Charge("replaytrajectorystream", unit, Fraction(1), period, windows)
        if busy and (minute + 1) % _DAY == 0:
            day = minutes(minute + 1 - _DAY, minute + 1)
            yield Charge("privatizetrips", units.PERSON, Fraction(1), day)
            yield traffic(day)


def traffic(period: Period) -> Charge:
    step, unit = 15 * _MINUTE, units.path(30 * _MINUTE, "one person's path during any 30 minutes")
    debits = tuple(Debit(start, start + step, Fraction(1, 4)) for start in range(period.start, period.end, step))
    return Charge("privatizetraffic", unit, Fraction(1), period, Windows("traffic", step, debits=debits, mid_tick=True))


def minutes(first: int, last: int) -> Period:
    edges = _START + _MINUTE * np.array([first, last], np.int64)
    return Period(*edges.astype(np.int64).tolist(), *np.datetime_as_string(edges, "s").tolist())
