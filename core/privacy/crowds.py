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
from .lookups import Batch, Lookup, by_person, owners
from .measurement import Measurement
from .meter import Meter
from .sparse import passing_cells, quiet_threshold

LOOKING = "looking for crowds"
_QUARTERS = 4  # scores are whole quarters of a person
_RIVAL_SCALES = 2  # "no cell" competes with this many noise scales more than the best empty cell is likely to get


@dataclass(frozen=True, eq=False)
class Search:
    """A table to look in. Each record is in it once for each (row, column) of `ends`. Those are from 0 up to `shape`,
    which stands for no cell.

    `usual` is 1 to 4 quarters. With `whole_row`, a person counts only if they have no other record in the row.
    """

    ends: Sequence[tuple[Lookup, Lookup]]
    shape: tuple[int, int]
    usual: Fraction
    whole_row: bool = False

    def alone_in(self, batch: Batch, cell: int) -> np.ndarray:
        """Whether each record is its person's only one in this cell."""
        (row, column), person = divmod(cell, self.shape[1]), owners(batch)
        inside, records = np.zeros(len(person), bool), np.zeros(len(batch.sizes), np.int64)
        for rows, columns in self.ends:
            in_row = rows.of(batch) == row
            in_cell = in_row & (columns.of(batch) == column)
            inside |= in_cell
            records += np.bincount(person[in_row if self.whole_row else in_cell], minlength=len(records))
        inside[inside] = records[person[inside]] == 1
        return inside

    def people(self, batch: Batch) -> Any:
        """A sparse table of the people with one record in each cell. A further column has the people of each row."""
        from scipy.sparse import coo_matrix

        rows, columns = self.shape
        row_bits, column_bits = rows.bit_length(), columns.bit_length()
        if self.whole_row and len(self.ends) == 2:  # a record adds 1 to its person's row, and its column above that
            one, other = (
                by_person(batch, r.of(batch), c.of(batch).astype(np.int64) << 32 | 1, rows + 1) for r, c in self.ends
            )
            visits = one + other
            visited, alone = visits.indices, np.flatnonzero(visits.data.astype(np.int32) == 1)
            cells = visited[alone].astype(np.int64) << column_bits | visits.data[alone] >> 32
        else:
            keys = np.tile(owners(batch) << row_bits, (len(self.ends), 1))
            for own, (row, column) in zip(keys, self.ends, strict=True):
                own |= row.of(batch)
                own <<= column_bits
                own |= column.of(batch)
            keys = np.sort(keys, axis=None)
            visits = keys >> column_bits
            new_visit = _changes(visits)
            new = new_visit if self.whole_row else _changes(keys)
            cells = keys[new[:-1] & new[1:]] & (1 << row_bits + column_bits) - 1
            visited = visits[new_visit[:-1]] & (1 << row_bits) - 1
        in_rows = np.bincount(visited, minlength=rows)[:rows]
        if 1 << row_bits + column_bits > len(cells):
            cells, counts = np.unique(cells, return_counts=True)
        else:
            counts = np.bincount(cells)
            cells, counts = np.flatnonzero(counts), counts[counts > 0]
        row, column = cells >> column_bits, cells & (1 << column_bits) - 1
        inside = (row < rows) & (column < columns)
        where = np.append(row[inside], np.arange(rows)), np.append(column[inside], np.full(rows, columns))
        return coo_matrix((np.append(counts[inside], in_rows).astype(np.int64), where), (rows, columns + 1)).tocsr()


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it, and then True for the end."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return changes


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
