"""A printed total bounds its unit over every overlapping release, and a ceiling binds."""

from fractions import Fraction

import numpy as np
import pytest

from support.charges import MINUTE, charge, cloaking, day, record, stream, total
from transit_privacy.core import BudgetError, Ledger, manage_ledger
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.ledger.spans import NO_BOUND
from transit_privacy.core.wording import at_most

RIDER, TWO = units.PERSON, units.records(2, "two boardings")


def test_only_overlapping_periods_add_up_and_exactly():
    assert total(charge(0.1, "2026-01-01", "2026-02-01")) == Fraction(1, 10)
    assert total(charge(0.5, "2026-02-01", "2026-03-01")) == Fraction(5, 10)
    assert total(charge(0.2, "2026-01-15", "2026-01-16")) == Fraction(3, 10)
    assert total(charge(1)) == Fraction(15, 10)
    assert total(charge(1, "2030-01-01", None)) == 2


def test_populations_stay_apart():
    assert [total(charge(1)), total(charge(1), Ledger(None, "Bikes"))] == [1, 1]
    assert total(charge(1), Ledger(None, " bikes ")) == 2


def test_a_rider_pays_for_every_release_within_the_period_and_is_in_every_period():
    daily = [record(charge(1, day(n), day(n + 1), RIDER)) for n in range(4)]
    assert [(totals.period, totals.all_periods) for totals in daily] == [(1, 1), (1, 2), (1, 3), (1, 4)]
    assert total(charge(1, day(0), day(4), RIDER)) == 5


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        (charge(1), charge(1, unit=RIDER), NO_BOUND),
        (charge(1, unit=TWO), charge(1, unit=RIDER), NO_BOUND),
        (charge(1), stream("a", 1, 30), NO_BOUND),
        (cloaking(), charge(1), NO_BOUND),
        (cloaking(), charge(1, unit=RIDER), NO_BOUND),
        (charge(1, unit=units.none("one boarding")), charge(1), NO_BOUND),
        (charge(1), charge(1, unit=TWO), 3),
        (charge(1, unit=TWO), charge(1), 2),
        (charge(1, unit=RIDER), charge(1), 3),
        (charge(1, unit=RIDER), stream("a", 1, 30), 3),
        (stream("a", 1, 30), charge(1, unit=RIDER), 1 + Fraction(120, 31)),
        (stream("a", 1, 30), charge(1), 1 + Fraction(2, 31)),
        (stream("a", 1, 30), stream("b", 5, 30), 1 + Fraction(35, 31)),
        (stream("a", 1, 30), stream("b", 1, 60), 1 + Fraction(61, 31)),
    ],
)
def test_releases_of_every_kind_count(earlier, later, expected):
    record(earlier)
    assert total(later) == expected


def test_a_path_total_is_the_worst_over_every_instant_that_it_can_begin():
    rng = np.random.default_rng(0)
    for trial in range(20):
        ledger, steps = Ledger(None, str(trial)), rng.integers(1, 7, 3).tolist()
        feeds = [stream(str(n), step, 12, rng=rng, carry_over=n % 2, minutes=60) for n, step in enumerate(steps)]
        printed = [total(feed, ledger) for feed in feeds][-1]
        own, losses = feeds[-1].unit, []
        for begin in range(own.step - own.extent, 60 * MINUTE, own.step):
            touched = [
                debit
                for feed in feeds
                for debit in feed.windows.debits
                if begin < debit.end and debit.start < begin + own.extent + feed.windows.carry_over * feed.windows.step
            ]
            losses.append(sum(debit.epsilon * (2 if debit.start < begin else 1) for debit in touched))
        assert printed == max(losses)


def test_a_fix_that_is_cut_out_of_a_longer_tick_pays_that_tick_twice():
    record(stream("hourly", 60, 0))
    assert total(stream("by the minute", 1, 0)) == 3
    assert total(stream("hourly again", 60, 0)) == 62


def test_a_release_that_only_adjoins_the_period_does_not_count():
    record(charge(1, "1969-12-01", "1970-01-01"))
    assert total(stream("a", 1, 30)) == 1


def test_times_with_and_without_a_zone_overlap():
    total(stream("a", 1, 30))
    assert total(stream("a", 1, 30, zone="Pacific/Honolulu")) == 2
    assert total(charge(1, "2026-03-02T08:00", "2026-03-02T09:00", RIDER)) == 1
    assert total(charge(1, "2026-03-02T08:00", "2026-03-02T09:00", RIDER, zone="Asia/Singapore")) == 2
    assert total(charge(1, "2026-03-04T08:00", "2026-03-04T09:00", RIDER, zone="Asia/Singapore")) == 1


KINDS = {"counts": charge(1), "stream": stream("a", 1, 30), "trips": charge(1, unit=RIDER)}


@pytest.mark.parametrize("first", KINDS)
@pytest.mark.parametrize("second", [*KINDS.values(), cloaking()], ids=[*KINDS, "cloaking"])
def test_a_ceiling_of_one_admits_one_release_of_any_kind(first, second):
    manage_ledger(Ledger(), ceiling=1)
    assert total(KINDS[first]) == 1
    with pytest.raises(BudgetError, match="ceiling of 1"):
        record(second)


def test_a_release_cannot_break_the_total_that_an_earlier_statement_printed():
    manage_ledger(Ledger(), ceiling=2)
    total(charge(1, day(0), day(4), RIDER))
    total(charge(1, day(0), day(1), RIDER))
    with pytest.raises(BudgetError, match="one person to ε = 3"):
        total(charge(1, day(1), day(2), RIDER))
    manage_ledger(Ledger(), ceiling=100)
    with pytest.raises(BudgetError, match="one person would have no bound"):
        total(charge(0.1, day(3), day(4)))


def test_a_short_window_cannot_slip_under_the_ceiling_of_a_long_one():
    manage_ledger(Ledger(), ceiling=1.5)
    record(stream("a", 1, 30))
    with pytest.raises(BudgetError, match="ceiling"):
        record(stream("b", 1, 0, epsilon=Fraction(1, 10)))


def test_a_ceiling_that_names_a_unit_counts_all_kinds_for_it():
    manage_ledger(Ledger(), ceiling=3, ceiling_unit="boarding")
    assert [total(charge(1)), total(charge(1, unit=RIDER))] == [1, NO_BOUND]
    with pytest.raises(BudgetError, match=r"one boarding to ε = 3\.1"):
        total(charge(0.1))
    manage_ledger(Ledger(None, "bikes"), ceiling=3, ceiling_unit="person")
    with pytest.raises(BudgetError, match="no bound"):
        total(charge(1), Ledger(None, "bikes"))


def test_a_printed_loss_is_rounded_up():
    assert [at_most(Fraction(text)) for text in ("1", "0.1", "1.001", "100", "1234", "1/3")] == [
        *("1", "0.1", "1.01", "100", "1,240", "0.334")
    ]
