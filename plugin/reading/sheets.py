"""Spreadsheets, read as a grid of text so that title rows and leading zeros do no harm."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path

import pandas as pd
from osgeo import gdal

from ...core.errors import InputError
from ...core.reading.header import ROWS_TO_SEE, field_names, find_header
from ...core.reading.table import FrameTable, Table
from ..gdal_errors import raising

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".ods")
_DATE = re.compile(r"\d{4}/\d\d/\d\d")  # as GDAL writes a date cell
_AS_GRID = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLSX", "ODS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}


def read_sheet(path: Path, sheet: str | int) -> Table:
    with raising(f"{path.name} cannot be read", **_AS_GRID):
        book = gdal.OpenEx(str(path), gdal.OF_VECTOR)
        cells = book.GetLayer(sheet)
        name = f"{path.name} (sheet {cells.GetName()})"
        rows = [[row.GetFieldAsString(i) for i in range(row.GetFieldCount())] for row in cells]
    if _counts_from_1904(path) and any(_DATE.match(cell) for row in rows for cell in row):
        raise InputError(f"{name} uses the 1904 date system, which would be read four years off. Save it as CSV.")
    header = find_header(rows[:ROWS_TO_SEE], name)
    body = [row for row in rows[header + 1 :] if any(row)]
    return FrameTable(pd.DataFrame(body, columns=field_names(rows[header]), dtype=object), name)


def _counts_from_1904(path: Path) -> bool:
    """GDAL ignores this setting of old Mac workbooks."""
    with zipfile.ZipFile(path) as book:
        settings = book.read("xl/workbook.xml") if "xl/workbook.xml" in book.namelist() else b""
    return bool(re.search(rb'date1904="(1|true)"', settings))
