"""A file of every stored version opens whole. Never regenerate these: add a file for a new version."""

import shutil
from pathlib import Path

import pytest

from support import streams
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
