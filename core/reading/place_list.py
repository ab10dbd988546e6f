"""The public list of places that a release is about: stops, zones, road segments or the squares of a grid."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..geo.curve import curve_order
from ..geo.projection import WGS84, centres, transform
from ..progress import SILENT, Progress
from ..result import Layer
from .ids import IdIndex, is_numeric, plain_ids, texts, unique_ids
from .names import NAME, usual_name
from .places import read_layer
from .stray_lines import without_stray_lines
from .table import Table, field_list, fold

_BOARDING_PLACES = ("", "0")  # GTFS location_type; the others are stations, entrances, nodes and boarding areas
_STATION = "1"


@dataclass(frozen=True)
class Places:
    """`layer` has the id, the name and the kept fields, in the order of publication. All of it is public.

    Places may be groups of stops, such as zones. `members` then has each stop's row, or −1.
    """

    layer: Layer
    id_field: str | None
    noun: str = "stop"
    members: np.ndarray | None = None
    numbered: bool = False  # the ids are only the rows' numbers

    def __len__(self) -> int:
        return len(self.layer.table)

    @property
    def ids(self) -> pd.Series:
        return self.layer.table[self.id_field]

    @cached_property
    def id_texts(self) -> np.ndarray:
        return texts(self.ids)

    @cached_property
    def names(self) -> np.ndarray:
        """None where a place has none."""
        field = usual_name(self.layer.table.columns)
        return _trimmed(self.layer.table[field].astype(object)).to_numpy() if field else np.full(len(self), None)

    @cached_property
    def labels(self) -> np.ndarray:
        """What a reader calls each place: its name, or else such as "stop 86"."""
        return np.where(pd.isna(self.names), f"{self.noun} " + self.id_texts.astype(object), self.names)

    @property
    def kept_fields(self) -> list[str]:
        return [name for name in self.layer.table.columns if name != self.id_field]

    @cached_property
    def xy(self) -> np.ndarray:
        """Centres in the layer's CRS, [n, 2]; NaN where a place has no position."""
        return np.full((len(self), 2), np.nan) if self.layer.geometry is None else centres(self.layer.geometry)

    def degrees(self) -> np.ndarray:
        """Longitude and latitude, [n, 2]; NaN where they are not known."""
        return transform(self.xy, self.layer.crs or WGS84, WGS84)

    @cached_property
    def identity(self) -> str:
        """The same for the same ids or, where there are none, for the same positions to about ten metres."""
        if self.id_field and not self.numbered:
            return short_hash("\n".join(sorted(self.id_texts)).encode())
        whole = self._rounded_positions
        return short_hash(whole[np.lexsort(whole.T)].tobytes())

    @cached_property
    def keys(self) -> list[np.ndarray]:
        """Integers that tell a place in any list: one array from the ids and one from the positions, where known."""
        by_id = [pd.util.hash_array(self.id_texts, categorize=False)] if self.id_field and not self.numbered else []
        if self.layer.geometry is None:
            return by_id
        return [*by_id, self._rounded_positions @ np.array([2**32, 1], np.int64)]

    @cached_property
    def _rounded_positions(self) -> np.ndarray:
        try:
            steps = self.degrees() * 10_000
        except InputError:  # a local grid that is tied to no place on Earth
            steps = self.xy / 10
        return np.round(np.where(np.isfinite(steps), steps, 0)).astype("<i8")

    @cached_property
    def of_stop(self) -> np.ndarray:
        """Each stop's row. A stop in no place has the row after the last, "elsewhere", and so has stop −1."""
        rows = np.arange(len(self), dtype=np.int64) if self.members is None else self.members.astype(np.int64)
        return np.append(rows, -1) % (len(self) + 1)

    @cached_property
    def tour(self) -> np.ndarray:
        """The rows in an order that keeps neighbours together, then elsewhere."""
        return np.append(curve_order(self.xy), len(self))

    def index(self) -> IdIndex:
        """A new look-up of records' ids in this list."""
        return IdIndex(self.id_texts, numeric=is_numeric(self.ids))

    def order_among_equals(self, *noisy: np.ndarray) -> np.ndarray:
        """An order for the output in which rows with no id that look alike go by their `noisy` values.

        Otherwise they would keep the order of the input, which can be a ranking by ridership.
        """
        if self.id_field:
            return np.arange(len(self))
        return np.lexsort([*noisy, *_sort_keys(self.layer)])


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def read_places(
    table: Table,
    id_field: str | None,
    keep_fields: Sequence[str] = (),
    *,
    noun: str = "stop",
    number_as: str | None = None,
    name: str | None = None,
    needs_geometry: bool = False,
    progress: Progress = SILENT,
) -> Places:
    """Without an id, places are numbered from west to east in the field `number_as`, if that is given.

    The field `name` is published as NAME.
    """
    id_field = table.field(id_field) if id_field else None
    kept = [field for field in field_list(table, keep_fields) if field != id_field]
    kind, parent = table.find("location_type"), table.find("parent_station")
    fields = [id_field, name, *kept, kind, parent]
    layer = read_layer(table, fields, progress, needs_geometry=needs_geometry or not id_field)
    if not len(layer.table):
        raise InputError(f"{table.name} has no rows. It must list every place, including those that nobody used.")
    if kind and id_field and noun == "stop":
        layer = _boarding_places(layer, id_field, kind, parent)
    if id_field:
        layer = _joined_polygons(without_stray_lines(table, layer, id_field), id_field)
    return listed(layer, id_field, kept, noun=noun, number_as=number_as, name=name)[0]


