"""The layers of a release as a package offers them: named, described, in local time and in degrees."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from ..geo.antimeridian import cut_at_180
from ..geo.projection import WGS84, reproject
from ..geo.repeats import distinct_shapes, first_rows, place_fields
from ..publishing.kinds import MODELLED, Kind, LayerKind, kind_of
from ..publishing.listing import modelled_field
from ..reading.clock import Clock
from ..report.model import Statement, words
from ..result import Layer
from .field_texts import POSITION, field_text, own_field_text

_ROUTE_FIELDS = {"Route": ("route_name", "route_id"), "Direction": ("direction_id", "direction")}
_LISTS = ("stop_ids", "segment_ids")  # the endings of fields that hold lists of ids
_LARGE = 9_000_000  # bytes; CKAN takes 10 MB a file by default
_DECIMALS = 7  # of a degree: about a centimetre


class Field(NamedTuple):
    name: str
    values: pd.Series
    description: str


@dataclass(frozen=True)
class Table:
    """The layer `key` of a release. `figures` are the release's key figures, and `legend` its styles' classes."""

    algorithm: str
    key: str
    layer: Layer
    statement: Statement
    figures: Mapping[str, Any] = field(default_factory=dict)
    legend: dict[str, list[float]] = field(default_factory=dict)
    layers: Mapping[str, Layer] = field(default_factory=dict)  # all those of its release

    @property
    def kind(self) -> Kind:
        return kind_of(self.algorithm)

    @property
    def text(self) -> LayerKind:
        return self.kind.layer(self.key)

    @property
    def rows(self) -> pd.DataFrame:
        return self.layer.table

    def path(self, suffix: str) -> str:
        """Within the package."""
        return f"data/{self.text.name}.{suffix}"

    def fields(self) -> list[Field]:
        names = [str(name) for name in self.rows]
        texts = (field_text(self.algorithm, self.key, name, names) + self.mean_note(name) for name in names)
        return [Field(name, self.rows[name], text) for name, text in zip(names, texts, strict=True)]

    def counted_fields(self) -> dict[str, str]:
        return self.kind.counted_fields(self.rows)

    def unit(self, name: str) -> str:
        """What a count of this `name` counts."""
        kind = self.kind
        usual = words(self.statement.value(kind.counts_fact)) if kind.counts_fact else kind.counts
        return str(self.figures.get("count_unit") or name or usual)

    def is_supplied(self, name: str) -> bool:
        """Whether the field is one of the publisher's own."""
        return own_field_text(self.algorithm, self.key, name, list(map(str, self.rows))) is None

    @cached_property
    def list_fields(self) -> list[str]:
        return [name for name in map(str, self.rows) if name.endswith(_LISTS) and not self.is_supplied(name)]

    @cached_property
    def ids(self) -> pd.Series:
        """Of each row's place. Stops with no id are numbered by row, as in the layer of areas."""
        schema = self.kind.schema
        if not (schema and schema.id_figure and self.key == schema.places):
            return self.rows.iloc[:, 0]
        name = self.figures.get(schema.id_figure)
        return self.rows[name] if name else pd.Series(np.arange(1, len(self.rows) + 1), name=schema.noun)

    @cached_property
    def route_fields(self) -> dict[str, str]:
        """By label. A field of the publisher's that has such a name is a category instead, unless it is the id."""
        found: dict[str, str] = {}
        for label, names in _ROUTE_FIELDS.items():
            present = [name for name in names if name in self.rows]
            if any(found or not self.is_supplied(name) or name == self.ids.name for name in present):
                found[label] = present[0]
        return found

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The place of each row, and the first row of each place."""
        names = [
            *self.route_fields.values(),
            *self.list_fields,
            *(["destination"] if "destination" in self.rows else []),
        ]
        keys = pd.DataFrame(dict(enumerate([self.ids.array, self.shapes[1], *(self.rows[n].array for n in names)])))
        first, places = np.unique(first_rows(keys, list(keys.columns)), return_inverse=True)
        return places, first

    def is_steady(self, values: pd.Series) -> bool:
        """Whether all the rows of a place have the same."""
        places, first = self.places
        if len(first) == len(places):
            return True
        codes = pd.factorize(values)[0]
        return bool((codes == codes[first][places]).all())

    @cached_property
    def is_large(self) -> bool:
        """Whether its GeoPackage would be too large for a portal. A row's shape also has an entry in the index."""
        some = self.rows.iloc[:: len(self.rows) // 1000 + 1]
        widths = {"M": 25, "f": 6, "i": 3, "b": 1}
        row = 10 + sum(
            widths.get(v.dtype.kind) or 1 + sum(map(len, map(str, v))) / max(len(v), 1) for _, v in some.items()
        )
        sizes = 80 + 16 * shapely.get_num_coordinates(self.shapes[0]).astype(np.int64)
        if row * len(self.rows) + np.append(sizes, 0)[self.shapes[1]].sum() <= _LARGE or not len(self.rows):
            return False
        return bool(row * len(self.rows) + sizes.sum() > _LARGE or not place_fields(self.layer))

    def mean_note(self, name: str) -> str:
        """A sentence to add, for a count that is a mean over several days."""
        days = dict(zip(self.counted_fields(), self._days, strict=False)).get(name, 1)
        return f" Each count is a daily mean over {days} days." * (days > 1)

    @property
    def _days(self) -> list[int]:
        """Only stop counts and their summaries give a number of days for each count."""
        return list(self.statement.value("days") or []) if self.statement.fact("count_fields") else []

    def csv_fields(self) -> list[Field]:
        """Points also get their position, and a model's rows a mark, under names that no field has."""
        fields = self.fields() + self._position()
        if self.text.modelled:
            mark = modelled_field(self.rows)
            fields.append(Field(str(mark.name), mark, f"Always true. {MODELLED}"))
        return fields

    def _position(self) -> list[Field]:
        if (
            self.is_large
            or not len(self.shapes[0])
            or (shapely.get_type_id(self.shapes[0]) > 0).any()
            or not self.layer.crs
        ):
            return []
        shapes, codes = self.shapes_in_degrees
        taken, ending = {str(name).strip().casefold() for name in self.rows}, ""
        while any(name + ending in taken for name in POSITION):
            ending += "_wgs84"
        xy = np.vstack([shapely.bounds(shapes)[:, :2], [np.nan, np.nan]])[codes]
        position = zip(POSITION.items(), xy.T, strict=True)
        return [Field(name + ending, pd.Series(values), text) for (name, text), values in position]

    @cached_property
    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct shapes, and the number of each row's shape among them: −1 where it has none."""
        codes = np.full(len(self.rows), -1, np.int64)
        if self.layer.geometry is None:
            return np.zeros(0, object), codes
        present = ~shapely.is_missing(self.layer.geometry) & ~shapely.is_empty(self.layer.geometry)
        shapes, codes[present] = distinct_shapes(self.layer.geometry[present])
        return shapes, codes

    @cached_property
    def shapes_in_degrees(self) -> tuple[np.ndarray, np.ndarray]:
        """As `shapes`, cut at 180°. Those with no CRS, or no place on Earth, are left out."""
        shapes, codes = self.shapes
        if not self.layer.crs:
            return shapes[:0], np.full_like(codes, -1)
        shapes = reproject(shapes, self.layer.crs, WGS84)
        shapes = np.where(np.isfinite(shapely.bounds(shapes)).all(axis=1), shapes, np.array(None))
        return shapely.transform(cut_at_180(shapes), lambda xy: xy.round(_DECIMALS)), codes

    def at(self, moment: pd.Timestamp) -> "Table":
        """The rows whose time covers the moment."""
        covers = (self.rows["start_time"] <= moment) & (moment < self.rows["end_time"])
        return replace(self, layer=self.layer.take(np.flatnonzero(covers)))

    def local(self, times: pd.Series) -> np.ndarray:
        """Clock times in milliseconds, of times with no blank among them."""
        return (
            Clock(self.statement.value("time_zone")).to_local(milliseconds(times))
            if times.dt.tz
            else milliseconds(times)
        )


def milliseconds(times: pd.Series) -> np.ndarray:
    """Since 1970: in UTC where the times have a zone, and else as they are written."""
    return times.to_numpy("datetime64[ms]").astype(np.int64)
