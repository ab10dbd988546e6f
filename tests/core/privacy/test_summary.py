"""The ledger's summary gives the totals that reading every entry gives, and never a lower one when it is damaged."""

import itertools
import math
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timezone
from fractions import Fraction

import numpy as np
import pytest

from support.charges import record
from support.imports import graph
from transit_privacy.core import BudgetError, InputError, Ledger, manage_ledger
from transit_privacy.core.errors import CancelledError
from transit_privacy.core.period import Period
from transit_privacy.core.privacy import units
from transit_privacy.core.privacy.ledger import Charge, Debit, Windows, account, store, totals
from transit_privacy.core.privacy.ledger.cache import rollups, summary
from transit_privacy.core.privacy.ledger.charge import Debits
from transit_privacy.core.progress import Progress

HOUR = 3_600_000
PATIENCE = "transit_privacy.core.privacy.ledger.ledger._PATIENCE"
TWO = units.records(2, "two boardings")


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    for module in (store, summary, account):
        monkeypatch.setattr(module, "SMALL", 8)
    for module in (summary, account):
        monkeypatch.setattr(module, "STEP", 16)


def hours(first, last, zoned=False):
    return Period(first * HOUR, last * HOUR, *(str(np.datetime64(hour, "h")) for hour in (first, last)), zoned)


def run(first, last, feed="a", *, step=1, unit=None, zoned=False, spend=lambda: Fraction(1, 4), **windows):
    """A batch of a live feed, unless `windows` say otherwise. Times are in hours."""
    debits = tuple(Debit(t * HOUR, (t + step) * HOUR, spent) for t in range(first, last, step) if (spent := spend()))
    ticks = Windows(feed, step * HOUR, debits=debits, **{"live": True} | windows)
    return Charge("stream", unit or units.path(3 * HOUR, "a path"), Fraction(1), hours(first, last, zoned), ticks)


def grow(first, last):
    for hour in range(first, last):
        record(run(hour, hour + 1))


def sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def history(rng):
    """Feeds side by side, with gaps and uneven debits, and between their batches everything else that can happen."""
    clocks = rng.choice([[False], [True], [False, True]])
    paths = [units.path(length * HOUR, "a path") for length in (0, 3, 3, 7, 30)]
    counts = rng.random() < 0.5  # they leave a path and a person with no bound

    def spend():
        return Fraction(rng.randrange(6), rng.choice([5, 7]))

    feeds = [
        {"feed": name, "step": rng.choice([1, 2, 5]), "unit": rng.choice(paths + [units.BOARDING] * counts)}
        | {"zoned": rng.choice(clocks), "carry_over": rng.randrange(3), "spend": spend}
        for name in "abc"
    ]
    ends, earlier = [rng.randrange(-30, 30) for _ in feeds], []
    for _ in range(70):
        which, choice, zoned = rng.randrange(3), rng.random(), rng.choice(clocks)
        population = "bikes" if (which == 2 if choice < 0.65 else rng.random() < 0.2) else None
        first = rng.randrange(-40, max(ends) + 20)
        last = first + rng.choice([3, 24, 60, 150])
        if choice < 0.65:
            first = ends[which] + feeds[which]["step"] * rng.choice([0, 0, 0, 1, 6])
            ends[which] = first + feeds[which]["step"] * rng.choice([1, 1, 2, 5])
            earlier.append(run(first, ends[which], **feeds[which]))
            yield population, earlier[-1]
        elif choice < 0.78:
            period = rng.choice([hours(first, last, zoned)] * 4 + [Period(), Period(first * HOUR, zoned=zoned)])
            unit = rng.choice([units.PERSON, *[units.BOARDING, TWO] * counts])
            if period.end is not None and rng.random() < 0.4:
                unit = units.rider_days(rng.choice([*units.DAYS_OF]), timezone.utc if zoned else None)
            yield population, Charge("counts", unit, Fraction(1, 3), period, period_checked=False)
        elif choice < 0.84:
            options = {"mid_tick": rng.random() < 0.5, "unit": rng.choice(paths), "zoned": zoned, "spend": spend}
            yield population, run(first, last, "traffic", step=rng.choice([1, 4]), live=False, **options)
        elif choice < 0.87 and earlier:  # a batch is a trial of the replay of its period
            batch = rng.choice(earlier)
            yield population, replace(batch, windows=replace(batch.windows, live=False))
        elif choice < 0.88:
            yield population, Charge("cloak", units.none("cells"), None, hours(first, last, zoned))
        elif choice < 0.95:
            yield population, {"never_published": [rng.randrange(1, len(earlier) + 2)]}
        else:
            limit = {"ceiling": rng.choice([4, 10, 40]), "ceiling_unit": rng.choice([*account.CEILING_UNITS])}
            yield population, rng.choice([limit, limit, {"remove_ceiling": True}])


