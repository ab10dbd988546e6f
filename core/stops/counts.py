"""Reads ready counts: one row a stop, or parts of stops to be summed onto a public list."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..period import Period
from ..privacy.ready_counts import STEPS, to_grid
from ..progress import Progress
from ..publishing.tracking import refuse_used_places_only
from ..reading.clock import Clock
from ..reading.columns import StopIds, Times
from ..reading.count_column import Counts
from ..reading.dates import date_field
from ..reading.faults import refuse_rows
from ..reading.ids import texts
from ..reading.numbers import counts as read_counts
from ..reading.place_list import Places, listed, read_places
from ..reading.places import read_layer
from ..reading.records import RecordReader
from ..reading.stand_in import refuse_stand_in
from ..reading.standards import fare_actions, has_visits
from ..reading.table import Table, field_list, fold
from ..reading.tap_kinds import Exits
from ..result import Layer

_GIVE_STOPS = "Give the public list of stops in STOPS."
_LARGEST_SUM = 2**30
_PARTS_SAMPLED = 10_000  # of each chunk
_CARD_FIELDS = ("card_id", "card_no", "token_id", "rider_id", "person_id")
_SINGLE_BOARDINGS = 0.8  # the share of rows with the count 1
_TOTAL_NAMES = r"((grand|sub|system)_?)?(totals?|totaal|totale|gesamt|summe|sum|all_(stops|stations)):?"


@dataclass(frozen=True)
class CountSource:
    """The table of counts, and how its rows become stops. Without `stop_list`, the table is the list itself."""

    table: Table
    fields: list[str]
    id_field: str | None = None
    keep_fields: Sequence[str] = ()
    name_field: str | None = None  # of the list
    expected_field: str | None = None
    sum_parts: bool = False
    complete: bool = False  # the user declares that a table with no positions lists every stop, used or not
    stop_list: Table | None = None
    stop_id_field: str | None = None
    time_field: str | None = None


@dataclass
class TrueCounts:
    """`on_grid[stop, field]` and `parts` are private. `stops` and `expected` are public."""

    stops: Places
    expected: pd.Series | None
    on_grid: np.ndarray
    log: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    timed: bool = False  # rows outside the period were left out
    parts: list[np.ndarray] = field(default_factory=list)  # of each field, a sample of the rows that were summed


def read_true_counts(source: CountSource, clock: Clock, period: Period, progress: Progress) -> TrueCounts:
    table = source.table
    summed = source.sum_parts or has_visits(table) or bool(fare_actions(table))
    listing = source.stop_list or table
    kept = field_list(listing, source.keep_fields)
    expected = listing.field(source.expected_field) if source.expected_field else None
    public = list(dict.fromkeys([*kept, *filter(None, [expected])]))
    if source.stop_list is not None:
        time_field = source.time_field or (date_field(table, clock, period) if summed else None)
        times = Times(table, time_field, clock, period, dates_suffice=True) if time_field else None
        true = _onto_list(source, source.stop_list, public, times, progress, summed=summed)
    elif summed or source.time_field:
        raise InputError(
            f"The rows of {table.name} are summed for each stop, so a stop that nobody used would be missing, and "
            f"one rider could add a stop to the release. {_GIVE_STOPS}"
        )
    else:
        true = _own_rows(source, public, progress)
    if expected:
        rows = true.stops.layer.table
        true.expected = rows[expected]
        if expected not in (*kept, true.stops.id_field):
            true.stops = replace(true.stops, layer=replace(true.stops.layer, table=rows.drop(columns=expected)))
    return true


def _onto_list(
    source: CountSource, stop_list: Table, public: list[str], times: Times | None, progress: Progress, *, summed: bool
) -> TrueCounts:
    table, fields = source.table, source.fields
    id_field = _id_field(source)
    refuse_stand_in(table, stop_list, "STOPS", private_fields=fields, id_field=id_field)
    stops = read_places(stop_list, source.stop_id_field or id_field, public, name=source.name_field)
    counts = {f"count {name}": Counts(table, name, fields, summed=summed) for name in fields}
    columns = {"exit": Exits.of_standard(table), "time": times, "stop": StopIds(table, id_field, stops), **counts}
    reader = RecordReader(table, columns, noun="rows")
    sums, parts = np.zeros((len(stops), len(fields)), np.int64), np.zeros(len(stops), np.int64)
    rough_sums = np.zeros(sums.shape)
    samples: dict[str, list[np.ndarray]] = {name: [] for name in counts}
    for chunk in reader.chunks(progress):
        parts += np.bincount(chunk["stop"], minlength=len(stops))
        for column, name in enumerate(counts):
            np.add.at(sums[:, column], chunk["stop"], to_grid(chunk[name]))
            rough_sums[:, column] += np.bincount(chunk["stop"], chunk[name], len(stops))
            samples[name].append(chunk[name][:: len(chunk[name]) // _PARTS_SAMPLED + 1].copy())
    if not summed and (parts > 1).any():
        raise InputError(
            f"Field {id_field!r}: {stops.id_texts[parts.argmax()]!r} is in {parts.max():,} rows. "
            "If the rows are parts of one stop's count, switch on SUM_PARTS."
        )
    if not summed:
        reader.left_out.refuse_unreadable(table.name, 0)
    if (rough_sums > _LARGEST_SUM).any():
        raise InputError(f"A stop's parts sum to more than {_LARGEST_SUM:,}, the largest count allowed.")
    log = [f"Rows were kept or left out by their {times.field!r}."] if times else []
    sampled = [np.concatenate(sample) for sample in samples.values()] if summed else []
    return TrueCounts(stops, None, sums, log + reader.log, reader.warnings, times is not None, sampled)


def _own_rows(source: CountSource, public: list[str], progress: Progress) -> TrueCounts:
    table, fields = source.table, source.fields
    if card := table.find(*_CARD_FIELDS):
        raise _records_error(table, f"it has the field {card!r}")
    id_field = table.field(source.id_field) if source.id_field else None
    fallback = id_field or table.find("stop_id")
    numeric = [name for name in fields if name not in (*public, fallback, source.name_field)]
    rows = read_layer(table, [fallback, source.name_field, *public, *fields], progress.part(0, 0.7), numeric=numeric)
    if not any((texts(rows.table[name]) != "").any() for name in fields):
        raise InputError(f"{table.name} has no row with a count. Check the file, COUNT_FIELDS and any filter.")
    placed = np.zeros(len(rows.table), bool) if rows.geometry is None else ~shapely.is_missing(rows.geometry)
    if rows.geometry is None or (len(placed) and not placed.any()):
        id_field = _id_field(source)
        if not source.complete:
            raise InputError(
                f"{table.name} has no positions, so it may list only the stops that somebody used. {_GIVE_STOPS} "
                "If this table has a row for every stop, also for those with no riders, switch on COMPLETE_LIST."
            )
    _refuse_notes(rows, placed, fields, table.name)
    if id_field:
        unplaced = rows.table[id_field][~placed]
        is_total = pd.Series(map(fold, texts(unplaced)), dtype=object).str.fullmatch(_TOTAL_NAMES)
        refuse_rows(unplaced, is_total.to_numpy(bool), "is no stop. Remove the row of totals.")
    remedy = "If the rows are parts of one stop's count, switch on SUM_PARTS and give STOPS."
    kept = [name for name in public if name != id_field]
    stops, order = listed(rows, id_field, kept, name=source.name_field, remedy=remedy)
    time = next((name for name in table.columns if fold(name).endswith(("time", "timestamp"))), None)
    true = TrueCounts(stops, None, np.zeros((len(stops), len(fields)), np.int64))
    for column, name in enumerate(fields):
        progress(0.7 + 0.3 * column / len(fields))
        values = read_counts(rows.table[name], table.decimal)
        if missing := int(np.isnan(values).sum()):
            true.log.append(f"{missing:,} NULL values of {name!r} count as 0.")
        true.on_grid[:, column] = to_grid(np.nan_to_num(values))[order]
        _refuse_total_row(rows.table[name], np.nan_to_num(values), placed)
        if time and len(values) and values.min() >= 1 and np.mean(values == 1) > _SINGLE_BOARDINGS:
            raise _records_error(table, f"each has a {time!r}, and {name!r} is nearly always 1")
    if not source.complete:
        remedy = "If this table has a row for every stop, switch on COMPLETE_LIST. Otherwise give the list in STOPS."
        refuse_used_places_only("stop", table.name, [true.on_grid.sum(axis=1) / STEPS], remedy)
    return true


def _records_error(table: Table, finding: str) -> InputError:
    return InputError(
        f"The rows of {table.name} seem to be boardings, not stops: {finding}. Each would be published with its "
        f"position. {_GIVE_STOPS} Or use Privatize trip records, which protects whole riders."
    )


def _id_field(source: CountSource) -> str:
    if name := source.id_field or source.table.find("stop_id"):
        return source.table.field(name)
    raise InputError("Set ID_FIELD: it is needed for stops without geometry, to sum parts, and to match STOPS.")


def _refuse_total_row(column: pd.Series, values: np.ndarray, placed: np.ndarray) -> None:
    """A spreadsheet's total would count every boarding a second time.

    A total of rounded figures is a little off, so a row with no position need only be near the sum of the others.
    """
    counted = np.flatnonzero(values)
    if len(counted) > 3:
        gap, ends = np.abs(2 * values - values.sum()), np.isin(np.arange(len(values)), counted[[0, -1]])
        exact = ends & (gap <= 1e-9 * values) & (len(counted) > 4)
        near = ~placed & (gap <= np.where(ends, 0.01 * values, np.minimum(0.01 * values, len(counted) ** 0.5)))
        complaint = "is the total of all the other rows. Remove the row of totals. If it is a stop, give STOPS."
        refuse_rows(column, (exact | near) & (values > 0), complaint)


def _refuse_notes(rows: Layer, placed: np.ndarray, fields: list[str], name: str) -> None:
    """A note under the table would be published as a stop's id, whatever it says."""
    filled = np.flatnonzero(placed | np.any([texts(rows.table[field]) != "" for field in fields], axis=0))
    if filled.size and filled[-1] + 1 < len(placed):
        raise InputError(
            f"{name}, row {rows.table.index[filled[-1] + 1]}, has neither a position nor a count. "
            "If it is a note, remove it. If it is a stop, give it the count 0."
        )
