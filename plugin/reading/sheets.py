"""Spreadsheets, read as a grid of text so that title rows and leading zeros do no harm."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
from osgeo import gdal

from ...core.reading.header import ROWS_TO_SEE, field_names, find_header
from ...core.reading.table import FrameTable, Table
from ..gdal_errors import raising

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".ods")
_AS_GRID = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLSX", "ODS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}


def read_sheet(path: Path, sheet: str | int) -> Table:
    with raising(f"{path.name} cannot be read", **_AS_GRID):
        book = gdal.OpenEx(str(path), gdal.OF_VECTOR)
        rows = [[row.GetFieldAsString(i) for i in range(row.GetFieldCount())] for row in book.GetLayer(sheet)]
    header = find_header(rows[:ROWS_TO_SEE], path.name)
    body = [row for row in rows[header + 1 :] if any(row)]
    return FrameTable(pd.DataFrame(body, columns=field_names(rows[header]), dtype=object), path.name)