def outcome(ledger, step):
    try:
        if isinstance(step, dict):
            return manage_ledger(ledger, **step).figures
        ledger.check(step)
        return record(step, ledger)
    except (BudgetError, InputError) as error:
        return str(error)


def highest_of_every_entry(ledger):
    with ledger.account() as opened:
        charges = [opened.charge(entry) for entry in opened.entries_near(Period())]
    return totals.highest(charges)


def highest_of_the_summary(ledger):
    with ledger.account() as opened:
        return totals.highest(opened.summary.releases().get(ledger.population, {}).values(), opened.total)


class Unsynced(sqlite3.Connection):
    """Does not wait for the disk."""

    def execute(self, statement, *values):
        return super().execute(statement.replace("synchronous = EXTRA", "synchronous = OFF"), *values)


@pytest.mark.parametrize("seed", range(10))
def test_totals_and_refusals_are_those_of_every_entry(tmp_path, monkeypatch, seed):
    rng, connect = random.Random(seed), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **more: connect(*given, factory=Unsynced, **more))
    monkeypatch.setattr(account.Account, "refuse_withdrawing", lambda *_: None)  # as in earlier plugins
    monkeypatch.setattr(account, "_SHORT", rng.choice([0, 48 * HOUR]))
    for name, population in itertools.product("fp", (None, "bikes")):
        manage_ledger(Ledger(tmp_path / name, population), remove_ceiling=True)
    for population, step in history(rng):
        rolled_up, plain = (Ledger(tmp_path / name, population, earlier_unpublished=seed % 2) for name in "fp")
        with monkeypatch.context() as patch:
            patch.setattr(account, "_SHORT", math.inf)
            for module in (summary, rollups):
                patch.setattr(module, "can_roll_up", lambda _: False)
            patch.setattr(summary.Summary, "refresh", lambda *_: False)
            expected = outcome(plain, step)
        with monkeypatch.context() as patch:
            if rng.random() < 0.2:  # as a plugin that knows of no summary
                patch.setattr(account.Account, "keep_summary", lambda _: None)
            patch.setattr(PATIENCE, rng.choice([-1, 60]))
            assert outcome(rolled_up, step) == expected
        if rng.random() < 0.15:
            assert highest_of_the_summary(rolled_up) == highest_of_every_entry(plain)
    for population in (None, "bikes"):
        rolled_up, plain = (Ledger(tmp_path / name, population) for name in "fp")
        assert highest_of_the_summary(rolled_up) == highest_of_every_entry(plain)
        rolled_up.summarise(afresh=True)
        assert highest_of_the_summary(rolled_up) == highest_of_every_entry(plain)


def test_what_is_read_does_not_grow_with_the_feed(tmp_path, monkeypatch):
    monkeypatch.setattr("transit_privacy.core.spending.report.CHARTED_RELEASES", 5)
    monkeypatch.setattr("transit_privacy.core.spending.manage._MOST_BATCHES_LISTED", 5)
    read, verified = [], store.Store._verified
    monkeypatch.setattr(store.Store, "_verified", lambda self, row: read.append(row[0]) or verified(self, row))
    counts = []
    for days in (10, 40):
        ledger = Ledger(tmp_path / str(days))
        with ledger.account() as opened:
            opened.set_ceiling(account.Ceiling(Fraction(1000), "boarding"))
            for hour in range(24 * days - 12):
                opened.add(run(hour, hour + 1), None, ())
        for hour in range(24 * days - 12, 24 * days):
            record(run(hour, hour + 1), ledger)
        read.clear()
        assert manage_ledger(ledger).figures["total_per_window"] == 1
        assert record(Charge("trips", units.PERSON, Fraction(1), hours(30, 24 * days - 30)), ledger).all_periods > 60
        assert record(Charge("stops", units.BOARDING, Fraction(1), Period()), ledger).period == Fraction(7, 2)
        assert len(ledger.streams_since(0, 2 * HOUR)) == 2
        counts.append(len(read))
    assert counts[0] == counts[1]


