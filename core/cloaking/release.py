"""Cloak timestamps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import limits
from ..checks import Number, one_of, whole
from ..errors import InputError
from ..gtfs.feed import FeedSource
from ..gtfs.schedule import open_schedule
from ..gtfs.stops import Stops
from ..gtfs.timetable import ROUTE_FIELDS
from ..privacy.digest import Digest, Fingerprints
from ..privacy.ledger import Ledger
from ..privacy.meter import Meter
from ..progress import SILENT, Progress
from ..publishing.recorder import recorder_for
from ..reading.clock import Clock, Moment
from ..reading.columns import Times
from ..reading.person_column import People
from ..reading.squares import cell_size_in_metres
from ..reading.stand_in import refuse_stand_in
from ..reading.table import Source, as_table, field_list, numbered
from ..result import Layer, Private, Public, Release
from ..taps.day_store import DayStore
from ..taps.places import TapPlaces, places_for
from ..taps.source import TapSource, read_taps
from ..taps.windows import offset_in_minutes, width_in_minutes, zero_or_more
from . import entry, kept, reports
from .bounds import percent
from .cells import CellCounter, CloakedDays
from .departures import Departures
from .fidelity import Fidelity, Profile, profiles
from .forecast import Trial, better_settings, route_names
from .rules import BandTable
from .settings import Settings

EXPOSED_RULES, UNITS = ("withhold", "widen"), ("rider", "trip")
_NOT_MADE = "A period gets one feed, so none was made yet, and nothing was recorded."
_NO_RIDERS = "Pick the card or, if the records have none, set UNIT to one trip."


def cloak_timestamps(
    records: Source,
    person_field: str | None,
    time_field: str,
    stop_field: str,
    *,
    window: Number = 30,
    band: Source | None = None,
    min_people: Number = 5,
    gtfs: FeedSource | None = None,
    route_field: str | None = None,
    keep_fields: Sequence[str] = (),
    stops: Source | None = None,
    stop_id_field: str | None = None,
    cell_size: Number = 0,
    offset: Number | None = None,
    jitter: Number = 0,
    exposed: str = "withhold",
    wide_window: Number = 120,
    unit: str = "rider",
    accept_moved_peak: bool = False,
    max_loss: Number = 1,
    start: Moment | None = None,
    end: Moment | None = None,
    clock: Clock | None = None,
    ledger: Ledger | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
) -> Release:
    """Replaces each tap's time by a window, and withholds cells of fewer than `min_people` people.

    A `band` from `cloaking_window_band` replaces `window`. `exposed` says what becomes of first and last
    services, and of routes with no window. Times are in minutes, and `cell_size` in metres. With the `unit` "trip",
    the records need no person, and a cell needs `min_people` taps. If more than the share `max_loss` of the taps would
    be withheld, no feed is made: the error says what would be lost, and which settings keep more.

    The output has a row for each person in each cell: the stop (or `cell_id`), `start_time`, `end_time` and the
    kept fields, as text. The layer "cells" has each cell once, with its number of `records`.
    """
    table = as_table(records)
    table.expect([person_field, time_field, stop_field])
    time_field, stop_field = map(table.field, (time_field, stop_field))
    person_field, by_rider = person_field and table.field(person_field), one_of("UNIT", unit, UNITS) == "rider"
    if by_rider and not person_field:
        raise InputError(f"PERSON_FIELD is not set. {_NO_RIDERS}")
    kept_fields = field_list(table, keep_fields)
    people = People(table, person_field, _NO_RIDERS if by_rider else None, others=[time_field, stop_field])
    kept.refuse_by_name(kept_fields, person_field, time_field, stop_field)
    banded = None if band is None else BandTable(as_table(band))
    schedule, clock = open_schedule(gtfs, clock or Clock())
    band_zone = banded.zone if banded else None
    clock, period = replace(clock, zone=clock.zone or band_zone).period(start, end)
    route_field = table.field(route_field) if route_field else table.find(*ROUTE_FIELDS)
    widen = one_of("EXPOSED", exposed, EXPOSED_RULES) == "widen"
    wide = width_in_minutes("WIDE_WINDOW", wide_window if widen or wide_window else 120)
    settings = Settings(
        window=width_in_minutes("WINDOW", window),
        band=banded,
        offset=offset_in_minutes(offset) if offset is not None else banded.offset if banded else 0.0,
        min_people=whole("MIN_PEOPLE", min_people),
        counts_riders=by_rider,
        widen_to=wide if widen else 0.0,
        jitter=zero_or_more("JITTER", jitter, at_most=720),
        cell_size=cell_size_in_metres(cell_size),
        stop_field=stop_field,
        route_field=route_field if banded or schedule or kept_fields else None,
        kept=kept_fields,
        clock=replace(clock, zone=band_zone or clock.zone),  # a band's times of day hold in its own zone only
        period=period,
        has_timetable=schedule is not None,
    )
    most_lost = zero_or_more("MAX_LOSS", max_loss, at_most=1)
    listed = schedule.stops if schedule else None
    if stops is not None:
        refuse_stand_in(table, as_table(stops), "STOPS", person_field=person_field, private_fields=[time_field])
        listed = Stops.of_table(as_table(stops), stop_id_field, stop_field)
    recorder = recorder_for(ledger, None if listed is None else listed.layer)
    meter = Meter.for_release(entry.charge_for(settings, listed), recorder, seed)
    kept.refuse_copies_of_alightings(table, settings)

    with DayStore() as store:
        times = Times(table, time_field, clock, period)
        others: dict[str, frozenset[str] | None] = dict.fromkeys(kept_fields)
        if settings.route_field:
            others[settings.route_field] = frozenset().union(*(part.route_ids for part in (schedule, banded) if part))
        source = read_taps(table, people, times, stop_field, others, listed, store, progress.part(0, 0.45))
        kept.refuse_by_values(source, settings)
        timetable = None
        if schedule:
            timetable = Departures(schedule, source, settings.route_field, period, progress.part(0.45, 0.55))
        places, fidelity = places_for(source, stop_field, settings.cell_size), Fidelity(source, settings)
        counter = CellCounter(source, places, settings, timetable, meter)
        trial, digest = _cloak(counter, fidelity, progress.part(0.55, 0.9))
        losses = trial.losses(route_names(source, settings, schedule.route_names() if schedule else {}))
        cells = _in_public_order(trial.cells, source, settings)
        checks = _checks(source, cells, fidelity, settings.clock)

        def cloak(other: Settings, progress: Progress) -> Trial:
            grid = places_for(source, stop_field, other.cell_size)
            return Trial.of(CellCounter(source, grid, other, timetable, meter), progress)

        def keeps_peak(other: Trial) -> bool:
            return accept_moved_peak or not _checks(source, other.cells, fidelity, settings.clock).moved_peak

        if stop := _reasons_to_stop(trial.loss, most_lost, None if accept_moved_peak else checks.moved_peak):
            why, consent = zip(*stop, strict=True)
            better = better_settings(trial, source, settings, wide, cloak, keeps_peak, progress.part(0.9, 1))
            last = f"To make the feed as it is, {' and '.join(consent)}."
            raise InputError("\n".join([" ".join([_NOT_MADE, *why]), *losses, *better, last]))
    log = [*source.log, *(timetable.log if timetable else []), *places.log(), *losses]
    layers = _layers(source, places, cells, settings, progress.part(0.95, 1))
    if repeats := checks.released - len(layers["output"].table):
        log.append(f"{repeats:,} taps repeat a person within a cell. Each person has one row in a cell.")

    meter.describe(entry.published(layers["cells"].table, settings))
    statement = reports.statement(settings, cells, meter.record(Fingerprints((digest,))))
    figures = {fact.key: None if pd.isna(fact.value) else fact.value for fact in checks.facts()}
    figures["rows_withheld"] = checks.records - checks.released
    private = Private(
        lambda: reports.diagnostics(checks, fidelity.sweep(Progress(cancelled=progress.cancelled)), log),
        [*log, *checks.log()],
        meter.warnings + reports.warnings(settings, checks, trial.loss) + source.warnings,
        figures,
    )
    public = {"rows_released": len(layers["output"].table), **({} if by_rider else {"rows_are_taps": 1})}
    return Release(Public(layers, statement, public), private)


def _cloak(counter: CellCounter, fidelity: Fidelity, progress: Progress) -> tuple[Trial, bytes]:
    """With a digest of the taps."""
    digest, rows = Digest("cloaked"), 0

    def watch(days: CloakedDays) -> None:
        nonlocal rows
        kept.refuse_by_effect(days.taps, counter.source, counter.settings)
        fidelity.add(days, Progress(cancelled=progress.cancelled))
        digest.add(days.taps.person, days.taps.instant)
        rows += int(days.cells["people"].sum())
        limits.CLOAKED_ROWS.check(rows)

    return Trial.of(counter, progress, watch), bytes(digest)


def _in_public_order(cells: pd.DataFrame, source: TapSource, settings: Settings) -> pd.DataFrame:
    """Labels are numbered in order of first sight, which is private, so their texts give the order."""
    ranks = [np.argsort(np.argsort(source.labels[field].texts))[cells[n]] for n, field in enumerate(settings.kept)]
    order = np.lexsort([*reversed(ranks), *(cells[name].to_numpy() for name in ("end", "start", "place"))])
    return cells.iloc[order].reset_index(drop=True)


def _checks(source: TapSource, cells: pd.DataFrame, fidelity: Fidelity, clock: Clock) -> reports.Checks:
    matches, by_bins = None, {}
    if len(cells):
        by_bins = dict(zip(("", "fine_"), profiles(fidelity.taps_by_second, cells, clock), strict=True))
        if "vehicles" in cells:
            matches = np.bincount(np.minimum(cells["vehicles"], 2), cells["people"], 3) / cells["people"].sum()
    records = len(source) + source.left_out
    return reports.Checks(records, fidelity.released, matches, by_bins, fidelity.transfers, fidelity.transfers_lost)


def _reasons_to_stop(loss: float, most: float, moved: Profile | None) -> list[tuple[str, str]]:
    """Each with the step that overrules it."""
    found = []
    if loss > most:
        accepted = min(1, (loss // 0.05 + 1) * 0.05)
        why = f"It would withhold {percent(loss)} of the taps, and MAX_LOSS is {most:g}."
        found.append((why, f"set MAX_LOSS to {accepted:.2g}"))
    if moved:
        hours = f"from {moved.peak_text(moved.true)} to {moved.peak_text(moved.released)}"
        found.append(
            (f"Cloaking moves the peak hour {hours}, so the feed would mislead.", "switch on ACCEPT_MOVED_PEAK")
        )
    return found


def _layers(
    source: TapSource, places: TapPlaces, cells: pd.DataFrame, settings: Settings, progress: Progress
) -> dict[str, Layer]:
    """Kept fields are text: many formats take a field's type from all its values, the withheld ones included."""
    once = places.layer(cells["place"].to_numpy())
    columns = {f"{edge}_time": pd.Series(settings.clock.stamps(cells[edge].to_numpy())) for edge in ("start", "end")}
    for number, field in enumerate(settings.kept):
        labels = np.array([None, *source.labels[field].texts[1:]], object)
        columns[field] = pd.Series(labels[cells[number]], dtype=object)
    once = replace(once, table=pd.concat([once.table, pd.DataFrame(columns)], axis=1))
    people = cells["people"].to_numpy()
    repeated: dict[str, object] = {}
    for name, column in once.table.items():
        progress(len(repeated) / once.table.shape[1])
        repeated[str(name)] = column.array.repeat(people)
    geometry = None if once.geometry is None else once.geometry.repeat(people)
    return {
        "output": replace(once, table=numbered(repeated, 0, int(people.sum())), geometry=geometry),
        "cells": replace(once, table=once.table.assign(records=people)),
    }
