"""CSV and its relatives. Values stay text until a job says what they are, so 01012 keeps its zero."""

import csv
import io
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from ..errors import InputError
from .header import ROWS_TO_SEE, field_names, find_header
from .table import CHUNK_ROWS, Table

_DELIMITERS = "\t;|,"  # on a tie the comma loses, since it may be a decimal mark


class CsvTable(Table):
    def __init__(self, name: str, opener: Callable[[], IO[bytes]], size: int, encoding: str = "utf-8-sig") -> None:
        self.name, self._opener, self._size, self._encoding = name, opener, size, encoding
        with self._open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
            lines = list(islice(text, ROWS_TO_SEE))
            readings = {d: list(csv.reader(lines, delimiter=d, skipinitialspace=True)) for d in _DELIMITERS}
        agreement = {d: _agreement(rows) for d, rows in readings.items()}
        self._delimiter = max(agreement, key=agreement.__getitem__) if any(agreement.values()) else ","
        rows = readings[self._delimiter]
        self._header_row = find_header(rows, name)
        self.columns = field_names(rows[self._header_row])
        self.european = self._delimiter == ";"

    @classmethod
    def at(cls, path: str | os.PathLike[str], encoding: str = "utf-8-sig") -> "CsvTable":
        file = Path(path)
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        return cls(file.name, lambda: file.open("rb"), file.stat().st_size, encoding)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self._opener() as stream:
                yield stream
        except UnicodeError:
            raise InputError(f"{self.name} is not UTF-8 text. Save it as “CSV UTF-8”.") from None
        except (pd.errors.ParserError, csv.Error, OSError) as error:
            raise InputError(f"{self.name} cannot be read as CSV: {str(error).strip()}") from None

    def _chunks(self, fields: list[str], numeric: Collection[str]) -> Iterator[tuple[pd.DataFrame, float]]:
        wanted = {self.columns.index(field): field for field in fields}
        spare = len(self.columns)  # a value here means that a row has shifted
        # Unwanted columns are kept to one byte: enough to tell an empty row, at almost no cost.
        types = {i: object if i in wanted else "S1" for i in range(spare + 1)}
        types |= {self.columns.index(field): f"S{width}" for field, width in self.byte_widths.items()}
        if not self.european:
            types = {i: kind for i, kind in types.items() if wanted.get(i) not in numeric}
        with self._open() as stream:
            for chunk in pd.read_csv(
                stream,
                sep=self._delimiter,
                encoding=self._encoding,
                skiprows=self._header_row + 1,
                names=range(spare + 1),
                dtype=types,
                na_filter=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=CHUNK_ROWS,
            ):
                shifted = np.flatnonzero(_filled(chunk[spare]))
                if shifted.size or not (chunk.empty or isinstance(chunk.index, pd.RangeIndex)):
                    row = chunk.index[shifted[0]] + 1 if isinstance(chunk.index, pd.RangeIndex) else 1
                    raise InputError(
                        f"{self.name}, row {row}, has more values than the header has names. "
                        f"Put quotes around values that contain {self._delimiter!r}."
                    )
                chunk.index += 1
                kept = _without_empty_rows(chunk)[list(wanted)].rename(columns=wanted)
                yield kept, stream.tell() / max(1, self._size)


def _agreement(rows: list[list[str]]) -> int:
    """How many rows split into the same number of values, two or more."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _filled(column: pd.Series) -> np.ndarray:
    values = np.asarray(column)
    if values.dtype.kind == "S":
        return values != b""
    return values.astype(bool) if values.dtype == object else np.ones(len(values), bool)


def _without_empty_rows(chunk: pd.DataFrame) -> pd.DataFrame:
    filled = np.zeros(len(chunk), bool)
    for column in chunk:
        filled |= _filled(chunk[column])
        if filled.all():
            return chunk
    return chunk[filled]
