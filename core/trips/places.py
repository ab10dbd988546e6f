"""The public places that trips are counted at: stops, or zones of stops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import InputError
from ..geo.projection import centres
from ..privacy.noise import Noise
from ..publishing.listing import public_columns, public_order
from ..reading.ids import unique_ids
from ..reading.places import read_layer
from ..reading.table import Table, field_list
from ..result import Layer

_CURVE_BITS = 16


@dataclass(frozen=True)
class Places:
    """`layer` has the id and the kept fields, in the order of publication.

    Tables have a last row that is never published, "elsewhere": an unknown stop, or one in no zone.
    `of_stop` gives each stop's row, and its own last entry, for stop −1, is elsewhere too.
    """

    noun: str
    layer: Layer
    of_stop: np.ndarray

    def __len__(self) -> int:
        return len(self.layer.table)

    @property
    def ids(self) -> pd.Series:
        return self.layer.table.iloc[:, 0]

    @property
    def kept_fields(self) -> list[str]:
        return list(self.layer.table.columns[1:])

    @cached_property
    def xy(self) -> np.ndarray:
        """NaN where a place has no position."""
        return np.full((len(self), 2), np.nan) if self.layer.geometry is None else centres(self.layer.geometry)

    @cached_property
    def tour(self) -> np.ndarray:
        """A table's rows in an order that keeps neighbours together (a Hilbert curve), then elsewhere."""
        placed = np.isfinite(self.xy).all(axis=1)
        distance = np.full(len(self) + 1, 4**_CURVE_BITS)
        if placed.any():
            distance[:-1][placed] = _along_curve(self.xy[placed])
        return np.argsort(distance, kind="stable")


def read_stops(table: Table, id_field: str, keep_fields: Sequence[str], noise: Noise) -> Places:
    id_field = table.field(id_field)
    kept = [name for name in field_list(table, keep_fields) if name != id_field]
    layer = _listed(table, read_layer(table, [id_field, *kept]), id_field, kept, noise)
    return Places("stop", layer, np.arange(len(layer.table) + 1))


def read_zones(table: Table, id_field: str | None, stops: Places, noise: Noise) -> Places:
    """Zones without an id are numbered from west to east."""
    from ..geo.snapping import Snapper

    id_field = table.field(id_field) if id_field else table.find("zone_id")
    layer = _listed(table, read_layer(table, [id_field], needs_geometry=True), id_field, [], noise)
    if not id_field:
        layer = replace(layer, table=pd.DataFrame({"zone_id": np.arange(len(layer.table)) + 1}))
    if stops.layer.crs is None:
        raise InputError("STOPS has no positions, so its stops cannot be put in ZONES. Pick X_FIELD and Y_FIELD.")
    assert layer.geometry is not None and layer.crs
    zone = Snapper(layer.geometry, layer.crs, 0).cells(stops.xy, stops.layer.crs)
    if (zone < 0).all():
        raise InputError("No stop lies in a polygon of ZONES. Check that they are polygons, and both layers' CRS.")
    return Places("zone", replace(layer, dimensions=2), np.append(zone, -1) % (len(layer.table) + 1))


def _listed(table: Table, layer: Layer, id_field: str | None, kept: Sequence[str], noise: Noise) -> Layer:
    if not len(layer.table):
        raise InputError(f"{table.name} has no rows. It must list every place, including those that nobody used.")
    if id_field:
        unique_ids(layer.table[id_field])
    layer = layer.take(public_order(layer, id_field, noise))
    return replace(layer, table=pd.DataFrame(public_columns(layer.table, id_field, kept), layer.table.index))


def _along_curve(xy: np.ndarray) -> np.ndarray:
    last = 2**_CURVE_BITS - 1
    x, y = ((xy - xy.min(axis=0)) / (np.ptp(xy, axis=0).max() or 1) * last).astype(np.int64).T
    distance = np.zeros(len(xy), np.int64)
    for level in reversed(range(_CURVE_BITS)):
        right, upper = x >> level & 1, y >> level & 1
        distance = distance << 2 | (3 * right) ^ upper
        mirror = last * (right & ~upper)
        x, y = np.where(upper, x, y ^ mirror), np.where(upper, y, x ^ mirror)
    return distance
