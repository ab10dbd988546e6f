"""Content serves warnings and refusals. What a statement prints follows from what was declared."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from support.charges import cloaking, day, record
from support.tables import stops_with
from support.taps import release, town
from transit_privacy.core import BudgetError, Clock, Ledger, manage_ledger, privatize_stop_counts
from transit_privacy.core.privacy.ledger import Published, admission

COUNTS = np.arange(30) ** 2 + 100
STOPS = stops_with(n=COUNTS, m=np.arange(30) % 7 + 100)
UNPUBLISHED = {"earlier_unpublished": True}


def run(table=STOPS, field="n", ledger=None, **options):
    return privatize_stop_counts(table, field, ledger=ledger or Ledger(), **options)


def statuses():
    return manage_ledger(Ledger()).output.query("kind == 'release'")["status"].tolist()


def test_the_same_data_is_known_again_under_any_name(tmp_path):
    copy = tmp_path / "other.csv"
    STOPS.sample(frac=1).rename(columns={"n": "riders"}).to_csv(copy, index=False)
    assert run(epsilon=2).private.warnings == run(field="m", epsilon=4).private.warnings == []
    assert "released before" in run(copy, "riders", Ledger(None, "another population"), epsilon=3).private.warnings[0]
    with pytest.raises(BudgetError, match=r"total ε of 5\.5.*never published"):
        run(epsilon=0.5)
    assert run(ledger=Ledger(**UNPUBLISHED)).statement.to_dict()["ledger_total"] == 5
    assert statuses() == ["never published", "counted", "counted", "counted"]


def test_the_same_numbers_at_other_stops_are_no_rerun():
    run()
    assert run(STOPS.assign(n=COUNTS[::-1])).private.warnings == []


def test_another_table_of_the_same_taps_is_no_rerun():
    taps, stops = town(riders=300, stops=5)
    options = {"time_field": "time", "ledger": Ledger()}
    warned = [
        any("released before" in line for line in release(taps, stops, **options, **more).private.warnings)
        for more in ({}, {"time_band": 360}, {"time_band": 360})
    ]
    assert warned == [False, False, True]


@pytest.mark.parametrize("period", [{}, {"start": day(0), "end": day(1)}])
def test_withdrawing_trials_gives_the_same_total_on_neighbouring_counts(tmp_path, period):
    totals = []
    for more in (0, 1):
        path = tmp_path / f"{more}.sqlite"
        run(ledger=Ledger(path), **period)
        neighbour = STOPS.assign(n=COUNTS + more * (np.arange(30) == 3))
        facts = run(neighbour, ledger=Ledger(path, **UNPUBLISHED), **period).statement.to_dict()
        totals.append((facts["ledger_total"], facts["ledger_total_all_periods"]))
    assert totals == [(1, 1), (1, 1)]


def test_withdrawing_trials_leaves_other_places_periods_and_months_alone(monkeypatch):
    run(STOPS.iloc[::2])
    run(start=day(0), end=day(1))
    run()

    class NextMonth(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=30)

    monkeypatch.setattr(admission, "datetime", NextMonth)
    assert "none was marked" in run(ledger=Ledger(**UNPUBLISHED)).private.warnings[-1]
    assert statuses() == ["counted"] * 4


def test_the_same_counts_do_not_pass_a_ceiling_under_another_period():
    manage_ledger(Ledger(), ceiling=1)
    run(start=day(0), end=day(1))
    with pytest.raises(BudgetError, match="same data was released for another period") as refusal:
        run(start=day(1), end=day(2))
    assert "START" not in str(refusal.value)
    facts = run(STOPS.assign(n=COUNTS + 9), start=day(1), end=day(2)).statement.to_dict()
    assert (facts["ledger_total"], facts["ledger_total_all_periods"]) == (1, 2)


def test_another_layout_is_refused_for_an_overlapping_period():
    record(cloaking("30", day(0), day(2)))
    record(cloaking("30", day(1), day(3)))
    record(cloaking("60", day(3), day(4)))
    with pytest.raises(BudgetError, match="ledger runs 1, 2"):
        record(cloaking("60", day(1), day(2)))
    record(cloaking("15", day(3), day(4)), Ledger(**UNPUBLISHED))
    assert statuses() == ["no ε", "no ε", "never published", "no ε"]


def test_withdrawing_trials_leaves_a_cloaking_of_other_days_alone():
    def feed(layout, first):
        span = Clock().period(day(first), day(first + 1))[1]
        return replace(cloaking(layout), published=Published(span, {day(first): "rows"}))

    record(feed("30", 0))
    record(feed("30", 5), Ledger(**UNPUBLISHED))
    with pytest.raises(BudgetError, match="ledger runs 1"):
        record(feed("60", 0))


def test_withholding_by_the_true_count_has_no_total_and_fits_under_no_ceiling():
    assert run(suppress_on="true").statement.to_dict()["ledger_total"] is None
    assert run(field="m").statement.to_dict()["ledger_total"] is None
    manage_ledger(Ledger(None, "bikes"), ceiling=9)
    with pytest.raises(BudgetError, match="withholding by the true count"):
        run(ledger=Ledger(None, "bikes"), suppress_on="true")
