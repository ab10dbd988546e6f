"""A public list of stops with what a timetable needs of it: names and parent stations."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..geo.projection import centres
from ..reading.ids import IdIndex, is_numeric, plain_ids, texts
from ..reading.labels import Labels
from ..reading.place_list import Places, listed
from ..reading.places import read_layer
from ..reading.table import Table
from ..result import Layer
from .feed import Feed

STOP_FIELDS = ("stop_id", "stop_code", "stop", "station_id", "id")


class Stops(Places):
    """Its fields are stop_id, stop_name and parent_station. Stations are listed too, since taps may name them."""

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
        place = np.zeros((0, 0)) if layer.geometry is None else centres(layer.geometry).T
        distinct = np.flatnonzero(~pd.DataFrame(dict(enumerate([texts(rows[id_field]), *place]))).duplicated())
        places, order = listed(replace(layer.take(distinct), table=rows.iloc[distinct]), id_field)
        fields = {name: texts(rows[field])[distinct[order]] if field else "" for name, field in others.items()}
        if parent := others["parent_station"]:
            fields["parent_station"] = plain_ids(rows[parent], set(places.id_texts))[distinct[order]]
        return cls._of(places.layer, places.ids, fields)

    @classmethod
    def named(cls, labels: Labels) -> "Stops":
        """The stops that some records name."""
        layer = Layer(labels.values().to_frame()).take(np.arange(1, len(labels)))
        return cls._of(layer, layer.table[labels.field], {"stop_name": "", "parent_station": ""})

    @classmethod
    def _of(cls, layer: Layer, ids: pd.Series, fields: dict[str, np.ndarray | str]) -> "Stops":
        table = pd.DataFrame(fields, ids.index, dtype=object)
        table.insert(0, "stop_id", pd.to_numeric(texts(ids)) if is_numeric(ids) else ids.astype(object))
        return cls(replace(layer, table=table), "stop_id")

    def stations(self) -> np.ndarray:
        """A number that the platforms of one station share, whether or not the station itself is listed."""
        parents = self.layer.table["parent_station"].to_numpy(object)
        return pd.factorize(np.where(parents == "", self.id_texts, parents))[0]

    def positions(self, index: IdIndex) -> np.ndarray:
        """Each stop's position in another list, or −1."""
        return index.positions(self.ids)
