"""Picks a stream up where earlier runs left it, so that the window holds across them."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import InputError
from ..privacy.ledger import Charge, Recorder
from ..privacy.presence import Positions
from .mechanism.feed import Feed
from .settings import Settings
from .state import FeedState, require_writable

NewFeed = Callable[[Iterable[tuple[int, Fraction]]], Feed]  # takes the debits of earlier ticks

ALGORITHM = "replaytrajectorystream"
_HOUR = 3_600_000
_CLOCK_ERROR = 60_000  # by which the machine that names END may be ahead of this one
_EASTMOST_ZONE = 14 * _HOUR
_SET_ASIDE = (
    "STATE was shaped by a batch that is now marked as never published, so it was set aside. The feed goes on after "
    "its last batch that counts, and the estimates start afresh. Give EARLIER again if you used it."
)


@dataclass(frozen=True)
class LiveFeed:
    """Where a live feed's state is kept, its name if it has one, and the hours that one batch may move it forward."""

    path: Path
    name: str
    max_advance: float


class Resumed(NamedTuple):
    """`recorder` knows the runs that the state builds on. `first` is true until a live feed has had a batch."""

    settings: Settings
    state: FeedState
    recorder: Recorder
    first: bool = False
    warnings: tuple[str, ...] = ()


def after_earlier_runs(settings: Settings, feed_id: str, recorder: Recorder, new_feed: NewFeed) -> Resumed:
    """A feed that starts with the window as it was left by the runs that ended just before START.

    Those are runs of the same cells if there are any. Of runs side by side, the newest counts.
    """
    if settings.granularity == "user":
        return Resumed(settings, FeedState(new_feed(())), recorder)
    ended = recorder.streams_since(settings.start - settings.bounds.ticks * settings.step, settings.start)
    chain: dict[int, Charge] = {}
    for number, run in reversed((_runs_of(feed_id, ended) or ended).items()):
        if all(run.period.last <= to.period.first or run.period.first >= to.period.last for to in chain.values()):
            chain[number] = run
    # A stream spends by what it has measured, so its debits show something of it. Other debits are fixed.
    streams = [number for number, run in chain.items() if run.algorithm == ALGORITHM]
    feed = new_feed(_by_tick(chain.values(), settings).items())
    return Resumed(settings, FeedState(feed), recorder.building_on(streams))


def live(
    settings: Settings, feed_id: str, recorder: Recorder, new_feed: NewFeed, feed: LiveFeed, cells: int
) -> Resumed:
    """The saved feed, and the period cut down to ticks that neither it nor the ledger has seen released."""
    if settings.granularity == "user":
        raise InputError("User level needs a period that ends, so it cannot go on from a STATE file.")
    if (settings.period.last - settings.start) % settings.step:
        raise InputError("With STATE, END must lie a whole number of time steps (STEP) after START.")
    require_writable(feed.path)
    fixed = _fixed_parameters(settings, feed_id, feed.name)
    state = FeedState.load(feed.path) if feed.path.exists() else None
    first, withdrawn = state is None, recorder.withdrawn_batches(feed_id)
    set_aside = state is not None and not set(withdrawn) <= set(state.withdrawn)
    if state:
        _refuse_changes(state, fixed, settings)
    if set_aside:
        state = None
    elif state:
        if state.feed.window < settings.bounds.ticks:  # version 1 did not count the tick in which a path starts
            state.feed = Feed.restore(state.feed.state() | {"window": np.array(settings.bounds.ticks)})
        if state.feed.cells != cells:  # it was saved when the two directions of a road were two cells
            state = FeedState(new_feed(()).take_over(state.feed), state.next_instant)
    since = min(settings.start - settings.bounds.ticks * settings.step, state.next_instant if state else settings.start)
    runs = _runs_of(feed_id, recorder.streams_since(since))
    ends = [run.period.last for run in runs.values()] + ([state.next_instant] if state else [])
    _refuse_distant_end(settings, max(ends, default=settings.start), feed.max_advance)
    released = int(max([settings.start, *ends]))
    start = released + (settings.start - released) % settings.step
    until = settings.clock.stamps(np.array([start]))[0].isoformat(" ")
    if start >= settings.period.last:
        raise InputError(
            f"This feed has been released until {until}, and a time step is never drawn twice. Set a later END. If an "
            "earlier END was a mistake, mark its batch as never published, or go on with a new STATE file and a new "
            "FEED_NAME: the ledger then counts both feeds for these time steps."
        )
    if start > settings.start:
        settings = replace(settings, period=replace(settings.period, start=start, start_text=until))

    if state is None:
        _, state, recorder, *_ = after_earlier_runs(settings, feed_id, recorder, new_feed)
    elif missed := (settings.start - state.next_instant) // settings.step:
        # Ticks that no run covered, or that a run paid for and then crashed before saving.
        limits.TICKS.check(missed)
        debits = _by_tick(runs.values(), settings)
        state.feed.skip([debits.get(tick, Fraction(0)) for tick in range(-missed, 0)])
        state.held = Positions()
    state, recorder = replace(state, settings=fixed, withdrawn=withdrawn), recorder.building_on(list(runs)[-1:])
    return Resumed(settings, state, recorder, first and not runs, (_SET_ASIDE,) * set_aside)


