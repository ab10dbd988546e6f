"""The rows of a table that pass some tests: a selection, a filter, or Processing's check of geometries."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd
import shapely

from ...core.reading.base import FEATURE_ID, GEOMETRY, Chunks, Table
from ...core.reading.delimited import CsvTable
from ...core.reading.faults import Faults, report_ambiguous
from ...core.reading.numbers import DecimalMark


class RowTest(Protocol):
    fields: list[str]

    def __call__(self, chunk: pd.DataFrame, faults: Faults | None) -> np.ndarray:
        """Which rows pass."""


class Subset(Table):
    def __init__(self, table: Table, tests: Sequence[RowTest], limit: int | None = None) -> None:
        self._table, self._tests, self._limit = table, tests, limit
        self.name, self.has_geometry, self.crs = table.name, table.has_geometry, table.crs
        self.has_only_points, self.row_key = table.has_only_points, table.row_key
        self.columns, self.coordinates, self.decimal = table.columns, table.coordinates, table.decimal

    def expect(self, names: Iterable[str | None]) -> None:
        self._table.expect(names)
        self.columns, self.decimal = self._table.columns, self._table.decimal

    def set_decimal_mark(self, mark: DecimalMark) -> None:
        self._table.set_decimal_mark(mark)
        self.decimal = self._table.decimal

    def field(self, name: str) -> str:
        return self._table.field(name)

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        tested = [field for test in self._tests for field in test.fields]
        left = self._limit
        for chunk, share in self._table._chunks(list(dict.fromkeys([*fields, *tested])), numeric, faults):
            for test in self._tests:
                passes = test(chunk, faults)
                chunk = chunk if passes.all() else chunk[passes]
            yield chunk[fields].iloc[:left], share
            if left is not None and (left := left - len(chunk)) <= 0:
                return


class Picked:
    """The rows that QGIS has picked. It knows a row by GDAL's id or, in a `text` file, by the number of its line."""

    def __init__(self, ids: list[int], text: CsvTable | None = None) -> None:
        self.fields = [] if text else [FEATURE_ID]
        self._ids, self._text = pd.Index(np.array(ids, np.int64)), text

    def __call__(self, chunk: pd.DataFrame, faults: Faults | None) -> np.ndarray:
        ids = chunk.index + self._text.header_lines if self._text else chunk[FEATURE_ID]
        return self._ids.get_indexer(pd.Index(ids.to_numpy(np.int64))) >= 0


class ValidGeometry:
    """Leaves out the rows whose line or polygon is not valid, or refuses them."""

    def __init__(self, name: str, *, refuse: bool) -> None:
        self.fields, self._name, self._refuse = [GEOMETRY], name, refuse
        self.skipped: set[int] = set()

    def __call__(self, chunk: pd.DataFrame, faults: Faults | None) -> np.ndarray:
        shapes = shapely.from_wkb(chunk[GEOMETRY].to_numpy(object), on_invalid="ignore")
        invalid: np.ndarray = ~shapely.is_valid(shapes) & chunk[GEOMETRY].notna().to_numpy() & ~shapely.is_empty(shapes)
        if self._refuse:
            reasons = pd.Series(shapely.is_valid_reason(shapes[invalid]), chunk.index[invalid], dtype=object)
            complaint = (
                f"makes a geometry of {self._name} invalid. Run Fix geometries, or change Invalid features filtering "
                "in the Processing options."
            )
            report_ambiguous(reasons, np.ones(len(reasons), bool), complaint, faults)
        self.skipped.update(chunk.index[invalid])
        return ~invalid
