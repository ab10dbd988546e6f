"""Replay DP trajectory stream."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from .. import limits
from ..checks import Number, non_negative, one_of, positive, whole
from ..errors import InputError
from ..privacy import units
from ..privacy.digest import Fingerprints
from ..privacy.ledger import Charge, Ledger, Windows
from ..privacy.presence import Presence
from ..progress import SILENT, Progress
from ..publishing.recorder import recorder_for
from ..publishing.tracking import refuse_made_from_records
from ..reading.cells import Cells
from ..reading.clock import Clock, Moment
from ..reading.empty import as_batch
from ..reading.names import name_field
from ..reading.stand_in import refuse_stand_in
from ..reading.table import Source, as_table
from ..report.model import Diagnostics
from ..result import Private, Public, Release
from . import diagnostics, resuming, statement
from .cells import Pairs, road_network
from .earlier import EarlierRelease, checked, pattern_of
from .fixes import Fixes
from .mechanism.feed import ALLOCATORS, Feed
from .running import run_feed
from .settings import GRANULARITIES, MEASURES, Settings, declared_gaps


def replay_trajectory_stream(
    positions: Source,
    person_field: str,
    time_field: str,
    cells: Source,
    start: Moment,
    end: Moment,
    *,
    cell_id_field: str | None = None,
    earlier: Release | EarlierRelease | None = None,
    epsilon: Number = 1,
    window: Number = 30,
    step: Number = 60,
    hold: Number | None = None,
    granularity: str = "w-event",
    unit: str = "person",
    measure: str = "positions",
    allocator: str = "auto",
    estimate: bool = True,
    floor: Number | None = None,
    mean_ticks: Number | None = None,
    time_band: Number = 60,
    max_distance: Number = 50,
    gaps: str | None = None,
    state: str | os.PathLike[str] | None = None,
    feed_name: str | None = None,
    max_advance: Number = 48,
    clock: Clock | None = None,
    ledger: Ledger | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
) -> Release:
    """Publishes how many people are in each cell at each tick of `step` seconds, as a live feed would have.

    The layers are "output" (the cell's id, `start_time`, `end_time`, `noisy_count`, `margin95`), "zones" (the same
    for the finest squares that the noisy data supports), "streets" (the same for joined road segments, with a
    `name` if the roads have one), "model" (`vehicle_minutes` of every cell and time band) and "budget" (a row a tick).
    With `measure="moves"` the output has `origin` and `destination`, and there are no zones, streets or model. A count
    is the mean over the last `mean_ticks` ticks. `earlier` is a published release to start from. Given `state`, a
    private file, each call releases the next batch of one endless feed.
    """
    clock, period = (clock or Clock()).period(start, end)
    if period.start is None or period.end is None:
        raise InputError("Set START and END. Taken from the data, the period would itself give people away.")
    by_fix = one_of("UNIT", unit, ("person", "fix")) == "fix"
    if by_fix and (hold or measure == "moves"):
        raise InputError("HOLD and moves follow a person from one time step to the next, so they need UNIT=person.")
    settings = Settings(
        epsilon=positive("EPSILON", epsilon),
        granularity="event" if by_fix else one_of("GRANULARITY", granularity, GRANULARITIES),
        window=whole("WINDOW", window),
        step=1000 * whole("STEP", step),
        hold=0 if hold is None else whole("HOLD", hold, at_least=0),
        measure=one_of("MEASURE", measure, MEASURES),
        allocator=one_of("ALLOCATOR", allocator, ALLOCATORS),
        estimate=estimate,
        floor=None if floor is None else non_negative("FLOOR", floor),
        max_distance=non_negative("MAX_DISTANCE", max_distance),
        clock=clock,
        period=period,
        gaps=declared_gaps(gaps, clock),
        mean_ticks=None if mean_ticks is None else whole("MEAN_TICKS", mean_ticks),
        time_band=whole("TIME_BAND", time_band),
        by_fix=by_fix,
    )
    limits.TICKS.check(max(settings.ticks, settings.bounds.ticks))
    table, cell_table = as_table(positions), as_table(cells)
    if state:
        table = as_batch(table, [person_field, time_field, clock.date_field])
    table.expect([person_field, time_field])
    refuse_stand_in(
        table, cell_table, "CELLS", person_field=person_field, private_fields=[time_field], live=bool(state)
    )
    places = Cells(
        cell_table, cell_id_field, settings.max_distance, progress.part(0, 0.03), name=name_field(cell_table)
    )
    progress(0.03)
    pairs = Pairs(places, (settings.hold + 2) * settings.step / 1000) if measure == "moves" else None
    size = len(pairs or places)
    limits.CELL_TICKS.check(settings.ticks * size)

    def new_feed(debits: Iterable[tuple[int, Fraction]]) -> Feed:
        return Feed(
            size,
            epsilon=settings.epsilon,
            window=settings.bounds.ticks,
            sensitivity=settings.bounds.sensitivity,
            centres=None if pairs else places.centres,
            sizes=None if pairs else places.sizes,
            allocator=allocator,
            estimate=estimate,
            horizon=None if state else settings.ticks,
            earlier=debits,
            seed=seed,
        )

    recorder, feed_id = recorder_for(ledger, places.layer), f"{measure} {places.identity}"
    if state:
        live = resuming.LiveFeed(Path(state), (feed_name or "").strip(), float(positive("MAX_ADVANCE", max_advance)))
        feed_id = f"live {settings.step} {feed_id} {live.name}".strip()
        resumed = resuming.live(settings, feed_id, recorder, new_feed, live, size)
    else:
        resumed = resuming.after_earlier_runs(settings, feed_id, recorder, new_feed)
    settings, running, recorder = resumed.settings, resumed.state, resumed.recorder
    network = road_network(places) if estimate and not pairs else None
    if network:
        running.feed.estimator.on_roads(network)
    if earlier is not None:
        published = checked(earlier)
        running.feed.estimator.start_from(pattern_of(published, places, settings))
        recorder = recorder.building_on(recorder.entries_of(published.facts, "EARLIER"))
    meter = running.feed.meter
    meter.open_stream(_charge(settings, feed_id, live=bool(state)), recorder)

    fixes = Fixes(
        table, person_field, time_field, places.snapper, settings, progress.part(0.05, 0.55), live=bool(state)
    )
    if resumed.first:
        fixes.refuse_row_numbers()
    if resumed.first or not state:
        by_cell = np.sum([np.bincount(cell + 1, minlength=len(places) + 1)[1:] for _, _, cell in fixes.chunks], axis=0)
        refuse_made_from_records(places.places, "CELLS", {"fixes": by_cell})
    undercount = fixes.undercount()
    if undercount and hold is None and not state:
        raise InputError(undercount)
    presence = Presence(len(places), settings.hold, pairs.keys if pairs else None, running.held)
    counts = presence.counts(fixes.by_tick(), settings.in_gap())
    run = run_feed(
        settings, running.feed, pairs or places, network, counts, running.cache, bool(state), progress.part(0.55, 1)
    )

    # The ledger comes first, then the state, then the output: a crash between them loses ticks, never privacy.
    # It refuses data that it has seen too often, so it is not shown a live feed's: no row may stop a batch.
    digest = bytes(fixes.digest)
    receipt = meter.record(None if state else Fingerprints((feed_id.encode() + digest,), version_1=(digest,)))
    if state:
        replace(running, next_instant=int(period.last), held=presence.last, cache=run.cache).save(state)

    def report() -> Diagnostics:
        again = replace(presence, last=running.held).counts(fixes.by_tick(), settings.in_gap())
        return diagnostics.diagnostics(settings, run, fixes, again, log)

    log = fixes.log + places.log
    findings = [undercount, fixes.missing() or statement.sparseness(run)]
    warnings = [*resumed.warnings, *meter.warnings, *fixes.warnings, *filter(None, findings)]
    if settings.period != period:
        warnings.append(
            f"Time steps before {settings.period.start_text} were released earlier, and are not drawn again."
        )
    public = Public(
        run.layers, statement.statement(settings, run, size, receipt), statement.figures(settings, run, size)
    )
    return Release(public, Private(report, log, warnings))


def _charge(settings: Settings, feed_id: str, *, live: bool) -> Charge:
    unit, windows = units.person(settings.unit), None
    if settings.granularity != "user":
        unit = units.path(0 if settings.granularity == "event" else settings.window * settings.step, settings.unit)
        windows = Windows(feed_id, settings.step, settings.carry_over, live)
    if settings.by_fix:
        unit = units.records(1, settings.unit)
    return Charge(resuming.ALGORITHM, unit, settings.epsilon, settings.period, windows, subject=feed_id)
