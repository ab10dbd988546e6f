"""Writes a core layer as CSV, in the form that GDAL gives it, with its types in a .csvt and its CRS in a .prj file.

Each distinct value is turned into text once. GDAL takes a row at a time, which is many times slower.
"""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from osgeo import ogr, osr

from ...core.geo.repeats import distinct_shapes
from ...core.progress import Progress
from ...core.publishing.spreadsheet import spreadsheet_text
from ...core.reading.gdal_errors import raising
from ...core.result import Layer
from .geopackage import geometry_type, of_one_type, quoted

_CELLS_AT_ONCE = 1_000_000
_TYPES = {"b": "Integer(Boolean)", "i": "Integer64(20)", "u": "Integer64(20)", "f": "Real", "M": "DateTime"}
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^[+-]?\.?\d[\d.eE+-]*$')  # also text that looks like a number


def write_csv(layer: Layer, path: Path, progress: Progress) -> list[str]:
    """Returns the names in the header, after those of the geometry."""
    table, shapes = layer.table, layer.geometry
    kind = ogr.wkbNone if shapes is None else geometry_type(shapes, layer.dimensions)
    place = {ogr.wkbNone: {}, ogr.wkbPoint: {"X": "CoordX", "Y": "CoordY"}}.get(kind, {"WKT": "WKT"})
    names = [spreadsheet_text(name) for name in table.columns]
    types = [*place.values(), *(_TYPES.get(dtype.kind, "String") for dtype in table.dtypes)]
    path.with_suffix(".csvt").write_bytes(",".join(types).encode() + b"\n")
    if place and layer.crs:
        with raising("GDAL failed"):
            path.with_suffix(".prj").write_bytes(osr.GetUserInputAsWKT(layer.crs).encode() + b"\n")
    size, known = _CELLS_AT_ONCE // len(types), dict[int, bytes]()
    ends = [","] * (len(types) - 1) + ["\n"]
    with path.open("wb") as file:
        # Without the byte order mark, Excel does not read UTF-8.
        file.write((",".join([*place, *map(_quoted_if_needed, names)]) + "\n").encode("utf-8-sig"))
        for start in range(0, len(table), size):
            progress(start / len(table))
            columns, cells = [column for _, column in table.iloc[start : start + size].items()], []
            if shapes is not None and kind == ogr.wkbPoint:
                columns[:0] = map(pd.Series, shapely.bounds(shapes[start : start + size]).T[:2])
            elif shapes is not None:
                cells.append(_shapes(shapes[start : start + size], kind, ends[0], known))
            for column in columns:
                cells.append(_cells(column, ends[len(cells)], blank='""' * (len(types) == 1)))
            rows = np.column_stack(cells)
            for first in range(0, len(rows), 1000):
                file.write(b"".join(rows[first : first + 1000].ravel().tolist()))
    return names


def _cells(column: pd.Series, end: str, blank: str) -> np.ndarray:
    """Each value as UTF-8, followed by `end`."""
    codes, distinct = pd.factorize(column)
    kind = column.dtype.kind
    if kind in "biuf":
        form = ("%.15g" if kind == "f" else "%d").encode() + end.encode()
        cells = [form % (number or 0) for number in distinct.tolist()]  # no negative zero
    else:
        texts = _times(pd.DatetimeIndex(distinct)) if kind == "M" else map(_text, distinct.tolist())
        cells = [((text or blank) + end).encode() for text in texts]
    return np.array([*cells, (blank + end).encode()], object)[codes]


def _times(times: pd.DatetimeIndex) -> list[str]:
    """As 2026/03/01 08:00:00, with +00 for a time in UTC."""
    texts = np.datetime_as_string((times.tz_convert(None) if times.tz else times).to_numpy(), "ms").tolist()
    suffix = "+00" * bool(times.tz)
    return [text.replace("-", "/").replace("T", " ").removesuffix(".000") + suffix for text in texts]


def _text(value: object) -> str:
    return _quoted_if_needed(spreadsheet_text(str(value)))


def _quoted_if_needed(text: str) -> str:
    return quoted(text) if _NEEDS_QUOTES.search(text) else text


def _shapes(shapes: np.ndarray, kind: int, end: str, known: dict[int, bytes]) -> np.ndarray:
    """Each shape as WKT, which `known` keeps for later rows. A missing one is empty: QGIS takes its type from it."""
    distinct, again = distinct_shapes(shapes)
    new = np.array([id(shape) not in known for shape in distinct], bool)
    texts = shapely.to_wkt(of_one_type(distinct[new], kind), rounding_precision=-1, output_dimension=2)
    empty = ogr.Geometry(kind).ExportToWkt() if kind != ogr.wkbUnknown else ""
    known.update(zip(map(id, distinct[new]), (f'"{text or empty}"{end}'.encode() for text in texts), strict=True))
    return np.array([known[id(shape)] for shape in distinct], object)[again]