def test_batches_go_on_while_a_long_release_is_worked_out_and_count_in_its_total(monkeypatch):
    grow(0, 200)
    monkeypatch.setattr(PATIENCE, -1)
    keep, read_day, held = account.Account.keep_summary, summary.Summary._read_day, []

    def on_a_copy(opened):
        return not opened.database.execute("PRAGMA database_list").fetchone()[2]

    def batch_meanwhile(self):
        keep(self)
        if on_a_copy(self.store):  # it takes the number that the release had on the copy
            assert record(run(200, 201, spend=lambda: Fraction(1))).entry == 201
            held.clear()

    monkeypatch.setattr(account.Account, "keep_summary", batch_meanwhile)
    monkeypatch.setattr(summary.Summary, "_read_day", lambda self, *day: held.append(day) or read_day(self, *day))
    found = record(run(0, 220, "traffic", live=False))
    assert (found.entry, found.period) == (202, Fraction(11, 4))
    assert 0 < len(held) <= 3  # the day of that batch, and its neighbours


def test_a_batch_reads_only_the_nearby_debits_of_a_long_release(monkeypatch):
    record(run(0, 24 * 400, "traffic", live=False))
    made, at = [], Debits._at
    monkeypatch.setattr(Debits, "_at", lambda self, place: made.append(place) or at(self, place))
    assert record(run(5000, 5001)).period == Fraction(5, 4)
    assert 0 < len(made) < 200


def test_what_was_worked_out_on_a_ledger_that_has_been_replaced_is_not_used(tmp_path):
    ledgers = [Ledger(tmp_path / name) for name in "ab"]
    for ledger, each in zip(ledgers, ([0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 1, 1, 0, 0]), strict=True):
        for hour, spent in enumerate(each):
            record(run(hour, hour + 1, spend=lambda spent=spent: Fraction(spent)), ledger)
    with ledgers[0].account() as first, ledgers[1].account() as second:
        second.summary.forget()
        assert [*totals.highest(first.summary.releases()["all riders"].values(), first.total).values()] == [2]
        second.learn_from(first)
        assert [*totals.highest(second.summary.releases()["all riders"].values(), second.total).values()] == [4]


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE summary",
        "DELETE FROM summary",
        "UPDATE summary SET body = replace(body, '\"1\"', '\"0\"')",
        "UPDATE summary SET body = '{}'",
        "UPDATE summary SET body = CAST(x'ff00' AS TEXT)",
        "UPDATE summary SET body = NULL, checksum = NULL, upto = 'x'",
        "UPDATE summary SET upto = upto + 1",
        "UPDATE summary SET upto = 1000000",
    ],
)
def test_a_damaged_summary_is_made_again(ledger_path, damage):
    grow(0, 34)
    record(Charge("trips", units.PERSON, Fraction(1), hours(100, 101)))
    grow(34, 36)
    sql(ledger_path, damage)
    assert manage_ledger(Ledger()).figures["total_per_window"] == 1
    sql(ledger_path, damage)
    assert record(Charge("trips", units.PERSON, Fraction(1), Period())).period == 2 + Fraction(36, 4)


def test_the_summary_of_a_copy_that_went_another_way_is_not_used(ledger_path, tmp_path):
    grow(0, 7)
    copy = shutil.copy(ledger_path, tmp_path / "copy.sqlite")
    record(run(7, 8), Ledger(copy))
    record(run(7, 8, spend=lambda: Fraction(1)))
    sql(ledger_path, f"ATTACH '{copy}' AS copy; DELETE FROM summary; INSERT INTO summary SELECT * FROM copy.summary")
    assert manage_ledger(Ledger()).figures["total_per_window"] == 1.75


def test_checking_every_entry_trusts_no_summary():
    grow(0, 16)
    with Ledger().account() as opened:
        opened.summary.releases()
        opened._memo.asked = dict.fromkeys(opened._memo.known, "0")
        opened.summary.save()
    assert manage_ledger(Ledger()).figures["total_per_window"] == 0
    assert manage_ledger(Ledger(), check_all=True).figures["total_per_window"] == 1


