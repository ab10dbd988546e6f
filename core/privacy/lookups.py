"""How a job describes a table without seeing a count: by public look-up arrays, which put each record in one cell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

AMOUNT_STEPS = 1024  # in the largest amount


class Batch(Protocol):
    """All the records of some people: `sizes[0]` of the first, then `sizes[1]` of the second, and so on."""

    @property
    def sizes(self) -> np.ndarray: ...

    @property
    def keys(self) -> np.ndarray:
        """A 64-bit key for each person."""

    @property
    def columns(self) -> Mapping[str, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Lookup:
    """Gives a record the entry of `table` at its `keys`. A key is one of the record's columns, or another look-up.

    A record for which the column `unless` is true gets −1. It is then in no cell, like one whose entry is −1.
    """

    table: np.ndarray
    keys: tuple["str | Lookup", ...] = ()
    unless: str = ""

    def of(self, batch: Batch) -> np.ndarray:
        """An entry for each record. It depends on no other record."""
        index = tuple(batch.columns[key] if isinstance(key, str) else key.of(batch) for key in self.keys)
        entries = self.table.take(index[0]) if len(index) == self.table.ndim == 1 else self.table[index]
        entries = np.broadcast_to(entries, int(batch.sizes.sum()))
        return np.where(batch.columns[self.unless], -1, entries) if self.unless in batch.columns else entries


@dataclass(frozen=True, eq=False)
class Axis:
    """One dimension of a table. A record with the value v in `column` lies at `positions[v]`, under `size`."""

    column: str
    positions: np.ndarray
    size: int


@dataclass(frozen=True)
class Amount:
    """What a bounded sum adds up: a column such as km or minutes, of which a record counts for `most` at most."""

    column: str
    most: float

    def steps(self, batch: Batch) -> np.ndarray:
        """Whole numbers from 0 to AMOUNT_STEPS. An unknown amount is 0."""
        shares = np.clip(np.nan_to_num(batch.columns[self.column] / self.most), 0, 1)
        return np.asarray(np.round(shares * AMOUNT_STEPS), np.int64)

    def parts(self, batch: Batch) -> list[np.ndarray]:
        return [self.steps(batch)]


@dataclass(frozen=True)
class Corners:
    """Gives a count and the sums of several amounts for the noise of one table.

    A record is divided between none and the most of each amount, so that its parts add up to one record.
    """

    amounts: Sequence[Amount]
    most = 1.0

    @property
    def worth(self) -> np.ndarray:
        """[amount, part]: what a whole record in each part adds to each sum."""
        parts = np.arange(2 ** len(self.amounts))
        return np.array([amount.most * (parts >> bit & 1) for bit, amount in enumerate(self.amounts)], float)

    def parts(self, batch: Batch) -> list[np.ndarray]:
        """Whole numbers that are not negative, and add up to AMOUNT_STEPS for each record."""
        parts = [np.array(AMOUNT_STEPS, np.int64)]
        for steps in (amount.steps(batch) for amount in self.amounts):
            high = [(part * steps + AMOUNT_STEPS // 2) // AMOUNT_STEPS for part in parts]
            parts = [part - taken for part, taken in zip(parts, high, strict=True)] + high
        return parts


def along(axes: Sequence[Axis]) -> tuple[Lookup, np.ndarray]:
    """The look-up of a table with these axes, and the numbers of its cells in its shape."""
    cells = np.arange(math.prod(axis.size for axis in axes), dtype=np.int64).reshape([axis.size for axis in axes])
    return Lookup(cells, tuple(Lookup(axis.positions, (axis.column,)) for axis in axes)), cells


def tally(batch: Batch, lookup: Lookup, cells: int, *weights: np.ndarray | None) -> np.ndarray:
    """Private: the true table of a batch, for each of `weights`."""
    if not (lookup.keys or lookup.unless):  # bincount is slowest where all records are in one cell
        totals = [(batch.sizes if each is None else each).sum(dtype=np.int64) for each in weights]
        return np.outer(totals, np.arange(cells) == lookup.table)
    cell = lookup.of(batch) + 1
    return np.array([np.bincount(cell, each, cells + 1)[1:] for each in weights], np.int64)


def owners(batch: Batch) -> np.ndarray:
    """Each record's person, numbered within the batch."""
    return np.repeat(np.arange(len(batch.sizes), dtype=np.int64), batch.sizes)


def by_person(batch: Batch, cell: np.ndarray, values: np.ndarray, cells: int) -> Any:
    """A sparse table [person, cell] with an entry for each record.

    Adding or subtracting two such tables also sums the entries of each cell, several times quicker than sorting them.
    """
    from scipy.sparse import csr_matrix

    return csr_matrix((values, cell, np.append(0, np.cumsum(batch.sizes))), (len(batch.sizes), cells))
