"""A file of every stored version opens whole. Never regenerate these: add a file for a new version."""

import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from support import streams
from support.charges import charge, cloaking, record
from support.streams import minute
from support.tables import stops_with
from transit_privacy.core import (
    BudgetError,
    FeedState,
    Ledger,
    manage_ledger,
    privatize_stop_counts,
    replay_trajectory_stream,
)
from transit_privacy.core.privacy import units


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copy(Path(__file__).with_name(name), tmp_path)


def test_ledger_version_1(stored):
    ledger = Ledger(stored("ledger-1.sqlite"))
    listing = manage_ledger(ledger)
    assert listing.output["kind"].tolist() == ["ceiling", "release", "release", "unpublished", "release"]
    assert listing.output["policy"][1] == "Example policy"
    assert (listing.figures["total_per_boarding"], listing.figures["current_ceiling"]) == (4.5, 8)
    assert 0 < listing.figures["total_per_window"] <= 4
    with pytest.raises(BudgetError, match="same data was released before"):
        privatize_stop_counts(stops_with(n=[120.5, 7, 0]), "n", ledger=ledger)


def test_state_version_1(stored):
    ledger, state = Ledger(stored("ledger-1.sqlite")), stored("state-1.npz")
    assert (FeedState.load(state).feed.tick, len(FeedState.load(state).held.people)) == (7, 30)
    arguments = (streams.fixes([(person, 420, 2) for person in range(30)]), "person", "time", streams.squares())
    options = {"epsilon": 4, "window": 4, "hold": 1, "state": state, "ledger": ledger}
    result = replay_trajectory_stream(*arguments, minute(0), minute(9), **options)
    assert result.layers["budget"].table["tick"].tolist() == [7, 8]
    assert result.statement.to_dict()["ledger_total"] <= 4
    assert len(FeedState.load(state).held.people) == 30


def test_state_version_1_keeps_its_debits_and_goes_on_under_the_longer_window(stored):
    state = stored("state-1.npz")
    with np.load(state) as old:
        debits = list(map(Fraction, old["feed/debits"]))
    assert [amount for _, amount in FeedState.load(state).feed.meter.accountant.debits] == debits
    arguments = (streams.fixes([]), "person", "time", streams.squares(), minute(7), minute(20))
    result = replay_trajectory_stream(*arguments, epsilon=4, window=4, hold=1, state=state)
    spent = np.append(np.array(debits, float), result.layers["budget"].table["epsilon_spent"])
    assert 3.9 < np.convolve(spent, np.ones(6), "valid").max() <= 4 + 1e-9  # 4 ticks, the first one, and HOLD
    assert spent[-6:].any()


def test_state_version_2(stored):
    state = stored("state-2.npz")
    saved = FeedState.load(state)
    assert (saved.feed.tick, saved.feed.window, len(saved.held.people)) == (50, 12, 40)
    assert saved.feed.state()["pools/0/sums"].sum() == 40 * saved.feed.state()["pools/0/length"] > 0
    assert 0.9 < saved.feed.meter.accountant.window_spent <= 1
    arguments = (streams.fixes([]), "person", "time", streams.street_grid(5), minute(0), minute(52))
    result = replay_trajectory_stream(*arguments, epsilon=1, window=10, hold=1, state=state)
    assert result.layers["budget"].table["tick"].tolist() == [50, 51]
    assert result.layers["budget"].table["window_spent"].between(0.9, 1).all()


def test_ledger_version_2(stored):
    path = stored("ledger-2.sqlite")
    listing = manage_ledger(Ledger(path))
    assert listing.output["kind"].tolist() == ["ceiling", "release", "release", "unpublished", *["release"] * 4]
    assert listing.output["unit"][0] == "one boarding"
    totals = [listing.figures[name] for name in ("total_per_boarding", "total_per_person", "current_ceiling")]
    assert totals == [4.5, 1, 8]
    assert 3.9 < listing.figures["total_per_window"] <= 4
    assert manage_ledger(Ledger(path, "fleet")).figures["total_per_window"] == 1
    with pytest.raises(BudgetError, match="same data was released before"):
        privatize_stop_counts(stops_with(n=[120.5, 7, 0]), "n", ledger=Ledger(path, "fleet"))
    with pytest.raises(BudgetError, match="cloaked before with other settings"):
        record(replace(cloaking("other"), subject="boardings"), Ledger(path, "cloaked"))


def test_ledger_version_3(stored):
    ledger = Ledger(stored("ledger-3.sqlite"))
    listing = manage_ledger(ledger)
    assert listing.output["scope"].tolist()[1:] == ["rider-day", "rider-week"]
    totals = [listing.figures[f"total_per_{scope}"] for scope in ("rider_day", "rider_week", "person")]
    assert totals == [2, 7.5, 34]
    with pytest.raises(BudgetError, match=r"ceiling of 8 .* one rider's week .* 9\.5"):
        record(charge(1, "2026-03-01", "2026-04-01", units.PERSON, "Europe/Madrid"), ledger)
