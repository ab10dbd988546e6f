"""The folder of a package. It holds the package alone, since all of it will be uploaded."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import InputError
from ...core.packaging.contents import DESCRIPTOR
from ...core.packaging.descriptor import is_unchanged, read_descriptor
from ..manifest import checksum
from ..writing.files import check_replaceable

_OF_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_ADVICE = "Choose a new or empty folder."


def check_free(folder: Path, run: str, draft: Path | None = None) -> None:
    """Refuses all but an empty folder, or an untouched package of the release `run` that `draft` replaces whole."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"OUTPUT: {folder.name} is a file. {_ADVICE}")
    check_outside_packages(folder, "OUTPUT")
    if not folder.exists() or all(path.name in _OF_FILE_MANAGERS for path in folder.iterdir()):
        return
    package = read_descriptor(folder)
    if package is None:
        raise InputError(f"OUTPUT: {folder.name} holds other files, which would be uploaded too. {_ADVICE}")
    if package.get("id") != run:
        raise InputError(f"OUTPUT: {folder.name} holds the package of another release. {_ADVICE}")
    if not is_unchanged(package):
        raise InputError(f"OUTPUT: {DESCRIPTOR} in {folder.name} has been changed, and would be lost. {_ADVICE}")
    hashes = {resource["path"]: resource["hash"] for resource in package["resources"]}
    for file in _files(folder):
        path = file.relative_to(folder).as_posix()
        is_replaced = draft is None or (draft / path).exists()
        if not is_replaced or (path != DESCRIPTOR and hashes.get(path) != f"sha256:{checksum(file)}"):
            raise InputError(f"OUTPUT: {path} in {folder.name} has been changed, or is not of this package. {_ADVICE}")
        check_replaceable(file)


def check_outside_packages(path: Path, name: str) -> None:
    """`name` is the parameter that gave the path."""
    for parent in path.resolve().parents:
        if read_descriptor(parent) is not None:
            raise InputError(f"{name} is inside the package {parent.name}, and would be uploaded with it.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """The system's errors name no path, or that of a hidden draft. GDAL's words for a full disk are often others."""
    try:
        yield
    except OSError as error:
        free = shutil.disk_usage(next(filter(Path.is_dir, path.absolute().parents))).free
        cause = (error.strerror or str(error)).rpartition("failed: ")[2].rstrip(".")  # GDAL first quotes its SQL
        raise OSError(f"OUTPUT: {path} cannot be written: {cause}. Its disk has {free / 1e6:,.1f} MB free.") from None


def move_in(draft: Path, folder: Path) -> None:
    """The descriptor goes last, so a program that finds it finds the rest."""
    for file in sorted(_files(draft), key=lambda file: file.name == DESCRIPTOR):
        target = folder / file.relative_to(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if not path.is_dir() and path.name not in _OF_FILE_MANAGERS]
