"""The person of each record, and the checks that a field really identifies people.

If it numbers the records instead, one rider passes for many, and a guarantee for riders would be false.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..privacy.capping import histogram
from .left_out import LeftOut, Reason
from .notes import Noting
from .people import NO_PERSON, person_keys
from .records import Column
from .standards import fare_actions
from .table import Table, fold

_RECORD_NAMES = re.compile(
    r"(transaction|txn|location_?ping|ping|fix|tap|event|record|row|line)_?(id|no|nr|num|number|index)"
    r"|row|index|fid|gid|ogc_fid|oid|objectid|unnamed:_0"
)
_TRIP_NAMES = re.compile(r"(gtfs_)?(ride|trip|journey|rental|booking)_?(id|no|nr|num|number)(_performed|_scheduled)?")
_NOT_THE_PASSENGER = ("vehicle_id", "device_id", "trip_id_performed", "trip_id_scheduled", "fare_media_id")
_FEWEST_TO_TELL = 200  # ids
_SEEN_ONCE = 0.95  # of the ids; more than this marks a field that numbers records
_FEWEST_REGULARS = 50  # ids that hold a quarter of the records between them; single tickets may outnumber them
_FEWEST_TO_WARN, _OFTEN_ONCE = 50, 0.85
_SAMPLE_ROWS = 20_000
_NO_TEXT = np.uint64(0xFF << 56)  # a byte that UTF-8 never has


class People(Column):
    """A 64-bit key for each record's person. With no `field`, each record is a person of its own.

    `remedy` ends the refusal of a field that numbers the records. It is None where the user has declared that
    the unit is one record, so that the field need not identify people. `others` are the stop and time fields.
    """

    noted: tuple[str, ...] = ("sample",)

    def __init__(
        self, table: Table, field: str | None, remedy: str | None, *, others: Iterable[str | None] = ()
    ) -> None:
        self.field = table.field(field) if field else None
        self.fields, self._remedy = [self.field], remedy
        self.sample, self._table = Sample(), table
        self._first_ids: pd.Series | None = None
        if self.field and self.field in {table.field(name) for name in others if name}:
            raise InputError(f"PERSON_FIELD must be the card or the rider, not the stop or the time ({field!r}).")
        if self.field and remedy and (self.field == table.row_key or _RECORD_NAMES.fullmatch(fold(self.field))):
            raise self.refusal(f"{self.field!r} numbers the records")
        if self.field and remedy and fare_actions(table) and fold(self.field) in _NOT_THE_PASSENGER:
            raise self.refusal(f"in TIDES {self.field!r} belongs to the operator, and the card is token_id")
        if self.field and remedy and _TRIP_NAMES.fullmatch(fold(self.field)):
            raise self.refusal(f"{self.field!r} numbers the trips, and one person makes many")

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        if not self.field:
            return self.record_keys(chunk, left_out)
        keys = person_keys(chunk[self.field], faults=left_out.faults)
        left_out.add(Reason("they have no person id"), keys == NO_PERSON, chunk[self.field])
        if self._remedy:
            self.sample.add(keys, left_out.usable)
            if self._first_ids is None:
                self._first_ids = chunk[self.field].iloc[:_SAMPLE_ROWS].copy()
        return keys

    def record_keys(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        """Keys that make a person of each record. None of them is the key of an id."""
        after = self._table.rows_before + left_out.rows
        return pd.util.hash_array(np.arange(after - len(chunk), after, dtype=np.uint64) | _NO_TEXT)

    def refuse_misfit(self, left_out: LeftOut) -> None:
        self.refuse_single_records(histogram(self.sample.sizes()))

    def refuse_counting(self, advice: str) -> None:
        """Refuses ids that count up row by row. It is for records too few for any person to occur twice."""
        if self._first_ids is not None and len(self._first_ids) >= _FEWEST_TO_TELL:
            numbers = pd.to_numeric(self._first_ids.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
            if np.mean(np.diff(numbers) == 1) > _SEEN_ONCE and np.mean(self.sample.sizes() == 1) > _SEEN_ONCE:
                raise InputError(f"{self.refusal(f'the ids in {self.field!r} count up as row numbers do')} {advice}")

    def warnings(self) -> list[str]:
        """For what is too little for a refusal, and for a live feed, which never refuses."""
        sizes = self.sample.sizes()
        if len(sizes) < _FEWEST_TO_WARN or (share := np.mean(sizes == 1)) <= _OFTEN_ONCE:
            return []
        return [
            f"{share:.0%} of the ids in {self.field!r} occur only once. If the field numbers the records, people are "
            f"not protected as the statement says. {self._remedy}"
        ]

    def refuse_single_records(self, sizes: Counter[int]) -> None:
        """`sizes` says how many ids have each number of records, for all ids or for a sample of them."""
        ids = sizes.total()
        share = sizes[1] / max(1, ids)
        repeated = np.array(list(Counter({size: n for size, n in sizes.items() if size > 1}).elements()), np.int64)
        records = sizes[1] + repeated.sum()
        has_regulars = len(repeated) >= _FEWEST_REGULARS and np.median(repeated) * len(repeated) > records / 4
        if self.field and self._remedy and ids >= _FEWEST_TO_TELL and share > _SEEN_ONCE and not has_regulars:
            raise self.refusal(f"{share:.0%} of the ids in {self.field!r} occur only once, as row numbers do")

    def refusal(self, finding: str) -> InputError:
        return InputError(f"PERSON_FIELD must be the card, the rider or the vehicle, but {finding}. {self._remedy}")


class Sample(Noting):
    """All the records of the people with the lowest keys. Keys are hashes, so these people are a random sample."""

    def __init__(self) -> None:
        self._keys, self._rows = np.zeros(0, np.uint64), 0

    def add(self, keys: np.ndarray, usable: np.ndarray) -> None:
        self.add_notes({"keys": keys[usable], "rows": len(keys)})

    def notes(self) -> dict[str, Any]:
        return {"keys": self._keys, "rows": self._rows}

    def add_notes(self, notes: dict[str, Any]) -> None:
        self._rows += notes["rows"]
        highest = np.uint64((2**64 - 1) // (self._rows // _SAMPLE_ROWS + 1))
        self._keys = np.concatenate([keys[keys <= highest] for keys in (self._keys, notes["keys"])])

    def sizes(self) -> np.ndarray:
        return np.unique(self._keys, return_counts=True)[1]
