"""Finds crowds: cells of a table in which many people have one record each, and which stand out from their row.

A cell's score is the number of people with exactly one record in it, up to `most`, less `usual` times the other people
of its row. One more person raises a score by 1 at most, or lowers it by `usual` at most. That holds for all the
cells of all the tables at once, however many records the person has. So the highest score can be measured with
sensitivity 1, and report-noisy-max picks its cell with sensitivity 1 + `usual`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from .batches import Batches
from .lookups import Batch, Lookup, owners
from .measurement import Measurement
from .meter import Meter
from .sparse import passing_cells, quiet_threshold

LOOKING = "looking for crowds"
_QUARTERS = 4  # scores are whole quarters of a person
_RIVAL_SCALES = 2  # "no cell" competes with this many noise scales more than the best empty cell is likely to get


@dataclass(frozen=True, eq=False)
class Search:
    """A table to look in. Each record is in it once for each (row, column) of `ends`, unless that is past its `shape`.

    `usual` is 1 to 4 quarters. With `whole_row`, a person counts only if they have no other record in the row.
    """

    ends: Sequence[tuple[Lookup, Lookup]]
    shape: tuple[int, int]
    usual: Fraction
    whole_row: bool = False

    def _cells(self, batch: Batch) -> np.ndarray:
        """[end, record]"""
        (rows, columns), found = self.shape, [(row.of(batch), column.of(batch)) for row, column in self.ends]
        return np.array(
            [np.where((row < rows) & (column < columns), row * columns + column, -1) for row, column in found]
        )

    def alone_in(self, batch: Batch, cell: int) -> np.ndarray:
        """Whether each record is its person's only one in this cell."""
        cells, person, width = self._cells(batch), owners(batch), self.shape[1] if self.whole_row else 1
        records = np.bincount(person, (cells // width == cell // width).sum(axis=0), len(batch.sizes))
        return np.asarray((cells == cell).any(axis=0) & (records == 1)[person])

    def people(self, batch: Batch) -> Any:
        """A sparse table of the people with one record in each cell. A further column has the people of each row."""
        from scipy.sparse import coo_matrix

        (rows, columns), cells = self.shape, self._cells(batch)
        keys = np.sort((owners(batch) * (rows * columns) + cells)[cells >= 0])
        visits, column = np.divmod(keys, columns)
        new_visit, row = np.diff(visits, prepend=-1, append=-1) != 0, visits % rows
        new = new_visit if self.whole_row else np.diff(keys, prepend=-1, append=-1) != 0
        single, in_rows = new[:-1] & new[1:], np.bincount(row[new_visit[:-1]], minlength=rows)
        where = np.append(row[single], np.arange(rows)), np.append(column[single], np.full(rows, columns))
        entries = np.append(np.ones(np.count_nonzero(single), np.int64), in_rows)
        return coo_matrix((entries, where), (rows, columns + 1)).tocsr()


class Crowds:
    """Holds the true scores of the cells of `searches`. A score under 0 counts as 0, and so does a forgotten one."""

    def __init__(self, batches: Batches[Batch], meter: Meter, searches: Sequence[Search], most: int) -> None:
        self._batches, self._meter = batches, meter
        self._starts = np.cumsum([0, *(math.prod(search.shape) for search in searches)], dtype=np.int64)
        self._range = int(_QUARTERS * (1 + max(search.usual for search in searches)))
        found = []
        for search, start in zip(searches, self._starts, strict=False):
            table, columns = batches.sum(search.people).tocoo(), search.shape[1]
            in_row = np.bincount(table.row, table.data * (table.col == columns), search.shape[0]).astype(np.int64)
            others = in_row[table.row] - table.data
            scores = _QUARTERS * np.minimum(table.data, most) - int(_QUARTERS * search.usual) * others
            cells = start + table.row.astype(np.int64) * columns + table.col
            found.append(np.stack([cells, scores])[:, (scores > 0) & (table.col < columns)])
        self._cells, self._scores = np.hstack(found)

    def highest_score(self, epsilon: Fraction) -> Measurement:
        highest = np.array([self._scores.max(initial=0)], np.int64)
        return self._meter.counts(LOOKING, highest, _QUARTERS, epsilon).times(1 / _QUARTERS)

    def cost_of_picking(self, score: float, spare_scales: float) -> float:
        """The ε at which a cell with this score is ahead of its rival by so many noise scales."""
        return self._range / _QUARTERS * (math.log(self._starts[-1]) + _RIVAL_SCALES + spare_scales) / score

    def pick(self, epsilon: Fraction) -> tuple[int, int] | None:
        """The search and the cell whose noisy score is the highest, or None if a rival with a fixed score wins."""
        noise, scale, domain = self._meter.pay(LOOKING, epsilon), self._range / epsilon, int(self._starts[-1])
        rival = quiet_threshold(domain, scale) + math.ceil(_RIVAL_SCALES * scale) + int(noise.laplace(scale, 1)[0])
        cells, noisy = passing_cells(self._cells, self._scores, domain, scale, max(rival, 1), noise)
        if not len(cells):
            return None
        cell = int(cells[np.argmax(noisy)])
        search = int(np.searchsorted(self._starts, cell, side="right")) - 1
        return search, cell - int(self._starts[search])

    def forget(self, search: int, cell: int) -> None:
        self._scores = np.where(self._cells == self._starts[search] + cell, 0, self._scores)

    def people(self, name: str, search: Search, cell: int, epsilon: Fraction) -> Measurement:
        """How many people have exactly one record in a cell."""
        true = self._batches.sum(lambda batch: np.array([np.count_nonzero(search.alone_in(batch, cell))], np.int64))
        return self._meter.counts(name, true, 1, epsilon)
