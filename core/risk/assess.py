"""Assess re-identification risk. Nothing that it returns is for publication."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ..checks import Number
from ..gtfs.feed import Feed, FeedSource
from ..gtfs.stops import Stops
from ..period import Period
from ..progress import SILENT, Progress
from ..reading.clock import Clock
from ..reading.columns import Times
from ..reading.person_column import People
from ..reading.squares import cell_size_in_metres
from ..reading.table import Source, as_table
from ..report.model import Chart, Diagnostics, Fact, Section, Series
from ..result import Analysis, Private
from ..taps.day_store import DayStore
from ..taps.grouping import batches, group, place_batches
from ..taps.places import TapPlaces, places_for
from ..taps.source import Taps, read_taps
from ..taps.windows import DailyWindows, local_days, offset_in_minutes, width_in_minutes, window_of
from .unicity import singled_out

_NOT_A_PERSON = "Pick the card, or leave PERSON_FIELD empty to count each row as a person."


def assess_risk(
    records: Source,
    person_field: str | None,
    time_field: str,
    stop_field: str,
    *,
    window: Number = 30,
    offset: Number | None = None,
    cell_size: Number = 0,
    stops: Source | None = None,
    stop_id_field: str | None = None,
    gtfs: FeedSource | None = None,
    clock: Clock | None = None,
    progress: Progress = SILENT,
) -> Analysis:
    """The share of people whom 1 to 4 known taps single out, as the figures `singled_out_1` and so on.

    The onlooker knows a tap's place, and its time to within `window` minutes; 0 takes the times as they are.
    With no `person_field`, as in a cloaked feed, each row is a person. The output has a row for each place,
    with `visits` (a person in a window), `alone` (the visits that nobody shares) and `alone_share`.
    """
    table, clock = as_table(records), clock or Clock()
    table.expect([person_field, time_field, stop_field])
    stop_field, size = table.field(stop_field), cell_size_in_metres(cell_size)
    windows = DailyWindows((width_in_minutes("WINDOW", window),), offset_in_minutes(offset or 0)) if window else None
    listed = None if stops is None else Stops.of_table(as_table(stops), stop_id_field, stop_field)
    if gtfs is not None:
        feed = Feed(gtfs)
        listed = Stops.of_feed(feed) if listed is None else listed
        clock = replace(clock, zone=clock.zone or feed.zone())
    people = People(table, person_field, _NOT_A_PERSON, others=[time_field, stop_field])
    times = Times(table, time_field, clock, Period())
    with DayStore(spill=False) as store:  # a person's taps are compared across all days
        source = read_taps(table, people, times, stop_field, {}, listed, store, progress.part(0, 0.6))
        taps, _ = next(source.batches(math.inf))
    places = places_for(source, stop_field, size)
    person, point, crowd, per_place = _visits(taps, places, windows, clock, progress.part(0.6, 0.75))
    log, warnings = [*source.log, *places.log()], source.warnings
    del taps
    counts = singled_out(person, point, crowd, progress.part(0.75, 1))
    counts["share"] = counts["alone"] / counts["tested"].where(counts["tested"] > 0)

    per_place["alone_share"] = per_place["alone"] / per_place["visits"].clip(lower=1)
    output = places.layer(per_place.index.to_numpy())
    output = replace(output, table=pd.concat([output.table, per_place.reset_index(drop=True)], axis=1))
    when = f"to within {window:g} minutes" if window else "exactly as it is recorded"
    summary = f"An onlooker knows the {f'{size:,g} m cell' if size else 'stop'} of some taps, and their time {when}."
    facts = _facts(counts, per_place)
    figures = dict.fromkeys(["alone_share", *(f"singled_out_{known}" for known in counts.index)])
    figures |= {fact.key: fact.value for fact in facts}
    if not person_field:
        warnings.append("With no PERSON_FIELD, each row counts as a person with one tap.")
    private = Private(
        lambda: _report(summary, facts, counts, output.table, log + warnings),
        [*log, *(f"{fact.label}: {fact}" for fact in facts)],
        warnings,
    )
    return Analysis({"output": output}, figures, private)


def _visits(
    taps: Taps, places: TapPlaces, windows: DailyWindows | None, clock: Clock, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray, pd.DataFrame]:
    """The distinct pairs of person and point, the crowd at each, and each place's totals."""
    edges = windows.edges(local_days(taps.instant, clock), clock) if windows else None
    place, used = pd.factorize(places.of(taps), sort=True)
    count = len(used)
    person, point, crowd = np.empty(len(taps), np.uint64), np.empty(len(taps), np.int64), np.empty(len(taps), np.int32)
    totals, done = np.zeros((2, count), np.int64), 0
    for rows in batches(place_batches(place, len(taps)), progress):
        when = taps.instant[rows] if edges is None else edges[window_of(edges, taps.instant[rows])]
        cell = group(place[rows], when)[0]
        places.note(taps, rows, cell, 1)
        first = group(cell, taps.person[rows])[1]
        rows, cell, part = rows[first], cell[first], slice(done, done + len(first))
        # 63 bits of a hash name a point, whatever the order of the records.
        hashed = pd.util.hash_array(pd.util.hash_array(when[first]) ^ place[rows].astype(np.uint64)) >> np.uint64(1)
        person[part], point[part], crowd[part] = taps.person[rows], hashed, np.bincount(cell)[cell]
        totals += [np.bincount(at, minlength=count) for at in (place[rows], place[rows[crowd[part] == 1]])]
        done = part.stop
    return person[:done], point[:done], crowd[:done], pd.DataFrame(totals.T, used, columns=["visits", "alone"])


def _facts(counts: pd.DataFrame, per_place: pd.DataFrame) -> list[Fact]:
    facts = [
        Fact(
            f"singled_out_{known}",
            f"Singled out by {known} known tap{'s' * (known > 1)}",
            float(share),
            f"{share:.1%} of {tested:,} people tested" + f", who have {known} or more" * (known > 1),
        )
        for known, tested, _, share in counts.dropna().itertuples()
    ]
    share = float(per_place["alone"].sum() / per_place["visits"].sum())
    return [*facts, Fact("alone_share", "Taps with nobody else at that place and time", share, f"{share:.1%}")]


def _report(summary: str, facts: list[Fact], counts: pd.DataFrame, places: pd.DataFrame, log: list[str]) -> Diagnostics:
    bars = Series("people with at least that many taps", counts.index, 100 * counts["share"].fillna(0), "bars")
    worst = (
        places.nlargest(15, "alone")
        .astype({places.columns[0]: str})
        .set_axis([places.columns[0], "Taps", "Alone", "Share alone"], axis=1)
    )
    return Diagnostics(
        title="Re-identification risk",
        summary=f"{summary} A person is singled out if nobody else has all those taps: all their other records "
        "can then be read, whatever replaces their id.",
        facts=facts,
        sections=[
            Section("People singled out", chart=Chart("Taps that the onlooker knows", "% singled out", [bars])),
            Section("Where people are most often alone", table=worst),
            Section("Input", items=log or ["Every record was used as it is."]),
        ],
    )
