"""A release that is marked as never published shapes no release that counts, and no name escapes a ceiling."""

from dataclasses import replace

import pytest

from support import streams
from support.charges import charge, total
from support.streams import minute
from support.summaries import FEBRUARY, JANUARY, city, counted, quiet_counts
from transit_privacy.core import (
    BudgetError,
    FeedState,
    Ledger,
    manage_ledger,
    replay_trajectory_stream,
    summarize_release,
)
from transit_privacy.core.publishing.published import as_published

STOPS = city(quiet_counts(80))


def withdraw(*runs):
    return manage_ledger(Ledger(), never_published=runs)


def stream(start, end, square=0, **options):
    fixes = streams.fixes((person, 60 * tick, square) for person in range(60) for tick in range(start, end))
    options = {"window": 4, "epsilon": 4, "seed": start, "ledger": Ledger()} | options
    return replay_trajectory_stream(fixes, "person", "time", streams.squares(), minute(start), minute(end), **options)


def without_entry_number(release):
    published = as_published(release, "SAME_AS")
    return replace(published, facts={key: value for key, value in published.facts.items() if key != "ledger_entry"})


def test_the_next_batch_is_the_same_whatever_a_withdrawn_batch_held(tmp_path):
    following = []
    for square in (1, 3):
        options = {"state": tmp_path / f"{square}.npz", "ledger": Ledger(tmp_path / f"{square}.sqlite")}
        stream(0, 6, **options)
        stream(6, 12, square, **options)
        manage_ledger(options["ledger"], never_published=[2])
        following.append(stream(12, 14, **options))
        assert "set aside" in following[-1].private.warnings[0]
        assert "set aside" not in " ".join(stream(14, 16, **options).private.warnings)
        assert FeedState.load(options["state"]).feed.tick == 4
    for name, layer in following[0].layers.items():
        assert layer.table.equals(following[1].layers[name].table)


def test_a_feed_goes_back_to_the_last_batch_that_counts(tmp_path):
    state = tmp_path / "feed.npz"
    stream(0, 5, state=state)
    stream(5, 60, state=state)
    withdraw(2)
    again = stream(0, 8, state=state)
    assert len(again.layers["budget"].table) == 3
    assert again.statement.value("ledger_total") <= 4


@pytest.mark.parametrize("live", [True, False])
def test_a_run_is_withdrawn_only_with_those_that_went_on_from_it(tmp_path, live):
    for start in (0, 5, 10):
        stream(start, start + 5, state=tmp_path / "feed.npz" if live else None)
    for runs in ([1], [2], [1, 2], [1, 3]):
        with pytest.raises(BudgetError, match="builds on it"):
            withdraw(*runs)
    assert withdraw(2, 3).output["status"][:3].tolist() == ["counted", "never published", "never published"]


@pytest.mark.parametrize("read_back", [lambda release: release, without_entry_number])
def test_a_withdrawn_release_is_refused_as_same_as_but_its_published_twin_is_not(read_back):
    trial = counted(STOPS, ledger=Ledger(), **JANUARY)
    withdraw(1)
    with pytest.raises(BudgetError, match="SAME_AS is ledger run 1, which is marked as never published"):
        counted(STOPS, ledger=Ledger(), same_as=read_back(trial), **FEBRUARY)
    published = counted(STOPS, ledger=Ledger(), **JANUARY)
    with pytest.raises(BudgetError, match="never published"):
        counted(STOPS, ledger=Ledger(), same_as=trial, **FEBRUARY)
    counted(STOPS, ledger=Ledger(), same_as=read_back(published), **FEBRUARY)
    with pytest.raises(BudgetError, match="run 4 builds on it"):
        withdraw(3)
    with pytest.raises(BudgetError, match="run 4 builds on it"):
        counted(STOPS, ledger=Ledger(earlier_unpublished=True), **JANUARY)


def test_the_entry_number_of_another_ledger_is_not_taken_for_this_ones(tmp_path):
    total(charge(1))
    withdraw(1)
    elsewhere = counted(STOPS, ledger=Ledger(tmp_path / "other.sqlite"), **JANUARY)
    assert counted(STOPS, ledger=Ledger(), same_as=elsewhere, **FEBRUARY).statement.value("ledger_entry") == 3


def test_a_withdrawn_release_is_not_summarized_or_compared_with():
    trial, later = (counted(STOPS, ledger=Ledger(), **month) for month in (JANUARY, FEBRUARY))
    withdraw(1)
    assert len(summarize_release(later, ledger=Ledger()).output)
    for name, release, earlier in (("INPUT", trial, None), ("EARLIER", later, trial)):
        with pytest.raises(BudgetError, match=f"{name} is ledger run 1"):
            summarize_release(release, earlier=earlier, ledger=Ledger())


def test_a_stream_does_not_start_from_a_withdrawn_release():
    first, second = (stream(start, start + 10, seed=None) for start in (0, 30))
    withdraw(1)
    with pytest.raises(BudgetError, match="EARLIER is ledger run 1"):
        stream(60, 65, earlier=first)
    stream(60, 65, earlier=second)
    with pytest.raises(BudgetError, match="run 4 builds on it"):
        withdraw(2)


@pytest.mark.parametrize("name", ["bus ridres", None])
def test_a_population_that_the_ledger_does_not_know_is_refused_under_a_ceiling(name):
    total(charge(1), Ledger(None, "bikes"))
    assert (
        "“bikes” has releases but no ceiling"
        in manage_ledger(Ledger(None, "Bus riders"), ceiling=1).private.warnings[0]
    )
    with pytest.raises(BudgetError, match="ceiling for “bus riders”, but does not know the POPULATION"):
        Ledger(None, name).check(charge(5))
    assert total(charge(1), Ledger(None, "bikes")) == 2
    manage_ledger(Ledger(None, name), remove_ceiling=True)
    assert total(charge(5), Ledger(None, name)) == 5
