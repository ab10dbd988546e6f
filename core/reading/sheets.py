"""Spreadsheets, read as a grid of text so that title rows and leading zeros do no harm."""

import re
import uuid
import zipfile
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from functools import partial
from html import unescape
from io import BytesIO
from typing import IO

import pandas as pd
from osgeo import gdal

from ..errors import InputError
from .base import Chunks, FrameTable, Table
from .faults import Faults
from .gdal_errors import raising
from .gdal_table import pick_layer
from .header import ROWS_TO_SEE, field_names, find_header, is_data, named_header
from .numbers import DecimalMark

_AS_GRID = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLSX", "ODS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}
# The formats that a workbook names by number alone, as far as they show dates and times.
_BUILT_IN = {
    **dict.fromkeys([*range(14, 18), *range(27, 32), 36, *range(50, 59)], "ymd"),
    **dict.fromkeys([*range(18, 22), *range(32, 36), 45, 46, 47], "hms"),
    22: "ymd hms",
}
_NUMBER_CELL = re.compile(
    rb'<c ((?:(?:r|s|cm|vm)="\w+" ?|t="n" ?)+)>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>([\d.eE+-]+)</v>'
)
_LITERALS = re.compile(r'"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]|general')


class SheetTable(Table):
    def __init__(self, file_name: str, opener: Callable[[], IO[bytes]], sheet: str | int) -> None:
        path = f"/vsimem/{uuid.uuid4().hex}/{file_name.rsplit('/', 1)[-1]}"
        with raising(f"{file_name} cannot be read", InputError, **_AS_GRID):
            gdal.FileFromMemBuffer(path, _with_cells_as_shown(opener, file_name))
            try:
                book = gdal.OpenEx(path, gdal.OF_VECTOR)
                cells = pick_layer(book, sheet, file_name)
                self.name = f"{file_name} (sheet {cells.GetName()})"
                self._rows = [[row.GetFieldAsString(i) for i in range(row.GetFieldCount())] for row in cells]
            finally:
                gdal.Unlink(path)
        self._header = find_header(self._rows[:ROWS_TO_SEE], self.name)
        self.columns = field_names(self._rows[self._header])

    def expect(self, names: Iterable[str | None]) -> None:
        names = list(names)
        if self._header == 0 and is_data(self._rows[0], names):
            self._rows.insert(0, field_names([""] * len(self.columns)))
        self._header = named_header(self._rows[:ROWS_TO_SEE], names, self._header)
        self.columns = field_names(self._rows[self._header])

    def set_decimal_mark(self, mark: DecimalMark) -> None:
        """Cells that hold numbers have a decimal point, whatever the mark is in cells of text."""
        self.decimal = DecimalMark(mark.usual, is_declared=mark.usual == "point")

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        body = [row for row in self._rows[self._header + 1 :] if any(row)]
        return FrameTable(pd.DataFrame(body, columns=self.columns, dtype=object))._chunks(fields, numeric, faults)


def _with_cells_as_shown(opener: Callable[[], IO[bytes]], name: str) -> bytes:
    """An xlsx workbook in which dates, times and numbers with leading zeros are text. Other cells are left to GDAL.

    GDAL drops the time of day under many formats, such as the one that openpyxl writes. It reads 25:00 as 01:00, and
    knows neither zeros in front nor the 1904 date system.
    """
    with opener() as file:
        content = file.read()
    try:
        with zipfile.ZipFile(BytesIO(content)) as book:
            parts = {part: book.read(part) for part in book.namelist()}
    except zipfile.BadZipFile:
        raise InputError(f"{name} is damaged, or is locked with a password. Save it again, without one.") from None
    formats = _formats(parts.get("xl/styles.xml", b"").decode(errors="replace"))
    if not formats:
        return content
    from_1904 = re.search(rb'date1904="(1|true)"', parts.get("xl/workbook.xml", b""))
    day_zero = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    as_text = partial(_as_text, formats=formats, day_zero=day_zero)
    with zipfile.ZipFile(copy := BytesIO(), "w") as book:
        for part, xml in parts.items():
            book.writestr(part, _NUMBER_CELL.sub(as_text, xml) if part.startswith("xl/worksheets/") else xml)
    return copy.getvalue()


def _formats(styles: str) -> dict[bytes, str]:
    """The number format of each cell style that shows a date, a time or leading zeros, without its literal text."""
    codes = dict(_BUILT_IN)
    for tag in re.findall(r"""<numFmt (?:[^>"']|"[^"]*"|'[^']*')*>""", styles):
        attributes = {name: unescape(text) for name, _, text in re.findall(r"""(\w+)=(["'])(.*?)\2""", tag)}
        codes[int(attributes["numFmtId"])] = _LITERALS.sub("", attributes["formatCode"].lower()).split(";")[0]
    cell_styles = re.findall(r"<xf\b[^>]*>", styles.partition("<cellXfs")[2].partition("</cellXfs>")[0])
    numbers = [int((re.findall(r'numFmtId="(\d+)"', tag) or [0])[0]) for tag in cell_styles]
    formats = {str(style).encode(): codes.get(number, "") for style, number in enumerate(numbers)}
    return {style: code for style, code in formats.items() if re.search("[ydhs]|^00+$", code)}


def _as_text(cell: re.Match[bytes], formats: dict[bytes, str], day_zero: datetime) -> bytes:
    attributes = dict(re.findall(rb'(\w+)="(\w+)"', cell[1]))
    code, value = formats.get(attributes.get(b"s", b"0"), ""), float(cell[2])
    has_date, has_time = bool(re.search("[yd]", code)), bool(re.search("[hs]", code))
    if re.fullmatch("00+", code) and value.is_integer():
        text = str(int(value)).zfill(len(code))
    elif (has_date or has_time) and 0 <= value < 200_000:
        milliseconds = round(value * 86_400_000)
        if value < 2:  # a time of day, which may pass 24:00
            hours, rest = divmod(milliseconds, 3_600_000)
            text = f"{hours:02}:{rest // 60_000:02}:{rest % 60_000 / 1000:06.3f}"
        else:
            moment = day_zero + timedelta(milliseconds=milliseconds)
            text = moment.isoformat(" ", "milliseconds") if has_time or value % 1 else moment.date().isoformat()
    else:
        return cell[0]
    place = b' r="%s"' % attributes[b"r"] if b"r" in attributes else b""
    return b'<c%s t="str"><v>%s</v>' % (place, text.removesuffix(".000").encode())