def listed(
    layer: Layer,
    id_field: str | None,
    kept: Sequence[str] = (),
    *,
    noun: str = "stop",
    number_as: str | None = None,
    name: str | None = None,
    remedy: str = "Each needs an id of its own.",
) -> tuple[Places, np.ndarray]:
    """The rows of `layer` as a public list, and the row of `layer` that each place came from.

    They go by id, else by position, because the order of the input can be a ranking by ridership.
    """
    public = replace(layer, table=pd.DataFrame(public_columns(layer.table, id_field, kept), layer.table.index))
    if name and NAME not in map(fold, public.table):
        public.table.insert(int(bool(id_field)), NAME, _trimmed(layer.table[name].astype(object)))
    if id_field:
        ids = unique_ids(layer.table[id_field], remedy)
        order = np.argsort(layer.table[id_field].to_numpy() if is_numeric(layer.table[id_field]) else ids.astype(str))
    else:
        order = np.lexsort(_sort_keys(public))
    public = public.take(order)
    if id_field or not number_as:
        return Places(public, id_field, noun), order
    public.table.insert(0, number_as, np.arange(1, len(order) + 1, dtype=np.int64))
    return Places(public, number_as, noun, numbered=True), order


def read_zones(
    table: Table, id_field: str | None, stops: Places | None = None, name: str | None = None, *, or_lines: bool = False
) -> Places:
    """Polygons, with the zone of each of `stops` if they are given. Lines serve only where there is no polygon."""
    from ..geo.snapping import Snapper

    id_field = id_field or table.find("zone_id")
    zones = read_places(table, id_field, noun="zone", number_as="zone_id", name=name, needs_geometry=True)
    shapes, crs = geometry_of(zones.layer)
    dimensions = int(shapely.get_dimensions(shapes).max(initial=0))
    if dimensions < (1 if or_lines else 2):
        raise InputError(f"ZONES must be polygons{' or lines' if or_lines else ''}, and {table.name} has none.")
    zones = replace(zones, layer=replace(zones.layer, dimensions=dimensions))
    if stops is None:
        return zones
    if stops.layer.crs is None:
        raise InputError("STOPS has no positions, so its stops cannot be put in ZONES. Pick X_FIELD and Y_FIELD.")
    members = Snapper(shapes, crs, 0).cells(stops.xy, stops.layer.crs)
    if (members < 0).all():
        raise InputError("No stop lies in a polygon of ZONES. Check that they are polygons, and both layers' CRS.")
    return replace(zones, members=members)


def geometry_of(layer: Layer) -> tuple[np.ndarray, str]:
    """The shapes and the CRS of a layer that must have them."""
    if layer.geometry is None or layer.crs is None:
        raise InputError("The places have no positions. Pick X_FIELD and Y_FIELD, or use a layer with geometry.")
    return layer.geometry, layer.crs


def public_columns(rows: pd.DataFrame, id_field: str | None, kept: Sequence[str]) -> dict[str, pd.Series]:
    """The allow-list: the id and the fields picked to keep, in their own types but without stray spaces."""
    return {field: _trimmed(rows[field]) for field in ([id_field] if id_field else []) + list(kept)}


def _trimmed(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    values = texts(column)
    values[values == ""] = None
    return pd.Series(values, column.index, dtype=object)


def _sort_keys(layer: Layer) -> list[np.ndarray]:
    """For `np.lexsort`: from west to east, and then by all else that is published."""
    shapes = geometry_of(layer)[0]
    fields = [texts(column).astype(str) for _, column in layer.table.items()]
    return [*fields, *shapely.bounds(shapes).T, *centres(shapes).T[::-1]]


def _joined_polygons(layer: Layer, id_field: str) -> Layer:
    """Polygons that share an id, such as islands, are one place. It has the other fields of the first."""
    ids = pd.Series(texts(layer.table[id_field]), dtype=object)
    shared = np.flatnonzero(ids.duplicated(keep=False) & (ids != ""))
    if layer.geometry is None or not shared.size or (shapely.get_dimensions(layer.geometry[shared]) != 2).any():
        return layer
    shapes = layer.geometry.copy()
    for parts in ids[shared].groupby(ids[shared]).groups.values():
        shapes[parts[0]] = shapely.union_all(shapely.buffer(shapes[parts], 0))  # the buffer mends invalid parts
    rows = np.flatnonzero(~ids.duplicated() | (ids == ""))
    return replace(layer, table=layer.table.iloc[rows], geometry=shapes[rows])


def _boarding_places(layer: Layer, id_field: str, kind: str, parent: str | None) -> Layer:
    """Of a GTFS stops.txt: stops and platforms, and the stations that have none listed."""
    kinds, ids = plain_ids(layer.table[kind]), texts(layer.table[id_field])
    if not set(kinds) <= {*_BOARDING_PLACES, _STATION, "2", "3", "4"}:
        return layer
    boards = np.isin(kinds, _BOARDING_PLACES)
    parents = plain_ids(layer.table[parent], set(ids))[boards] if parent else np.zeros(0, object)
    rows = np.flatnonzero(boards | (kinds == _STATION) & ~pd.Index(ids).isin(parents))
    return replace(layer.take(rows), table=layer.table.iloc[rows])
