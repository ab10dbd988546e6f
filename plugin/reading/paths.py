"""The files behind parameter values."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProviderRegistry

from ...core.reading.suffixes import TEXT, suffix_of

_TEXT_LAYER = "delimitedtext://"


def plain_path(value: Any) -> Path | None:
    """The path, if `value` is nothing but that of a text file, a GPX file, an empty file, a zip or a folder."""
    if not isinstance(value, (str, Path)) or not str(value):
        return None
    path = Path(value)
    try:
        is_plain = path.is_file() and (suffix_of(path.name) in (*TEXT, ".gpx", ".zip") or not path.stat().st_size)
        return path if is_plain or path.is_dir() else None
    except OSError:  # a layer's long URI is no file name
        return None


def text_uri(value: Any) -> str | None:
    """The URI, if `value` names a delimited text layer that is not loaded."""
    is_uri = isinstance(value, str) and value.startswith(_TEXT_LAYER)
    return value.removeprefix(_TEXT_LAYER) if is_uri else None


def is_read_directly(value: Any) -> bool:
    """Whether a source is left for the run to open. To check a text or JSON file, QGIS would read all of it."""
    return bool(plain_path(value) or text_uri(value)) or str(value).lower().endswith(".json")


def file_of(provider: str, uri: str) -> Path | None:
    path = QgsProviderRegistry.instance().decodeUri(provider, uri).get("path")
    return Path(path) if path and Path(path).exists() else None
