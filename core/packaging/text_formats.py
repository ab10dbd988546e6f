"""Writes a table as CSV and as GeoJSON. Both take each value's text from one function, so their numbers agree."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from ..progress import Progress
from ..publishing.spreadsheet import spreadsheet_text
from .tables import Field, Table, milliseconds

_ROWS_AT_ONCE = 10_000
_NEEDS_QUOTES = re.compile('[,"\r\n]')
_json = json.JSONEncoder(ensure_ascii=False).encode


def write_csv(table: Table, fields: Sequence[Field], path: Path, progress: Progress) -> None:
    """With a byte order mark, without which Excel does not read UTF-8."""
    columns = [_cells(table, field.values, lambda text: _quoted(spreadsheet_text(text)), "") for field in fields]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(_quoted(csv_name(field)) for field in fields) + "\r\n")
        for rows in _batches(columns, progress):
            file.write("\r\n".join(map(",".join, rows)) + "\r\n")


def write_geojson(table: Table, fields: Sequence[Field], description: str, path: Path, progress: Progress) -> None:
    """As RFC 7946 asks: in WGS 84, cut at 180°, with outer rings counterclockwise. A geometry can be null."""
    shapes, codes = table.shapes_in_degrees
    geometries = [text or "null" for text in shapely.to_geojson(_oriented(shapes))]
    columns = [(np.array([*geometries, "null"], object), codes)]
    columns += [_cells(table, field.values, _json, "null") for field in fields]
    properties = ",".join(_json(field.name).replace("%", "%%") + ":%s" for field in fields)
    feature = '\n{"type":"Feature","geometry":%s,"properties":{' + properties + "}}"
    with path.open("w", encoding="utf-8", newline="") as file:
        about = f'"name":{_json(table.text.name)},"description":{_json(description)}'
        file.write(f'{{"type":"FeatureCollection",{about},"features":[')
        for number, rows in enumerate(_batches(columns, progress)):
            file.write("," * (number > 0) + ",".join(feature % row for row in rows))
        file.write("\n]}\n")


def csv_name(field: Field) -> str:
    return spreadsheet_text(field.name.strip())


def _cells(table: Table, values: pd.Series, as_text: Callable[[str], str], blank: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct cells, and the number of each row's cell among them."""
    codes, distinct = pd.factorize(values)
    items: list[Any] = _iso_times(table, pd.Series(distinct)) if values.dtype.kind == "M" else distinct.tolist()
    cells = [as_text(each) if isinstance(each, str) else _number(each) or blank for each in items]
    return np.array([*cells, blank], object), codes


def _iso_times(table: Table, times: pd.Series) -> list[str]:
    """Local times, with their offset from UTC where the release has a time zone."""
    local = table.local(times)
    moments = local.astype("datetime64[ms]").tolist()
    if times.dt.tz:
        zones = (timezone(timedelta(milliseconds=offset)) for offset in (local - milliseconds(times)).tolist())
        moments = [moment.replace(tzinfo=zone) for moment, zone in zip(moments, zones, strict=True)]
    return [moment.isoformat() for moment in moments]


def _batches(columns: list[tuple[np.ndarray, np.ndarray]], progress: Progress) -> Iterator[Iterator[tuple[str, ...]]]:
    count = len(columns[0][1])
    for first in range(0, count, _ROWS_AT_ONCE):
        progress(first / count)
        yield zip(*(cells[codes[first : first + _ROWS_AT_ONCE]] for cells, codes in columns), strict=True)


def _oriented(shapes: np.ndarray) -> np.ndarray:
    shapes = shapes.copy()
    is_polygon = shapely.get_dimensions(shapes) == 2
    shapes[is_polygon] = shapely.reverse(shapely.normalize(shapes[is_polygon]))  # the normal form is clockwise
    return shapes


def _number(value: float) -> str | None:
    """Also true and false. Neither format can hold infinity."""
    return str(value).lower() if math.isfinite(value) else None


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
