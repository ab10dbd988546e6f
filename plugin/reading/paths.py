"""The files behind parameter values."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProviderRegistry

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def csv_path(value: Any) -> Path | None:
    """The file, if `value` is nothing but the path of delimited text."""
    if isinstance(value, (str, Path)) and Path(value).suffix.lower() in TEXT_SUFFIXES and Path(value).is_file():
        return Path(value)
    return None


def file_of(layer: QgsMapLayer) -> Path | None:
    path = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path")
    return Path(path) if path and Path(path).exists() else None
