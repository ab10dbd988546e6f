"""Lines in a list of places that are no places: a code fence, a rule, a note or a total under the table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from ..result import Layer
from .faults import Faults, refuse_rows
from .ids import texts
from .table import Table

_FEWEST_TO_COMPARE = 3  # rows
_NOTE = "seems to be a note, not a place. Remove that line. If it is a place, give it a position."


def without_stray_lines(table: Table, layer: Layer, id_field: str) -> Layer:
    """Drops the lines that are only punctuation. A line with words may be a place with no position, so it is refused.

    `layer` has rows of `table`. A row that has a position is always a place.
    """
    placed = np.zeros(len(layer.table), bool) if layer.geometry is None else ~shapely.is_missing(layer.geometry)
    if placed.all():
        return layer
    ids = texts(layer.table[id_field])
    rows = np.flatnonzero(placed | np.array([not text or any(map(str.isalnum, text)) for text in ids], bool))
    column, placed = layer.table[id_field].iloc[rows], placed[rows]
    bare = ~placed & column.index.isin(_rows_with_only(table, id_field))
    refuse_rows(column, _notes(ids[rows], placed, bare) | ~placed & (ids[rows] == id_field), _NOTE)
    return replace(layer.take(rows), table=layer.table.iloc[rows])


def _rows_with_only(table: Table, field: str) -> list[int]:
    others = [name for name in table.columns if name not in (field, table.row_key)]
    rows = []
    for chunk in table.chunks([field, *others], faults=Faults(live=True)):  # a fault in an unused field is no matter
        rows += chunk.index[np.all([np.ones(len(chunk), bool), *(texts(chunk[n]) == "" for n in others)], 0)].tolist()
    return rows


def _notes(ids: np.ndarray, placed: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """`bare` rows have nothing but an id. Ids are compared by whether they have spaces and whether they have digits."""
    spaced, numbered = (pd.Series(ids, dtype=object).str.contains(mark).to_numpy(bool) for mark in (r"\s", r"\d"))
    kind, row = 2 * spaced + numbered, np.arange(len(ids))
    surely_places = placed if placed.any() else (row < len(ids) - 1) | (len(ids) <= _FEWEST_TO_COMPARE)
    unlike = ~np.isin(kind, kind[surely_places]) & (bare | spaced)
    under_table = row > row[~bare].max() if not bare.all() else False
    return np.asarray((unlike | under_table & (spaced | ~numbered)) & (ids != ""))
