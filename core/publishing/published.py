"""A release as its readers have it, whether it was just made or was read back from files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError
from ..period import Period
from ..reading.clock import Clock
from ..reading.ids import texts
from ..reading.place_list import Places
from ..result import Layer, Public, Release
from .kinds import schema_of
from .schema import Schema

STOP_COUNTS = "privatizestopcounts"
TRIPS = "privatizetrips"
TRAFFIC = "privatizetraffic"


@dataclass(frozen=True)
class Groups:
    """Areas or streets. `layer` has a row for each, with its id first. `of_place` is each place's row, or −1."""

    layer: Layer
    of_place: np.ndarray

    @property
    def ids(self) -> np.ndarray:
        return self.layer.table.iloc[:, 0].to_numpy(np.int64)


@dataclass(frozen=True)
class PublishedRelease:
    """`facts` is the statement's JSON. `settings` has the keyword arguments of the function that made it."""

    algorithm: str
    layers: Mapping[str, Layer]
    facts: Mapping[str, Any]
    figures: Mapping[str, Any]
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:
        return schema_of(self.algorithm)

    @cached_property
    def places(self) -> Places:
        """Its stops, zones or road segments. Stops with no id are numbered by row, as in the layer of areas."""
        schema, layer = self.schema, self.layers[self.schema.places]
        if not schema.id_figure:
            noun = schema.polygon_noun if schema.polygon_noun and layer.dimensions == 2 else schema.noun
            return Places(_first_rows(layer), str(layer.table.columns[0]), noun)
        if self.figures.get(schema.id_figure):
            return Places(layer, self.figures[schema.id_figure], schema.noun)
        numbers = pd.DataFrame({"stop_id": np.arange(1, len(layer.table) + 1, dtype=np.int64)})
        return Places(replace(layer, table=numbers), "stop_id", numbered=True)

    @cached_property
    def groups(self) -> Groups | None:
        """None where the layers that tell them were skipped or have been lost."""
        return self.groups_in(self.schema.groups[0]) if self.schema.groups else None

    def groups_in(self, key: str) -> Groups | None:
        if key not in self.layers or self.schema.places not in self.layers:
            return None
        layer = _first_rows(self.layers[key])
        listed = layer.table[self.schema.members].map(json.loads).explode()
        of_place = np.full(len(self.places), -1, np.int64)
        of_place[self.rows_of(listed)] = listed.index.to_numpy(np.int64)
        return Groups(layer, of_place)

    def period(self, zone: str | None = None) -> tuple[Clock, Period]:
        """With no `zone`, the period is in clock time, so that a day is always 24 hours."""
        moments = [self.facts[key] and pd.Timestamp(self.facts[key]) for key in ("period_start", "period_end")]
        return Clock(zone).period(*(moment if zone or not moment else moment.tz_localize(None) for moment in moments))

    def rows_of(self, ids: pd.Series) -> np.ndarray:
        """The row of each id among the places. NULL is "elsewhere", the row after the last."""
        rows = pd.Index(self.places.id_texts).get_indexer(pd.Index(texts(ids)))
        return np.where(rows < 0, len(self.places), rows).astype(np.int64)


class StoredRelease(Protocol):
    def published(self) -> PublishedRelease: ...


AnyRelease: TypeAlias = Release | Public | PublishedRelease | StoredRelease


def as_published(release: AnyRelease, name: str) -> PublishedRelease:
    """`name` is the parameter, for the message."""
    public = release.public if isinstance(release, Release) else release
    if isinstance(public, Public):
        facts = public.statement.to_dict()
        return PublishedRelease(public.algorithm, public.layers, facts, public.figures, public.settings)
    if isinstance(public, PublishedRelease):
        return public
    if not callable(getattr(public, "published", None)):
        raise InputError(f"{name} must be a release of Transit Privacy, not a table or a private result.")
    return public.published()


def _first_rows(layer: Layer) -> Layer:
    """Of a layer that has a row for each time band, the first row of each id."""
    return layer.take(np.flatnonzero(~layer.table.iloc[:, 0].duplicated()))
