"""Refuses a list of places that was made from rows or fields of the trips that the release does not use.

In a release of boardings, a place where one person got off looks unused. It is published all the same.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..progress import Progress
from ..publishing.tracking import (
    FEWEST_TO_REFUSE,
    may_list_used_only,
    refuse_positions_of_records,
    refuse_used_places_only,
)
from ..reading.base import CHUNK_ROWS, Table, fold
from ..reading.columns import NO_PLACE, StopIds
from ..reading.faults import Faults
from ..reading.ids import find_number, is_blank, rows_by_number, text_codes
from ..reading.left_out import LeftOut
from ..reading.people import person_keys
from ..reading.place_list import Places
from ..reading.records import Column, RecordReader
from .ends import End, Located, TripPlaces, end_columns
from .options import TripOptions

_AXES = (
    ("longitude", "latitude"),
    ("long", "lat"),
    ("lon", "lat"),
    ("lng", "lat"),
    ("easting", "northing"),
    ("x", "y"),
)
_SAMPLE_ROWS = 1_000
_THIN = 100
_MANY = 3  # people at a place; the check tells no larger numbers apart


def refuse_places_of_any_end(
    table: Table,
    places: TripPlaces,
    origin: End,
    boarders: np.ndarray,
    person_field: str | None,
    options: TripOptions,
    progress: Progress,
) -> None:
    """Reads every row again, in every field that holds places, if the `boarders` of each place leave doubt.

    Many places with one rider do. Unused places are usual, so they do only where the table is quick to read.
    """
    doubtful = boarders <= 1 if origin.rows_at.sum() <= CHUNK_ROWS else boarders == 1
    if np.count_nonzero(doubtful) < FEWEST_TO_REFUSE:
        return
    stops, person = places.stops, table.field(person_field) if person_field else None
    parameter = f"{stops.noun.upper()}S"
    if isinstance(origin, StopIds):
        fields = [origin.field, *_id_fields(table, stops, (person, origin.field))]
        ends: list[End] = [StopIds(table, field, stops, required=False) for field in fields]
    else:
        ends = _position_columns(table, places, origin, options)
    if len(ends) == 1:
        return
    people = _read_people(table, ends[1:], person, progress)
    if isinstance(origin, StopIds) and not _leave_doubt([origin, *ends[1:]], boarders, people):
        return
    people = _read_people(table, ends[:1], person, progress) + people

    others = range(1, len(ends))
    for some in {(0, *others), *((other,) for other in others), *((0, other) for other in others)}:
        picked = [ends[number] for number in some]
        counts = [
            np.sum([end.rows_at for end in picked], axis=0),
            np.bincount(_few_of_each([people[number] for number in some])["place"], minlength=len(stops)),
        ]
        if on := [end.rows_on for end in picked if isinstance(end, Located)]:
            counts.append(np.sum(on, axis=0))
        refuse_used_places_only(stops.noun, parameter, counts)
    for end in ends:
        if isinstance(end, Located):
            refuse_positions_of_records(stops.noun, parameter, end.rows_on)


def _leave_doubt(ends: Sequence[End], boarders: np.ndarray, others: Sequence[pd.DataFrame]) -> bool:
    """Whether any choice of the ends could be refused. One row may stand for several `boarders`."""
    rows = np.array([end.rows_at for end in ends])
    people = [boarders, *(np.bincount(some["place"], minlength=len(boarders)) for some in others)]
    lonely = ((rows > 0) & (np.minimum(rows, people) <= 1)).any(axis=0)
    return may_list_used_only(int(np.sum(~rows.any(axis=0))), int(lonely.sum()))


def _id_fields(table: Table, stops: Places, used: Sequence[str | None]) -> Iterator[str]:
    """Those in which most values are listed ids. A counter is passed over, since it fits any numbered list."""
    fields = [field for field in table.columns if field not in used and table.columns.count(field) == 1]
    chunk = next(table.chunks(fields, faults=Faults(live=True)))
    listed, by_number = set(stops.id_texts), rows_by_number(stops.id_texts)
    for field in (field for field in fields if chunk[field].dtype.kind != "M"):
        codes, texts = text_codes(chunk[field].iloc[:: len(chunk) // _SAMPLE_ROWS + 1])
        given = [text for text in texts[codes] if not is_blank(text)]
        found = sum(text in listed or find_number(text, by_number) >= 0 for text in given)
        if found > len(given) / 2 and not _is_counter(chunk[field]):
            yield field


def _is_counter(column: pd.Series) -> bool:
    numbers = pd.to_numeric(pd.Series(text_codes(column)[1][:-1]), errors="coerce")
    return bool(numbers.max() - numbers.min() + 1 == len(numbers))


def _position_columns(table: Table, places: TripPlaces, origin: Located, options: TripOptions) -> list[End]:
    """The origin, each pair of fields whose names differ as lon and lat do, and the ends of lines."""
    names = {fold(field): field for field in table.columns}
    pairs = [
        (field, names[other])
        for name, field in names.items()
        for x, y in _AXES
        if x in name and (other := y.join(name.rsplit(x, 1))) in names
    ]
    crs = options.get("trip_crs")
    ends: list[End] = []
    for pair in dict.fromkeys([tuple(origin.fields), *pairs]):
        picked = TripOptions(trip_crs=crs)
        if len(pair) == 2:
            picked["origin_x_field"], picked["origin_y_field"] = pair
        ends.append(end_columns(table, None, places, picked, paired=True, wanted=False)[0])
    if len(origin.fields) == 1:
        with suppress(InputError):  # a mixture of lines and other shapes has no ends
            last = end_columns(table, None, places, TripOptions(trip_crs=crs), paired=False, wanted=True)[1]
            ends += [last] if last else []
    return ends


class _Unread(Column):
    """A field as it is, for when few of its values are needed."""

    def __init__(self, field: str) -> None:
        self.fields = [field]

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> Any:
        return chunk[self.fields[0]].array


def _read_people(table: Table, ends: Sequence[End], person: str | None, progress: Progress) -> list[pd.DataFrame]:
    """For each end, a few of the people at each place. With no `person` field, nobody."""
    columns = {str(number): end for number, end in enumerate(ends)}
    reader = RecordReader(table, {**columns, "person": _Unread(person) if person else None}, live=True)
    people = [pd.DataFrame({"place": [], "person": []}, dtype=np.int64) for _ in ends]
    for chunk in reader.chunks(progress):
        # A thin sample settles the busy places, so that few ids of the whole chunk are read.
        for number, step in product(range(len(ends) if person else 0), (_THIN, 1)):
            places = chunk[str(number)][::step]
            unsettled = np.bincount(people[number]["place"], minlength=len(ends[0].rows_at)) < _MANY
            new = np.flatnonzero((places != NO_PLACE) & unsettled[places])
            keys = person_keys(pd.Series(chunk["person"][new * step]), faults=Faults(live=True))
            visits = pd.DataFrame({"place": places[new], "person": keys.view(np.int64)})
            people[number] = _few_of_each([people[number], visits])
    return people


def _few_of_each(visits: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(visits, ignore_index=True).drop_duplicates().groupby("place").head(_MANY)
