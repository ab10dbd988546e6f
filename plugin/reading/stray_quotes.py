"""Where QGIS or GDAL parses a text file, one broken line can swallow the rows after it. Such a file is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, cast

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.reading.base import Table
from ...core.reading.delimited import CsvTable
from ...core.reading.faults import Faults, row_name
from ...core.reading.lines import LineMender
from ..layers import opened

_LONGEST_LINE = 1_000_000  # QGIS takes a line of over 2**20 characters for the end of the file
_VALUE = r'(?: *(?:"[^"]*")+ *|[^",]*)'
_WELL_QUOTED = re.compile(f"{_VALUE}(?:,{_VALUE})*")
_UNCLOSED = "has a quote that is not closed"


def _refusal(name: str, fault: str) -> InputError:
    return InputError(
        f"In {name}, {fault}, so QGIS loses other rows. Mend the file and load it again, or give its path in place "
        "of the layer."
    )


def check_for_gdal(table: Table, uri: str) -> None:
    """`table` is the file of the layer `uri`, as the plugin reads it."""

    class BrokenLines(Faults):
        def add(self, column: pd.Series, bad: np.ndarray, complaint: str) -> None:
            if column.name is None and bad.any():
                raise _refusal(table.name, f"row {row_name(column.index[bad][0])} {_UNCLOSED}")

    rows = sum(map(len, table.chunks([], faults=BrokenLines())))
    with opened(uri) as layer:
        if isinstance(table, CsvTable) and layer.featureCount() < rows:
            raise _refusal(table.name, "a line is broken")


class QgisLines:
    """The lines of a delimited text layer, with a comma for each delimiter and one kind of quote.

    `file` must keep its line ends as they are.
    """

    def __init__(self, name: str, file: IO[str], delimiters: str, quotes: str, escapes: str) -> None:
        self._name, self._file = name, file
        self._marks = str.maketrans({",": "x", '"': "x"} | dict.fromkeys(quotes, '"') | dict.fromkeys(delimiters, ","))
        escapes = "".join(set(escapes) - set(quotes) - set(delimiters))
        self._escaped = re.compile(f"[{re.escape(escapes)}](.?)") if escapes else None
        self._number, self._first_end, self._end = 0, "", ""

    def check(self, skipped: int) -> bool:
        """Returns whether the quotes are so plain that each line is one row, whoever reads it."""
        lines, mender, is_plain = islice(self._lines(), skipped, None), None, True
        for line in lines:
            if line and not mender:
                mender = LineMender(",", '"', line.count(",") + 1, None)
            if mender and '"' in line and not _WELL_QUOTED.fullmatch(line):
                self._check_row(line, lines, mender)
                is_plain = False
            if self._end and self._first_end not in self._end:
                raise _refusal(self._name, f"line {self._number} ends in another way than the first line")
        return is_plain

    def _check_row(self, line: str, rest: Iterator[str], mender: LineMender) -> None:
        """Reads on in `rest` while a quoted value does, by the rule for the files that the plugin reads itself."""
        number, row = self._number, [line]

        def kept() -> Iterator[str]:
            for later in rest:
                row.append(later)
                yield later

        with suppress(InputError):
            mender.mend(re.sub(r'\s+"', '"', line), cast("IO[str]", kept()), number)
            if len(row) == 1 or _WELL_QUOTED.fullmatch("\n".join(row)):
                return
        raise _refusal(self._name, f"line {number} {_UNCLOSED}")

    def _lines(self) -> Iterator[str]:
        for whole in self._file:
            line = whole.rstrip("\r\n")
            self._number, self._end = self._number + 1, whole[len(line) :]
            self._first_end = self._first_end or self._end[:1]
            if len(line) > _LONGEST_LINE:
                raise _refusal(self._name, f"line {self._number} has over {_LONGEST_LINE:,} characters")
            yield (self._escaped.sub(self._unescaped, line) if self._escaped else line).translate(self._marks)

    def _unescaped(self, match: re.Match[str]) -> str:
        if not match[1]:
            raise _refusal(self._name, f"line {self._number} ends in the escape character")
        return "\v"  # as after a space, a quote after an escaped character may still open a value
