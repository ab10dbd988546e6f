"""Columns of fare taps for the record reader: cards, categories and parties of several riders."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.ids import as_text, find_number, plain_id, rows_by_number, text_codes
from ..reading.left_out import LeftOut, Reason
from ..reading.numbers import numbers
from ..reading.partitioned import PartitionedTable
from ..reading.people import NO_PERSON, person_keys
from ..reading.person_column import People
from ..reading.records import Column
from ..reading.table import Table

UNLISTED_GROUP = Reason("their category is not in GROUP_VALUES")
_NOT_A_RIDER = (
    "Pick the card. If the records have none, set UNIT to trip: the release then hides one trip, not a rider."
)
_LARGEST_PARTY = 1000
_SAMPLE_ROWS = 2000


class Cards(People):
    """Records whose id is empty or one of `no_card_ids` have no card. If `counted`, each is a rider of its own."""

    noted = (*People.noted, "_without", "_busiest")

    def __init__(
        self,
        table: Table,
        field: str | None,
        *,
        riders: bool,
        no_card_ids: Sequence[str],
        counted: bool,
        others: Iterable[str | None],
    ) -> None:
        super().__init__(table, field, _NOT_A_RIDER if riders else None, others=others)
        self._no_card = person_keys(pd.Series(["", *no_card_ids], dtype=object))
        self._counted, self._riders = counted, riders
        self._without = 0
        self._busiest = Counter[str]()

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        if not self.field:
            return super().read(chunk, left_out)
        column, keys = chunk[self.field], person_keys(chunk[self.field], faults=left_out.faults)
        without = np.isin(keys, self._no_card)
        if self._counted:
            self._without += int(np.count_nonzero(without & left_out.usable))
            keys = np.where(without, self.record_keys(chunk, left_out), keys)
        else:
            left_out.add(Reason("they have no person id"), keys == NO_PERSON, column)
            left_out.add(Reason("their id is in NO_CARD_IDS", intended=True), without)
        if self._riders:
            with_card = left_out.usable & ~without
            self.sample.add(keys, with_card)
            self._count_busiest(column, keys, np.flatnonzero(with_card))
        return keys

    def _count_busiest(self, column: pd.Series, keys: np.ndarray, rows: np.ndarray) -> None:
        some = rows[:: len(rows) // _SAMPLE_ROWS + 1]
        _, first, counts = np.unique(keys[some], return_index=True, return_counts=True)
        for row in some[first[np.argsort(-counts)[:3]]]:
            self._busiest[as_text(column.iloc[row])] += int(np.count_nonzero(keys[rows] == keys[row]))

    def log(self) -> list[str]:
        return [f"{self._without:,} records have no card. Each counts as a rider of its own."] * bool(self._without)

    def busiest(self) -> list[tuple[str, int]]:
        return self._busiest.most_common(3)


class Groups(Column):
    """Each record's position in a public list of categories, or −1. Values match in any case, and 1.0 finds 1."""

    def __init__(self, table: Table, field: str, values: Sequence[str], *, required: bool) -> None:
        self.field, self._required = table.field(field), required
        self.fields = [self.field]
        self._listed = pd.Index([value.casefold() for value in values], dtype=object)
        if self._listed.has_duplicates:
            raise InputError(f"GROUP_VALUES has {values[int(self._listed.duplicated().argmax())]!r} twice.")

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        codes, values = text_codes(chunk[self.field])
        found = self._listed.get_indexer(pd.Index([value.casefold() for value in values], dtype=object))
        by_number = rows_by_number(self._listed)
        found[found < 0] = [find_number(value, by_number) for value in values[found < 0]]
        groups = found.astype(np.min_scalar_type(-len(self._listed)))[codes]
        if self._required:
            left_out.add(UNLISTED_GROUP, groups < 0, chunk[self.field])
        return groups


class TextHashes(Column):
    """A 32-bit number for each record's id, and 0 for none. Every partition gives the same for the same text."""

    def __init__(self, table: Table, field: str) -> None:
        self.fields = [table.field(field)]

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        codes, values = text_codes(chunk[self.fields[0]])
        return np.array([zlib.crc32(plain_id(text).encode(errors="replace")) for text in values], np.uint32)[codes]


class RowNumbers(Column):
    """For the examples of rows that are left out after they were read."""

    def __init__(self, table: Table) -> None:
        self._type = np.int64 if isinstance(table, PartitionedTable) else np.uint32

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        return chunk.index.to_numpy(self._type)


class Parties(Column):
    """How many riders each record stands for. An empty value is one."""

    def __init__(self, table: Table, field: str) -> None:
        self._table, self.field = table, field
        self.fields = self.numeric = [field]

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        column = chunk[self.field]
        sizes = np.nan_to_num(numbers(column, self._table.decimal, faults=left_out.faults), nan=1)
        bad = (sizes < 0) | (sizes > _LARGEST_PARTY) | (sizes % 1 != 0)
        left_out.add(Reason(f"their {self.field} is not a whole number from 0 to {_LARGEST_PARTY:,}"), bad, column)
        return np.where(bad, 0, sizes).astype(np.int16)