def _refuse_distant_end(settings: Settings, released: float, max_advance: float) -> None:
    """Ticks up to END can never be released again, so a mistake in it would stop the feed. Reads no fix."""
    period, zone = settings.period, settings.clock.zone
    if period.last > 1000 * time.time() + _CLOCK_ERROR + (0 if zone else _EASTMOST_ZONE):
        raise InputError(
            f"END ({period.end_text}) lies in the future. A live feed releases each time step once, so it must wait "
            "until the time step is over. Check END and TIME_ZONE."
        )
    hours = (period.last - released) / _HOUR
    if hours > max_advance and period.last - released > settings.step:
        raise InputError(
            f"END ({period.end_text}) would move the feed forward by {hours:,.1f} hours, and no earlier time could be "
            f"released after that. Check START and END. If they are right, set MAX_ADVANCE to {np.ceil(hours):.0f}."
        )


def _runs_of(feed_id: str, runs: dict[int, Charge]) -> dict[int, Charge]:
    return {number: run for number, run in runs.items() if run.windows and run.windows.feed == feed_id}


def _by_tick(runs: Iterable[Charge], settings: Settings) -> dict[int, Fraction]:
    """The runs' debits on this run's ticks. One that spans several goes to the last, which leaves the window last."""
    debits: dict[int, Fraction] = defaultdict(Fraction)
    for debit in (debit for run in runs if run.windows for debit in run.windows.debits):
        debits[(debit.end - 1 - settings.start) // settings.step] += debit.epsilon
    return debits


def _fixed_parameters(settings: Settings, feed_id: str, name: str) -> dict[str, Any]:
    return {
        "FEED_NAME": name or None,
        "UNIT": "fix" if settings.by_fix else None,
        "EPSILON": str(settings.epsilon),
        "WINDOW": settings.protected_ticks,
        "STEP": settings.step / 1000,
        "HOLD": settings.hold,
        "MEASURE": settings.measure,
        "ALLOCATOR": settings.allocator,
        "ESTIMATE": settings.estimate,
        "CELLS": feed_id,
    }


def _refuse_changes(state: FeedState, fixed: dict[str, Any], settings: Settings) -> None:
    for name, value in fixed.items():
        saved = state.settings.get(name)
        if saved != value:
            was = "" if name == "CELLS" else f" (it was {'the default' if saved is None else saved})"
            raise InputError(f"{name} differs from the feed in STATE{was}. Change it back, or name a new STATE file.")
    if (settings.start - state.next_instant) % settings.step:
        raise InputError("START does not fall on a time step of the feed in STATE. Start where the last run ended.")
