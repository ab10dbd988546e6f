"""Reads ready counts: one row a stop, or parts of stops to be summed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..geo.projection import centres
from ..progress import Progress
from ..reading.faults import refuse_rows
from ..reading.ids import IdIndex, is_numeric, texts, unique_ids
from ..reading.numbers import counts as read_counts
from ..reading.places import PlaceReader, read_layer
from ..reading.standards import has_visits
from ..reading.table import Table, field_list
from ..result import Layer
from .grid import to_grid

_REPEATS = "If the rows are parts of one stop's count, tick SUM_PARTS."
_LARGEST_SUM = 2**30


@dataclass
class TrueCounts:
    """Private. `steps[stop, field]` is on the grid; `stops` holds the public fields, indexed by row number."""

    stops: Layer
    id_field: str | None
    kept: list[str]
    expected_field: str | None
    steps: np.ndarray
    log: list[str] = field(default_factory=list)


def read_true_counts(
    table: Table,
    fields: list[str],
    *,
    id_field: str | None,
    keep_fields: Sequence[str],
    expected_field: str | None,
    sum_parts: bool,
    stop_list: Table | None,
    stop_id_field: str | None,
    progress: Progress,
) -> TrueCounts:
    visits = has_visits(table)
    if visits and stop_list is None:
        raise InputError(
            f"{table.name} has a row for each call at a stop, so its stops depend on the service that ran. "
            "Give the public list of stops in STOPS."
        )
    if stop_list is not None or sum_parts or not PlaceReader(table).fields:
        id_field = id_field or table.find("stop_id")
        if not id_field:
            raise InputError("Set ID_FIELD: it is needed for stops without geometry, to sum parts, and to match STOPS.")
    id_field = id_field and table.field(id_field)
    listing = stop_list or table
    listed_id = stop_list.field(stop_id_field or id_field or "") if stop_list else id_field
    kept = [name for name in field_list(listing, keep_fields) if name != listed_id]
    expected = expected_field and listing.field(expected_field)

    public = [listed_id, *kept, expected]
    numeric = [name for name in fields if name not in public and name != id_field]
    if stop_list is None:
        stops = read_layer(table, [*public, *fields], progress.part(0, 0.7), numeric=numeric)
        chunks = iter([stops.table])
        _refuse_footnote(stops, fields, table.name)
        if sum_parts and id_field:
            stops = _one_row_a_stop(stops, id_field, [*kept, expected])
    else:
        stops = read_layer(stop_list, public)
        chunks = table.chunks([id_field, *fields], progress, numeric=numeric)
    index = None
    if listed_id:
        ids = unique_ids(stops.table[listed_id], *([] if stop_list else [_REPEATS]))
        index = IdIndex(ids, numeric=is_numeric(stops.table[listed_id]))

    result = TrueCounts(stops, listed_id, kept, expected, np.zeros((len(stops.table), len(fields)), np.int64))
    missing, rough_sums = np.zeros(len(fields), int), np.zeros(result.steps.shape)
    seen = np.zeros(len(stops.table), bool)
    for chunk in chunks:
        rows = index.positions(chunk[id_field]) if index else np.arange(len(chunk))
        if not (sum_parts or visits) and id_field:
            again = pd.Index(rows).duplicated() | (seen[rows] if seen.size else False)
            refuse_rows(chunk[id_field], again & (rows >= 0), f"repeats an earlier id. {_REPEATS}")
        known = rows >= 0
        seen[rows[known]] = True
        for column, name in enumerate(fields):
            values = read_counts(chunk[name], european=table.european)
            missing[column] += np.isnan(values).sum()
            values = np.nan_to_num(values)
            if stop_list is None:
                progress(0.7 + 0.3 * column / len(fields))
                _refuse_total_row(chunk[name], values)
            np.add.at(result.steps[:, column], rows[known], to_grid(values[known]))
            rough_sums[:, column] += np.bincount(rows[known], values[known], len(seen))
    if (rough_sums > _LARGEST_SUM).any():
        raise InputError(f"A stop's parts sum to more than {_LARGEST_SUM:,}, the largest count allowed.")

    result.log += [f"{n:,} NULL values of {f!r} count as 0." for f, n in zip(fields, missing, strict=True) if n]
    if index and id_field and index.unknown:
        index.refuse_if_mostly_unknown(id_field)
        result.log.append(f"{index.unknown:,} rows were left out: their stop is not in STOPS.")
    return result


def _one_row_a_stop(parts: Layer, id_field: str, public: list[str | None]) -> Layer:
    """The parts of a stop must agree on all that is published as it is, else the pick of one could tell."""
    ids = texts(parts.table[id_field])
    _, first, stop = np.unique(ids.astype(str), return_index=True, return_inverse=True)
    for name in filter(None, public):
        values = texts(parts.table[name])
        refuse_rows(parts.table[name], values != values[first][stop], "differs from another part of its stop.")
    if parts.geometry is None:
        return Layer(parts.table.iloc[first])
    # Parts may lie apart, as platforms do. The pick among their positions ignores the order of the rows.
    order = np.lexsort((*centres(parts.geometry).T, stop))
    first = order[np.searchsorted(stop[order], np.arange(len(first)))]
    return Layer(parts.table.iloc[first], parts.geometry[first], parts.crs)


def _refuse_total_row(column: pd.Series, values: np.ndarray) -> None:
    """A spreadsheet's total would count every boarding a second time."""
    if np.count_nonzero(values) > 4:
        is_total = np.isclose(2 * values, values.sum(), rtol=1e-9, atol=0)
        is_total[1:-1] = False
        refuse_rows(column, is_total, "is the total of all the other rows. Remove the row of totals.")


def _refuse_footnote(stops: Layer, fields: list[str], name: str) -> None:
    """A note under the table would be published as a stop's id, whatever it says."""
    placed = np.flatnonzero(~shapely.is_missing(stops.geometry)) if stops.geometry is not None else []
    below = stops.table[fields].iloc[placed[-1] + 1 :] if len(placed) else stops.table.iloc[:0]
    if len(below) and all((texts(below[field]) == "").all() for field in fields):
        raise InputError(
            f"{name}, row {below.index[0]}, has neither a position nor a count. If it is a note, remove it."
        )
