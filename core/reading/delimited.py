"""CSV and its relatives. Values stay text until a job says what they are, so 01012 keeps its zero."""

import codecs
import csv
import gzip
import io
import locale
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .base import CHUNK_ROWS, Chunks, Table
from .faults import Faults, is_live, refuse_rows, report_rows
from .header import ROWS_TO_SEE, field_names, find_header, is_data, named_header, position_of
from .lines import SPARE_COLUMNS, LineMender
from .numbers import DecimalMark

_DELIMITERS = "\t;|,"  # on a tie the comma loses, since it may be a decimal mark
_ROW_CHARACTERS, _FEW_CHARACTERS = 64, 16  # for each of CHUNK_ROWS, to size the blocks that are read
_UNDECODED, _MARK_UNDECODED = "\uffff", "transit_privacy.mark"  # Unicode keeps this code point out of text
codecs.register_error(_MARK_UNDECODED, lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Dialect:
    """How a text file is written, as far as the user or a layer's settings say."""

    encoding: str | None = None  # None: UTF-8
    delimiter: str | None = None  # None: the header's
    quote: str = '"'
    skipped_lines: int = 0
    has_header: bool = True
    escapes_bad_bytes: bool = False  # as \xf8, for files whose encoding the user cannot state


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    delimiter: str
    end: int  # the number of lines up to the first row of data


class CsvTable(Table):
    """`opener` gives the file's `size` bytes. If `name` ends in .gz, they are unpacked."""

    def __init__(self, name: str, opener: Callable[[], IO[bytes]], size: int, dialect: Dialect | None = None) -> None:
        self.name, self._opener, self._size, self._dialect = name, opener, size, dialect or Dialect()
        with self._open() as (text, _):
            lines = list(islice(text, self._dialect.skipped_lines + ROWS_TO_SEE))
        if lines and "\0" in lines[0] and self._dialect.has_header:
            raise InputError(f"{name} {self._wrong_encoding}")
        starts = range(self._dialect.skipped_lines, len(lines))
        self._candidates = [header for start in starts for header in self._headers_at(lines, start)]
        self._chosen = self._last_named = 0
        if self._dialect.has_header:
            self._chosen = find_header([header.cells for header in self._candidates], name)
        self._use_header()

    @property
    def header_lines(self) -> int:
        """The number of lines above the first row."""
        return self._header.end

    def _headers_at(self, lines: list[str], start: int) -> list[_Header]:
        """The row that starts at this line under each delimiter, the widest first."""
        found = []
        for delimiter in self._dialect.delimiter or _DELIMITERS:
            reader = csv.reader(lines[start:], delimiter=delimiter, **self._quoting(delimiter))
            with suppress(csv.Error):
                found.append(_Header(next(reader), delimiter, start + reader.line_num))
        found.sort(key=lambda header: (-len(header.cells), header.delimiter != "," and len(header.cells) < 2))
        return found[:1] + [header for header in found[1:] if len(header.cells) > 1]

    def _quoting(self, delimiter: str) -> dict[str, Any]:
        quoting = {"quotechar": self._dialect.quote} if self._dialect.quote else {"quoting": csv.QUOTE_NONE}
        return {**quoting, "skipinitialspace": delimiter != " "}

    def _use_header(self) -> None:
        if self._dialect.has_header:
            self._header = self._candidates[self._chosen]
            self._usual_width = len(self._header.cells)
        else:
            delimiter = self._dialect.delimiter or ","
            widths = sorted(len(row.cells) for row in self._candidates if row.delimiter == delimiter and row.cells)
            self._header = _Header([""] * max([self._last_named, *widths]), delimiter, self._dialect.skipped_lines)
            self._usual_width = max(self._last_named, max(widths, key=widths.count, default=0))
        self.columns = field_names(self._header.cells)
        if not self.decimal.is_fixed:
            self.decimal = DecimalMark("comma" if self._header.delimiter == ";" else "point")

    def expect(self, names: Iterable[str | None]) -> None:
        names = list(names)
        if self._dialect.has_header and self._chosen == 0 and is_data(self._header.cells, names):
            self._dialect = replace(self._dialect, has_header=False, delimiter=self._header.delimiter)
        if self._dialect.has_header:
            chosen = named_header([header.cells for header in self._candidates], names, self._chosen)
            if chosen != self._chosen:
                self._chosen = chosen
                self._use_header()
        else:
            self._last_named = max([self._last_named, *(position_of(name) or 0 for name in names if name)])
            self._use_header()

    def field(self, name: str) -> str:
        if not self.find(name) and any(_UNDECODED in column for column in self.columns):
            raise InputError(f"{self.name} has no field {name!r}. Its header {self._wrong_encoding}")
        return super().field(name)

    @property
    def _wrong_encoding(self) -> str:
        return (
            f"is not {self._dialect.encoding or 'UTF-8'} text. Save the file as “CSV UTF-8”, load it in QGIS with "
            "its encoding or, for INPUT, set ENCODING."
        )

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[str], IO[bytes]]]:
        """The text, and the stored bytes beneath it."""
        errors = "backslashreplace" if self._dialect.escapes_bad_bytes else _MARK_UNDECODED
        try:
            with self._opener() as stored:
                unpacked: Any = gzip.open(stored) if self.name.lower().endswith(".gz") else stored  # noqa: SIM115
                with io.TextIOWrapper(unpacked, codec_name(self._dialect.encoding or "UTF-8"), errors) as text:
                    yield text, stored
        except UnicodeError:
            raise InputError(f"{self.name} {self._wrong_encoding}") from None
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{self.name} cannot be read to its end ({error}). Fetch or copy it again.") from None

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        wanted, width = {self.columns.index(field): field for field in fields}, len(self.columns)
        # Unwanted columns are kept to one byte: enough to tell an empty row, at almost no cost.
        types = {i: object if i in wanted else "S1" for i in range(width + SPARE_COLUMNS)}
        types |= {self.columns.index(field): f"S{size}" for field, size in self.byte_widths.items()}
        if self.decimal.usual == "point":
            types = {i: kind for i, kind in types.items() if wanted.get(i) not in numeric}
        mender, row = LineMender(self._header.delimiter, self._dialect.quote, width, faults), 1
        # Small blocks are parsed quicker. Large ones pay where each distinct text of a block costs work.
        size = CHUNK_ROWS * (_FEW_CHARACTERS if self.byte_widths else _ROW_CHARACTERS)
        with self._open() as (text, stored):
            for _ in range(self._header.end):
                text.readline()
            while (block := text.read(size) + text.readline()) or row == 1:
                block = block if block.endswith("\n") else block + "\n"
                chunk = None if mender.must_see(block) else self._parse_lines(block, types)
                if chunk is None:
                    block = mender.mend(block, text, row)
                    chunk = self._parse(block, types)
                chunk.index = pd.RangeIndex(row, row + len(chunk))
                row += len(chunk)
                good = self._good_rows(chunk, wanted, block, faults)
                chunk = chunk[list(wanted)].rename(columns=wanted)
                yield (chunk if good.all() else chunk[good]), stored.tell() / max(1, self._size)

    def _parse_lines(self, block: str, types: dict[int, Any]) -> pd.DataFrame | None:
        """None unless each line is one row."""
        with suppress(pd.errors.ParserError):
            chunk = self._parse(block, types)
            if len(chunk) == block.count("\n"):
                return chunk
        return None

    def _parse(self, block: str, types: dict[int, Any]) -> pd.DataFrame:
        delimiter, width = self._header.delimiter, len(self.columns) + SPARE_COLUMNS
        # pandas sizes a table by its first row, so a row of the right width goes first.
        return pd.read_csv(
            io.BytesIO(f"{delimiter.join('0' * width)}\n{block}".encode()),
            sep=delimiter,
            names=range(width),
            dtype=types,
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,
            **self._quoting(delimiter),
        ).iloc[1:]

    def _good_rows(self, chunk: pd.DataFrame, wanted: dict[int, str], block: str, faults: Faults | None) -> np.ndarray:
        good = np.zeros(len(chunk), bool)
        for position in chunk:
            if not good.all():
                good |= _filled(chunk[position])
        last = max(wanted, default=0)
        shifted = np.any([_filled(chunk[spare]) for spare in chunk.columns[max(self._usual_width, last + 1) :]], axis=0)
        column = chunk[last].rename(self.columns[last]) if shifted.any() else None
        remedy = f"Put quotes around values that contain {self._header.delimiter!r}."
        if column is not None and self._dialect.has_header:
            report_rows(
                column, shifted, f"is in a row that has more values than the header has names. {remedy}", faults
            )
            good &= ~shifted
        elif column is not None and not is_live(faults):
            # Without a header, other rows say what is usual. They may stop the run, but not decide which rows count.
            refuse_rows(column, shifted, f"is in a row that has more values than most rows. {remedy} Or add a header.")
        for position in wanted if _UNDECODED in block else ():
            column = chunk[position].rename(wanted[position])
            undecoded = np.array([isinstance(value, str) and _UNDECODED in value for value in column.tolist()], bool)
            if undecoded.any():
                report_rows(column.str.replace(_UNDECODED, "\ufffd"), undecoded, self._wrong_encoding, faults)
                good &= ~undecoded
        return good


def codec_name(encoding: str) -> str:
    """Python's name for an encoding. Qt calls the Windows code pages windows-949 and so on."""
    name = locale.getpreferredencoding() if encoding == "System" else encoding.lower().replace("windows-", "cp")
    try:
        codec = codecs.lookup(name).name
        "".encode(codec)
    except LookupError:
        raise InputError(f"ENCODING {encoding!r} is not known. Use a name such as windows-1252 or UTF-16.") from None
    return "utf-8-sig" if codec == "utf-8" else codec


def _filled(column: pd.Series) -> np.ndarray:
    values = np.asarray(column)
    if values.dtype.kind == "S":
        return values != b""
    return values.astype(bool) if values.dtype == object else np.ones(len(values), bool)
