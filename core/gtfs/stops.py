"""A public list of stops, from a feed or from a layer."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..geo.projection import WGS84, centres, transform
from ..reading.ids import IdIndex, is_numeric, texts, unique_ids
from ..reading.labels import Labels
from ..reading.places import read_layer
from ..reading.table import Table
from ..result import Layer
from .feed import Feed

STOP_FIELDS = ("stop_id", "stop_code", "stop", "station_id", "id")


@dataclass(frozen=True)
class Stops:
    layer: Layer  # stop_id, stop_name and, from a feed, parent_station
    numeric: bool = False  # the ids were stored as numbers

    @classmethod
    def of_feed(cls, feed: Feed) -> "Stops":
        with feed.table("stops") as table:
            return cls.of_table(table, "stop_id")

    @classmethod
    def of_table(cls, table: Table, id_field: str | None, likely: str = "") -> "Stops":
        id_field = table.field(id_field or table.find(likely, *STOP_FIELDS) or STOP_FIELDS[0])
        others = {"stop_name": table.find("stop_name", "name"), "parent_station": table.find("parent_station")}
        layer = read_layer(table, [id_field, *others.values()])
        rows = layer.table
        place = [] if layer.geometry is None else centres(layer.geometry).T
        distinct = np.flatnonzero(~pd.DataFrame(dict(enumerate([texts(rows[id_field]), *place]))).duplicated())
        order = distinct[np.argsort(unique_ids(rows[id_field].iloc[distinct]))]
        fields = {"stop_id": id_field, **others}
        clean = pd.DataFrame({name: texts(rows[f]) if f else "" for name, f in fields.items()}, dtype=object)
        return cls(replace(layer, table=clean).take(order), is_numeric(rows[id_field]))

    @classmethod
    def named(cls, labels: Labels, geometry: np.ndarray | None = None, crs: str | None = None) -> "Stops":
        """The stops that some records name, with a geometry for each label if any is known."""
        table = pd.DataFrame({"stop_id": labels.texts, "stop_name": "", "parent_station": ""}, dtype=object)
        return cls(Layer(table, geometry, crs).take(np.arange(1, len(labels))), is_numeric(labels.values()))

    def __len__(self) -> int:
        return len(self.layer.table)

    @property
    def ids(self) -> np.ndarray:
        return self.layer.table["stop_id"].to_numpy(object)

    def index(self) -> IdIndex:
        return IdIndex(self.ids, numeric=self.numeric)

    def stations(self) -> np.ndarray:
        """A number that the platforms of one station share, whether or not the station itself is listed."""
        parents = self.layer.table["parent_station"].to_numpy(object)
        return pd.factorize(np.where(parents == "", self.ids, parents))[0]

    def degrees(self) -> np.ndarray:
        """Longitude and latitude, [n, 2]; NaN where they are not known."""
        if self.layer.geometry is None or self.layer.crs is None:
            return np.full((len(self), 2), np.nan)
        return transform(centres(self.layer.geometry), self.layer.crs, WGS84)

    def positions(self, index: IdIndex) -> np.ndarray:
        """Each stop's position in another list, or −1."""
        return index.positions(pd.Series(pd.to_numeric(self.ids) if self.numeric else self.ids))
