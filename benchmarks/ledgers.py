"""The ledger of live feeds that have published one batch a minute."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from transit_privacy.core import Ledger
from transit_privacy.core.period import Period
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.digest import Fingerprints
from transit_privacy.core.privacy.ledger import Charge, Debit, Windows, store

from .measure import timed

_MINUTE, _DAY = 60_000, 1440
_START = np.datetime64("2026-03-02T05:00", "ms")


def write_ledger(path: Path, entries: int, *, busy: bool = False) -> Path:
    """One feed that spends evenly or, if `busy`, two that spend unevenly, with trips and traffic for each day.

    The last entries are left for the next run to add to the summary: as many as there can be.
    """
    source, waiting = charges(busy), min(entries, store.SMALL - 1)
    for count in (entries - waiting, waiting):
        with Ledger(path).account() as account:
            for charge in itertools.islice(source, count):
                account.add(charge, None, ())
    return path


def charges(busy: bool, first: int = 0) -> Iterator[Charge]:
    rng = np.random.default_rng(5)
    for minute in itertools.count(first):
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


def beside_traffic(path: Path, days: int) -> str:
    """Records road traffic over all `days` of a feed, in steps of a minute, and then the feed's next batch."""
    ledger, held, hold = Ledger(write_ledger(path, days * _DAY)), [0.0], store.transaction

    @contextmanager
    def timed_hold(*given: Any, **more: Any) -> Iterator[store.Store]:
        start = time.process_time()
        try:
            with hold(*given, **more) as opened:
                yield opened
        finally:
            held.append(time.process_time() - start)

    def release(charge: Charge) -> None:
        ledger.check(charge)
        ledger.record(charge, Fingerprints())

    long, batch = traffic(minutes(0, (days + 1) * _DAY), _MINUTE), next(charges(False, days * _DAY))
    with patch(f"{Ledger.__module__}.transaction", timed_hold):
        whole, _ = timed(lambda: release(long))
    seconds, _ = timed(lambda: release(batch))
    return (
        f"Road traffic over {days} days of a live feed is recorded in {whole:.1f} s, and holds the ledger for "
        f"{max(held):.1f} s at a time. A batch within its period is then recorded in {seconds:.2f} s."
    )


def traffic(period: Period, step: int = 15 * _MINUTE) -> Charge:
    unit = units.path(30 * _MINUTE, "one person's path during any 30 minutes")
    each = Fraction(1, 30 * _MINUTE // step + 2)
    debits = tuple(Debit(start, start + step, each) for start in range(period.start, period.end, step))
    return Charge("privatizetraffic", unit, Fraction(1), period, Windows("traffic", step, debits=debits, mid_tick=True))


def minutes(first: int, last: int) -> Period:
    edges = _START + _MINUTE * np.array([first, last], np.int64)
    return Period(*edges.astype(np.int64).tolist(), *np.datetime_as_string(edges, "s").tolist())
