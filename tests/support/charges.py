"""Charges, without the releases that they would pay for."""

from fractions import Fraction

import numpy as np

from transit_privacy.core import Clock, Ledger
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.digest import Fingerprints
from transit_privacy.core.privacy.ledger import Charge, Debit, Windows

MINUTE = 60_000


def day(number):
    return f"2026-03-{number + 1:02}"


def charge(epsilon, start=None, end=None, unit=units.BOARDING, zone=None):
    return Charge("test", unit, Fraction(str(epsilon)), Clock(zone).period(start, end)[1])


def cloaking(layout="", start=None, end=None):
    return Charge("cloak", units.none("cells"), None, Clock().period(start, end)[1], layout=layout)


def stream(feed, step, path, *, epsilon=Fraction(1), minutes=120, carry_over=0, zone=None, rng=None):
    """It spends evenly or, given `rng`, at random. Times are in minutes."""
    period = Clock(zone).period("1970-01-01", np.datetime64(minutes, "m").item())[1]
    each = epsilon / (-(-path // step) + 1 + carry_over)
    debits = tuple(
        Debit(t, t + step * MINUTE, each * (int(rng.integers(1, 9)) if rng else 1))
        for t in range(period.start, period.end, step * MINUTE)
    )
    windows = Windows(feed, step * MINUTE, carry_over, debits=debits)
    return Charge("test", units.path(path * MINUTE, "a path"), epsilon, period, windows)


def record(what, ledger=None):
    return (ledger or Ledger()).record(what, Fingerprints())[0]


def total(what, ledger=None):
    return record(what, ledger).period