def test_an_altered_batch_lowers_no_total_and_is_found_by_the_full_check_and_by_later_batches(ledger_path, monkeypatch):
    monkeypatch.setattr("transit_privacy.core.spending.report.CHARTED_RELEASES", 5)
    monkeypatch.setattr("transit_privacy.core.spending.manage._MOST_BATCHES_LISTED", 5)
    grow(0, 30)
    record(run(30, 31, spend=lambda: Fraction(1)))
    grow(31, 128)
    ledger_path.write_bytes(ledger_path.read_bytes().replace(b', 1, "1"]]', b', 1, "0"]]'))
    assert manage_ledger(Ledger()).figures["total_per_window"] == 1.75
    with pytest.raises(BudgetError, match="entry 31 has been altered"):
        grow(128, 300)
    with pytest.raises(BudgetError, match="entry 31 has been altered"):
        manage_ledger(Ledger(), check_all=True)


def test_a_missing_batch_refuses_the_report_and_the_next_refresh(ledger_path):
    grow(0, 80)
    sql(ledger_path, "DROP TRIGGER entries_no_delete; DELETE FROM entries WHERE id = 30")
    for attempt in (lambda: manage_ledger(Ledger()), lambda: grow(80, 88)):
        with pytest.raises(BudgetError, match="entries are missing"):
            attempt()


def test_an_entry_that_the_index_has_lost_is_found(ledger_path):
    manage_ledger(Ledger(), ceiling=2)
    grow(0, 10)
    data = ledger_path.read_bytes()
    place = data.index(b"ceilingall riders\x40")  # the index has `last` before `first`
    ledger_path.write_bytes(data[:place] + b"ceilingALL" + data[place + 10 :])
    with pytest.raises(BudgetError, match="missing or corrupt"):
        manage_ledger(Ledger())


def test_a_first_summary_can_be_cancelled_and_goes_on_where_it_stopped(ledger_path):
    grow(0, 60)
    sql(ledger_path, "DROP TABLE summary")
    shares = []
    with pytest.raises(CancelledError):
        manage_ledger(Ledger(), ceiling=3, progress=Progress(shares.append, lambda: shares[-1] > 0.4))
    with Ledger().account() as opened:
        assert (opened.summary.upto, opened.ceiling().epsilon) == (32, None)
    assert manage_ledger(Ledger()).figures["total_per_window"] == 1


def test_a_ledger_that_can_only_be_read_is_reported(ledger_path, monkeypatch):
    grow(0, 60)
    sql(ledger_path, "DROP TABLE summary")
    connect = sqlite3.connect  # permissions do not stop the superuser
    monkeypatch.setattr(sqlite3, "connect", lambda path, **more: connect(f"{path.as_uri()}?mode=ro", uri=True, **more))
    assert manage_ledger(Ledger()).figures["total_per_window"] == 1


def test_batches_of_format_1_take_the_clock_of_the_batch_that_follows():
    with Ledger().account() as opened:
        for hour in range(60):
            ticks = {"feed": "live a", "step": HOUR, "ticks": 4, "debits": [[hour * HOUR, 1, "1/4"]]}
            body = {"algorithm": "stream", "unit": "any 4 hours", "epsilon": "1", "windows": ticks, "policy": None}
            span = (hour * HOUR, (hour + 1) * HOUR)
            opened.store.append("release", "all riders", body | {"period": [*span, None, None]}, span)
    assert record(run(60, 160, "live a", zoned=True)).period == 1


def test_a_batch_in_the_middle_of_a_rollup_stops_counting_when_it_is_withdrawn():
    grow(0, 30)
    record(run(30, 31, spend=lambda: Fraction(1)))
    grow(31, 80)
    assert manage_ledger(Ledger()).figures["total_per_window"] == 1.75
    with Ledger().account() as opened:  # as earlier plugins could
        opened.store.append("unpublished", "all riders", {"run": 31})
    listing = manage_ledger(Ledger())
    assert (listing.figures["total_per_window"], listing.output["status"][30]) == (1, "never published")
    assert record(Charge("stops", units.BOARDING, Fraction(1), Period())).period == 1.5


def test_the_arithmetic_and_the_rules_know_nothing_of_the_cache():
    for name in ("admission", "charge", "encoding", "spans", "store", "totals"):
        module = f"core.privacy.ledger.{name}"
        assert not any("cache" in other for other in graph()[module])
