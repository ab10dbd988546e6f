"""The ledger and the statement, for releases that protect a rider's day or week."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from support.charges import charge, day, record, stream, total
from transit_privacy.core import BudgetError, Clock, InputError, Ledger, manage_ledger
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.ledger.spans import NO_BOUND
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.report.guarantee import guarantee, ledger_facts, privacy_facts, who_is_protected

MARCH, APRIL = ("2026-03-01", "2026-04-01"), ("2026-04-01", "2026-05-01")  # March begins on a Sunday
MADRID = "Europe/Madrid"  # its 29 March has 23 hours


def by(noun, start, end, zone=None, epsilon=1):
    return charge(epsilon, start, end, units.rider_days(f"rider-{noun}", Clock(zone).tz), zone)


@pytest.mark.parametrize("zone", [None, "UTC", "+05:30", "-03:00", MADRID, "America/Santiago", "America/Havana"])
@pytest.mark.parametrize(("name", "frequency"), [("rider-day", "D"), ("rider-week", "W-SUN")])
def test_the_edges_part_instants_as_the_local_calendar_does(zone, name, frequency):
    clock, period = Clock(zone).period("2026-01-01T05:00", "2027-01-01")
    edges = units.rider_days(name, clock.tz).edges(period)
    instants = np.arange(period.start, period.end, 15 * 60_000, dtype=np.int64)
    expected = pd.factorize(pd.to_datetime(clock.to_local(instants), unit="ms").to_period(frequency))[0]
    assert (np.searchsorted(edges, instants, "right") - 1 == expected).all()
    assert len(edges) == expected.max() + 2


def test_an_open_period_is_refused():
    with pytest.raises(InputError, match="rider-week needs START and END"):
        by("week", "2026-03-01", None)


@pytest.mark.parametrize("zone", [None, MADRID])
def test_a_day_pays_only_for_its_own_releases_and_a_regular_for_all(zone):
    daily = [record(by("day", day(n), day(n + 1), zone)) for n in range(25, 30)]
    assert [(t.period, t.regular, t.all_periods) for t in daily] == [(1, 1, n) for n in range(1, 6)]
    month = record(by("day", *MARCH, zone))
    assert (month.period, month.regular, month.all_periods) == (2, 36, 36)
    following = record(by("day", *APRIL, zone))
    assert (following.period, following.regular, following.all_periods) == (1, 30, 66)
    figures = manage_ledger(Ledger()).figures
    assert (figures["total_per_rider_day"], figures["total_per_person"]) == (2, 36)


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        (by("day", *MARCH), by("week", *MARCH), 1 + 7),
        (by("week", *MARCH), by("day", *MARCH), 1 + 2),
        (by("week", *MARCH), by("week", *APRIL), 2),  # one week lies in both months
        (by("day", *MARCH), by("week", *APRIL), 1 + 2),
        (by("day", "2026-03-02T06", "2026-03-02T09"), by("day", "2026-03-02T16", "2026-03-02T19"), 2),
        (by("day", *MARCH, "UTC"), by("day", *MARCH, "+08:00"), 1 + 4),
        (by("day", *MARCH), charge(1, *MARCH, units.PERSON), 1 + 31),
        (by("week", *MARCH), charge(1, *MARCH, units.PERSON), 1 + 6),
        (by("day", *MARCH), charge(1, *MARCH), 1 + 2),
        (by("day", *MARCH), charge(1, *MARCH, units.records(3, "three")), 1 + 6),
        (by("day", "1969-12-01", "1970-02-01"), stream("a", 1, 30), 1 + 4),
        (charge(1, *MARCH, units.PERSON), by("day", *MARCH), 1 + 2),
        (charge(1, unit=units.PERSON), by("day", *MARCH), 1 + 2),
        (charge(1, *MARCH), by("day", *MARCH), NO_BOUND),
        (charge(1, *MARCH), by("day", *APRIL), 1),
        (stream("a", 1, 30), by("day", "1970-01-01", "1970-01-03"), 1 + Fraction(121, 31)),
    ],
)
def test_releases_of_every_kind_count(earlier, later, expected):
    record(earlier)
    assert total(later) == expected


def test_a_total_bounds_what_removing_the_trips_of_any_day_or_week_changes():
    """A rider has a trip each hour. A bounded unit that goes whole costs ε, and one that is changed 2ε."""
    rng = np.random.default_rng(0)
    for trial in range(25):
        ledger, charges = Ledger(None, str(trial)), []
        for first, length in rng.integers(1, 400, (3, 2)):
            start, end = (
                pd.Timestamp("2026-03-15") + pd.Timedelta(hours=3 * (h // 3)) for h in (first, first + 3 + length)
            )
            charges.append(by(rng.choice(["day", "week"]), start, end, rng.choice([MADRID, MADRID, "-06:00"])))
            printed = total(charges[-1], ledger)
        worst = 0
        for first, last in pairwise(charges[-1].unit.edges(charges[-1].period)):
            loss = 0
            for other in charges:
                trips = np.arange(other.period.start, other.period.end, 3_600_000, dtype=np.int64)
                unit = np.searchsorted(other.unit.edges(other.period), trips, "right")
                gone = (first <= trips) & (trips < last)
                loss += sum(1 if gone[unit == one].all() else 2 for one in np.unique(unit[gone]))
            worst = max(worst, loss)
        assert worst <= printed <= 2 * worst


@pytest.mark.parametrize(("unit", "loss"), [("own", 1), ("rider-day", 1), ("rider-week", 7), ("person", 31)])
def test_a_ceiling_holds_for_its_unit(unit, loss):
    manage_ledger(Ledger(), ceiling=loss, ceiling_unit=unit)
    with pytest.raises(BudgetError, match="ceiling"):
        record(by("day", *MARCH, MADRID, epsilon=1.01))
    assert [total(by("day", *month, MADRID)) for month in (MARCH, APRIL)] == [1, 1]
    with pytest.raises(BudgetError, match="ceiling"):
        record(by("day", day(9), day(10), MADRID, epsilon=0.01))


def test_a_ceiling_for_a_day_counts_releases_for_whole_riders():
    manage_ledger(Ledger(), ceiling=3, ceiling_unit="rider-day")
    for month in (MARCH, APRIL):
        record(charge(1, *month, units.PERSON, "Asia/Singapore"))
    record(by("day", *MARCH, "Asia/Singapore"))
    for period in (MARCH, (None, None)):
        with pytest.raises(BudgetError, match=r"one rider's day .* to ε = 3\.2"):
            record(charge(0.1, *period, units.PERSON, "Asia/Singapore"))


def test_the_statement_gives_what_a_regular_loses():
    record(charge(1, *APRIL, units.PERSON))
    receipt = Meter.for_release(by("week", *MARCH, epsilon=0.5), Ledger()).record()
    facts = {fact.key: fact.value for fact in [*privacy_facts("noise", receipt, 1), *ledger_facts(receipt)]}
    assert (facts["epsilon"], facts["epsilon_regular"], facts["ledger_total_regular"]) == (0.5, 3, 3)
    assert (facts["ledger_total"], facts["ledger_total_all_periods"]) == (2.5, 4)
    for sentence in (who_is_protected(receipt), guarantee(receipt)):
        assert "a rider who travels in all 6 weeks loses ε = 3" in sentence
