"""Picks a stream up where earlier runs left it, so that the window holds across them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError
from ..privacy.ledger import Books, Charge
from .binning import Whereabouts
from .mechanism.feed import Feed
from .plan import Plan
from .state import FeedState

NewFeed = Callable[[Iterable[tuple[int, Fraction]]], Feed]  # takes the debits of earlier ticks


def after_earlier_runs(plan: Plan, feed_id: str, books: Books, new_feed: NewFeed) -> FeedState:
    """A feed that starts with the window as it was left by the runs that ended just before START.

    Those are runs of the same cells if there are any. Of runs side by side, the newest counts.
    """
    if plan.granularity == "user":
        return FeedState(new_feed(()))
    ended = books.streams_since(plan.start - plan.accountant_window * plan.step)
    ended = [run for run in ended if run.period.last <= plan.start]
    chain: list[Charge] = []
    for run in reversed([run for run in ended if _feed_of(run) == feed_id] or ended):
        if all(run.period.last <= other.period.first or run.period.first >= other.period.last for other in chain):
            chain.append(run)
    return FeedState(new_feed(_by_tick(chain, plan).items()))


def live(plan: Plan, feed_id: str, books: Books, new_feed: NewFeed, path: Path) -> tuple[Plan, FeedState]:
    """The saved feed, and the plan cut down to ticks that neither it nor the ledger has seen released."""
    if plan.granularity == "user":
        raise InputError("User level needs a period that ends, so it cannot go on from a STATE file.")
    if (plan.period.last - plan.start) % plan.step:
        raise InputError("With STATE, END must lie a whole number of ticks (STEP) after START.")
    settings = _settings(plan, feed_id)
    state = FeedState.load(path) if path.exists() else None
    if state:
        _refuse_changes(state, settings, plan)
    since = min(plan.start - plan.accountant_window * plan.step, state.next_instant if state else plan.start)
    runs = [run for run in books.streams_since(since) if _feed_of(run) == feed_id]
    released = int(max([plan.start, *(run.period.last for run in runs), *([state.next_instant] if state else [])]))
    start = released + (plan.start - released) % plan.step
    until = plan.clock.stamps(np.array([start]))[0].isoformat(" ")
    if start >= plan.period.last:
        raise InputError(
            f"This feed has been released until {until}, and a tick is never drawn twice. Set a later END."
        )
    if start > plan.start:
        plan = replace(plan, period=replace(plan.period, start=start, start_text=until))

    if state is None:
        state = after_earlier_runs(plan, feed_id, books, new_feed)
    elif missed := (plan.start - state.next_instant) // plan.step:
        # Ticks that no run covered, or that a run paid for and then crashed before saving.
        limits.TICKS.check(missed)
        debits = _by_tick(runs, plan)
        state.feed.skip([debits.get(tick, Fraction(0)) for tick in range(-missed, 0)])
        state.held = Whereabouts()
    return plan, replace(state, settings=settings)


def _feed_of(run: Charge) -> str:
    return run.windows.feed if run.windows else ""


def _by_tick(runs: list[Charge], plan: Plan) -> dict[int, Fraction]:
    """The runs' debits on this plan's ticks. One that spans several goes to the last, and so leaves the window last."""
    debits: dict[int, Fraction] = defaultdict(Fraction)
    for debit in (debit for run in runs if run.windows for debit in run.windows.debits):
        debits[(debit.end - 1 - plan.start) // plan.step] += debit.epsilon
    return debits


def _settings(plan: Plan, feed_id: str) -> dict[str, Any]:
    return {
        "EPSILON": str(plan.epsilon),
        "WINDOW": plan.protected_ticks,
        "STEP": plan.step / 1000,
        "HOLD": plan.hold,
        "MEASURE": plan.measure,
        "ALLOCATOR": plan.allocator,
        "ESTIMATE": plan.estimate,
        "CELLS": feed_id,
    }


def _refuse_changes(state: FeedState, settings: dict[str, Any], plan: Plan) -> None:
    for name, value in settings.items():
        if state.settings.get(name) != value:
            was = "" if name == "CELLS" else f" (it was {state.settings.get(name)})"
            raise InputError(f"{name} differs from the feed in STATE{was}. Change it back, or name a new STATE file.")
    if (plan.start - state.next_instant) % plan.step:
        raise InputError("START does not fall on a tick of the feed in STATE. Start where the last run ended.")
