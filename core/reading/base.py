"""What every table is: a source of rows, read in chunks."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError
from ..progress import SILENT, Progress
from .faults import PARTITION_ROWS, Faults
from .numbers import DecimalMark

CHUNK_ROWS = 250_000
GEOMETRY = "<geometry>"  # the column of a table's own geometry: WKB or shapely objects
GPX_TRACK, GPX_FILE, GPX_FOLDER = "track_fid", "gpx_file", "gpx_folder"  # the fields that tell GPX tracks apart
FEATURE_ID = "<feature id>"  # the column of GDAL's numbers for the rows, by which QGIS selects them
Chunks: TypeAlias = Iterator[tuple[pd.DataFrame, float]]


@dataclass(frozen=True)
class Coordinates:
    """Where a plain table keeps its positions. Columns left out are found by their usual names."""

    x_field: str | None = None
    y_field: str | None = None
    crs: str | None = None


def fold(name: object) -> str:
    """A name without what people vary freely: case, spacing and the encoding of accents."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", str(name)).strip().casefold())


class Table(ABC):
    name: str
    columns: list[str]
    has_geometry = False
    has_only_points = False  # as far as the schema says
    crs: str | None = None
    coordinates = Coordinates()
    row_key: str | None = None  # the field that the schema says numbers the rows
    rows_before = 0  # where it is a part of a larger table, the number after which its rows are numbered
    byte_widths: Mapping[str, int] = {}  # a hint for speed: these fields may come as UTF-8, cut to so many bytes

    @cached_property
    def decimal(self) -> DecimalMark:
        """How the numbers that this table holds as text are written."""
        return DecimalMark()

    @abstractmethod
    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        """At least one chunk of these columns, each with the share of the table read so far."""

    def expect(self, names: Iterable[str | None]) -> None:  # noqa: B027
        """Tells the table which fields the user named. A text file finds its header by them."""

    def set_decimal_mark(self, mark: DecimalMark) -> None:
        self.decimal = mark

    def find(self, *names: str) -> str | None:
        """The first of `names` that the table has, as the table spells it."""
        for name in names:
            matches = [column for column in self.columns if column == name] or [
                column for column in self.columns if fold(column) == fold(name)
            ]
            if len(matches) > 1:
                raise InputError(f"{self.name} has {len(matches)} fields named {name!r}. Rename all but one.")
            if matches:
                return matches[0]
        return None

    def field(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.name} has no field {name!r}. Its fields are: {', '.join(self.columns)}.")
        return found

    def chunks(
        self,
        fields: Iterable[str | None],
        progress: Progress = SILENT,
        *,
        numeric: Collection[str] = (),
        faults: Faults | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Raw values of `fields` (from `field`; None is passed over). `numeric` is only a hint for speed.

        A broken row is refused or, with `faults`, reported there and left out. A table that cannot be read
        to its end is always refused.
        """
        for chunk, share in self._chunks([f for f in dict.fromkeys(fields) if f is not None], numeric, faults):
            if len(chunk):
                limits.RECORDS.check(chunk.index[-1] % PARTITION_ROWS)
            progress(share)
            yield chunk

    def read(
        self, fields: Iterable[str | None], progress: Progress = SILENT, *, numeric: Collection[str] = ()
    ) -> pd.DataFrame:
        """All the chunks as one frame."""
        parts = []
        for chunk in self.chunks(fields, progress, numeric=numeric):
            parts.append(chunk)
            limits.TABLE_ROWS.check(sum(map(len, parts)))
        return pd.concat(parts) if len(parts) > 1 else parts[0]


def numbered(columns: dict[str, Any], first: int, rows: int) -> pd.DataFrame:
    """A chunk whose first row has the number `first`. Object arrays stay as they are, which is quicker."""
    index = pd.RangeIndex(first, first + rows)
    return pd.DataFrame(
        {name: pd.Series(values, index, values.dtype, copy=False) for name, values in columns.items()},
        index,
        copy=False,
    )


def with_gaps(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A copy as objects, with None where a value is `missing`."""
    objects = values.astype(object)
    objects[missing] = None
    return objects


class FrameTable(Table):
    """A DataFrame or GeoDataFrame."""

    def __init__(self, frame: pd.DataFrame, name: str = "The table") -> None:
        self.name, self._frame = name, frame.rename(columns=str)
        self.columns = list(self._frame.columns)
        if hasattr(frame, "set_crs") and hasattr(frame, "geometry"):
            self.has_geometry = True
            self.crs = frame.crs.srs if frame.crs else None
            self.columns.remove(str(frame.geometry.name))

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        size = 8 * CHUNK_ROWS  # nothing is parsed here, so larger chunks are as responsive
        for start in range(0, max(1, len(self._frame)), size):
            part = self._frame.iloc[start : start + size]
            columns = {f: part.geometry.to_numpy() if f == GEOMETRY else part[f].array for f in fields}
            yield numbered(columns, self.rows_before + start + 1, len(part)), (start + size) / max(1, len(self._frame))
