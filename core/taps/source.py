"""Fare taps, as compact arrays. All of this is true data."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..gtfs.stops import Stops
from ..progress import Progress
from ..reading.columns import Positions, StopIds, Texts, Times
from ..reading.labels import Labels
from ..reading.left_out import LeftOut, Reason
from ..reading.person_column import People
from ..reading.places import PlaceReader
from ..reading.records import Column, RecordReader
from ..reading.table import Table
from ..reading.tap_kinds import Exits
from .day_store import DayStore

_LABEL = "label of "


@dataclass(frozen=True)
class Taps:
    """Some taps, each with a person, a time in the period and a known stop."""

    columns: dict[str, np.ndarray]

    @classmethod
    def join(cls, parts: Sequence["Taps"]) -> "Taps":
        return cls({name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns})

    def __len__(self) -> int:
        return len(self.person)

    def take(self, rows: np.ndarray) -> "Taps":
        return Taps({name: column[rows] for name, column in self.columns.items()})

    @property
    def person(self) -> np.ndarray:
        return self.columns["person"]

    @property
    def instant(self) -> np.ndarray:
        return self.columns["instant"]

    @property
    def stop(self) -> np.ndarray:
        """Rows of the source's `stops`."""
        return self.columns["stop"]

    @property
    def xy(self) -> np.ndarray:
        """The taps' own positions. They are read only where the source has a `crs`."""
        return self.columns["xy"]

    def codes(self, field: str | None) -> np.ndarray:
        """Each tap's number in the source's `labels` of a field. With no field, all have 0, which is no value."""
        return self.columns[_LABEL + field] if field else np.zeros(len(self), np.int32)


@dataclass(frozen=True)
class TapSource:
    """A table of taps that has been read into a store."""

    stops: Stops
    stops_are_public: bool  # or else they are those that the taps name
    stop_sizes: np.ndarray  # the taps at each stop
    labels: dict[str, Labels]  # of the other fields that were read
    crs: str | None  # of the taps' own positions, which are read only where there is no stop list
    left_out: int  # not counting rows that are no boardings
    log: list[str]
    warnings: list[str]
    store: DayStore

    def __len__(self) -> int:
        return int(self.stop_sizes.sum())

    def batches(self, size: float) -> Iterator[tuple[Taps, float]]:
        """As `DayStore.batches`."""
        return ((Taps(columns), until) for columns, until in self.store.batches(size))


def read_taps(
    table: Table,
    people: People,
    times: Times,
    stop_field: str,
    others: Mapping[str, Container[str] | None],
    stops: Stops | None,
    store: DayStore,
    progress: Progress,
) -> TapSource:
    """With no `stops`, they are those that the records name. `others` are more fields, each with its `listed` ids."""
    named = _NamedStops(table, stop_field, ())
    positions = Positions(table, required=False) if stops is None and PlaceReader(table).fields else None
    texts = {field: Texts(table, field, listed) for field, listed in others.items()}
    exits = Exits.of_standard(table)
    columns: dict[str, Column | None] = {
        "exit": exits,
        "person": people,
        "instant": times,
        "stop": named if stops is None else StopIds(table, stop_field, stops),
        "xy": positions,
        **{_LABEL + field: column for field, column in texts.items()},
    }
    reader, sizes = RecordReader(table, columns), np.zeros(0, np.int64)
    for chunk in reader.chunks(progress):
        chunk.pop("exit", None)
        chunk["stop"] = chunk["stop"].astype(np.int32)
        count = len(named.labels) - 1 if stops is None else len(stops)
        earlier, sizes = sizes, np.bincount(chunk["stop"], minlength=count)
        sizes[: len(earlier)] += earlier
        store.add(chunk)
    return TapSource(
        stops=Stops.named(named.labels) if stops is None else stops,
        stops_are_public=stops is not None,
        stop_sizes=sizes,
        labels={field: column.labels for field, column in texts.items()},
        crs=positions.crs if positions else None,
        left_out=reader.left_out.total - (reader.left_out.counts[exits.reason] if exits else 0),
        log=reader.log,
        warnings=reader.warnings,
        store=store,
    )


class _NamedStops(Texts):
    """Rows of the list of stops that `Stops.named` makes of the labels."""

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        label = self.labels(chunk)
        left_out.add(Reason("they have no stop"), label == 0, chunk[self.labels.field])
        return label - 1
