"""Opens a path: one file, or a folder or zip of like files as one table."""

import os
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import InputError
from .base import Table
from .delimited import CsvTable, Dialect
from .empty import EmptyFileError, NoTable
from .parts import PartedTable
from .suffixes import LAYERS, SHEETS, TEXT, UNREAD, suffix_of


@dataclass(frozen=True)
class StoredFile:
    """A file on disk or in a zip."""

    name: str
    open: Callable[[], IO[bytes]]
    size: int
    packed_size: int
    gdal_path: str


def open_path(
    source: str | os.PathLike[str],
    dialect: Dialect,
    *,
    member: str | None = None,
    layer: str | int | None = None,
    where: str | None = None,
) -> Table:
    """`member` picks one file of a zip. `layer` and `where` apply to each file that is not text."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    files = [on_disk(path, path.name)]
    if path.is_dir() and path.suffix.lower() != ".gdb":
        files = _tables(_in_folder(path), path.name)
    elif path.suffix.lower() == ".zip" and files[0].size:
        files = [file for file in in_zip(path) if member in (None, file.name)]
        files = _tables(files, path.name)
    if not files:
        return NoTable(path.name, InputError(f"{path.name} holds no table, such as a CSV file."))
    tables: list[Table] = []
    for file in files:
        try:
            tables.append(_open_file(file, dialect, layer, where) if _has_bytes(file) else NoTable(file.name))
        except EmptyFileError as error:
            tables.append(NoTable(file.name, error))
    return tables[0] if len(tables) == 1 else PartedTable(path.name, tables)


def on_disk(path: Path, name: str) -> StoredFile:
    size = path.stat().st_size
    return StoredFile(name, lambda: path.open("rb"), size, size, str(path))


def in_zip(path: Path, prefix: str = "") -> list[StoredFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {m.filename.replace("\\", "/"): m for m in archive.infolist() if not m.is_dir()}
    except zipfile.BadZipFile:
        raise InputError(f"{path.name} is not a zip file, or is damaged or cut off. Fetch it again.") from None
    return [
        StoredFile(
            prefix + name,
            partial(_open_member, path, member),
            member.file_size,
            member.compress_size,
            f"/vsizip/{{{path}}}/{name}",
        )
        for name, member in members.items()
    ]


def _open_member(path: Path, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        with zipfile.ZipFile(path) as archive:  # the member keeps the file open until it is closed itself
            return archive.open(member)
    except RuntimeError as error:  # a password, or a way of packing that Python does not have
        raise InputError(f"{member.filename} cannot be unpacked ({error}). Unzip {path.name} first.") from None


def _in_folder(folder: Path) -> list[StoredFile]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{folder.name} cannot be read whole: {error}")

    files = []
    for parent, _, names in os.walk(folder, onerror=refuse, followlinks=True):
        for path in (Path(parent, name) for name in names):
            name = path.relative_to(folder).as_posix()
            if not _is_hidden(name):
                files += in_zip(path, f"{name}/") if path.suffix.lower() == ".zip" else [on_disk(path, name)]
    return files


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts)


def _tables(files: list[StoredFile], home: str) -> list[StoredFile]:
    """The files that hold rows, in the order of their names. None that might hold rows is passed over."""
    files = list(map(_as_geodatabase, files))
    files = sorted((file for file in files if not _is_hidden(file.name)), key=lambda file: file.name)
    if unread := [file.name for file in files if suffix_of(file.name) in UNREAD]:
        raise InputError(f"{home} is read whole, but {unread[0]} in it cannot be. Unpack, convert or remove that file.")
    tables = [file for file in files if suffix_of(file.name) in (*TEXT, *SHEETS, *LAYERS)]
    tables = [file for file in tables if not PurePosixPath(file.name).name.lower().startswith(("readme", "licen"))]
    stems = Counter(file.name[: -len(suffix_of(file.name))] for file in tables)
    if stems and (most := stems.most_common(1)[0])[1] > 1:
        raise InputError(f"{home} holds {most[0]} in two formats, so its rows would count twice. Remove one.")
    return tables


def _as_geodatabase(file: StoredFile) -> StoredFile:
    """A file geodatabase is a folder, which one of its files stands for."""
    if not file.name.lower().endswith(".gdb/gdb"):
        return file
    return replace(file, name=file.name[: -len("/gdb")], gdal_path=file.gdal_path[: -len("/gdb")])


def _has_bytes(file: StoredFile) -> bool:
    """On Windows, a folder such as a file geodatabase has the size 0."""
    return bool(file.size) or suffix_of(file.name) == ".gdb"


def _open_file(file: StoredFile, dialect: Dialect, layer: str | int | None, where: str | None) -> Table:
    suffix = suffix_of(file.name)
    is_text = dialect.delimiter or suffix not in (*SHEETS, *LAYERS, ".dbf", ".json", ".xls")
    if where and (is_text or suffix in SHEETS):
        raise InputError(f"{file.name} cannot be filtered with `where`. Filter a DataFrame, or use a GeoPackage.")
    if is_text:
        return CsvTable(file.name, file.open, file.size, dialect)
    if find_spec("osgeo") is None:
        raise InputError(f"Reading {file.name} needs GDAL's Python package. Install it, or pass a DataFrame.")
    from .gdal_table import Address, GdalTable
    from .gpx import GpxTable
    from .sheets import SheetTable

    if suffix in SHEETS:
        return SheetTable(file.name, file.open, layer or 0)
    if suffix == ".gpx" and layer is None:
        return GpxTable(file.name, file.gdal_path, where)
    return GdalTable(file.name, Address(file.gdal_path, layer, where, dialect.encoding))
